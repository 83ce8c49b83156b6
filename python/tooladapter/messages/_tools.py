"""The tools that a request offers, and what its `tool_choice` demands."""

from .._errors import InvalidRequestError
from .._json import Json, dumps
from .._shapes import DEFERRED_FIELD
from .._translation.fields import Fields, OnNotice, dropped
from .._translation.unavailable import is_called_directly
from ._client_tools import CLIENT_TOOLS

_CHOICES = {"auto": "auto", "any": "required", "none": "none"}


class Toolbox:
    """The tools of one request: those in `tools`, as changed by its messages in order."""

    def __init__(self, request: Fields, on_notice: OnNotice, *, keeps_tools: bool) -> None:
        """With `keeps_tools`, deferred tools stay in the request, marked for the adapter."""
        self.unavailable: list[str] = []
        """The names of the tools that only Anthropic's servers could run, describe or call."""
        self._request, self._on_notice = request, on_notice
        self._declared: dict[str, Fields] = {}
        self._offered: dict[str, Fields] = {}
        self._deferred: set[str] = set()
        definitions = request.children("tools")
        self._searcher = "server" if any(map(_is_server_search, definitions)) else "client"
        self._keeps_tools = keeps_tools
        for definition in definitions:
            if _is_server_search(definition):
                on_notice(dropped(definition.path, "a tool search, so every tool can be called"))
            elif _name_of(definition) in self._declared:
                raise definition.error("name", "is already the name of another tool")
            else:
                self._declare(definition, may_defer=True)
        for server in request.children("mcp_servers"):
            self._leave_out(server.path, _mcp_name(server.name()), "an MCP server")
        if request.data.get("container"):
            self._leave_out("container", "container", "a container")

    @property
    def offered(self) -> list[Fields]:
        """The definitions behind the tools of `chat_fields`."""
        return list(self._offered.values())

    def load(self, name: str) -> None:
        """Offers a declared tool that was deferred or removed."""
        if name in self._declared:
            if name in self._deferred:
                self._deferred.remove(name)
                self._offered.pop(name, None)  # It goes last, so the list's start stays the same.
            self._offered[name] = self._declared[name]

    def change(self, block: Fields) -> bool:
        """Takes a `tool_addition` or a `tool_removal`, unless it concerns a server's tools."""
        tool = block.child("tool")
        kind = tool.require("type", str)
        if kind not in ("tool_reference", "tool_definition"):
            return False
        if block.one_of("type", ("tool_addition", "tool_removal")) == "tool_removal":
            self._offered.pop(tool.name(), None)
        elif kind == "tool_definition":
            self._declare(tool.child("definition"), may_defer=False)
        elif tool.name() in self._declared:
            self.load(tool.name())
        else:
            raise tool.error("name", "does not name one of the request's tools")
        return True

    def chat_fields(self) -> Json:
        """`tools`, `tool_choice` and `parallel_tool_calls`, for the chat request."""
        choice = self._request.child("tool_choice")
        kind = choice.one_of("type", (*_CHOICES, "tool")) if choice.data else None
        forced = choice.name() if kind == "tool" else None
        if forced is not None:
            if forced not in self._declared:
                raise choice.error("name", "does not name one of the request's tools")
            self.load(forced)
        # The server's tool search only finds deferred tools, so offering them all does its job.
        is_loadable = self._keeps_tools and not self._offered.keys() <= self._deferred
        if self._searcher == "client" and not is_loadable:
            self._offered = {k: v for k, v in self._offered.items() if k not in self._deferred}
        for name, definition in list(self._offered.items()):
            if _has_schema(definition) and is_called_directly(definition):
                continue
            if name == forced:
                problem = "names a tool that only Anthropic's servers can run, describe or call"
                raise choice.error("name", f"{problem}; send a tool with an `input_schema`")
            del self._offered[name]
            self._leave_out(definition.path, name, f"the tool {definition.data.get('type', name)}")
        is_single = choice.get("disable_parallel_tool_use", bool)
        if not self._offered:
            if kind == "any":
                raise InvalidRequestError(choice.path, "requires a call, but no tool is offered")
            return {}  # Endpoints refuse the other two fields when there are no tools.

        fields: Json = {"tools": list(map(_chat_tool, self._offered.values()))}
        for name, tool in zip(self._offered, fields["tools"], strict=True):
            if self._keeps_tools and name in self._deferred:
                tool[DEFERRED_FIELD] = self._searcher
        if kind:
            named = {"type": "function", "function": {"name": forced}}
            fields["tool_choice"] = _CHOICES.get(kind, named)
        return fields | {"parallel_tool_calls": False} if is_single else fields

    def _declare(self, definition: Fields, *, may_defer: bool) -> None:
        name = _name_of(definition)
        self._declared[name] = definition
        self.load(name)
        if may_defer and definition.get("defer_loading", bool):
            self._deferred.add(name)

    def _leave_out(self, path: str, name: str, what: str) -> None:
        self.unavailable.append(name)
        self._on_notice(dropped(path, what))


def _is_server_search(definition: Fields) -> bool:
    return (definition.get("type", str) or "").startswith("tool_search_tool_")


def _is_custom(definition: Fields) -> bool:
    return definition.get("type", str) in (None, "custom") or definition.has("input_schema")


def _has_schema(definition: Fields) -> bool:
    return _is_custom(definition) or definition.data["type"] in CLIENT_TOOLS


def _name_of(definition: Fields) -> str:
    """A set of tools, such as an MCP server's, has no name of its own."""
    if _has_schema(definition):
        return definition.name()
    if definition.data["type"] == "function":
        raise definition.error("type", "is OpenAI's; a tool here has `name` and `input_schema`")
    if server := definition.get("mcp_server_name", str):
        return _mcp_name(server)
    return definition.get("name", str) or definition.name("type")


def _mcp_name(server: str) -> str:
    return f"mcp server {server}"


def _chat_tool(definition: Fields) -> Json:
    function: Json = {"name": definition.name()}
    if _is_custom(definition):
        function |= definition.pick(description=str)
        function["parameters"] = definition.require("input_schema", dict)
    else:
        function |= CLIENT_TOOLS[definition.data["type"]]
    if examples := definition.children("input_examples"):
        lines = "\n".join(dumps(example.data) for example in examples)
        described = f"{function.get('description', '')}\n\nInput examples:\n{lines}"
        function["description"] = described.lstrip()
    return {"type": "function", "function": function | definition.pick(strict=bool)}
