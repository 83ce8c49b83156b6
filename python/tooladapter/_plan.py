"""What a chat request asks for. The prompt is written from this, and the reply read against it."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from ._core import CallRule, Toolset, lazy_toolset
from ._errors import InvalidRequestError
from ._json import Json, as_dict, plain
from ._observer import Observer
from ._settings import Options, Settings, SettingsTable

TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call")

_NO_TOOLS = Toolset([])


class EndpointFacts(NamedTuple):
    """What an endpoint has said of the model that it serves. It outranks the model's name.

    Only `mode="auto"` and `mode="template"` ask. The facts of its chat template are in `Settings`.
    """

    server: str = ""
    """The program, such as "vLLM", if it is one whose raw route is known."""
    context_length: int | None = None
    """The tokens that one request's prompt and reply may have together."""
    parameter_count: int | None = None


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
    """The request has tools or tool history. If not, it goes upstream as it came."""
    is_legacy: bool = False
    """The request has `functions` instead of `tools`."""
    shows_tools: bool = True
    requires_call: bool = False
    is_single_call: bool = False
    answer_format: Json | None = None
    """The request's `response_format`, if it asks for JSON."""
    is_prefilled: bool = False
    """The last message is the assistant's, so the reply may have nothing to add."""
    adapts_tools: bool = True
    """If not, tools are left to the endpoint, and only calls to blocked ones are looked for."""
    is_translated: bool = False
    """A front door wrote the request, from one in another API."""
    deferred: Mapping[str, str] = MappingProxyType({})
    """The tools that the prompt leaves out until they are needed, with their `DEFERRED_FIELD`."""
    endpoint: EndpointFacts = EndpointFacts()
    can_go_raw: bool = False
    """The template route is open to this request."""

    @property
    def options(self) -> Options:
        return self.settings.options

    @property
    def reads_calls(self) -> bool:
        return self.is_active and self.adapts_tools

    @property
    def reads_reply(self) -> bool:
        """Without tools, a reply may still need its JSON checked, or its thought split off."""
        if not self.adapts_tools:
            return bool(self.options.blocked_tools)
        return self.is_active or self.is_translated or self.answer_format is not None

    @property
    def answer_schema(self) -> Json:
        """That of `answer_format`. It is empty if any JSON will do."""
        described = (self.answer_format or {}).get("json_schema")
        schema = described.get("schema") if isinstance(described, dict) else None
        return schema if isinstance(schema, dict) else {}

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


def make_plan(
    table: SettingsTable, request: object, observer: Observer | None = None, *, lazy: bool = False
) -> Plan:
    """Checks `request`, which is None if it is not known. `observer` is the call's, if it has one.

    With `lazy`, tools are compiled only if the reply needs them, which must be before the caller
    can change them.
    """
    observer = observer or table.new_observer()
    if request is None:
        return Plan(table.for_model(None), observer, {})
    request = _capped(as_dict(request, "request"), table.options.max_tokens_cap)
    observer.identify(request.get("model"), _request_id_in(request.get("extra_headers")))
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
        is_active=bool(definitions) or has_tool_history(request),
        is_legacy=is_legacy,
        shows_tools=bool(definitions) and (rule is None or rule.allowed != ()),
        requires_call=requires_call,
        is_single_call=is_legacy or parallel is False,
        answer_format=_answer_format(request.get("response_format")),
        is_prefilled=any(map(_is_prefill, request["messages"][-1:])),
    )


def _request_id_in(headers: object) -> object:
    """A caller with no HTTP request of ours gives its id as it would to the SDK."""
    pairs = headers.items() if isinstance(headers, Mapping) else ()
    return next((value for name, value in pairs if str(name).lower() == "x-request-id"), None)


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


def _is_prefill(message: object) -> bool:
    fields = plain(message)
    return (
        isinstance(fields, dict)
        and fields.get("role") == "assistant"
        and bool(fields.get("content"))
    )


def has_tool_history(request: Json) -> bool:
    return any(map(_is_tool_history, request["messages"]))


def _is_tool_history(message: object) -> bool:
    message = plain(message)
    return isinstance(message, Mapping) and bool(
        message.get("role") in ("tool", "function")
        or message.get("tool_calls")
        or message.get("function_call")
    )
