"""Every tool that a request declares, as a chat function, and the way back.

Chat has only functions with flat names. So each tool gets a function name, decided by the request
alone: the calls of a reply can be looked up with nothing but its request.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from .._json import Json, dumps
from .._shapes import custom_as_function
from .._translation.fields import Fields, OnNotice, dropped
from .._translation.unavailable import is_called_directly
from ._items import Change

# What the strictest endpoints allow in a function's name.
_MAX_NAME_LENGTH = 64
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
# Each member repeats its namespace's name, so an unbounded one would cost quadratic memory.
_MAX_NAMESPACE_LENGTH = 1024


class ToolId(NamedTuple):
    """A tool as the client knows it. `kind` is `function`, `custom` or `tool_search`."""

    kind: str
    name: str
    namespace: str | None = None


TOOL_SEARCH = ToolId("tool_search", "tool_search")


@dataclass
class _Tool:
    definition: Fields
    function: Json
    namespace_description: str | None
    deferred: bool
    enabled: bool = True


class Toolbox:
    """The tools of one request: those in `tools`, as changed by its input items in order."""

    def __init__(self, request: Fields, changes: list[Change], on_notice: OnNotice) -> None:
        self.unavailable: list[str] = []
        """The names of the tools that only OpenAI's servers could run or call."""
        self.offered: list[Fields] = []
        """The definitions behind the result of `as_chat_tools`."""
        self._on_notice = on_notice
        self._tools: dict[ToolId, _Tool] = {}
        self._names: dict[tuple[str, str, str | None], str] = {}
        """Its keys are `ToolId`s, which a plain tuple finds at a fraction of the cost."""
        self._ids: dict[str, ToolId] = {}
        self._last_numbers: dict[tuple[str, int], int] = {}
        # These two spare each mention of a tool a search through all of them.
        self._by_mention: defaultdict[tuple[str, str], list[ToolId]] = defaultdict(list)
        self._by_namespace: defaultdict[str, list[ToolId]] = defaultdict(list)
        for definition in request.children("tools"):
            self._define(definition, may_defer=True)
        for item_type, item in changes:
            if item_type == "configuration_update":
                self._update(item.child("tools"))
            else:
                for definition in item.children("tools"):
                    self._define(definition, may_defer=False)
        # Names that the caller chose come first, so that only made-up names get numbers.
        for tool in sorted(self._tools, key=_has_made_up_name):
            self.name_of(tool)

    def name_of(self, tool: ToolId) -> str:
        """A tool's function name. One that only the history mentions is named on first use."""
        if tool not in self._names:
            name = self._unused_name(_preferred_name(tool))
            self._names[tool] = name
            self._ids[name] = tool
        return self._names[tool]

    def _unused_name(self, preferred: str) -> str:
        """`preferred` if it is free, or else its start with the lowest free number."""
        name, digits = preferred, 1
        while name in self._ids:
            # Many names may share a stem, so each stem's count goes on from where it stopped.
            stem = preferred[: _MAX_NAME_LENGTH - digits - 1]
            number = self._last_numbers.get((stem, digits), max(1, 10 ** (digits - 1) - 1)) + 1
            if number < 10**digits:
                self._last_numbers[stem, digits] = number
                name = f"{stem}_{number}"
            else:
                digits += 1
        return name

    def has(self, name: str) -> bool:
        """Whether a function name is that of a declared tool."""
        return self._ids.get(name) in self._tools

    def lookup(self, name: str) -> ToolId:
        """The tool behind a function name. An unknown name is taken for a plain function."""
        return self._ids[name] if self.has(name) else ToolId("function", name)

    def name_in(self, kind: str, call: Fields) -> str:
        """The function name of the tool that a past call means, declared or not."""
        mention = _mention_in(kind, call)
        return self._names.get(mention) or self.name_of(self._identify(ToolId(*mention)))

    def select(self, reference: Fields) -> list[ToolId]:
        """The declared tools that a reference such as `{"type": ..., "name": ...}` covers."""
        kind = reference.require("type", str)
        if kind == "namespace":
            return self._by_namespace[reference.name()]
        if kind == "tool_search":
            tool = TOOL_SEARCH
        elif kind in ("function", "custom"):
            tool = self._identify(ToolId(*_mention_in(kind, reference)))
        else:
            return []
        return [tool] if tool in self._tools else []

    def names_in(self, item: Fields) -> list[str]:
        """The function names of the tools that an input item lists."""
        return [
            self.name_of(tool)
            for definition in item.children("tools")
            for member, namespace in _members(definition)
            if (tool := _id_of(member, namespace))
        ]

    def enabled(self) -> list[ToolId]:
        """The tools that the model may call, in the order of their declaration."""
        return [tool for tool, state in self._tools.items() if state.enabled]

    def without_deferred(self, tools: list[ToolId]) -> list[ToolId]:
        """Leave out the tools that wait to be found, if there is a search to find them with."""
        if TOOL_SEARCH not in tools:
            return tools
        return [tool for tool in tools if not self._tools[tool].deferred]

    def is_deferred(self, tool: ToolId) -> bool:
        return self._tools[tool].deferred

    def as_chat_tools(self, tools: list[ToolId]) -> list[Json]:
        """The chat definitions of some declared tools."""
        chat_tools = []
        self.offered = [self._tools[tool].definition for tool in tools]
        introduced: set[str | None] = set()
        for tool in tools:
            state = self._tools[tool]
            function = {**state.function, "name": self.name_of(tool)}
            # Once is enough: a namespace can have a long description and dozens of tools.
            if state.namespace_description and tool.namespace not in introduced:
                introduced.add(tool.namespace)
                about = f"About the {tool.namespace} tools: {state.namespace_description}"
                own = function.get("description")
                function["description"] = f"{own}\n\n{about}" if own else about
            chat_tools.append({"type": "function", "function": function})
        return chat_tools

    def _identify(self, mention: ToolId) -> ToolId:
        if mention.namespace or mention in self._tools:
            return mention
        # Some clients leave the namespace out, and `tool_choice` spells it `namespace.name`.
        matches = self._by_mention[mention.kind, mention.name]
        return matches[0] if len(matches) == 1 else mention

    def _define(self, definition: Fields, *, may_defer: bool) -> None:
        for member, namespace in _members(definition):
            tool = _id_of(member, namespace)
            if tool is None or not is_called_directly(member):
                name = tool.name if tool else _built_in_name(member)
                self._on_notice(dropped(member.path, f"the server's tool {member.data['type']}"))
                # A search would only find deferred tools, and those are all offered instead.
                if name != TOOL_SEARCH.name:
                    self.unavailable.append(name)
                continue
            if namespace and tool not in self._tools:
                self._by_namespace[namespace].append(tool)
                for mention in (tool.name, f"{namespace}.{tool.name}"):
                    self._by_mention[tool.kind, mention].append(tool)
            self._tools[tool] = _Tool(
                definition=member,
                function=_function_of(tool, member),
                namespace_description=definition.get("description", str) if namespace else None,
                deferred=may_defer and bool(member.get("defer_loading", bool)),
            )

    def _update(self, update: Fields) -> None:
        if update.has("replace"):
            for state in self._tools.values():
                state.enabled = False
        for reference in update.children("remove"):
            self._enable(reference, False)
        for entry in update.children("replace") + update.children("add"):
            if entry.has("reference"):
                self._enable(entry.child("reference"), True)
            else:
                definition = entry.child("definition") if entry.has("definition") else entry
                self._define(definition, may_defer=True)

    def _enable(self, reference: Fields, enabled: bool) -> None:
        for tool in self.select(reference):
            self._tools[tool].enabled = enabled


