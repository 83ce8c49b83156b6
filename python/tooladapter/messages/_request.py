"""A Messages request as a chat request."""

from .._json import Json
from .._shapes import PREFILL_FIELDS
from .._translation.fields import Fields, JsonObject, OnNotice, or_log
from .._translation.unavailable import with_unavailable_tools
from ._history import History, ends_in_prefill
from ._settings import chat_settings, output_settings
from ._tools import Toolbox


def to_chat_request(request: JsonObject, *, on_notice: OnNotice | None = None) -> Json:
    """Translate a Messages request into a chat request whose tools are all plain functions.

    `request` is not changed, though the result shares its schemas. Whatever has to be dropped is
    reported to `on_notice`, or else logged at WARNING on the `tooladapter` logger.

    Raises `InvalidRequestError` if the request is malformed or forces a tool that a server runs.
    """
    return translate_request(Fields(request), or_log(on_notice))[0]


def translate_request(
    request: Fields, on_notice: OnNotice, *, keeps_tools: bool = False
) -> tuple[Json, Toolbox]:
    """The chat request, and its tools. `keeps_tools` is as for `Toolbox`."""
    settings, messages = chat_settings(request, on_notice), request.children("messages")
    settings = output_settings(request, messages) | settings
    toolbox = Toolbox(request, on_notice, keeps_tools=keeps_tools)
    history = History(toolbox, on_notice).read(request, messages)
    tools = toolbox.chat_fields()
    chat = {**settings, "messages": with_unavailable_tools(history, toolbox.unavailable), **tools}
    return chat | PREFILL_FIELDS if ends_in_prefill(history, messages) else chat, toolbox
