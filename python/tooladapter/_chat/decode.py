"""Decodes chat replies into updates: SSE, chunks as dicts or SDK objects, and whole completions.

Decoding is lenient. A field that has no event becomes `Opaque`, and one that cannot be read becomes
`Malformed`, which each front door judges for itself.
"""

from collections.abc import Iterator
from typing import Any

from .._core import MAX_CHOICES, ChunkReader, SseReader, sse_data
from .._errors import InvalidRequestError
from .._events import (
    MIB,
    CallFragment,
    CallKind,
    Comment,
    Decoder,
    End,
    Event,
    Failure,
    Finish,
    Logprobs,
    Malformed,
    NativeReasoning,
    Opaque,
    Refusal,
    Start,
    Text,
    TooLargeError,
    Update,
    Usage,
    check_structure,
    end,
    ending_of,
    failure,
)
from .._json import Json, as_dict, dumps, loads
from .._shapes import error_body, split_content
from .errors import ReportedError
from .wire import as_same_type, chunk_data, error_in_event

# Each part of a chunk that is split repeats the rest of it.
_MOST_SPLIT_BYTES = 64 * MIB
_UNFINISHED = "The upstream stream ended before the reply was complete."
_UNREADABLE = "The upstream stream holds an event that is not JSON."


class ChunkDecoder(ChunkReader, Decoder):
    """Decodes chunks that are dicts or the SDK's objects."""

    def decode_chunk(self, chunk: object) -> list[Update]:
        return _decode_chunk(as_dict(chunk, "chunks"), chunk)

    def finish(self) -> list[Update]:
        return [end(is_confirmed=False)]


class SseDecoder(SseReader, Decoder):
    """Decodes SSE that is split anywhere.

    A stream is complete if it has `[DONE]`, or if it has `expected_choices` and each choice has had
    its finish reason. Any other stream was cut, and ends in a `Failure`.
    """

    def __init__(self, expected_choices: int = 1, /) -> None:
        self._expected_choices = expected_choices
        self._is_finished: dict[int, bool] = {}

    def decode_event(self, event: bytes) -> tuple[list[Update], bool]:
        updates = _decode_event(event) or [_server_error(_UNREADABLE)]
        self._note_finishes(updates)
        return updates, ending_of(updates) is not None

    def finish(self) -> list[Update]:
        if self.has_ended:
            return []
        # A last event that lacks only its blank line counts. Half of one does not.
        rest = self.take_rest().rstrip(b"\r\n")
        updates = _decode_event(rest + b"\n\n") if rest else None
        if not updates or Comment in map(type, updates[0].events):
            updates = []
        if ending_of(updates):
            return updates
        self._note_finishes(updates)
        choices = dict.fromkeys(self.text_choices, False) | self._is_finished
        is_complete = len(choices) >= self._expected_choices and all(choices.values())
        return [*updates, end() if is_complete else _server_error(_UNFINISHED)]

    def _note_finishes(self, updates: list[Update]) -> None:
        for update in updates:
            if update.choice is not None and not self._is_finished.get(update.choice):
                self._is_finished[update.choice] = Finish in map(type, update.events)


def decode_completion(completion: Json) -> list[Update]:
    """One update for each choice, whose chunk is that choice, and then the usage and the end."""
    if report := error_in(completion):
        return [failure(ReportedError(report))]
    updates = []
    for position, entry in enumerate(_entries(completion)[: MAX_CHOICES + 1]):
        if position == MAX_CHOICES:
            updates.append(Update(None, [Malformed(f"there are over {MAX_CHOICES} choices")]))
        elif isinstance(entry, dict):
            updates.append(Update(position, list(_choice_events(entry, "message")), entry))
        else:
            updates.append(Update(None, [Malformed("choices must be a list of objects")]))
    if usage := completion.get("usage"):
        updates.append(Update(None, [Usage(usage)], completion))
    return [*updates, end()]


