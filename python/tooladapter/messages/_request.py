"""A Messages request as a chat request."""

from .._json import Json
from .._translation.fields import Fields, JsonObject, OnNotice, or_log
from ._history import History
from ._settings import chat_settings, output_settings
from ._tools import Toolbox


def to_chat_request(request: JsonObject, *, on_notice: OnNotice | None = None) -> Json:
    """Translate a Messages request into a chat request whose tools are all plain functions.

    `request` is not changed, though the result shares its schemas. Whatever has to be dropped is
    reported to `on_notice`, or else logged at WARNING on the `tooladapter` logger.

    Raises `InvalidRequestError` if the request is malformed or needs a tool that a server runs.
    """
    return translate_request(Fields(request), or_log(on_notice))[0]


def translate_request(request: Fields, on_notice: OnNotice) -> tuple[Json, Toolbox, set[str]]:
    """The chat request, its tools, and the `used_ids` of its conversation."""
    settings, messages = chat_settings(request, on_notice), request.children("messages")
    settings = output_settings(request, messages) | settings
    toolbox = Toolbox(request, on_notice)
    history = History(toolbox, on_notice)
    chat = {**settings, "messages": history.read(request, messages), **toolbox.chat_fields()}
    return chat, toolbox, history.used_ids
