"""Puts a stream back together, and takes a response apart into one."""

from collections.abc import Iterator
from typing import Any

from .._chat.convert import as_chunks
from .._json import Json, dicts
from .._shapes import REASONING_KEYS
from ._base import Kind

# A server may repeat these in every delta. Any other string arrives in pieces.
_LABELS = ("id", "type", "role", "format")


class Collector:
    """Gathers a chat stream. It keeps no reference to the chunks, which go on to other hooks."""

    def __init__(self) -> None:
        self._envelope: Json = {}
        self._choices: dict[int, _Choice] = {}

    def add(self, chunk: Json) -> None:
        for key, value in chunk.items():
            if key != "choices" and (value or not self._envelope.get(key)):
                self._envelope[key] = _settled(value)
        for entry in dicts(chunk.get("choices")):
            index = entry.get("index") or 0
            if index not in self._choices:
                self._choices[index] = _Choice(index)
            self._choices[index].add(entry)

    def response(self) -> Json:
        """A new dict each time."""
        choices = [self._choices[index].whole() for index in sorted(self._choices)]
        envelope: Json = _settled(self._envelope)
        return envelope | {"object": "chat.completion", "choices": choices}

    def blocks(self, *, is_cut: bool) -> list[Json]:
        """The stream again, with one chunk for each run of text or reasoning and for each call."""
        envelope = self._envelope.copy()
        usage = envelope.pop("usage", None)
        chunks = [
            envelope | {"choices": [entry]}
            for index in sorted(self._choices)
            for entry in self._choices[index].entries(is_cut)
        ]
        return [*chunks, envelope | {"choices": [], "usage": usage}] if usage else chunks


class LastEvent:
    """Gathers an image stream, whose last event holds the finished image."""

    def __init__(self) -> None:
        self._event: Json = {}

    def add(self, chunk: Json) -> None:
        self._event = _settled(chunk)

    def response(self) -> Json:
        event: Json = _settled(self._event)
        return event


def collector(kind: Kind) -> Collector | LastEvent:
    return Collector() if kind == "language" else LastEvent()


def chunks_of(response: Json, kind: Kind, *, with_usage: bool) -> list[Json]:
    return as_chunks(response, with_usage=with_usage) if kind == "language" else [response]


class _Choice:
    def __init__(self, index: int) -> None:
        self._entry: Json = {"index": index, "finish_reason": None}
        self._logprobs: Json = {}
        self._rest: Json = {"role": "assistant"}
        self._blocks: list[tuple[str, Json]] = []
        self._calls: dict[object, Json] = {}

    def add(self, entry: Json) -> None:
        for key, value in entry.items():
            if key == "logprobs" and isinstance(value, dict):
                _absorb(self._logprobs, value)
            elif key != "delta" and value is not None:
                self._entry[key] = _settled(value)
        delta = dict(entry.get("delta") or {})
        # Some servers send each piece of reasoning under both of its names.
        thoughts = {key: text for key in REASONING_KEYS if (text := delta.pop(key, None))}
        self._extend("reasoning", thoughts)
        for key in ("content", "refusal", "function_call"):
            if value := delta.pop(key, None):
                self._extend(key, {key: value})
        for call in dicts(delta.pop("tool_calls", None)):
            self._add_call(call)
        _absorb(self._rest, delta)

    def _extend(self, kind: str, delta: Json) -> None:
        if delta:
            if not self._blocks or self._blocks[-1][0] != kind:
                self._blocks.append((kind, {}))
            _absorb(self._blocks[-1][1], delta)

    def _add_call(self, piece: Json) -> None:
        call = self._calls.get(piece.get("index"))
        # Some servers number every call 0, or none of them, so a new id is a new call too.
        if call is None or (piece.get("id") and call.get("id") not in (None, "", piece["id"])):
            call = self._calls[piece.get("index")] = {}
            self._blocks.append(("call", call))
        _absorb(call, {key: value for key, value in piece.items() if key != "index"})

    def whole(self) -> Json:
        message = {"role": "assistant", "content": None} | _settled(self._rest)
        for kind, block in self._blocks:
            _absorb(message, {"tool_calls": [block]} if kind == "call" else _settled(block))
        logprobs = {"logprobs": self._logprobs} if self._logprobs else {}
        choice: Json = _settled(self._entry | logprobs | {"message": message})
        return choice

    def entries(self, is_cut: bool) -> list[Json]:
        is_finished = self._entry["finish_reason"] is not None
        deltas = list(self._deltas(with_calls=is_finished or not is_cut)) or [{}]
        deltas[0] = _settled(self._rest) | deltas[0]
        index = self._entry["index"]
        entries = [{"index": index, "delta": delta, "finish_reason": None} for delta in deltas]
        if self._logprobs:
            entries[0]["logprobs"] = self._logprobs
        return [*entries, self._entry | {"delta": {}}] if is_finished else entries

    def _deltas(self, with_calls: bool) -> Iterator[Json]:
        count = 0
        for kind, block in self._blocks:
            if kind == "call" and with_calls:
                yield {"tool_calls": [{"index": count} | _settled(block)]}
                count += 1
            elif with_calls or kind not in ("call", "function_call"):
                yield _settled(block)


class _Pieces(list[str]):
    """A string that is still arriving. Joining once keeps a long stream linear."""


def _absorb(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        held = whole.get(key)
        if value and isinstance(value, str) and key not in _LABELS:
            if not isinstance(held, _Pieces):
                whole[key] = _Pieces([value])
            elif key != "name" or held != [value]:
                held.append(value)
        elif isinstance(value, dict):
            if not isinstance(held, dict):
                held = whole[key] = {}
            _absorb(held, value)
        elif isinstance(value, list) and type(held) is list:
            held += _settled(value)
        elif value or key not in whole:
            whole[key] = _settled(value)


def _settled(value: Any) -> Any:
    """A copy, with its pieces joined."""
    if isinstance(value, dict):
        return {key: _settled(item) for key, item in value.items()}
    if isinstance(value, list):
        return "".join(value) if isinstance(value, _Pieces) else list(map(_settled, value))
    return value
