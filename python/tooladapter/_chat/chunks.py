"""Rewrites a stream of chat chunks, as dicts. SDK objects and SSE are thin edges round this."""

import math

from .._core import Notice, ReplyScanner
from .._errors import ReplyError
from .._json import Json
from .._plan import Plan
from .._settings import ToolPolicy
from .choice import Fault
from .deltas import StreamedChoice
from .reply import add_usage, fault_of

# Far above any `n` that a server allows.
_MAX_CHOICES = 1024
# The caller's `clock` times a window, and may run faster than the event loop's.
_LONGEST_WAIT = 0.1


class ChunkRewriter:
    is_done = False
    """Nothing more will be used, so the source can be closed."""
    has_failed = False
    """Upstream sent an error."""
    usage: Json | None = None
    lane: ReplyScanner | None = None
    """Offer it the first choice's text deltas, and `feed` only those that it does not relay."""

    def __init__(self, plan: Plan, earlier_usage: Json | None = None) -> None:
        self.plan = plan
        self.choices: dict[int, StreamedChoice] = {}
        self.earlier_usage = earlier_usage
        self._envelope: Json = {}
        self._usage_chunk: Json | None = None
        options = plan.options
        collects = options.policy is ToolPolicy.COLLECT_THEN_STOP
        self._is_timed = collects and options.collect_window is not None

    def feed(self, chunk: Json) -> list[Json]:
        """Gives `chunk` itself if nothing in it changes."""
        if chunk.get("error"):
            self.has_failed = True
            return [*self.finish(None), chunk]
        if chunk.get("usage"):
            self.usage = add_usage(chunk["usage"], self.earlier_usage)
            chunk = chunk | {"usage": self.usage} if self.earlier_usage else chunk
        given = chunk.get("choices")
        if not given or not isinstance(given, list):
            if chunk.get("usage"):
                self._usage_chunk = None if self.is_complete else chunk  # It must come last.
            return [] if chunk is self._usage_chunk else [chunk]

        self._envelope = chunk
        entries = self._close_late_choices() if self._is_timed else []
        for entry in given:
            choice = self._choice(entry)
            entries += [entry] if choice is None else choice.rewrite(entry)
        self._set_lane()
        if len(entries) == len(given) == 1 and _is_same(entries[0], given[0]):
            chunks = [chunk]
        else:
            chunks = self._chunks(entries)
            if chunk.get("usage") and chunks:
                chunks[-1]["usage"] = chunk["usage"]
            elif chunk.get("usage"):
                self._usage_chunk = chunk | {"choices": []}
        if chunks and chunk.get("usage"):
            self._usage_chunk = None
        return chunks + self._cancel_if_spent() if entries else chunks

    def _set_lane(self) -> None:
        # Another choice's window must be checked on every chunk.
        first = None if self._is_timed and len(self.choices) > 1 else self.choices.get(0)
        self.lane = first.reader.scanner if first else None
        if first:
            first.set_lane()

    def _choice(self, entry: object) -> StreamedChoice | None:
        index = entry.get("index") or 0 if isinstance(entry, dict) else None
        if not isinstance(index, int) or not 0 <= index < _MAX_CHOICES:
            return None
        if index not in self.choices:
            self.choices[index] = StreamedChoice(self.plan, index)
        return self.choices[index]

    def finish(self, reason: str | None) -> list[Json]:
        """Ends each choice that is still open with `reason`. With none, an error is to follow."""
        self.is_done, self.lane = True, None
        chunks = self._chunks(
            [e for choice in self.choices.values() for e in choice.finish(reason)]
        )
        if self._usage_chunk is not None:
            chunks.append(self._usage_chunk)
            self._usage_chunk = None
        return chunks

    @property
    def expected_choices(self) -> int:
        asked = self.plan.request.get("n")
        return asked if isinstance(asked, int) else 1

    @property
    def is_complete(self) -> bool:
        """Every choice has had its finish reason."""
        enough = len(self.choices) >= self.expected_choices
        return enough and all(c.is_closed or c.reader.is_finished for c in self.choices.values())

    @property
    def fault(self) -> Fault | None:
        return fault_of(choice.reader for choice in self.choices.values())

    @property
    def error(self) -> ReplyError | None:
        for choice in self.choices.values():
            if choice.reader.violation and (fault := choice.reader.fault):
                return fault.error
        return None

    def patience(self) -> float | None:
        """Seconds until `tick` may have something to do."""
        if not self._is_timed:
            return None
        windows = (choice.window_left() for choice in self.choices.values())
        waits = (min(left, _LONGEST_WAIT) for left in windows if left is not None)
        return min(waits, default=math.inf)

    def tick(self) -> list[Json]:
        chunks = self._chunks(self._close_late_choices())
        return chunks + self._cancel_if_spent() if chunks else chunks

    def _close_late_choices(self) -> list[Json]:
        return [entry for choice in self.choices.values() for entry in choice.close_if_late()]

    def _cancel_if_spent(self) -> list[Json]:
        if not self.plan.options.cancel_upstream or not self.is_complete:
            return []
        readers = [choice.reader for choice in self.choices.values()]
        if all(reader.is_finished for reader in readers) or self.error:
            return []  # Only the usage is still to come.
        message = "closed the stream early, so any more text and the usage were not read"
        self.plan.settings.observer.notice(Notice("discarded", message))
        return self.finish("length")

    def _chunks(self, entries: list[Json]) -> list[Json]:
        blank = {"usage": None} if self._envelope.get("usage") else {}
        return [{**self._envelope, **blank, "choices": [entry]} for entry in entries]


def _is_same(entry: object, given: object) -> bool:
    """Equal, if a null or an empty string is as good as a missing field."""
    if entry == given:
        return True
    if not (isinstance(entry, dict) and isinstance(given, dict)):
        return entry in (None, "") and given in (None, "")
    return all(_is_same(entry.get(key), given.get(key)) for key in entry.keys() | given.keys())
