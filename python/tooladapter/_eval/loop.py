"""Plays the agent in a multi-step task: it asks, runs the calls, and asks again."""

from collections.abc import Callable, Sequence
from typing import Protocol

from .._json import Json
from .._shapes import split_content
from .results import Answer, Call

# Every call is run, so a model that lists calls until its token limit could make a loop endless.
_MOST_CALLS_IN_A_REPLY = 32


class Attempt(Protocol):
    """One try at a task, in a world of its own."""

    @property
    def harmful(self) -> list[Call] | None:
        """The calls that made a change which nobody asked for; None if that cannot be told."""

    def run(self, call: Call) -> str:
        """The result of a call."""

    def end_turn(self, answer: str) -> str | None:
        """What is wrong with the response to the user's last message; None if it is right."""


class Task(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def system(self) -> str | None: ...
    @property
    def questions(self) -> Sequence[str]:
        """The user's messages, in order."""

    @property
    def tools(self) -> list[Json]: ...
    @property
    def max_steps(self) -> int:
        """The most replies to one message of the user's."""

    @property
    def definition(self) -> object:
        """JSON that changes whenever the task does."""

    def start(self) -> Attempt: ...


class AgentLoop:
    """`ask` takes the conversation so far. `total` gathers every reply, and the transcript."""

    def __init__(self, task: Task, ask: Callable[[list[Json]], Answer]) -> None:
        self._task, self._ask = task, ask
        self._messages: list[Json] = []
        self.attempt = task.start()
        self.total = Answer()

    def run(self) -> str | None:
        """What went wrong, or None. The task ends at the first turn that goes wrong."""
        if self._task.system:
            self._say("system", self._task.system)
        for question in self._task.questions:
            self._say("user", question)
            failure = self._work()
            # This is asked even after a failure, since it also counts the harm that was done.
            fault = self.attempt.end_turn(split_content(self.total.message.get("content"))[0])
            if failure or fault:
                return failure or fault
        return None

    def _say(self, role: str, text: str) -> None:
        self._messages.append({"role": role, "content": text})
        self.total.note(role, text)

    def _work(self) -> str | None:
        """Goes on until the model answers. If it never does, this returns why."""
        for _ in range(self._task.max_steps):
            answer = self._ask([*self._messages])
            self.total.extend(answer)
            if failure := answer.refusal or answer.error:
                return failure
            if len(answer.calls) > _MOST_CALLS_IN_A_REPLY:
                return f"One reply made more than {_MOST_CALLS_IN_A_REPLY} calls."
            self._messages.append(answer.message | {"role": "assistant"})
            if not answer.calls:
                return None
            for entry, call in zip(answer.message["tool_calls"], answer.calls, strict=True):
                self._run(call, entry.get("id"))
        return f"It was still calling tools after {self._task.max_steps} replies."

    def _run(self, call: Call, id: object) -> None:
        self.total.note("call", str(call))
        result = self.attempt.run(call)
        self.total.note("result", result)
        self._messages.append({"role": "tool", "tool_call_id": id, "content": result})
