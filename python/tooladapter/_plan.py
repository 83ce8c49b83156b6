"""What a chat request asks for. The prompt is written from this, and the reply read against it."""

from collections.abc import Mapping
from typing import Any

from ._core import CallRule, Toolset
from ._errors import InvalidRequestError
from ._json import Json, as_dict, plain
from ._options import Options

TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call")

_NO_TOOLS = Toolset([])


class Plan:
    """`request=None` stands for one that is not known, in which any tool may have been offered.

    With `lazy`, tools are compiled only if the reply needs them, which must be before the caller
    can change them.
    """

    request: Json
    tools: Toolset | None = None
    rule: CallRule | None = None
    is_active = True
    """The request has tools or tool history. If not, it and its reply pass untouched."""
    is_legacy = False
    shows_tools = True
    requires_call = False
    is_single_call = False
    answer_format: Json | None = None

    def __init__(self, options: Options, request: object, *, lazy: bool = False) -> None:
        self.options = options
        self.request = {} if request is None else _checked(request)
        if request is not None:
            self._read(self.request, lazy)

    def _read(self, request: Json, lazy: bool) -> None:
        definitions, choice = request.get("tools"), request.get("tool_choice")
        if not definitions and request.get("functions"):
            definitions, choice = request["functions"], request.get("function_call")
            self.is_legacy = True
        if isinstance(definitions, Toolset):
            self.tools = definitions
        elif definitions is None or definitions == []:
            self.tools = _NO_TOOLS
        else:
            self.tools = Toolset._lazy(definitions) if lazy else self._compile(definitions)
        if not definitions:
            self.shows_tools = False
            self.is_active = any(map(_is_tool_history, request["messages"]))
        if choice is not None and (choice := plain(choice)) != "auto":
            self._read_choice(choice, self.tools)

        parallel = request.get("parallel_tool_calls")
        if parallel is not None and not isinstance(parallel, bool):
            raise InvalidRequestError("parallel_tool_calls", "must be true or false")
        self.is_single_call = self.is_legacy or parallel is False
        if (answer_format := request.get("response_format")) is not None:
            if not isinstance(answer_format := plain(answer_format), dict):
                raise InvalidRequestError("response_format", "must be an object")
            if answer_format.get("type") in ("json_object", "json_schema"):
                self.answer_format = answer_format

    def _compile(self, definitions: Any) -> Toolset:
        try:
            return Toolset(definitions)
        except InvalidRequestError as error:
            raise self._as_sent(error) from None

    def _read_choice(self, choice: object, tools: Toolset) -> None:
        try:
            self.rule = CallRule(choice, tools)
        except InvalidRequestError as error:
            raise self._as_sent(error) from None
        self.requires_call, allowed = self.rule.required, self.rule.allowed
        self.shows_tools &= allowed != ()
        blocked = self.options.blocked_tools
        if self.requires_call and blocked and set(allowed or tools.names) <= set(blocked):
            raise InvalidRequestError("tool_choice", "requires a call to a tool in blocked_tools")

    def _as_sent(self, error: InvalidRequestError) -> InvalidRequestError:
        """Names a legacy request's fields as the caller did."""
        if not self.is_legacy:
            return error
        field = error.field.replace("tools", "functions", 1).replace("tool_choice", "function_call")
        return InvalidRequestError(field, error.problem)

    @property
    def is_constrained(self) -> bool:
        """The server is asked to enforce the shape of the calls."""
        return self.requires_call and self.options.constrain_calls

    def allows(self, name: str) -> bool:
        allowed = self.rule.allowed if self.rule else None
        return (
            (self.tools is None or name in self.tools)
            and (allowed is None or name in allowed)
            and name not in self.options.blocked_tools
        )


def _checked(request: object) -> Json:
    request = as_dict(request, "request")
    if not isinstance(request.get("messages"), (list, tuple)):
        raise InvalidRequestError("messages", "must be a list of messages")
    return request


def _is_tool_history(message: object) -> bool:
    message = plain(message)
    return isinstance(message, Mapping) and bool(
        message.get("role") in ("tool", "function")
        or message.get("tool_calls")
        or message.get("function_call")
    )