def require_completion(data: Json, field: str, demand: str = "must be") -> None:
    """Raises unless `data` is a chat completion, or an error in place of one."""
    entries = [entry for entry in _entries(data) if isinstance(entry, dict)]
    if any("message" in entry for entry in entries) or error_in(data):
        return
    if "choices" not in data:
        found = "an object with no choices"
    elif any("delta" in entry for entry in entries):
        found = "one chunk of a stream"
    elif any("text" in entry for entry in entries):
        found = "a text completion"
    else:
        return
    raise InvalidRequestError(field, f"{demand} a chat completion, not {found}")


def replay(response: Json, *, with_usage: bool = True) -> list[Update]:
    """The updates that would have streamed a whole response."""
    if "choices" not in response:  # It is an error, or it is not from the chat API.
        updates = _decode_chunk(response, response)
        return updates if ending_of(updates) else [*updates, end()]
    envelope = {key: value for key, value in response.items() if key not in ("choices", "usage")}
    envelope["object"] = "chat.completion.chunk"
    updates = []
    for update in decode_completion(response):
        events = [Finish(e.reason or "stop") if type(e) is Finish else e for e in update.events]
        if update.choice is not None:
            updates.append(Update(update.choice, [Start(), *events], envelope))
        elif with_usage or type(events[0]) is not Usage:
            updates.append(Update(None, events, envelope))
    return updates


def no_reply(chunk: object) -> Update:
    """The failure of a stream that had no choices. `chunk` is what came in their place."""
    body = chunk_data(chunk or {})
    said = next((body[key] for key in ("detail", "message") if isinstance(body.get(key), str)), "")
    return _server_error(f"The upstream reply has no choices. {said[:1000]}".strip())


def _server_error(message: str) -> Update:
    return failure(ReportedError(error_body(message, "server_error")))


def _decode_event(event: bytes) -> list[Update] | None:
    """The updates of one SSE event, or None if its data is not JSON."""
    data = (sse_data(event) or b"").strip()
    if data == b"[DONE]":
        return [Update(None, [End(is_confirmed=True)], event, is_unchanged=True)]
    check_structure(data)
    try:
        chunk, is_json = loads(data) if data else None, True
    except ValueError:
        chunk, is_json = None, False
    is_usual = isinstance(chunk, dict) and (chunk.get("choices") or chunk.get("error"))
    if not is_usual and (report := error_in_event(event, data)):
        return [failure(ReportedError(report))]
    if isinstance(chunk, dict):
        return _decode_chunk(chunk, event)
    return [Update(None, [Comment(event)], event, is_unchanged=True)] if is_json else None


def error_in(data: Json) -> Json | None:
    """The error that stands in place of a chunk or a completion, in the usual shape."""
    if data.get("error"):
        return data
    return {"error": data} if data.get("object") == "error" else None


def _entries(data: Json) -> list[Any]:
    choices = data.get("choices")
    return list(choices) if isinstance(choices, (list, tuple)) else [None] if choices else []


def _decode_chunk(data: Json, chunk: object) -> list[Update]:
    """`data` holds the fields of `chunk`."""
    if report := error_in(data):
        return [Update(None, [Failure(ReportedError(report))], chunk, is_unchanged=report is data)]
    entries = _entries(data)
    if len(entries) > 1:
        if type(chunk) is bytes and len(entries) * len(chunk) > _MOST_SPLIT_BYTES:
            raise TooLargeError("An upstream event is too large to be split into its choices.")
        # An update has one choice, so a chunk with several is split. The last part has the usage.
        blank = {"usage": None} if data.get("usage") else {}
        parts = [data | blank | {"choices": [entry]} for entry in entries]
        parts[-1] = data | {"choices": entries[-1:]}
        return [
            update for part in parts for update in _decode_chunk(part, as_same_type(chunk, part))
        ]

    if data.get("object") != "chat.completion.chunk" and any(map(_is_text_completion, entries)):
        raise InvalidRequestError("chunks", "must be of a chat completion, not a text completion")

    choice: int | None = None
    events: list[Event] = []
    for entry in entries:
        index = entry.get("index") or 0 if isinstance(entry, dict) else None
        if type(index) is int and 0 <= index < MAX_CHOICES:
            # Some endpoints stream a whole message, and some send both keys.
            key = "message" if entry.get("delta") is None and entry.get("message") else "delta"
            choice, events = index, list(_choice_events(entry, key, is_streamed=True))
        else:
            events.append(Malformed("choices must hold objects, each with a small index"))
    if usage := data.get("usage"):
        events.append(Usage(usage))
    return [Update(choice, events, chunk, is_unchanged=True)]


