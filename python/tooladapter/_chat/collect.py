"""Puts a streamed reply back together."""

from typing import Any

from .._events import (
    PROSE,
    Call,
    CallAssembler,
    CallFragment,
    Comment,
    Event,
    Failure,
    Finish,
    KeptSize,
    Logprobs,
    NativeReasoning,
    Opaque,
    Prose,
    Refusal,
    Start,
    Update,
    UpdateStream,
    Usage,
    ending_of,
    json_size,
)
from .._json import Json
from .encode import write_choice
from .wire import chunk_data

# A server may repeat these in every delta. Any other string arrives in pieces.
_LABELS = ("id", "type", "role", "format", "name")


class Collector:
    """Gathers a reply's updates. It keeps no part of their chunks, which hooks may yet change."""

    def __init__(self) -> None:
        self._envelope: Json = {}
        self._usage: Json = {}
        self._choices: dict[int, _Choice] = {}
        self._size = KeptSize()

    def add(self, updates: list[Update]) -> None:
        for update in updates:
            self._add(update)

    def _add(self, update: Update) -> None:
        kinds = set(map(type, update.events))
        if Comment in kinds or ending_of([update]):
            return
        # Chunks that hold only text repeat the envelope, so they need not be parsed for it.
        if not self._envelope or update.choice is None or not kinds.issubset(PROSE):
            self._add_envelope(chunk_data(update.chunk or {}))
        if update.choice is not None and update.choice not in self._choices:
            self._choices[update.choice] = _Choice()
        for event in update.events:
            if isinstance(event, Usage):
                self._usage["usage"] = _joined(event.counts)
            elif update.choice is not None:
                self._size.add(event)
                self._choices[update.choice].add(event)

    def _add_envelope(self, chunk: Json) -> None:
        for key, value in chunk.items():
            if key not in ("choices", "usage") and (value or not self._envelope.get(key)):
                if value is not None and self._envelope.get(key) != value:
                    self._size.add_bytes(json_size(value))
                if key not in self._envelope:
                    self._size.add_bytes(json_size(key))
                self._envelope[key] = _joined(value)

    def response(self) -> Json:
        """The completion, which is a new dict each time."""
        choices = [choice.whole(index) for index, choice in sorted(self._choices.items())]
        whole = self._envelope | {"object": "chat.completion", "choices": choices} | self._usage
        response: Json = _joined(whole)
        return response

    def blocks(self, *, is_cut: bool) -> list[Update]:
        """The stream again, with one event for each run of text or reasoning and for each call."""
        choices = sorted(self._choices.items())
        updates = [Update(index, one.events(is_cut), self._envelope) for index, one in choices]
        usage = [Update(None, [Usage(counts)], self._envelope) for counts in self._usage.values()]
        return updates + usage


class LastEvent(Collector):
    """Gathers an image stream, whose last event holds the finished image."""

    def _add_envelope(self, chunk: Json) -> None:
        self._envelope = _joined(chunk)

    def response(self) -> Json:
        event: Json = _joined(self._envelope)
        return event


def new_collector(kind: str) -> Collector:
    """A collector for one of the middleware's kinds of call."""
    return Collector() if kind == "language" else LastEvent()


async def collect(stream: UpdateStream, kind: str) -> Json:
    """The response that a stream adds up to. The stream's failure is raised."""
    collector = new_collector(kind)
    try:
        async for updates in stream:
            if isinstance(ending := ending_of(updates), Failure):
                raise ending.error
            collector.add(updates)
    finally:
        await stream.aclose()
    return collector.response()


class _Run:
    """Neighbouring pieces of one kind of text."""

    def __init__(self, first: Prose | Refusal) -> None:
        self.kind, self.pieces = _kind_of(first), [first.text]

    def event(self) -> Event:
        event_type, *fields = self.kind
        event: Event = event_type("".join(self.pieces), *fields)
        return event


def _kind_of(event: Prose | Refusal) -> tuple[Any, ...]:
    return (NativeReasoning, event.fields) if isinstance(event, NativeReasoning) else (type(event),)


class _Choice:
    def __init__(self) -> None:
        self._blocks: list[_Run | Call] = []
        self._calls = CallAssembler()
        self._delta_fields: Json = {}
        self._choice_fields: Json = {}
        self._finish: list[Event] = []

    def add(self, event: Event) -> None:
        if isinstance(event, (*PROSE, Refusal)):
            self._blocks += self._calls.release()
            last = self._blocks[-1] if self._blocks else None
            if isinstance(last, _Run) and last.kind == _kind_of(event):
                last.pieces.append(event.text)
            else:
                self._blocks.append(_Run(event))
        elif isinstance(event, CallFragment):
            self._blocks += self._calls.add(event._replace(extra=_joined(event.extra)))
        elif isinstance(event, Call):
            self._blocks.append(event._replace(extra=_joined(event.extra)))
        elif isinstance(event, Logprobs):
            _absorb(self._choice_fields, {"logprobs": event.value})
        elif isinstance(event, Opaque) and event.place == "delta":
            _absorb(self._delta_fields, event.fields)
        elif isinstance(event, Opaque):
            self._choice_fields |= _joined(event.fields)
        elif isinstance(event, Finish):
            self._finish = [event]

    def _content(self, is_cut: bool) -> list[Event]:
        self._blocks += self._calls.release()
        blocks: list[Event] = [b.event() if isinstance(b, _Run) else b for b in self._blocks]
        unfinished = [] if is_cut and not self._finish else self._calls.unreleased()
        return [*blocks, *unfinished, *self._finish]

    def whole(self, index: int) -> Json:
        message = {"role": "assistant", "content": None} | _joined(self._delta_fields)
        entry = {"index": index, "finish_reason": None} | self._choice_fields | {"message": message}
        return write_choice(entry, self._content(is_cut=False))

    def events(self, is_cut: bool) -> list[Event]:
        fields = _joined(self._choice_fields)
        logprobs = [Logprobs(fields.pop("logprobs"))] if "logprobs" in fields else []
        opening: list[Event] = [Start(), *logprobs, Opaque("delta", _joined(self._delta_fields))]
        return [*opening, *self._content(is_cut), Opaque("choice", fields)]


class _Pieces(list[str]):
    """A string that is still arriving. Joining it once keeps a long stream linear."""


def _absorb(whole: Json, delta: Json) -> None:
    """Adds unknown fields to those so far: strings and lists grow, and objects merge."""
    for key, value in delta.items():
        held = whole.get(key)
        if value and isinstance(value, str) and key not in _LABELS:
            if not isinstance(held, _Pieces):
                held = whole[key] = _Pieces()
            held.append(value)
        elif isinstance(value, dict):
            if not isinstance(held, dict):
                held = whole[key] = {}
            _absorb(held, value)
        elif isinstance(value, list) and type(held) is list:
            held += _joined(value)
        elif value or key not in whole:
            whole[key] = _joined(value)


def _joined(value: Any) -> Any:
    """A deep copy, in which each string that came in pieces is joined."""
    if isinstance(value, dict):
        return {key: _joined(item) for key, item in value.items()}
    if isinstance(value, list):
        return "".join(value) if isinstance(value, _Pieces) else list(map(_joined, value))
    return value
