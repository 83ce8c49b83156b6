"""The adapter's options, checked once at construction."""

import inspect
import logging
import os
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any, Literal

from .._errors import InvalidRequestError
from . import checks
from .checks import COUNT, FLAG, LIMIT, Check, either, instance_of, one_of, optional
from .narrative import NarrativeRepair
from .profiles import Profile
from .protocols import Protocol

_MIB = 1 << 20


class ToolPolicy(str, Enum):
    """The values of the option `policy`, which decides which calls and text of a reply you get."""

    ALLOW_MIXED = "allow_mixed"
    """Every call, and all the text."""
    STOP_ON_FIRST = "stop_on_first"
    """The first call, and no text beside it. The reply ends there."""
    COLLECT_THEN_STOP = "collect_then_stop"
    """The first group of calls, such as one JSON array, and no text beside it."""
    DRAIN_ALL = "drain_all"
    """Every call, at the end of the reply, and text only if there is no call."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword options of `Adapter`, as they were given. docs/options.md describes each."""

    mode: Literal["prompt", "native", "auto"] = "prompt"
    protocol: str | Protocol = "auto"
    profiles: Mapping[str, Profile] = field(default_factory=dict, hash=False)
    prompt_template: str | None = None
    after_results: str | None = None
    tool_style: Literal["auto", "lines", "schema"] = "auto"
    system_role: bool | Literal["auto", "existing"] = "auto"
    worked_example: bool | Literal["auto"] = "auto"
    nudges: Collection[str] | Literal["auto"] = "auto"
    policy: ToolPolicy | str = ToolPolicy.ALLOW_MIXED
    collect_window: float | None = None
    clock: Callable[[], float] = time.monotonic
    early_detection: int = 0
    cancel_upstream: bool = True
    stream_arguments: bool = False
    max_tokens_cap: int | None = None
    max_calls: int | None = 128
    max_collect_bytes: int | None = 10 * _MIB
    max_buffer_bytes: int | None = 10 * _MIB
    max_reply_bytes: int | None = 64 * _MIB
    starts_in_reasoning: bool | None = None
    keep_special_tokens: bool | None = None
    blocked_tools: Collection[str] = ()
    trusted_tools: Collection[str] = ()
    drop_rejected: bool = False
    dedupe_calls: bool = True
    dedupe_paragraphs: bool = False
    narrative_repair: NarrativeRepair | None = None
    strict_format: bool = False
    max_reasks: int = 1
    reask_invalid: bool = False
    constrain_calls: bool = False
    trace: "str | os.PathLike[str] | Callable[[dict[str, Any]], object] | None" = None
    on_metric: Callable[[Any], object] | None = None
    logger: "logging.Logger | logging.LoggerAdapter[Any] | None" = None

    def __post_init__(self) -> None:
        checks.check_fields(self, _CHECKS)
        object.__setattr__(self, "profiles", dict(self.profiles))
        object.__setattr__(self, "policy", ToolPolicy(self.policy))
        object.__setattr__(self, "blocked_tools", tuple(self.blocked_tools or ()))
        object.__setattr__(self, "trusted_tools", frozenset(self.trusted_tools))
        if self.nudges != "auto":
            object.__setattr__(self, "nudges", frozenset(self.nudges))
            if self.nudges and not self.max_reasks:
                raise InvalidRequestError("nudges", "are re-asks, so max_reasks must be at least 1")

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _are_names(value: Any) -> bool:
    return checks.NAMES.is_valid(value) and all(isinstance(name, str) for name in value)


def _is_profile_table(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(pattern, str) and isinstance(profile, Profile)
        for pattern, profile in value.items()
    )


_AUTO = one_of("auto")
_CALLBACK = Check(
    lambda value: callable(value) and not inspect.iscoroutinefunction(value),
    "a function that is not async",
)
_CHECKS = {
    "mode": one_of("prompt", "native", "auto"),
    "protocol": either(_AUTO, checks.PROTOCOL),
    "profiles": Check(_is_profile_table, "a mapping from patterns of model names to Profile"),
    "prompt_template": optional(checks.TEMPLATE),
    "after_results": optional(checks.TEXT),
    "tool_style": either(_AUTO, checks.TOOL_STYLE),
    "system_role": either(_AUTO, checks.SYSTEM_ROLE),
    "worked_example": either(_AUTO, FLAG),
    "nudges": either(_AUTO, checks.NUDGE_NAMES),
    "policy": one_of(*(policy.value for policy in ToolPolicy)),
    "collect_window": optional(
        Check(lambda value: type(value) in (int, float) and value >= 0, "zero or more seconds")
    ),
    "clock": Check(callable, "a function that returns seconds"),
    "early_detection": COUNT,
    "cancel_upstream": FLAG,
    "stream_arguments": FLAG,
    "max_tokens_cap": LIMIT,
    "max_calls": LIMIT,
    "max_collect_bytes": LIMIT,
    "keep_special_tokens": optional(FLAG),
    "max_reply_bytes": LIMIT,
    "blocked_tools": optional(checks.NAMES),
    "trusted_tools": Check(_are_names, checks.NAMES.expected),
    "dedupe_paragraphs": FLAG,
    "narrative_repair": optional(instance_of(NarrativeRepair, called="a NarrativeRepair")),
    "strict_format": FLAG,
    "max_reasks": COUNT,
    "reask_invalid": FLAG,
    "constrain_calls": FLAG,
    "trace": optional(either(instance_of(str, os.PathLike, called="a file's path"), _CALLBACK)),
    "on_metric": optional(_CALLBACK),
    "logger": optional(instance_of(logging.Logger, logging.LoggerAdapter, called="a Logger")),
}
