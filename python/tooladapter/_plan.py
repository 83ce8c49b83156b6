"""What a chat request asks for. The prompt is written from this, and the reply read against it."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ._core import CallRule, ReplyScanner, Toolset, lazy_toolset
from ._errors import InvalidRequestError
from ._json import Json, as_dict, plain
from ._observer import Observer
from ._settings import Options, Settings, SettingsTable

TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call")

_NO_TOOLS = Toolset([])


class Plan(NamedTuple):
    """A checked summary of one request. The defaults describe a request that is not known."""

    settings: Settings
    observer: Observer
    request: Json
    tools: Toolset | None = None
    """None if the request is not known, so that any tool may have been offered."""
    rule: CallRule | None = None
    """The request's `tool_choice`, unless it is "auto"."""
    is_active: bool = True
    """The request has tools or tool history. If not, it and its reply pass untouched."""
    is_legacy: bool = False
    """The request has `functions` instead of `tools`."""
    shows_tools: bool = True
    requires_call: bool = False
    is_single_call: bool = False
    answer_format: Json | None = None
    """The request's `response_format`, if it asks for JSON."""
    is_native: bool = False
    """Tools and history go upstream as they are, and not into the prompt."""
    is_translated: bool = False
    """A front door wrote the request, from one in another API."""
    counts_last_prompt: bool = False
    """After a re-ask, the usage has the last try's prompt, and not the sum of them all."""
    keeps_special_tokens: bool = False
    is_system_refused: bool = False
    is_constraint_refused: bool = False

    @property
    def options(self) -> Options:
        return self.settings.options

    @property
    def is_constrained(self) -> bool:
        """The server is asked to enforce the shape of the calls."""
        is_possible = not (self.is_native or self.is_constraint_refused)
        return self.requires_call and self.options.constrain_calls and is_possible

    @property
    def is_taught(self) -> bool:
        """The prompt lists the tools, and teaches the protocol."""
        return self.shows_tools and not self.is_native

    @property
    def system_role(self) -> bool | Literal["existing"]:
        """A profile's word on it concerns the prompt, and so does not change a native request."""
        if self.is_system_refused:
            return False
        return (
            self.options.system_role is not False if self.is_native else self.settings.system_role
        )

    def without_messages(self) -> "Plan":
        """All that reading the reply needs. A stream that holds it does not hold the history."""
        return self._replace(request=self.request | {"messages": (), "tools": ()})

    def allows(self, name: str) -> bool:
        allowed = self.rule.allowed if self.rule else None
        return (
            (self.tools is None or name in self.tools)
            and (allowed is None or name in allowed)
            and name not in self.options.blocked_tools
        )

    def new_scanner(self, *, has_native_reasoning: bool = False) -> ReplyScanner:
        """A scanner for one choice's text.

        `has_native_reasoning` says that upstream sent reasoning in a field of its own before any
        text. The text then starts after the thinking block, whatever the profile says.
        """
        starts_in_reasoning = self.options.starts_in_reasoning
        if starts_in_reasoning is None and not has_native_reasoning and self._opens_reasoning():
            starts_in_reasoning = True
        return self.settings.new_scanner(
            self.tools,
            self.rule,
            starts_in_reasoning=starts_in_reasoning,
            was_taught=self.is_taught and not self.is_constrained,
            was_escaped=not self.is_native,
        )

    def _opens_reasoning(self) -> bool:
        """Whether the reply is certain to begin inside the thinking block."""
        if not self.settings.profile.starts_in_reasoning or self.is_constrained:
            return False
        is_enforced_json = self.answer_format is not None and not self.is_taught
        return not is_enforced_json and not _may_hide_reasoning(self.request)


