"""What is measured."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class MetricEvent(BaseModel):
    """The base of the events that `on_metric` is given.

    `duration_ns` is how long the operation took, and `timings` has the nanoseconds of each step.
    All the events of one call have the same `request_id`, which is the caller's `X-Request-Id` if
    it sent one, and the `model` that it asked for.
    """

    model_config = ConfigDict(frozen=True)

    request_id: str | None = None
    model: str | None = None
    duration_ns: int
    timings: Mapping[str, int] = Field(default_factory=dict)


class ToolTransformation(MetricEvent):
    """A request was rewritten. `prompt_length` is the instructions' length, in characters."""

    tool_count: int
    tool_names: tuple[str, ...]
    prompt_length: int


class CallDetection(MetricEvent):
    """One choice of a reply was read, whether or not it had calls.

    `content_length` counts the characters that the model wrote, and `candidates` the places where
    its text began to look like a call. A stream's duration runs from its first chunk to its last.
    """

    call_count: int
    call_names: tuple[str, ...]
    content_length: int
    candidates: int
    streaming: bool


class NoticeEvent(MetricEvent):
    """Something was repaired, dropped or refused. The fields are those of a `Notice`.

    The duration runs from the start of the request or reply that it concerns. `raw` is the model's
    own text, so it is left out of the `repr`.
    """

    kind: str
    message: str
    raw: str = Field(default="", repr=False)


class Reask(MetricEvent):
    """The model is being asked again. The duration is that of the reply that was set aside.

    `reason` is `allowed_tools`, `required_call`, `strict_schema`, `strict_format`, `rejected`,
    `invalid_arguments`, `invalid_answer`, `empty`, `broken_call`, or the name of a nudge.
    """

    attempt: int
    reason: str
    message: str


class UpstreamRequest(MetricEvent):
    """One request to the endpoint has ended. Each count of tokens is None if it gave none.

    `reason` is `first`, `refusal` (sent again in another form), `reask`, `look_up` (of a tool),
    `check` (of the endpoint), or `retry` (by middleware). The `outcome` is `closed` if the reply
    was not read to its end.
    """

    reason: str
    outcome: Literal["ok", "error", "closed"]
    error_status: int | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
