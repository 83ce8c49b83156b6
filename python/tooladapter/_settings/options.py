"""The adapter's options, checked once at construction."""

# ruff: noqa: RUF009 (`option` makes a field, as `dataclasses.field` does.)

import inspect
import logging
import os
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal, cast

from .._dialect import Protocol
from .._errors import InvalidRequestError
from .._json import loads
from . import checks
from .checks import (
    COUNT,
    FLAG,
    LIMIT,
    Check,
    NudgeName,
    ProtocolName,
    either,
    instance_of,
    one_of,
    optional,
)
from .declaration import Need, declared, option
from .narrative import NarrativeRepair
from .profiles import Profile

if TYPE_CHECKING:
    from .._dialect.template import ChatTemplate

_MIB = 1 << 20

PolicyName = Literal["allow_mixed", "stop_on_first", "collect_then_stop", "drain_all"]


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


def _is_profile_table(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(pattern, str) and isinstance(profile, Profile)
        for pattern, profile in value.items()
    )


def _read_narrative(text: str) -> NarrativeRepair:
    parts: list[Any] = text.split(":", 2)
    return NarrativeRepair(*parts)


def _is_chat_template(value: object) -> bool:
    from .._dialect.template import ChatTemplate  # Few programs need it, and it is slow to import.

    return isinstance(value, (str, os.PathLike, ChatTemplate))


def _read_path(text: str) -> object:
    from pathlib import Path

    return Path(text)


_AUTO = one_of("auto")
_CALLBACK = Check(
    lambda value: callable(value) and not inspect.iscoroutinefunction(value),
    "a function that is not async",
)
_PATH = instance_of(str, os.PathLike, called="a file's path")._replace(form="FILE")
_NARRATIVE = instance_of(NarrativeRepair, called="a NarrativeRepair")._replace(
    form="TOOL[:ARGUMENT[:SHELL]]", read=_read_narrative
)
_CHAT_TEMPLATE = Check(
    lambda value: value is None or _is_chat_template(value),
    "a template's text, a Path or None",
    "FILE",
    _read_path,
)
_VARIABLES = Check(
    lambda value: isinstance(value, Mapping) and all(isinstance(name, str) for name in value),
    "a mapping from names to values",
    "JSON",
    loads,
)

_PROMPT = Need(lambda it: it.mode != "native", "shapes the prompt, and mode='native' writes none")
_REASKS = Need(lambda it: it.max_reasks, "asks again, so max_reasks must be at least 1")
_WHOLE_CALLS = Need(
    lambda it: not it.stream_arguments, "must see a call whole, so cannot go with stream_arguments"
)


def _policy(*names: str) -> Need:
    return Need(lambda it: it.policy in names, f"needs policy {' or '.join(map(repr, names))}")


