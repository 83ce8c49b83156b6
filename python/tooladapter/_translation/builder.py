"""Reads a reply's updates for an API that has one output, made of text, reasoning and calls."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable

from .._chat.decode import decode_completion, error_in
from .._chat.errors import DESCRIBED
from .._chat.wire import chunk_data
from .._core import Notice, new_call_id
from .._errors import InvalidRequestError, ReplyError, UpstreamError
from .._events import (
    Call,
    CallAssembler,
    CallDelta,
    CallFragment,
    CallStart,
    End,
    Event,
    Failure,
    Finish,
    KeptSize,
    Malformed,
    NativeReasoning,
    Opaque,
    Reasoning,
    Refusal,
    Text,
    TooLargeError,
    Update,
    Usage,
)
from .._json import Json
from .._shapes import TOKEN_LIMIT_REASONS, is_cut_off, is_failure, split_content
from .fields import Fields, JsonObject, OnNotice, or_log
from .usage import TokenCounts, token_counts

Delta = tuple[Json, str]
"""An event that carries a piece of text: a template, whose first empty string stands for the text,
and the text. All the deltas of one block share a template, so that it is encoded only once."""

Emit = Callable[[Json | Delta], object]
"""Takes an event of the caller's API. What the event holds is never changed afterwards."""

_OUTPUT = (Text, Reasoning, NativeReasoning, Refusal, Opaque, Call, CallFragment)
_UNTRANSLATED = ("annotations", "audio", "images")
"""The fields of a chat reply that hold a part of the answer other than text."""
# What models put round a call. Any other space, such as a no-break one, is text.
_LAYOUT = " \t\r\n"


def discard(_: object) -> None:
    """Takes events or notices that nobody needs."""


def new_id(prefix: str) -> str:
    """An id for a reply or a part of one."""
    return f"{prefix}_{uuid.uuid4().hex}"