def _is_text_completion(entry: object) -> bool:
    return isinstance(entry, dict) and "text" in entry and not entry.keys() & {"delta", "message"}


def _set_fields(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}


def _choice_events(entry: Json, key: str, *, is_streamed: bool = False) -> Iterator[Event]:
    """The events of one of `choices`, whose message or delta is under `key`."""
    fields = _set_fields(entry)
    message, reason = fields.pop(key, {}), fields.pop("finish_reason", None)
    for known in ("index", "delta"):
        fields.pop(known, None)
    if not isinstance(message, dict):
        yield Malformed(f"{key} must be an object")
        message = {}
    message = _set_fields(message)
    if message.pop("role", None) and is_streamed:
        yield Start()
    if logprobs := fields.pop("logprobs", None):
        yield Logprobs(logprobs)
    yield from _message_events(message, is_whole=key == "message")
    if not isinstance(reason, str | None):
        yield Malformed("finish_reason must be a string")
        reason = None
    if reason or not is_streamed:
        yield Finish(reason)
    if fields:
        yield Opaque("choice", fields)


def _message_events(fields: Json, *, is_whole: bool) -> Iterator[Event]:
    """The events of a message or a delta. What is read is taken out of `fields`."""
    reasoning, reasoning_content, refusal = (
        fields.pop(key) if isinstance(fields.get(key), str) else ""
        for key in ("reasoning", "reasoning_content", "refusal")
    )
    content = fields.pop("content", "")
    text, other_parts = split_content(content)
    if not isinstance(content, (str, list)):
        yield Malformed("content must be a string or a list")
    elif other_parts:
        fields["content"] = other_parts
    calls, legacy_call = fields.pop("tool_calls", []), fields.pop("function_call", None)
    if fields:
        yield Opaque("delta", fields)

    # Some endpoints send each piece of reasoning under both of its names.
    if reasoning and reasoning_content.startswith(reasoning):
        yield NativeReasoning(reasoning, ("reasoning", "reasoning_content"))
        reasoning_content = reasoning_content.removeprefix(reasoning)
    elif reasoning:
        yield NativeReasoning(reasoning, ("reasoning",))
    if reasoning_content:
        yield NativeReasoning(reasoning_content, ("reasoning_content",))
    if text:
        yield Text(text)
    if refusal:
        yield Refusal(refusal)
    for position, call in enumerate(calls if isinstance(calls, (list, tuple)) else [None]):
        yield _fragment(call, position if is_whole else None)
    if legacy_call:
        yield _fragment({"function": legacy_call}, -1, "legacy")


def _fragment(entry: object, position: int | None, kind: CallKind = "function") -> Event:
    """An entry of `tool_calls`. Without a `position`, its own `index` is used."""
    if not isinstance(entry, dict):
        return Malformed("tool_calls must be a list of objects")
    extra = _set_fields(entry)
    index, call_id = extra.pop("index", None), extra.pop("id", "")
    function, custom = extra.pop("function", {}), extra.pop("custom", None)
    body, key, kind = (custom, "input", "custom") if custom else (function, "arguments", kind)
    if not isinstance(body, dict) or not isinstance(name := body.get("name") or "", str):
        return Malformed("a call must be an object whose name is a string")
    try:
        # Some endpoints send the object and not its text.
        arguments = body[key] if isinstance(body.get(key), str | None) else dumps(body[key])
    except KeyError:
        arguments = ""
    except ValueError:
        return Malformed("a call's arguments must be JSON")
    if position is None and type(index) is int:
        position = index
    call_id = str(call_id) if isinstance(call_id, (str, int)) else ""
    return CallFragment(position, call_id, name, arguments or "", kind, extra)
