"""A Responses request as a chat request."""

from .._json import Json
from .._translation.fields import Fields, JsonObject, OnNotice, or_log
from ._history import to_messages
from ._items import Item, input_items
from ._settings import chat_settings, refuse_stored_state
from ._tool_choice import tool_fields
from ._tools import Toolbox


def to_chat_request(request: JsonObject, *, on_notice: OnNotice | None = None) -> Json:
    """Translate a Responses request into a chat request whose tools are all plain functions.

    `request` is not changed, though the result shares its schemas. Whatever has to be dropped is
    reported to `on_notice`, or else logged at WARNING on the `tooladapter` logger.

    Raises `InvalidRequestError` if the request is malformed or needs stored state.
    """
    return translate_request(Fields(request), or_log(on_notice))[0]


def translate_request(
    fields: Fields, on_notice: OnNotice, *, keeps_tools: bool = False
) -> tuple[Json, list[Item]]:
    """The chat request, and the items that it was made from.

    `keeps_tools` is as for `tool_fields`.
    """
    refuse_stored_state(fields)
    items = input_items(fields)
    toolbox = Toolbox(fields, items, on_notice)

    messages = to_messages(items, toolbox, on_notice)
    if instructions := fields.get("instructions", str):
        messages.insert(0, {"role": "system", "content": instructions})
    if not messages:
        raise fields.error("input", "must hold at least one message")
    return {
        **chat_settings(fields, items, on_notice),
        "messages": messages,
        **tool_fields(fields, toolbox, keeps_tools=keeps_tools),
    }, items
