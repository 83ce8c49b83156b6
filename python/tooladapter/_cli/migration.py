"""Opens a proxy's file that was written for 0.2, which took settings that are now refused.

The file has no version, so each such setting is left out with a warning, and the table does what it
did then.
"""

from types import SimpleNamespace
from typing import Any

from .._json import Json
from .._observer import LOGGER
from .._settings.checks import NUDGE_NAMES
from .._settings.options import OPTIONS, in_use

_REMOVED_NUDGES = ("announced", "gave_up", "unchecked", "unfinished")
_NEW_OPTIONS = ("tool_budget", "chat_template", "chat_template_kwargs")


def current_nudges(value: object) -> object:
    names = NUDGE_NAMES.read(value) if isinstance(value, str) else value
    if not isinstance(names, list):
        return names
    for name in filter(names.__contains__, _REMOVED_NUDGES):
        LOGGER.warning("the nudge %s no longer exists, and is left out", name)
    return [name for name in names if name not in _REMOVED_NUDGES]


def without_idle_options(where: str, table: Json, flags: Json) -> Json:
    """`table` with the default for each option, its own or a flag's, that cannot apply to it."""
    defaults = {name: option.default for name, option in OPTIONS.items()}
    while name := _idle_option(SimpleNamespace(**defaults | flags | table)):
        LOGGER.warning(
            "%s: %s cannot apply beside the other settings, and is left out", where, name
        )
        table = table | {name: defaults[name]}
    return table


def _idle_option(options: Any) -> str | None:
    without_streaming = SimpleNamespace(**vars(options) | {"stream_arguments": False})
    for name in in_use(options):
        option = OPTIONS[name]
        if name in _NEW_OPTIONS or not option.check.is_valid(getattr(options, name)):
            continue
        if option.adapts_tools and name != "mode" and vars(options).get("adapt_tools") is False:
            return name
        for need in option.needs:
            if not need.is_met(options):
                # An option that must see a call whole used to switch `stream_arguments` off.
                return "stream_arguments" if need.is_met(without_streaming) else name
    return None
