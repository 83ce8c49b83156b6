"""The events of a reply.

An `Update` holds the events that one chunk had for one choice, together with that chunk. Updates
travel in lists, one list for each read from upstream. A list may be empty, which tells the stages
only that time has passed. A reply's last update holds an `End` or a `Failure`, and nothing follows.

`Update`, `Text`, `Reasoning` and `NativeReasoning` are defined in Rust, which makes most of them.
"""

from typing import Literal, NamedTuple

from .._core import NativeReasoning as NativeReasoning
from .._core import Reasoning as Reasoning
from .._core import Text as Text
from .._core import Update as Update
from .._json import Json

Prose = Text | Reasoning | NativeReasoning
PROSE = (Text, Reasoning, NativeReasoning)

CallKind = Literal["function", "custom", "legacy"]
"""A custom call has free text for arguments, and a legacy one is a message's `function_call`."""


class Start(NamedTuple):
    """The choice's message has begun."""

    role: str = "assistant"


class Refusal(NamedTuple):
    """A piece of the model's refusal."""

    text: str


class Logprobs(NamedTuple):
    """The log probabilities of the text that follows in the same update."""

    value: object


class CallFragment(NamedTuple):
    """A piece of a native call, which is one that upstream has read itself."""

    position: int | None
    """The `index` that upstream gave it."""
    id: str
    name: str
    arguments: str
    kind: CallKind
    extra: Json
    """The entry's other fields, such as `type` or a thought signature."""


class Call(NamedTuple):
    """A whole call. `arguments` is JSON text, which for a custom call is `{"input": text}`."""

    id: str
    name: str
    arguments: str
    kind: CallKind
    extra: Json


class CallStart(NamedTuple):
    """A call has begun, and `CallDelta`s follow. The `Call` with this id finishes it.

    If none comes, the choice is cut off or fails, and the call must be left visibly unfinished.
    """

    id: str
    name: str
    kind: CallKind
    extra: Json


class CallDelta(NamedTuple):
    """The next piece of the arguments of the call that has begun. The last piece is never one."""

    text: str


class Finish(NamedTuple):
    """The choice has ended. Only a whole reply can lack the reason."""

    reason: str | None


class Opaque(NamedTuple):
    """Fields of a delta or of a choice that have no event of their own. They are passed on."""

    place: Literal["delta", "choice"]
    fields: Json


class Malformed(NamedTuple):
    """A field of the chat format has a value that cannot be read."""

    problem: str


class MayBeReasked(NamedTuple):
    """What follows in this choice may have to be asked for again. `reason` is the fault's."""

    reason: str


class Usage(NamedTuple):
    """The token counts so far. This is always the last event of its update."""

    counts: object


class Comment(NamedTuple):
    """An SSE event that holds no chunk."""

    event: bytes


class End(NamedTuple):
    """The reply has ended. A source of dicts cannot show `[DONE]`, so its end is unconfirmed."""

    is_confirmed: bool


class Failure(NamedTuple):
    """The reply has broken off."""

    error: Exception


Event = (
    Prose
    | Start
    | Refusal
    | Logprobs
    | CallFragment
    | CallStart
    | CallDelta
    | Call
    | Finish
    | Opaque
    | Malformed
    | MayBeReasked
    | Usage
    | Comment
    | End
    | Failure
)


def is_output(event: Event) -> bool:
    """Whether the event is part of the reply itself, which cannot be replaced once it is sent."""
    if isinstance(event, Opaque):
        return event.place == "delta"
    return not isinstance(event, (Start, Logprobs, Usage, Comment, End, Failure))


def end(*, is_confirmed: bool = True) -> Update:
    return Update(None, [End(is_confirmed)])


def failure(error: Exception) -> Update:
    return Update(None, [Failure(error)])


def ending_of(updates: list[Update]) -> End | Failure | None:
    """The event that ends the reply, if these updates are its last."""
    if updates and updates[-1].choice is None:
        for event in updates[-1].events:
            if isinstance(event, (End, Failure)):
                return event
    return None