def is_served(definition: Fields) -> bool:
    """Whether a definition reaches the model. Built-in tools do not."""
    kind = definition.require("type", str)
    if kind == "tool_search":
        return definition.get("execution", str) == "client"
    return kind in ("function", "custom", "namespace")


def _built_in_name(definition: Fields) -> str:
    kind, server = definition.require("type", str), definition.get("server_label", str)
    return f"{kind} server {server}" if server else kind


def _mention_in(kind: str, holder: Fields) -> tuple[str, str, str | None]:
    return kind, holder.name(), holder.get("namespace", str) or None


def _members(definition: Fields) -> list[tuple[Fields, str | None]]:
    """A namespace's tools, or a lone tool, each with its namespace."""
    if definition.require("type", str) != "namespace":
        return [(definition, None)]
    namespace = definition.name()
    if len(namespace) > _MAX_NAMESPACE_LENGTH:
        raise definition.error("name", f"must be at most {_MAX_NAMESPACE_LENGTH} characters long")
    return [(member, namespace) for member in definition.children("tools")]


def _id_of(definition: Fields, namespace: str | None) -> ToolId | None:
    if namespace:
        return ToolId(
            definition.one_of("type", ("function", "custom")), definition.name(), namespace
        )
    if not is_served(definition):
        return None
    kind = definition.require("type", str)
    return TOOL_SEARCH if kind == "tool_search" else ToolId(kind, definition.name())


def _function_of(tool: ToolId, definition: Fields) -> Json:
    examples = definition.pick(input_examples=list)  # Middleware can show them to the model.
    if tool.kind == "custom":
        description = definition.get("description", str)
        return (
            custom_as_function(tool.name, description, definition.child("format").data) | examples
        )
    function = {"name": tool.name, **definition.pick(description=str, parameters=dict, strict=bool)}
    # Some endpoints refuse a function with no schema.
    function.setdefault("parameters", {"type": "object", "properties": {}})
    if returns := definition.get("output_schema", dict):
        try:
            note = f"Returns JSON with this schema: {dumps(returns)}"
        except ValueError:
            raise definition.error("output_schema", "must hold only JSON values") from None
        function["description"] = f"{function.get('description', '')}\n\n{note}".lstrip()
    return function | examples


def _has_made_up_name(tool: ToolId) -> bool:
    return tool.namespace is not None or tool == TOOL_SEARCH


def _preferred_name(tool: ToolId) -> str:
    if not tool.namespace:
        return tool.name
    return _NOT_IN_A_NAME.sub("_", f"{tool.namespace}__{tool.name}"[:_MAX_NAME_LENGTH])
