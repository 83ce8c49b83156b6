"""Real tool calls from language models and endpoints that have none.

    client = tooladapter.wrap(OpenAI(base_url="http://localhost:8080/v1"))
    client.chat.completions.create(model=..., messages=..., tools=...)

`Adapter` does the same to requests and replies that you send yourself, and `parse` and
`StreamParser` read a model's text. More is in `tooladapter.types`, `.responses`, `.messages`,
`.middleware`, `.metrics`, `.server` and `.testing`.
"""

from importlib import import_module as _import_module

from ._core import VERSION as _VERSION
from ._core import (
    Notice,
    Reasoning,
    StreamParser,
    Text,
    ToolCall,
    ToolCallAbort,
    ToolCallDelta,
    ToolCallStart,
    Toolset,
    Turn,
    extract_json,
    has_tool_call,
    new_call_id,
    parse,
    validate_function_name,
)
from ._errors import InvalidRequestError, OutputFormatError, ToolAdapterError, ToolChoiceError

TYPE_CHECKING = False  # Type checkers know this name, and `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any

    from ._adapter import Adapter, wrap, wrap_http_client
    from ._dialect import DIALECTS, Dialect, Protocol
    from ._settings import PROFILES, Profile, ToolPolicy
    from ._settings.narrative import NarrativeRepair
del TYPE_CHECKING

__version__ = _VERSION

__all__ = [
    "DIALECTS",
    "PROFILES",
    "Adapter",
    "Dialect",
    "InvalidRequestError",
    "NarrativeRepair",
    "Notice",
    "OutputFormatError",
    "Profile",
    "Protocol",
    "Reasoning",
    "StreamParser",
    "Text",
    "ToolAdapterError",
    "ToolCall",
    "ToolCallAbort",
    "ToolCallDelta",
    "ToolCallStart",
    "ToolChoiceError",
    "ToolPolicy",
    "Toolset",
    "Turn",
    "extract_json",
    "has_tool_call",
    "new_call_id",
    "parse",
    "validate_function_name",
    "wrap",
    "wrap_http_client",
]

# These load when first used, so a program that only parses pays for no more than the parser, and
# no extra is imported unasked.
_SUBMODULES = ("messages", "metrics", "middleware", "responses", "server", "testing", "types")
_HOMES = {
    **dict.fromkeys(("Adapter", "wrap", "wrap_http_client"), "._adapter"),
    **dict.fromkeys(("DIALECTS", "Dialect", "Protocol"), "._dialect"),
    **dict.fromkeys(("PROFILES", "Profile", "ToolPolicy"), "._settings"),
    "NarrativeRepair": "._settings.narrative",
}


def __getattr__(name: str) -> "Any":
    if name in _SUBMODULES:
        return _import_module(f".{name}", __name__)
    if name in _HOMES:
        return globals().setdefault(name, getattr(_import_module(_HOMES[name], __name__), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
