"""Real tool calls from language models and endpoints that have none.

    client = tooladapter.wrap(OpenAI(base_url="http://localhost:8080/v1"))
    client.chat.completions.create(model=..., messages=..., tools=...)

`Adapter` does the same to requests and replies that you send yourself, and `parse` and
`StreamParser` read a model's text. More is in `tooladapter.types`, `.responses`, `.messages`,
`.middleware`, `.metrics`, `.server` and `.testing`.
"""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from ._adapter import Adapter, wrap, wrap_http_client
from ._core import VERSION as _VERSION
from ._core import (
    Notice,
    Reasoning,
    StreamParser,
    Text,
    ToolCall,
    Toolset,
    Turn,
    extract_json,
    has_tool_call,
    new_call_id,
    parse,
    validate_function_name,
)
from ._errors import InvalidRequestError, OutputFormatError, ToolAdapterError, ToolChoiceError
from ._settings import PROFILES, Profile, Protocol, ToolPolicy
from ._settings.narrative import NarrativeRepair

__version__ = _VERSION

__all__ = [
    "PROFILES",
    "Adapter",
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


def __getattr__(name: str) -> _ModuleType:
    # These load when first used, which keeps `import tooladapter` quick and free of extras.
    if name in ("messages", "metrics", "middleware", "responses", "server", "testing", "types"):
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
