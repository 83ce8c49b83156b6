"""Rewrites the deltas of one streamed choice.

Clients concatenate whatever is repeated, so the role goes out once, each call whole and once, and
the finish reason once, on a chunk of its own.
"""

from .._core import Notice, Reasoning, Text
from .._json import Json, dicts
from .._plan import Plan
from .._shapes import call_name, split_content
from .choice import ChoiceReader


class StreamedChoice:
    has_role = False
    has_spoken = False
    """Something that a caller would show or act on has been given out."""
    is_closed = False
    """Its finish reason has been given out."""

    def __init__(self, plan: Plan, index: int) -> None:
        self._plan, self._index = plan, index
        self.reader = ChoiceReader(plan, streaming=True)
        self._call_count = 0
        self._native_indexes: dict[object, int] = {}
        self._is_admitted: dict[object, bool] = {}

    def set_lane(self) -> None:
        """Tells the scanner which deltas `rewrite` would only pass on, so that they can skip it."""
        reader = self.reader
        is_over = self.is_closed or reader.is_finished
        reader.scanner.relays = self.has_role and not is_over and not reader.gate.is_timing
        reader.scanner.relays_text = self.has_spoken and reader.passes_text

    def rewrite(self, entry: Json) -> list[Json]:
        """The entries that take the place of one of a chunk's `choices`."""
        reader, given = self.reader, entry.get("delta")
        delta: Json = given if isinstance(given, dict) else {}
        text, other_parts = split_content(delta.get("content"))
        reason = entry.get("finish_reason")
        extra = {k: v for k, v in entry.items() if k not in ("index", "delta", "finish_reason")}
        if reader.is_finished:
            if text or delta.get("tool_calls"):
                notice = Notice("discarded", "dropped a delta that came after the finish", text)
                self._plan.settings.observer.notice(notice)
            # Azure sends its content filter's verdicts after the text that they concern.
            return [self._entry({}) | extra] if any(extra.values()) else []
        if text:
            reader.feed(text)
        reader.has_refusal |= bool(delta.get("refusal"))
        if self.is_closed:
            return self.finish(reason) if reason else []

        # Whatever else the entry has goes out once, with the first thing that it gives rise to.
        rest = {key: value for key, value in delta.items() if key not in ("content", "role")}
        if other_parts:
            rest["content"] = other_parts
        if rest.get("tool_calls") and isinstance(rest["tool_calls"], list):
            rest["tool_calls"] = self._native(rest["tool_calls"]) or None
        reader.has_native_calls |= bool(rest.get("tool_calls") or rest.get("function_call"))
        self.has_spoken |= any(rest.values())
        seen_reason = reader.finish(reason) if reason else None
        deltas = self._deltas()
        if deltas and not any(rest.get(key) for key in deltas[0]):
            deltas[0] = rest | deltas[0]
        elif any(rest.values()) or (delta.get("role") and not self.has_role):
            is_blank = "content" in delta and not delta["content"]
            deltas.insert(0, {"content": delta["content"]} | rest if is_blank else rest)

        entries = self._entries(deltas, seen_reason)
        if not entries and (any(extra.values()) or (self.has_role and not text and not reason)):
            entries = self._entries([{}], None)
        if entries:
            if extra.get("logprobs"):
                entries[0]["logprobs"] = extra.pop("logprobs")
            entries[-1] |= extra
        return entries

    def finish(self, reason: str | None) -> list[Json]:
        """Ends a choice that upstream has not ended. With no `reason`, it is cut and left open."""
        if self.reader.is_finished:
            return []
        seen_reason = self.reader.finish(reason or "error")
        if self.is_closed:
            return []
        deltas = self._deltas()
        return self._entries(deltas, seen_reason) if reason else self._opened(deltas)

    def window_left(self) -> float | None:
        left = None if self.is_closed else self.reader.gate.window_left()
        return None if left is None or self.reader.scanner.in_call else left

    def close_if_late(self) -> list[Json]:
        left = self.window_left()
        if left is None or left > 0:
            return []
        self.reader.gate.stop()
        return self._entries([], None)

    def _native(self, pieces: list[object]) -> list[Json]:
        """Pieces of upstream's own calls, numbered in one sequence with those that were read."""
        kept = []
        for piece in dicts(pieces):
            key = piece.get("index", piece.get("id"))
            if not isinstance(key, (int, str)):
                key = None
            if call_name(piece):
                self._is_admitted[key] = self.reader.admits_native(piece)
            if not self._is_admitted.get(key, True):
                continue
            if key not in self._native_indexes:
                self._native_indexes[key] = self._call_count
                self._call_count += 1
            kept.append(piece | {"index": self._native_indexes[key]})
        return kept

    def _deltas(self) -> list[Json]:
        if self.reader.gate.is_stopped:
            self.reader.gate.flush()
        deltas: list[Json] = []
        for piece in self.reader.pieces:
            if isinstance(piece, Text):
                deltas.append({"content": piece.text})
            elif isinstance(piece, Reasoning):
                deltas.append({"reasoning_content": piece.text})
            elif self._plan.is_legacy:
                deltas.append({"function_call": self.reader.entry(piece)["function"]})
            else:
                deltas.append(
                    {"tool_calls": [{"index": self._call_count} | self.reader.entry(piece)]}
                )
                self._call_count += 1
        self.reader.pieces.clear()
        self.has_spoken |= bool(deltas)
        return deltas

    def _entries(self, deltas: list[Json], reason: str | None) -> list[Json]:
        if self.reader.violation:
            reason = None  # An error ends this stream, and must not follow a clean finish.
        elif self.reader.gate.is_stopped:
            reason = self.reader.finish_reason(reason)
        if not reason:
            return self._opened(deltas)
        self.is_closed = True
        return [*self._opened(deltas if deltas or self.has_role else [{}]), self._entry({}, reason)]

    def _opened(self, deltas: list[Json]) -> list[Json]:
        """`deltas` as entries, the very first with the role."""
        if deltas and not self.has_role:
            self.has_role = True
            deltas[0] = {"role": "assistant"} | deltas[0]
        return list(map(self._entry, deltas))

    def _entry(self, delta: Json, reason: str | None = None) -> Json:
        return {"index": self._index, "delta": delta, "finish_reason": reason}
