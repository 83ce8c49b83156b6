"""Middleware that rewrites a reply's text. A whole reply is read as a stream of one delta."""

from collections.abc import Callable

from .._chat.decode import decode_completion
from .._chat.encode import encode_completion
from .._core import TagSplitter, Unfencer
from .._events import Event, Failure, Finish, Reasoning, Step, Text, Update, ending_of, failure
from .._json import Json
from ._base import Middleware, StreamTransformer
from ._checks import misuse, require, require_function
from ._streams import StepTransformer


class _TextFilter:
    """Rewrites the text of one choice."""

    def feed(self, text: str, ended: bool) -> list[Event]:
        raise NotImplementedError

    def give_up(self) -> list[Event]:
        """What is held when the stream breaks off."""
        return self.feed("", True)


class _Extractor(Middleware):
    def _new_filter(self) -> _TextFilter:
        raise NotImplementedError

    def transform_response(self, response: Json, request: Json) -> Json:
        step = _FilterStep(self._new_filter)
        updates = [step.filtered(update) for update in decode_completion(response)]
        return encode_completion(response, updates)

    def transform_stream(self, request: Json) -> StreamTransformer:
        return StepTransformer(_FilterStep(self._new_filter))


class ExtractReasoning(_Extractor):
    """Moves what is between `<tag>` and `</tag>` from `content` to `reasoning_content`.

    `separator` joins several blocks, and also the text around them. Set `start_with_reasoning` if
    the model's chat template has already written the opening tag. A block that is never closed
    counts as reasoning. In a call's arguments or a JSON string, the tag is left as it is.
    """

    on_raw_text = True

    def __init__(self, tag: str, separator: str = "\n", start_with_reasoning: bool = False) -> None:
        is_name = isinstance(tag, str) and tag and not set(tag) & set("<>")
        require(is_name, "tag", 'a name with no angle brackets, such as "think"')
        require(isinstance(separator, str), "separator", "a string")
        require(isinstance(start_with_reasoning, bool), "start_with_reasoning", "True or False")
        self._settings = (tag, separator, start_with_reasoning)

    def _new_filter(self) -> _TextFilter:
        return _Tags(TagSplitter(*self._settings))


class ExtractJson(_Extractor):
    """Takes the Markdown fence off a JSON answer, as it streams.

    The reply must begin with the fence, which has the label `json` or none. Backticks inside a JSON
    string do not end it, and text after it is kept.

    `transform(text)` replaces that rule. It gets each choice's whole text once, so a stream's text
    is held until its end.
    """

    def __init__(self, transform: Callable[[str], str] | None = None) -> None:
        require_function(transform, "transform")
        self._transform = transform

    def _new_filter(self) -> _TextFilter:
        return _Fence() if self._transform is None else _WholeText(self, self._transform)


class _Tags(_TextFilter):
    def __init__(self, splitter: TagSplitter) -> None:
        self._splitter = splitter

    def feed(self, text: str, ended: bool) -> list[Event]:
        pieces = self._splitter.feed(text, ended)
        return [Reasoning(piece) if inside else Text(piece) for inside, piece in pieces]


class _Fence(_TextFilter):
    def __init__(self) -> None:
        self._unfencer = Unfencer()

    def feed(self, text: str, ended: bool) -> list[Event]:
        text = "".join(self._unfencer.feed(text, ended))
        return [Text(text)] if text else []


class _WholeText(_TextFilter):
    def __init__(self, owner: Middleware, transform: Callable[[str], object]) -> None:
        self._owner, self._transform = owner, transform
        self._held: list[str] = []

    def feed(self, text: str, ended: bool) -> list[Event]:
        if text:
            self._held.append(text)
        if not (ended and self._held):
            return []
        result = self._transform("".join(self._held))
        if not isinstance(result, str):
            problem = f"must return a string, not {type(result).__name__}"
            raise misuse(self._owner, "transform", problem)
        return [Text(result)]

    def give_up(self) -> list[Event]:
        return [Text(text) for text in self._held]


class _FilterStep(Step):
    """Runs each choice's text through a filter of its own."""

    def __init__(self, new_filter: Callable[[], _TextFilter]) -> None:
        self._new_filter = new_filter
        self._open: dict[int, tuple[_TextFilter, object]] = {}
        """For each choice that has not finished, its filter and its first chunk."""
        self._finished: set[int] = set()

    def feed(self, updates: list[Update], /) -> list[Update]:
        out: list[Update] = []
        try:
            for update in updates:
                if ending := ending_of([update]):
                    out += self._flushed(isinstance(ending, Failure))
                out.append(self.filtered(update))
        except Exception as error:  # A user's `transform` may raise.
            out.append(failure(error))
        return out

    def filtered(self, update: Update) -> Update:
        index = update.choice
        if index is None or index in self._finished:
            return update
        if index not in self._open:
            self._open[index] = self._new_filter(), update.chunk
        text_filter, _ = self._open[index]
        events: list[Event] = []
        for event in update.events:
            if isinstance(event, Text):
                found = text_filter.feed(event.text, False)
                events += [event] if found == [event] else found
                continue
            if isinstance(event, Finish):
                events += text_filter.feed("", True)
                self._finished.add(index)
                del self._open[index]
            events.append(event)
        return update.with_events(events)

    def _flushed(self, is_cut: bool) -> list[Update]:
        return [
            Update(index, text_filter.give_up() if is_cut else text_filter.feed("", True), chunk)
            for index, (text_filter, chunk) in self._open.items()
        ]
