"""What a run records of each item. A `Result` is one line of the results file."""

from typing import Literal

from pydantic import BaseModel, Field

from .._json import Json, dumps

FORMAT_VERSION = 2
"""Version 1 had no `version`, `harmful`, `transcript` or `completion_tokens`."""


class Call(BaseModel):
    name: str
    arguments: Json | None
    """None when they are not a JSON object."""

    def __str__(self) -> str:
        return f"{self.name}({dumps(self.arguments)})"


class Reply(BaseModel):
    """One completion, as the endpoint sent it."""

    text: str | None
    finish_reason: str | None
    prompt_tokens: int | None
    completion_tokens: int | None = None
    seconds_to_first_token: float | None = None
    """None unless the run was timed."""


class Entry(BaseModel):
    """One thing that was said or done, in a transcript."""

    source: Literal["system", "user", "model", "adapter", "call", "result"]
    text: str


class Answer(BaseModel):
    """What a contender made of one request, or of all the requests of a task."""

    calls: list[Call] = []
    replies: list[Reply] = []
    """One for each request to the endpoint, re-asks included."""
    notices: list[tuple[str, str]] = []
    """The kind and the message of each."""
    reasks: int = 0
    error: str | None = None
    """Why the adapter gave up on the model's replies."""
    refusal: str | None = None
    """Why the endpoint gave no reply."""
    transcript: list[Entry] = []
    message: Json = Field(default={}, exclude=True)
    """The last assistant message, which an agent sends back in its next request."""

    def note(self, source: str, text: str) -> None:
        self.transcript.append(Entry.model_validate({"source": source, "text": text}))

    def extend(self, later: "Answer") -> None:
        self.calls += later.calls
        self.replies += later.replies
        self.notices += later.notices
        self.reasks += later.reasks
        self.transcript += later.transcript
        self.error, self.refusal, self.message = later.error, later.refusal, later.message


class Cost(BaseModel):
    """What one item took. Tokens that the endpoint did not report count as 0."""

    requests: int
    prompt_tokens: int
    completion_tokens: int
    harmful_actions: int


class Result(BaseModel):
    key: str
    """A digest of all that decides the answer: a result is reused only under the same key."""
    version: int = 1
    contender: str
    item: str
    kind: str
    fault: str | None
    """None when the answer is right."""
    harmful: list[Call] | None = None
    """The calls that made a change which nobody asked for; None if the suite cannot tell."""
    answer: Answer

    @property
    def right(self) -> bool:
        return self.fault is None

    @property
    def cost(self) -> Cost:
        replies = self.answer.replies
        return Cost(
            requests=len(replies) + bool(self.answer.refusal),
            prompt_tokens=sum(reply.prompt_tokens or 0 for reply in replies),
            completion_tokens=sum(reply.completion_tokens or 0 for reply in replies),
            harmful_actions=len(self.harmful or ()),
        )
