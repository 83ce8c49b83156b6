"""A Messages request as a chat request."""

from .._json import Json
from .._translation.fields import Fields, JsonObject, OnNotice, or_log
from ._history import to_messages
from ._settings import chat_settings
from ._tools import Toolbox


def to_chat_request(request: JsonObject, *, on_notice: OnNotice | None = None) -> Json:
    """Translate a Messages request into a chat request whose tools are all plain functions.

    `request` is not changed, though the result shares its schemas. Whatever has to be dropped is
    reported to `on_notice`, or else logged at WARNING on the `tooladapter` logger.

    Raises `InvalidRequestError` if the request is malformed or needs a tool that a server runs.
    """
    return translate_request(Fields(request), or_log(on_notice))[0]


def translate_request(request: Fields, on_notice: OnNotice) -> tuple[Json, Toolbox]:
    settings, toolbox = chat_settings(request, on_notice), Toolbox(request, on_notice)
    messages = to_messages(request, toolbox, on_notice)
    return {**settings, "messages": messages, **toolbox.chat_fields()}, toolbox
