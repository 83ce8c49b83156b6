"""The items of a request's `input`."""

from .._translation.fields import Fields

Change = tuple[str, Fields]
"""An item that changes the request's tools or settings, after its type."""

_CHANGE_TYPES = frozenset({"additional_tools", "tool_search_output", "configuration_update"})


class Input:
    """The items, with the API's shorthands spelled out."""

    def __init__(self, request: Fields) -> None:
        if isinstance(text := request.data.get("input"), str):
            self.items = [Fields({"role": "user", "content": text}, "input")]
        else:
            self.items = request.children("input", "a string or a list")
        self.types: list[str] = []
        """The type of each item."""
        self.changes: list[Change] = []
        self.call_ids: set[str] = set()
        for item in self.items:
            self.types.append(item_type := item.get("type", str) or _implied_type(item))
            if item_type in _CHANGE_TYPES:
                self.changes.append((item_type, item))
            if isinstance(call_id := item.data.get("call_id"), str):
                self.call_ids.add(call_id)


def _implied_type(item: Fields) -> str:
    is_bare_id = item.has("id") and not item.has("role") and not item.has("content")
    return "item_reference" if is_bare_id else "message"