class ReplyBuilder(ABC):
    """Decides what a reply says and how it ends, whether it is whole or streamed.

    A subclass writes that in its own API's shape. Exactly one of `_write_end` and `_write_failure`
    is called, and nothing after it.
    """

    def __init__(
        self,
        model: str,
        is_tool: Callable[[str], bool] | None,
        used_ids: set[str],
        on_notice: OnNotice | None,
    ) -> None:
        """`used_ids` are those of the calls in the conversation so far."""
        self.model = model
        """The name that the request gave, or else upstream's."""
        self.is_finished = False
        self.finish_reason: str | None = None
        self.counts: TokenCounts | None = None
        self.has_call = self.has_refusal = False
        self.are_calls_checked = False
        """The adapter has read the reply, and has left out any call that was cut."""
        self._on_notice = or_log(on_notice)
        self._assembler = CallAssembler(is_tool)
        self._used_ids = used_ids | {""}
        self._last_call: Call | None = None
        """A native call that nothing has followed yet. Some servers close the JSON of one that the
        token limit cut, so only what comes next shows that the model finished it."""
        self._has_cut_call = False
        self._held_space: list[str] = []
        self._has_text = False
        self._left_out: set[str] = set()
        self._size = KeptSize()
        self._started: CallStart | None = None
        """The call whose arguments are being written. Other output waits in `_postponed`."""
        self._written_arguments = 0
        self._postponed: list[Event] = []

    @property
    def has_lost_a_call(self) -> bool:
        return self._assembler.has_lost_a_call or self._has_cut_call or self._started is not None

    def read_completion(self, completion: JsonObject) -> None:
        try:
            data = Fields(completion).data
        except InvalidRequestError as error:
            self.fail_as_malformed(error)
            return
        self._name_model(data)
        if not (data.get("choices") or error_in(data)):
            self.fail("The upstream reply holds no choices.")
        self.feed(decode_completion(data))

    def feed(self, updates: list[Update]) -> None:
        for update in updates:
            if not self.model and update.choice == 0:
                self._name_model(chunk_data(update.chunk))
            for event in update.events:
                # There is room for the first choice alone.
                if not self.is_finished and (not update.choice or isinstance(event, Usage)):
                    try:
                        self._size.add(event)
                        self._take(event)
                    except TooLargeError as error:
                        self.fail(*self._explain(error))
                    except InvalidRequestError as error:
                        self.fail_as_malformed(error)

    def fail(self, message: str, code: str | None = None) -> None:
        """Ends a reply that broke off, keeping what came before."""
        if not self.is_finished:
            self._end_output(is_cut=True)
            self._write_failure(message, code)

    def fail_as_malformed(self, problem: object) -> None:
        self.fail(f"The upstream reply is malformed: {problem}")

    @abstractmethod
    def _is_writing_text(self) -> bool:
        """Whether more text would continue the text that was written last."""

    @abstractmethod
    def _write_text(self, text: str) -> None: ...

    @abstractmethod
    def _write_reasoning(self, text: str) -> None: ...

    @abstractmethod
    def _write_refusal(self, text: str) -> None: ...

    @abstractmethod
    def _write_call(self, call: Call) -> None:
        """`call` is whole, and its id is unique. Its arguments may be any text."""

    @abstractmethod
    def _start_call(self, start: CallStart) -> bool:
        """Opens a call whose arguments will follow in pieces, and says whether it could."""

    @abstractmethod
    def _write_arguments(self, text: str) -> None: ...

    @abstractmethod
    def _finish_call(self, call: Call) -> None:
        """Closes the open call. Nothing else may close it, or a client would run half a call."""

    @abstractmethod
    def _take_other(self, event: Event) -> None:
        """Takes an event that only some APIs have a use for."""

    @abstractmethod
    def _write_end(self) -> None: ...

    @abstractmethod
    def _write_failure(self, message: str, code: str | None) -> None: ...

    @abstractmethod
    def _explain(
        self, error: InvalidRequestError | ReplyError | UpstreamError
    ) -> tuple[str, str | None]:
        """The message and the code that the API has for `error`."""

    def _name_model(self, envelope: Json) -> None:
        if not self.model and isinstance(model := envelope.get("model"), str):
            self.model = model

    def _take(self, event: Event) -> None:
        if self._started and self._take_during_call(self._started, event):
            return
        match event:
            case Text():
                if self._assembler.is_waiting or self._last_call:
                    self._add_calls(self._assembler.release())
                self._add_text(event.text)
            case Reasoning() | NativeReasoning():
                self._write_reasoning(event.text)
            case Opaque("delta", fields) if thinking := _thinking_in(fields):
                self._write_reasoning(thinking)
            case Opaque("delta", fields):
                for field in filter(fields.get, _UNTRANSLATED):
                    if field not in self._left_out:
                        self._left_out.add(field)
                        message = f"left out the reply's field {field}, which is not translated"
                        self._on_notice(Notice("unsupported", message))
            case Refusal(text):
                self.has_refusal = True
                self._write_refusal(text)
            case Call():
                self._add_calls([event])
            case CallStart():
                # A call whose id is taken waits until it is whole, and then gets another.
                if event.id not in self._used_ids and self._start_call(event):
                    self._started, self._written_arguments = event, 0
            case CallFragment():
                self._add_fragment(event)
            case Finish(reason) if reason:
                self.finish_reason = reason
                self._end_calls(is_cut=is_cut_off(reason))
            case Usage(counts):
                self.counts = token_counts(counts)
            case Malformed(problem):
                self.fail_as_malformed(problem)
            case Failure(error) if isinstance(error, DESCRIBED):
                self.fail(*self._explain(error))
            case Failure(error):
                self.fail(f"The upstream stream failed with {type(error).__name__}.")
            case End(is_confirmed):
                self._finish(is_confirmed or self.finish_reason is not None)
            case _:
                self._take_other(event)

    def _take_during_call(self, started: CallStart, event: Event) -> bool:
        """Takes `event` if it belongs to the open call, or has to wait for its end."""
        if isinstance(event, CallDelta):
            self._written_arguments += len(event.text)
            self._write_arguments(event.text)
        elif isinstance(event, Call) and event.id == started.id:
            self._write_arguments(event.arguments[self._written_arguments :])
            self._finish_call(event)
            self._used_ids.add(event.id)
            postponed, self._postponed = self._postponed, []
            self.has_call, self._started = True, None
            for waiting in postponed:
                self._take(waiting)
        elif isinstance(event, _OUTPUT):
            self._postponed.append(event)
        else:
            return False
        return True

    def _finish(self, is_confirmed: bool) -> None:
        """Ends the reply. If upstream has not confirmed its end, a call must be visibly whole."""
        if is_failure(self.finish_reason):
            self.fail(f"The upstream reply ended with the finish reason {self.finish_reason}.")
        else:
            self._end_output(is_cut=is_cut_off(self.finish_reason) or not is_confirmed)
            self._write_end()

    def _end_output(self, *, is_cut: bool) -> None:
        self.is_finished = True
        self._end_calls(is_cut=is_cut)
        if any(not isinstance(event, Opaque) for event in self._postponed):
            self._on_notice(Notice("discarded", "dropped output that followed an unfinished call"))
        has_other_output = self.has_call or self.has_lost_a_call or self.has_refusal
        # A whole reply has all its text in one piece, and so keeps the space at the end of it.
        if self._held_space and (self._has_text or not has_other_output):
            self._write_text("".join(self._held_space))

    def _add_text(self, text: str) -> None:
        # Whitespace opens no text: before a call, some clients take it for the final answer.
        if not (text.strip(_LAYOUT) or self._is_writing_text()):
            self._held_space += filter(None, [text])
            return
        if self._held_space:
            text = "".join([*self._held_space, text])
            self._held_space.clear()
        self._has_text = True
        self._write_text(text)

    def _add_fragment(self, fragment: CallFragment) -> None:
        calls = self._assembler.add(fragment)
        if self._assembler.is_waiting or self.are_calls_checked:
            self._add_calls(calls)
        elif calls:
            self._add_calls(calls[:-1])
            self._last_call = calls[-1]

    def _end_calls(self, *, is_cut: bool) -> None:
        had_lost_a_call = self._assembler.has_lost_a_call
        calls = self._assembler.finish(is_cut=is_cut, on_notice=self._on_notice)
        calls, self._last_call = [*filter(None, [self._last_call]), *calls], None
        is_followed = self._assembler.has_lost_a_call and not had_lost_a_call
        is_whole = is_followed or self.are_calls_checked
        if calls and self.finish_reason in TOKEN_LIMIT_REASONS and not is_whole:
            self._has_cut_call, message = True, "a call that ended at the token limit was dropped"
            self._on_notice(Notice("truncated", message, calls.pop().arguments))
        self._add_calls(calls)

    def _add_calls(self, calls: list[Call]) -> None:
        if self._last_call:
            calls, self._last_call = [self._last_call, *calls], None
        for call in calls:
            # Some endpoints number their calls afresh in each reply, and clients raise on a repeat.
            if call.id in self._used_ids:
                call = call._replace(id=new_call_id())
            self._used_ids.add(call.id)
            self.has_call = True
            self._write_call(call)


def _thinking_in(delta: Json) -> str:
    """The reasoning of an endpoint that sends it as thinking parts of the content."""
    parts = Fields(delta, "delta").children("content")
    return "".join(split_content(part.data.get("thinking"))[0] for part in parts)
