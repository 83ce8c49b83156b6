"""Middleware that rewrites a reply's text. A whole reply is read as a stream of one delta."""

from collections.abc import Callable
from itertools import groupby

from .._core import TagSplitter, Unfencer
from .._json import Json, dicts
from .._shapes import join_content, split_content
from ._base import Middleware, StreamTransformer, misuse
from ._checks import require, require_function

_TEXT, _REASONING = "content", "reasoning_content"

Pieces = list[tuple[str, str]]
"""Text that is decided, each piece with the field that it belongs in."""


class _Reader:
    """Reads the text of one choice."""

    def feed(self, text: str, ended: bool) -> Pieces:
        raise NotImplementedError

    def give_up(self) -> Pieces:
        """What is held when the stream breaks off."""
        return self.feed("", True)


class _Extractor(Middleware):
    def _reader(self) -> _Reader:
        raise NotImplementedError

    def transform_response(self, response: Json, request: Json) -> Json:
        choices = [self._rewritten(choice) for choice in dicts(response.get("choices"))]
        return response | {"choices": choices} if choices else response

    def _rewritten(self, choice: Json) -> Json:
        message = dict(choice.get("message") or {})
        written, other_parts = split_content(message.get(_TEXT))
        pieces = self._reader().feed(written, True)
        text, reasoning = ("".join(t for f, t in pieces if f == own) for own in (_TEXT, _REASONING))
        if text == written and not reasoning:
            return choice
        message[_TEXT] = join_content(text, other_parts)
        if reasoning:
            message[_REASONING] = (message.get(_REASONING) or "") + reasoning
        return choice | {"message": message}

    def transform_stream(self, request: Json) -> StreamTransformer:
        return _Deltas(self._reader)


class ExtractReasoning(_Extractor):
    """Moves what is between `<tag>` and `</tag>` from `content` to `reasoning_content`.

    `separator` joins several blocks, and the stretches of text round them. `start_with_reasoning`
    is for a model whose template has already opened the block. An unclosed block is reasoning.
    """

    on_raw_text = True

    def __init__(self, tag: str, separator: str = "\n", start_with_reasoning: bool = False) -> None:
        is_name = isinstance(tag, str) and tag and not set(tag) & set("<>")
        require(is_name, "tag", 'a name with no angle brackets, such as "think"')
        require(isinstance(separator, str), "separator", "a string")
        require(isinstance(start_with_reasoning, bool), "start_with_reasoning", "True or False")
        self._settings = (tag, separator, start_with_reasoning)

    def _reader(self) -> _Reader:
        return _Tags(TagSplitter(*self._settings))


class ExtractJson(_Extractor):
    """Takes the Markdown fence off a JSON answer, as it streams.

    `transform(text)` replaces that rule. It gets each choice's whole text once, so a stream's text
    is held until its end.
    """

    def __init__(self, transform: Callable[[str], str] | None = None) -> None:
        require_function(transform, "transform")
        self._transform = transform

    def _reader(self) -> _Reader:
        return _Fence() if self._transform is None else _WholeText(self, self._transform)


class _Tags(_Reader):
    def __init__(self, splitter: TagSplitter) -> None:
        self._splitter = splitter

    def feed(self, text: str, ended: bool) -> Pieces:
        pieces = self._splitter.feed(text, ended)
        return [(_REASONING if inside else _TEXT, piece) for inside, piece in pieces]


class _Fence(_Reader):
    def __init__(self) -> None:
        self._unfencer = Unfencer()

    def feed(self, text: str, ended: bool) -> Pieces:
        return [(_TEXT, piece) for piece in self._unfencer.feed(text, ended) if piece]


class _WholeText(_Reader):
    def __init__(self, owner: Middleware, transform: Callable[[str], object]) -> None:
        self._owner, self._transform = owner, transform
        self._held: list[str] = []

    def feed(self, text: str, ended: bool) -> Pieces:
        if text:
            self._held.append(text)
        if not (ended and self._held):
            return []
        result = self._transform("".join(self._held))
        if not isinstance(result, str):
            problem = f"must return a string, not {type(result).__name__}"
            raise misuse(self._owner, "transform", problem)
        return [(_TEXT, result)]

    def give_up(self) -> Pieces:
        return [(_TEXT, text) for text in self._held]


class _Deltas:
    def __init__(self, new_reader: Callable[[], _Reader]) -> None:
        self._new_reader = new_reader
        self._readers: dict[int, _Reader] = {}
        self._finished: set[int] = set()
        self._envelope: Json = {}

    def feed(self, chunk: Json) -> list[Json]:
        given = dicts(chunk.get("choices"))
        if not given:
            return [chunk]
        self._envelope = chunk | {"usage": None} if chunk.get("usage") else chunk
        entries = [new for entry in given for new in self._rewritten(entry)]
        if entries == given:
            return [chunk]
        chunks = self._chunks(entries)
        if chunk.get("usage"):
            chunks[-1:] = [chunk | {"choices": entries[-1:]}]
        return chunks

    def _rewritten(self, entry: Json) -> list[Json]:
        index, reason = entry.get("index") or 0, entry.get("finish_reason")
        if index in self._finished:
            return [entry]
        if index not in self._readers:
            self._readers[index] = self._new_reader()
        rest = dict(entry.get("delta") or {})
        text, other_parts = split_content(rest.pop(_TEXT, None))
        deltas = _deltas(self._readers[index].feed(text, bool(reason)))
        if reason:
            self._finished.add(index)
            del self._readers[index]
        if deltas == ([{_TEXT: text}] if text else []):
            return [entry]

        # Whatever else the entry has goes out once: before its text, but for the finish.
        if other_parts:
            rest[_TEXT] = other_parts
        if any(rest.values()):
            deltas.insert(0, rest)
        entries = _entries(index, deltas)
        extra = {key: value for key, value in entry.items() if key not in ("index", "delta")}
        if any(extra.values()):
            entries.append({"index": index, "delta": {}} | extra)
        return entries

    def finish(self) -> list[Json]:
        return self._flushed(lambda reader: reader.feed("", True))

    def fail(self, error: Exception) -> list[Json]:
        return self._flushed(lambda reader: reader.give_up())

    def _flushed(self, flush: Callable[[_Reader], Pieces]) -> list[Json]:
        readers = self._readers.items()
        return self._chunks([e for i, one in readers for e in _entries(i, _deltas(flush(one)))])

    def _chunks(self, entries: list[Json]) -> list[Json]:
        return [self._envelope | {"choices": [entry]} for entry in entries]


def _deltas(pieces: Pieces) -> list[Json]:
    runs = groupby(pieces, key=lambda piece: piece[0])
    return [{field: "".join(text for _, text in run)} for field, run in runs]


def _entries(index: int, deltas: list[Json]) -> list[Json]:
    return [{"index": index, "delta": delta, "finish_reason": None} for delta in deltas]
