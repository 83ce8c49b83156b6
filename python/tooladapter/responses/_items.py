"""The items of a request's `input`."""

from .._translation.fields import Fields

Item = tuple[str, Fields]
"""An item's type, and the item."""

_CHANGES = frozenset({"additional_tools", "tool_search_output", "configuration_update"})


def input_items(request: Fields) -> list[Item]:
    """The items, with the API's shorthands spelled out."""
    text = request.data.get("input")
    if isinstance(text, str):
        return [("message", Fields({"role": "user", "content": text}, "input"))]
    items = request.children("input", "a string or a list")
    return [(item.get("type", str) or _implied_type(item), item) for item in items]


def call_ids(items: list[Item]) -> set[str]:
    """The ids of the calls in the conversation so far."""
    return {call_id for _, item in items if isinstance(call_id := item.data.get("call_id"), str)}


def changes_in(items: list[Item]) -> list[Item]:
    """The few items that change the request's tools or settings."""
    return [item for item in items if item[0] in _CHANGES]


def _implied_type(item: Fields) -> str:
    is_bare_id = item.has("id") and not item.has("role") and not item.has("content")
    return "item_reference" if is_bare_id else "message"
