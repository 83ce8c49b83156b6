"""The adapter's options, checked once at construction."""

import inspect
import logging
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from enum import Enum
from functools import cached_property
from typing import Any, Literal

from ._core import CallRule, ReplyScanner, ToolCall, Toolset
from ._errors import InvalidRequestError
from ._escape import ResultWriter
from ._narrative import NarrativeRepair
from ._observer import LOGGER, Observer
from ._protocols import PROTOCOLS, Protocol

_MIB = 1 << 20


class ToolPolicy(str, Enum):
    """Which calls and text of a reply are delivered."""

    ALLOW_MIXED = "allow_mixed"
    """Every call, and all the text."""
    STOP_ON_FIRST = "stop_on_first"
    """The first call, and no text beside it."""
    COLLECT_THEN_STOP = "collect_then_stop"
    """The calls until their section closes, `collect_window` passes or a limit trips; no text."""
    DRAIN_ALL = "drain_all"
    """Every call, at the end of the reply, and text only if there is no call."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """`Adapter` inherits all this, so what is only for the package's use has an underscore."""

    protocol: str | Protocol = "hermes"
    prompt_template: str | None = None
    tool_style: Literal["lines", "schema"] = "lines"
    system_role: bool | Literal["auto"] = "auto"
    policy: ToolPolicy | str = ToolPolicy.ALLOW_MIXED
    collect_window: float | None = None
    clock: Callable[[], float] = time.monotonic
    early_detection: int = 0
    cancel_upstream: bool = True
    max_calls: int | None = 128
    max_collect_bytes: int | None = 10 * _MIB
    max_buffer_bytes: int | None = 10 * _MIB
    starts_in_reasoning: bool | None = None
    blocked_tools: Collection[str] = ()
    drop_rejected: bool = False
    dedupe_calls: bool = True
    dedupe_paragraphs: bool = False
    narrative_repair: NarrativeRepair | None = None
    strict_format: bool = False
    max_reasks: int = 1
    reask_invalid: bool = False
    constrain_calls: bool = False
    on_metric: Callable[[Any], object] | None = None
    logger: "logging.Logger | logging.LoggerAdapter[Any] | None" = None

    def __post_init__(self) -> None:
        for name, (is_valid, expected) in _CHECKS.items():
            if not is_valid(getattr(self, name)):
                raise InvalidRequestError(name, f"must be {expected}")
        if not _is_template(self._protocol.template):
            raise InvalidRequestError("protocol", f"its template must be {_TEMPLATE}")
        if not isinstance(self._protocol.after_results, str):
            raise InvalidRequestError("protocol", "its after_results must be a str")
        object.__setattr__(self, "policy", ToolPolicy(self.policy))
        object.__setattr__(self, "blocked_tools", tuple(self.blocked_tools or ()))
        # The core checks the reading options.
        self._scanner(None, None, taught=True)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _protocol(self) -> Protocol:
        return PROTOCOLS[self.protocol] if isinstance(self.protocol, str) else self.protocol

    @cached_property
    def _results(self) -> ResultWriter:
        return ResultWriter(self._protocol)

    @cached_property
    def _observer(self) -> Observer:
        return Observer(self.logger or LOGGER, self.on_metric)

    @cached_property
    def _most_held(self) -> float:
        return self.max_buffer_bytes or math.inf

    @cached_property
    def _example(self) -> str:
        return self._protocol.render_calls([ToolCall("", "example", '{"key": "value"}')])

    def _scanner(self, tools: Toolset | None, rule: CallRule | None, taught: bool) -> ReplyScanner:
        """`taught` says that the prompt asked for the protocol, so that it can be insisted on."""
        return ReplyScanner(
            tools,
            rule,
            self.starts_in_reasoning,
            self.blocked_tools,
            self.drop_rejected,
            self.dedupe_calls,
            self.max_buffer_bytes,
            self._example if self.strict_format and taught else None,
            self._protocol.wraps_answer,
        )


_Check = tuple[Callable[[Any], bool], str]


def _one_of(*names: str) -> _Check:
    return lambda value: isinstance(value, str) and value in names, " or ".join(map(repr, names))


def _instance(*types: type, called: str) -> _Check:
    return lambda value: isinstance(value, types), called


def _either(first: _Check, second: _Check) -> _Check:
    return lambda value: first[0](value) or second[0](value), f"{first[1]}, or {second[1]}"


def _optional(check: _Check) -> _Check:
    return _either(check, _instance(type(None), called="None"))


def _is_template(value: object) -> bool:
    return isinstance(value, str) and value.count("{tools}") == 1


_TEMPLATE = "a str that holds {tools} exactly once"
_FLAG = _instance(bool, called="True or False")
_COUNT: _Check = (lambda value: type(value) is int and value >= 0, "an int, zero or more")
_LIMIT = _optional((lambda value: type(value) is int and value > 0, "a positive int"))
_CHECKS: dict[str, _Check] = {
    "protocol": _either(_one_of(*PROTOCOLS), _instance(Protocol, called="a Protocol instance")),
    "prompt_template": _optional((_is_template, _TEMPLATE)),
    "tool_style": _one_of("lines", "schema"),
    "system_role": _either(_FLAG, _one_of("auto")),
    "policy": _one_of(*(policy.value for policy in ToolPolicy)),
    "collect_window": _optional(
        (lambda value: type(value) in (int, float) and value >= 0, "zero or more seconds")
    ),
    "clock": (callable, "a function that returns seconds"),
    "early_detection": _COUNT,
    "cancel_upstream": _FLAG,
    "max_calls": _LIMIT,
    "max_collect_bytes": _LIMIT,
    "blocked_tools": _optional(
        (
            lambda value: isinstance(value, Collection) and not isinstance(value, str),
            "a collection of names",
        )
    ),
    "dedupe_paragraphs": _FLAG,
    "narrative_repair": _optional(_instance(NarrativeRepair, called="a NarrativeRepair")),
    "strict_format": _FLAG,
    "max_reasks": _COUNT,
    "reask_invalid": _FLAG,
    "constrain_calls": _FLAG,
    "on_metric": _optional(
        (
            lambda value: callable(value) and not inspect.iscoroutinefunction(value),
            "a function that is not async",
        )
    ),
    "logger": _optional(_instance(logging.Logger, logging.LoggerAdapter, called="a Logger")),
}