_STOPPING = _policy("stop_on_first", "collect_then_stop")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword options of `Adapter`, as they were given. Each is declared here and only here."""

    mode: Literal["prompt", "native", "template", "auto"] = option(
        "prompt",
        one_of("prompt", "native", "template", "auto"),
        "How tools reach the model: in our prompt, natively, or by its own template. "
        "`auto` finds out which works.",
    )
    protocol: ProtocolName | Literal["auto"] | Protocol = option(
        "auto",
        either(_AUTO, checks.PROTOCOL),
        "The call format that the prompt teaches.",
        _PROMPT,
    )
    chat_template: "str | os.PathLike[str] | ChatTemplate | None" = option(
        None,
        _CHAT_TEMPLATE,
        "The model's Jinja chat template, or its tokenizer_config.json. Its dialect is learned.",
        _PROMPT,
    )
    chat_template_kwargs: Mapping[str, Any] = option(
        {},
        _VARIABLES,
        "Variables for `chat_template`, such as `bos_token`, `eos_token` and `enable_thinking`.",
        Need(lambda it: it.chat_template is not None, "needs chat_template"),
    )
    profiles: Mapping[str, Profile] = option(
        {},
        Check(_is_profile_table, "a mapping from patterns of model names to Profile"),
        "Your own profiles, under glob patterns of model names. They are tried first.",
    )
    prompt_template: str | None = option(
        None,
        optional(checks.TEMPLATE),
        "The wording of the instructions. It holds `{tools}` once, and other braces are literal.",
        _PROMPT,
    )
    after_results: str | None = option(
        None, optional(checks.TEXT), "A sentence to put after each turn's tool results.", _PROMPT
    )
    tool_style: Literal["auto", "lines", "schema"] = option(
        "auto",
        either(_AUTO, checks.TOOL_STYLE),
        "Whether a tool is listed as its JSON Schema, or as one plain line for each parameter.",
        _PROMPT,
    )
    tool_budget: int | None = option(
        None,
        LIMIT,
        "The most tokens that tools take in the prompt. The model looks up what is left out.",
        _PROMPT,
    )
    system_role: bool | Literal["auto", "existing"] = option(
        "auto",
        either(_AUTO, checks.SYSTEM_ROLE),
        "Whether the instructions go in a system message. `existing` means only if there is one.",
        adapts_tools=False,
    )
    worked_example: bool | Literal["auto"] = option(
        "auto", either(_AUTO, FLAG), "Whether an example conversation comes before yours.", _PROMPT
    )
    trusted_tools: Collection[str] = option(
        (), checks.NAMES, "Tools whose results may hold a chat template's tokens, unescaped."
    )
    blocked_tools: Collection[str] = option(
        (),
        checks.BLOCKED_NAMES,
        "Tools that are neither shown to the model nor called.",
        adapts_tools=False,
    )
    constrain_calls: bool = option(
        False,
        FLAG,
        "When a call is required, also send a `response_format` that allows nothing but calls.",
        _PROMPT,
    )
    keep_special_tokens: bool | None = option(
        None,
        optional(FLAG),
        "Ask vLLM and SGLang to leave the model's own call markers in its text.",
        _PROMPT,
    )
    max_tokens_cap: int | None = option(
        None, LIMIT, "Lower a request's larger `max_tokens` to this.", adapts_tools=False
    )
    policy: ToolPolicy | PolicyName = option(
        ToolPolicy.ALLOW_MIXED,
        one_of(*(policy.value for policy in ToolPolicy)),
        "Which of a reply's calls and text you get.",
    )
    collect_window: float | None = option(
        None,
        optional(checks.SECONDS),
        "In a stream, the seconds to wait after a call for another to begin.",
        _STOPPING,
    )
    early_detection: int = option(
        0,
        COUNT,
        "In a stream, the characters of opening text to hold back in case a call follows.",
        _STOPPING,
    )
    stream_arguments: bool = option(
        False,
        FLAG,
        "Send a call's name and arguments as the model writes them, and not in one piece.",
        _policy("allow_mixed", "stop_on_first", "collect_then_stop"),
    )
    cancel_upstream: bool = option(
        True,
        FLAG,
        "Close the endpoint's stream once no more of it will be used, which loses the usage.",
    )
    starts_in_reasoning: bool | None = option(
        None,
        optional(FLAG),
        "Whether the chat template has already written `<think>`. If unknown, each reply shows it.",
    )
    drop_rejected: bool = option(
        False, FLAG, "Remove a call that could not be accepted from the content."
    )
    dedupe_calls: bool = option(
        False, FLAG, "Drop a call that has the same name and arguments as the one before it."
    )
    dedupe_paragraphs: bool = option(
        False, FLAG, "Drop a paragraph of prose that repeats an earlier one exactly."
    )
    max_reasks: int = option(
        1, COUNT, "How many times the model is asked again after a reply that cannot be used."
    )
    reask_invalid: bool = option(
        False,
        FLAG,
        "Also ask again when arguments break the schema of a tool that is not strict.",
        _REASKS,
        _WHOLE_CALLS,
    )
    nudges: Collection[NudgeName] | Literal["auto"] = option(
        "auto",
        either(_AUTO, checks.NUDGE_NAMES),
        f"Which mistakes of small models are caught, out of: {', '.join(checks.NUDGES)}.",
        _REASKS,
        _WHOLE_CALLS,
    )
    read_only_tools: Collection[str] = option(
        (),
        checks.NAMES,
        "Tools that change nothing, with which the nudge `guessed` is less strict.",
        _REASKS,
        _WHOLE_CALLS,
        Need(lambda it: it.nudges == "auto" or "guessed" in it.nudges, "needs the nudge guessed"),
    )
    strict_format: bool = option(
        False,
        FLAG,
        "Refuse a reply that is not exactly in the format that was taught.",
        _PROMPT,
        _WHOLE_CALLS,
    )
    narrative_repair: NarrativeRepair | None = option(
        None,
        either(_NARRATIVE, instance_of(type(None), called="None")),
        'Turn a reply such as "I will read a.py" into a call to this shell tool.',
    )
    max_calls: int | None = option(128, LIMIT, "The most calls in one choice of a reply.")
    max_collect_bytes: int | None = option(
        10 * _MIB, LIMIT, "The most UTF-8 bytes in the calls of one choice together."
    )
    max_buffer_bytes: int | None = option(
        10 * _MIB, LIMIT, "The most text that is held back at once. Past this, it is released."
    )
    max_reply_bytes: int | None = option(
        64 * _MIB,
        LIMIT,
        "The largest body of a reply that is not streamed, after decompression.",
        adapts_tools=False,
    )
    trace: "str | os.PathLike[str] | Callable[[dict[str, Any]], object] | None" = option(
        None,
        optional(either(_PATH, _CALLBACK))._replace(form="FILE", read=str),
        "Where to record each request to the endpoint and its reply, message text included.",
        adapts_tools=False,
    )
    on_metric: Callable[[Any], object] | None = option(
        None, optional(_CALLBACK), "A function that is given metric events.", adapts_tools=False
    )
    logger: "logging.Logger | logging.LoggerAdapter[Any] | None" = option(
        None,
        optional(instance_of(logging.Logger, logging.LoggerAdapter, called="a Logger")),
        "Where to log, if not to the `tooladapter` logger.",
        adapts_tools=False,
    )
    clock: Callable[[], float] = option(
        time.monotonic,
        Check(callable, "a function that returns seconds"),
        "The clock for `collect_window`, keep-alives and what is remembered, so a test can set it.",
        adapts_tools=False,
    )

    def __post_init__(self) -> None:
        checks.check_fields(self, _CHECKS)
        object.__setattr__(self, "profiles", dict(self.profiles))
        object.__setattr__(self, "policy", ToolPolicy(self.policy))
        object.__setattr__(self, "blocked_tools", tuple(self.blocked_tools or ()))
        object.__setattr__(self, "trusted_tools", frozenset(self.trusted_tools))
        object.__setattr__(self, "read_only_tools", frozenset(self.read_only_tools))
        if self.nudges != "auto":
            object.__setattr__(self, "nudges", frozenset(self.nudges))
        for name in in_use(self):
            for need in OPTIONS[name].needs:
                if not need.is_met(self):
                    raise InvalidRequestError(name, need.problem)
        object.__setattr__(self, "chat_template_kwargs", dict(self.chat_template_kwargs))
        if self.chat_template is not None:
            from .._dialect.template import ChatTemplate

            template = ChatTemplate(self.chat_template, **self.chat_template_kwargs)
            object.__setattr__(self, "chat_template", template)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in OPTIONS}


OPTIONS = declared(Options)
_CHECKS = {name: one.check for name, one in OPTIONS.items()}


def template_of(options: Options) -> "ChatTemplate | None":
    """The option `chat_template`, which was read and compiled when it was checked."""
    return cast("ChatTemplate | None", options.chat_template)


def in_use(options: Options) -> list[str]:
    """The options that ask for something. One that is switched off needs nothing."""
    values = ((name, getattr(options, name), one.default) for name, one in OPTIONS.items())
    given = ((name, value) for name, value, default in values if value != default)
    return [name for name, value in given if value or (name, value) == ("collect_window", 0)]


def read_option(name: str, text: str) -> object:
    """The value that a flag's text stands for. Text for anything but an option stays text."""
    check = OPTIONS[name].check if name in OPTIONS else checks.TEXT
    try:
        return check.read(text)
    except InvalidRequestError:
        raise
    except (KeyError, ValueError):
        raise InvalidRequestError(name, f"expected {check.form}, not {text!r}") from None
