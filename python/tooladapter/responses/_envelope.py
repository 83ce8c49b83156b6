"""The response object before it has output: its identity, and the settings that it repeats."""

import time

from .._json import Json
from .._translation.builder import new_id
from .._translation.fields import Fields
from ._items import Change
from ._settings import text_format
from ._tools import is_served


def new_response(request: Fields, changes: list[Change], model: str | None) -> Json:
    """A response that is in progress and empty."""
    choice = request.data.get("tool_choice") or "auto"
    metadata = request.data.get("metadata")
    return {
        "id": new_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "completed_at": None,
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "model": model or request.get("model", str) or "",
        "output": [],
        "usage": None,
        "instructions": request.get("instructions", str),
        "max_output_tokens": request.get("max_output_tokens", int),
        "metadata": metadata if isinstance(metadata, dict) else {},
        "parallel_tool_calls": request.get("parallel_tool_calls", bool) is not False,
        "previous_response_id": None,
        "store": False,
        "temperature": request.get("temperature", float),
        "text": {"format": text_format(request, changes).data or {"type": "text"}},
        "tool_choice": choice if isinstance(choice, str) else request.child("tool_choice").data,
        "tools": [tool.data for tool in request.children("tools") if is_served(tool)],
        "top_p": request.get("top_p", float),
        "truncation": "disabled",
    }
