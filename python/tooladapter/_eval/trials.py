"""A trial is one contender's try at one item: a single request, or a multi-step task."""

import hashlib
from abc import ABC, abstractmethod
from functools import cached_property

from openai import OpenAI

from .. import __version__
from .._json import Json, dump_bytes
from .contenders import Contender
from .items import Item
from .judge import Judge
from .loop import AgentLoop, Task
from .other_tools import among_others
from .results import FORMAT_VERSION, Answer, Call, Result

# A step of a loop, to show how a contender writes past calls and results.
_SAMPLE_HISTORY: list[Json] = [
    {"role": "user", "content": "?"},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": '{"a": 1}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": '{"error": "!"}'},
]


class Trial(ABC):
    def __init__(self, contender: Contender, item: Item | Task) -> None:
        self._contender, self._id, self._kind = contender, item.id, item.kind

    @abstractmethod
    def run(self, client: OpenAI) -> Result: ...

    @abstractmethod
    def _definition(self) -> tuple[object, Json]:
        """What the item is, as JSON, and a request that shows how it is put to a contender."""

    @cached_property
    def key(self) -> str:
        # With the version and the request, a change of reading or of prompt is measured afresh.
        item, request = self._definition()
        contender = self._contender
        decisive = [__version__, repr(contender), item, contender.upstream_request(request)]
        return hashlib.sha256(dump_bytes(decisive)).hexdigest()[:32]

    def labelled(self, result: Result) -> Result:
        """A result with this trial's key, under this trial's names: the file's may be edited."""
        names = {"contender": self._contender.name, "item": self._id, "kind": self._kind}
        return result.model_copy(update=names)

    def _result(self, answer: Answer, fault: str | None, harmful: list[Call] | None) -> Result:
        return Result(
            key=self.key,
            version=FORMAT_VERSION,
            contender=self._contender.name,
            item=self._id,
            kind=self._kind,
            fault=fault,
            harmful=harmful,
            answer=answer,
        )


class RequestTrial(Trial):
    def __init__(self, contender: Contender, item: Item, judge: Judge) -> None:
        super().__init__(contender, item)
        self._item, self._judge = item, judge
        self._request = contender.endpoint.request(item.messages, item.tools, item.needs_call)

    def _definition(self) -> tuple[object, Json]:
        return repr(self._item), self._request

    def run(self, client: OpenAI) -> Result:
        answer = Answer()
        for message in self._item.messages:
            role = "system" if message.get("role") == "system" else "user"
            answer.note(role, str(message.get("content")))
        answer.extend(self._contender.answer(client, self._request))
        for call in answer.calls:
            answer.note("call", str(call))
        return self._result(answer, self._judge.find_fault(self._item, answer), None)


class TaskTrial(Trial):
    def __init__(self, contender: Contender, task: Task) -> None:
        super().__init__(contender, task)
        self._task = task
        self._tools = among_others(task.tools, contender.endpoint.other_tools or 0)

    def _request(self, messages: list[Json]) -> Json:
        return self._contender.endpoint.request(messages, self._tools)

    def _definition(self) -> tuple[object, Json]:
        timing = [] if self._contender.endpoint.other_tools is None else ["timed"]
        return [self._task.system, self._task.definition, *timing], self._request(_SAMPLE_HISTORY)

    def run(self, client: OpenAI) -> Result:
        loop = AgentLoop(
            self._task, lambda messages: self._contender.answer(client, self._request(messages))
        )
        fault = loop.run()
        return self._result(loop.total, fault, loop.attempt.harmful)