def make_plan(
    table: SettingsTable, request: object, observer: Observer | None = None, *, lazy: bool = False
) -> Plan:
    """Checks `request`, which is None if it is not known. `observer` is the call's, if it has one.

    With `lazy`, tools are compiled only if the reply needs them, which must be before the caller
    can change them.
    """
    observer = observer or table.new_observer()
    if request is None:
        return Plan(table.for_model(None), observer, {}, is_native=table.options.mode == "native")
    request = _capped(as_dict(request, "request"), table.options.max_tokens_cap)
    if not isinstance(request.get("messages"), (list, tuple)):
        raise InvalidRequestError("messages", "must be a list of messages")
    definitions, choice = request.get("tools"), request.get("tool_choice")
    is_legacy = not definitions and bool(request.get("functions"))
    if is_legacy:
        definitions, choice = request["functions"], request.get("function_call")
    try:
        tools = _compile(definitions, lazy)
        rule = None if choice is None or plain(choice) == "auto" else CallRule(plain(choice), tools)
    except InvalidRequestError as error:
        raise (_with_legacy_names(error) if is_legacy else error) from None
    requires_call, blocked = rule is not None and rule.required, table.options.blocked_tools
    if rule and requires_call and blocked and set(rule.allowed or tools.names) <= set(blocked):
        raise InvalidRequestError("tool_choice", "requires a call to a tool in blocked_tools")
    parallel = request.get("parallel_tool_calls")
    if parallel is not None and not isinstance(parallel, bool):
        raise InvalidRequestError("parallel_tool_calls", "must be true or false")
    return Plan(
        table.for_model(request.get("model")),
        observer,
        request,
        tools,
        rule,
        is_active=bool(definitions) or any(map(_is_tool_history, request["messages"])),
        is_legacy=is_legacy,
        shows_tools=bool(definitions) and (rule is None or rule.allowed != ()),
        requires_call=requires_call,
        is_single_call=is_legacy or parallel is False,
        answer_format=_answer_format(request.get("response_format")),
        is_native=table.options.mode == "native",
        keeps_special_tokens=table.options.keep_special_tokens is True,
    )


def _capped(request: Json, cap: int | None) -> Json:
    """Some agents ask for more output than a small context has room for, which servers refuse."""
    for field in ("max_tokens", "max_completion_tokens") if cap else ():
        if type(request.get(field)) is int and request[field] > cap:
            request = request | {field: cap}
    return request


def _compile(definitions: Any, lazy: bool) -> Toolset:
    if isinstance(definitions, Toolset):
        return definitions
    if definitions is None or definitions == []:
        return _NO_TOOLS
    if isinstance(definitions, Iterator):
        problem = "must be a list, not an iterator: the request is read again for its reply"
        raise InvalidRequestError("tools", problem)
    return lazy_toolset(definitions) if lazy else Toolset(definitions)


def _with_legacy_names(error: InvalidRequestError) -> InvalidRequestError:
    """Names a legacy request's fields as the caller did."""
    field = error.field.replace("tools", "functions", 1).replace("tool_choice", "function_call")
    return InvalidRequestError(field, error.problem)


def _answer_format(given: object) -> Json | None:
    if given is None:
        return None
    if not isinstance(answer_format := plain(given), dict):
        raise InvalidRequestError("response_format", "must be an object")
    return answer_format if answer_format.get("type") in ("json_object", "json_schema") else None


def _may_hide_reasoning(request: Json) -> bool:
    """Whether the request has one of the switches by which servers skip or withhold reasoning."""
    switches = ("reasoning_format", "chat_template_kwargs", "thinking", "think")
    reasoning = request.get("reasoning")
    return (
        any(switch in request for switch in switches)
        or request.get("include_reasoning") is False
        or request.get("reasoning_effort") == "none"
        or (isinstance(reasoning, dict) and bool(reasoning.get("exclude")))
    )


def _is_tool_history(message: object) -> bool:
    message = plain(message)
    return isinstance(message, Mapping) and bool(
        message.get("role") in ("tool", "function")
        or message.get("tool_calls")
        or message.get("function_call")
    )
