"""A Responses request as a chat request."""

from functools import cached_property

from .._json import Json
from .._translation.builder import discard
from .._translation.fields import Fields, JsonObject, OnNotice, or_log
from .._translation.unavailable import with_unavailable_tools
from ._history import to_messages
from ._items import Input
from ._settings import chat_settings, refuse_stored_state
from ._tool_choice import tool_fields
from ._tools import Toolbox


def to_chat_request(request: JsonObject, *, on_notice: OnNotice | None = None) -> Json:
    """Translate a Responses request into a chat request whose tools are all plain functions.

    `request` is not changed, though the result shares its schemas. Whatever has to be dropped is
    reported to `on_notice`, or else logged at WARNING on the `tooladapter` logger.

    Raises `InvalidRequestError` if the request is malformed or needs stored state.
    """
    return Request(request, or_log(on_notice)).as_chat()


class Request:
    """A Responses request. Each part is read once, when its translation or its reply needs it."""

    def __init__(self, body: JsonObject, on_notice: OnNotice = discard) -> None:
        self.fields, self._on_notice = Fields(body), on_notice

    @cached_property
    def input(self) -> Input:
        return Input(self.fields)

    @cached_property
    def toolbox(self) -> Toolbox:
        return Toolbox(self.fields, self.input.changes, self._on_notice)

    def as_chat(self, *, keeps_tools: bool = False) -> Json:
        """`keeps_tools` is as for `tool_fields`."""
        fields = self.fields
        refuse_stored_state(fields)
        messages = to_messages(self.input, self.toolbox, self._on_notice)
        if instructions := fields.get("instructions", str):
            messages.insert(0, {"role": "system", "content": instructions})
        if not messages:
            raise fields.error("input", "must hold at least one message")
        return {
            **chat_settings(fields, self.input.changes, self._on_notice),
            "messages": with_unavailable_tools(messages, self.toolbox.unavailable),
            **tool_fields(fields, self.toolbox, keeps_tools=keeps_tools),
        }
