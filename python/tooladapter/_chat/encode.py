"""Encodes updates as chat replies: SSE, chunks as dicts or SDK objects, and whole completions.

An update whose events have not changed is sent as the chunk that it came from. Any other takes its
envelope, which is the id, the model and so on, from that chunk.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any

from .._core import SseWriter
from .._events import (
    Call,
    CallDelta,
    CallFragment,
    CallStart,
    Comment,
    Encoder,
    Event,
    Failure,
    Finish,
    FrameEncoder,
    Logprobs,
    NativeReasoning,
    Opaque,
    Reasoning,
    Refusal,
    Start,
    Text,
    Update,
    Usage,
    ending_of,
)
from .._json import Json
from .._shapes import custom_input, join_content, split_content
from .errors import ReportedError, describe
from .wire import DONE, as_same_type, chunk_data, frame

_CallEvent = Call | CallFragment | CallStart | CallDelta


class ChunkEncoder(Encoder[Any]):
    """Gives chunks: SDK objects for updates that came as those, and otherwise dicts."""

    def __init__(self) -> None:
        self._writer = _ChunkWriter()

    def feed(self, updates: list[Update], /) -> list[Any]:
        chunks = []
        for update in updates:
            chunk = update.chunk
            if update.choice is None and (ending := ending_of([update])):
                self.is_done = True
                if isinstance(ending, Failure) and isinstance(ending.error, ReportedError):
                    chunks.append(chunk if update.is_unchanged else ending.error.report)
                elif isinstance(ending, Failure):
                    self.error = ending.error
            elif type(chunk) is not bytes and update.is_unchanged:
                chunks.append(chunk)
            elif type(chunk) is not bytes and (new_text := update.new_text()):
                chunks.append(_with_text(chunk, *new_text))
            elif not update.is_unchanged:
                chunks += [as_same_type(chunk, data) for data in self._writer.write(update)]
            elif Comment not in map(type, update.events):
                chunks.append(chunk_data(chunk))
        return chunks


class SseEncoder(SseWriter, FrameEncoder):
    """Gives SSE, at most one piece for each list of updates.

    A failure of one of the `described` types becomes an error event, and any other is raised.
    `done` is what ends the stream if upstream's own `[DONE]` does not.
    """

    most_quiet_updates = 64

    def __init__(
        self,
        clock: Callable[[], float] | None,
        described: tuple[type[Any], ...] = (ReportedError,),
        done: bytes = DONE,
        /,
    ) -> None:
        super().__init__(clock)
        self._described, self._done = described, done
        self._writer = _ChunkWriter()

    def encode_update(self, update: Update) -> bytes:
        chunk = update.chunk
        if update.choice is None and (ending := ending_of([update])):
            return self._end(update, ending.error if isinstance(ending, Failure) else None)
        if update.is_unchanged:
            return chunk if type(chunk) is bytes else _named_frame(chunk_data(chunk))
        return b"".join(map(frame, self._writer.write(update)))

    def keep_alive(self) -> list[bytes]:
        return [b": keep-alive\n\n"]

    def _end(self, update: Update, error: Any) -> bytes:
        self.is_done = True
        if update.is_unchanged and type(update.chunk) is bytes:
            return update.chunk
        if error is None:
            return self._done
        if isinstance(error, self._described):
            return frame(describe(error))
        self.error = error
        return b""


def encode_completion(completion: Json, updates: list[Update]) -> Json:
    """`completion` as `updates` now have it. If nothing has changed, it is the same object."""
    events: dict[int, list[Event]] = {}
    entries: dict[int, Json] = {}
    changes: Json = {}
    for update in updates:
        if update.choice is not None:
            events.setdefault(update.choice, []).extend(update.events)
            entries[update.choice] = update.chunk
        elif isinstance(usage := update.events[0], Usage):
            changes["usage"] = usage.counts
    for position, entry in entries.items():
        given, written = completion["choices"][position], write_choice(entry, events[position])
        if entry is not given:  # It is from a re-ask, which numbers its choices afresh.
            written = written | {"index": given.get("index", position)}
        if written is not given:
            changes.setdefault("choices", list(completion["choices"]))[position] = written
    is_same = all(value is completion.get(key) for key, value in changes.items())
    return completion if is_same else completion | changes


def write_choice(entry: Json, events: Iterable[Event]) -> Json:
    """A whole choice that says what `events` say. Its other fields are those of `entry`."""
    message = entry["message"] if isinstance(entry.get("message"), dict) else {}
    texts: dict[str, list[str]] = {"content": []}
    calls: Json = {"tool_calls": [], "function_call": None}
    reason = entry.get("finish_reason")
    for event in events:
        if isinstance(event, Finish):
            reason = event.reason
        elif isinstance(event, CallFragment):
            calls = {}  # No stage has read the calls, so they stay as they are.
        elif isinstance(event, Call) and event.kind == "legacy":
            calls["function_call"] = _call_body(event)
        elif isinstance(event, Call):
            calls["tool_calls"].append(_call_entry(event))
        else:
            for key, text in _text_fields(event).items():
                texts.setdefault(key, []).append(text)

    changes = {
        key: value or None
        for key, value in calls.items()
        if (value or None) != (message.get(key) or None)
    }
    for key, pieces in texts.items():
        given, other_parts = split_content(message.get(key))
        if (text := "".join(pieces)) != given:
            changes[key] = join_content(text, other_parts)
    if not changes and reason == entry.get("finish_reason"):
        return entry
    return entry | {"message": message | changes, "finish_reason": reason}


class _ChunkWriter:
    """Writes a chunk for each piece of text and each call, and one for the finish reason."""

    def __init__(self) -> None:
        self._call_counts: defaultdict[int | None, int] = defaultdict(int)
        self._started: dict[int | None, _StartedCall] = {}

    def write(self, update: Update) -> list[Json]:
        entries = self._entries(update)
        last = update.events[-1] if update.events else None
        usage = {"usage": last.counts} if isinstance(last, Usage) else {}
        if not (entries or usage):
            return []
        envelope = chunk_data(update.chunk)
        blank = {"usage": None} if envelope.get("usage") else {}
        chunks = [envelope | blank | {"choices": [entry]} for entry in entries]
        chunks[-1:] = [envelope | blank | {"choices": entries[-1:]} | usage]
        return chunks

    def _entries(self, update: Update) -> list[Json]:
        # Whatever is not a piece of its own goes out once, with the first piece or the last.
        opening: Json = {}
        first: Json = {}
        last: Json = {}
        pieces: list[tuple[Json, str | None]] = []
        for event in update.events:
            if isinstance(event, Start):
                opening["role"] = event.role
            elif isinstance(event, Opaque):
                (opening if event.place == "delta" else last).update(event.fields)
            elif isinstance(event, Logprobs):
                first["logprobs"] = event.value
            elif isinstance(event, Finish):
                pieces.append(({}, event.reason))
            elif isinstance(event, (Call, CallFragment, CallStart, CallDelta)):
                pieces.append((self._call_delta(update.choice, event), None))
            elif delta := _text_fields(event):
                pieces.append((delta, None))
        if pieces and pieces[0][0] and opening.keys().isdisjoint(pieces[0][0]):
            pieces[0] = (opening | pieces[0][0], None)
        elif opening or ((first or last) and not pieces):
            pieces.insert(0, (opening, None))
        entries = [{"index": update.choice, "delta": d, "finish_reason": r} for d, r in pieces]
        if entries:
            entries[0] |= first
            entries[-1] |= last
        return entries

    def _call_delta(self, choice: int | None, event: _CallEvent) -> Json:
        call = self._as_fragment(choice, event)
        if call.kind == "legacy":
            return {"function_call": _call_body(call)}
        position = call.position if isinstance(call, CallFragment) else self._next_position(choice)
        numbering = {} if position is None else {"index": position}
        return {"tool_calls": [numbering | _call_entry(call)]}

    def _next_position(self, choice: int | None) -> int:
        self._call_counts[choice] += 1
        return self._call_counts[choice] - 1

    def _as_fragment(self, choice: int | None, event: _CallEvent) -> Call | CallFragment:
        """The part of a streamed call that `event` adds. Any other call stays as it is."""
        if isinstance(event, CallStart):
            started = self._started[choice] = _StartedCall(event, self._next_position(choice))
            return CallFragment(started.position, event.id, event.name, "", event.kind, event.extra)
        if isinstance(event, CallDelta):
            return self._started[choice].fragment(event.text, {})
        if choice in self._started and self._started[choice].start.id == event.id:
            started = self._started.pop(choice)
            late = {
                key: value for key, value in event.extra.items() if key not in started.start.extra
            }
            return started.fragment(event.arguments[started.length :], late)
        return event


class _StartedCall:
    """A call whose arguments are going out in pieces. `length` counts their characters."""

    def __init__(self, start: CallStart, position: int) -> None:
        self.start, self.position, self.length = start, position, 0

    def fragment(self, text: str, extra: Json) -> CallFragment:
        self.length += len(text)
        return CallFragment(self.position, "", "", text, self.start.kind, extra)


def _text_fields(event: Event) -> dict[str, str]:
    """The fields of a delta that hold the event's text, if it has any."""
    if isinstance(event, Text):
        return {"content": event.text}
    if isinstance(event, Reasoning):
        return {"reasoning_content": event.text}
    if isinstance(event, NativeReasoning):
        return dict.fromkeys(event.fields, event.text)
    return {"refusal": event.text} if isinstance(event, Refusal) else {}


