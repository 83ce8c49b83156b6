"""What a run records of each item."""

from pydantic import BaseModel

from .._json import Json


class Call(BaseModel):
    name: str
    arguments: Json | None
    """None when they are not a JSON object."""


class Reply(BaseModel):
    """One completion, as the endpoint sent it."""

    text: str | None
    finish_reason: str | None
    prompt_tokens: int | None


class Answer(BaseModel):
    """What a contender made of an item."""

    calls: list[Call] = []
    replies: list[Reply] = []
    """One for each request, so more than one after a re-ask."""
    notices: list[tuple[str, str]] = []
    """The kind and the message of each."""
    reasks: int = 0
    error: str | None = None
    """Why the adapter gave up on the model's replies."""
    refusal: str | None = None
    """Why the endpoint gave no reply."""


class Result(BaseModel):
    key: str
    """A digest of all that decides the answer: a result is reused only under the same key."""
    contender: str
    item: str
    kind: str
    fault: str | None
    """None when the answer is right."""
    answer: Answer

    @property
    def right(self) -> bool:
        return self.fault is None