def _call_entry(call: Call | CallFragment) -> Json:
    return ({"id": call.id} if call.id else {}) | call.extra | {call.kind: _call_body(call)}


def _call_body(call: Call | CallFragment) -> Json:
    name = {"name": call.name} if call.name else {}
    if call.kind != "custom":
        return name | {"arguments": call.arguments}
    is_whole = isinstance(call, Call)
    return name | {"input": custom_input(call.arguments) if is_whole else call.arguments}


def _named_frame(chunk: Json) -> bytes:
    """An image stream names each event after its type."""
    name = chunk.get("type")
    is_named = "choices" not in chunk and isinstance(name, str) and name.isprintable()
    return f"event: {name}\n".encode() + frame(chunk) if is_named else frame(chunk)


def _with_text(chunk: Any, field: str, text: str) -> Any:
    """A copy of a chunk that holds only text, with other text. It shares the rest with `chunk`."""
    (choice,) = chunk["choices"] if isinstance(chunk, dict) else chunk.choices
    delta = choice["delta"] if isinstance(choice, dict) else choice.delta
    if type(chunk) is type(choice) is type(delta) is dict:
        return {**chunk, "choices": [{**choice, "delta": {field: text}}]}
    if isinstance(delta, dict):
        delta = {field: text}
    else:
        delta = _with(delta, "content", text if field == "content" else None)
        if field != "content":
            setattr(delta, field, text)
    return _with(chunk, "choices", [_with(choice, "delta", delta)])


def _with(original: Any, field: str, value: object) -> Any:
    if isinstance(original, dict):
        return original | {field: value}
    changed = copy(original)
    vars(changed)[field] = value
    return changed
