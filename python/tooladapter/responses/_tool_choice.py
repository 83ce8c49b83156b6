"""Which tools a chat request offers, and what it demands of the model."""

from .._json import Json
from .._shapes import DEFERRED_FIELD
from .._translation.fields import Fields
from ._tools import Toolbox, ToolId


def tool_fields(request: Fields, toolbox: Toolbox, *, keeps_tools: bool) -> Json:
    """`tools`, `tool_choice` and `parallel_tool_calls`, for the chat request.

    Few endpoints know chat's own `allowed_tools`, so it becomes a shorter list of tools. The
    adapter does know it. With `keeps_tools`, the list stays whole, as does the prompt's prefix,
    and deferred tools stay in it with a mark.
    """
    tools, choice = _choose(request, toolbox)
    parallel = request.pick(parallel_tool_calls=bool)
    if not tools:
        if choice == "required":
            raise request.error("tool_choice", "requires a call, but no tool can be offered")
        return {}  # Endpoints refuse the other two fields when there are no tools.
    if keeps_tools and _lists_allowed_tools(request):
        listed = [_reference(toolbox, tool) for tool in tools]
        choice = {"type": "allowed_tools", "allowed_tools": {"mode": choice, "tools": listed}}
        tools = list(dict.fromkeys(toolbox.without_deferred(toolbox.enabled()) + tools))
    if keeps_tools:
        fields = {"tools": _with_deferred(toolbox, tools, forced=choice), **parallel}
    else:
        fields = {"tools": toolbox.as_chat_tools(tools), **parallel}
    if choice:
        fields["tool_choice"] = choice
    return fields


def _with_deferred(toolbox: Toolbox, offered: list[ToolId], forced: object) -> list[Json]:
    """The chat tools for those that are offered, and then for those that wait to be found."""
    tools = list(dict.fromkeys(offered + toolbox.enabled()))
    chat_tools = toolbox.as_chat_tools(tools)
    for position, (tool, chat_tool) in enumerate(zip(tools, chat_tools, strict=True)):
        if toolbox.is_deferred(tool) and _reference(toolbox, tool) != forced:
            chat_tool[DEFERRED_FIELD] = "server" if position < len(offered) else "client"
    return chat_tools


def _choose(request: Fields, toolbox: Toolbox) -> tuple[list[ToolId], str | Json | None]:
    enabled = toolbox.enabled()
    offered = toolbox.without_deferred(enabled)
    if not request.has("tool_choice"):
        return offered, None
    if isinstance(request.data["tool_choice"], str):
        return offered, request.one_of("tool_choice", ("none", "auto", "required"))

    choice = request.child("tool_choice")
    if _lists_allowed_tools(request):
        allowed = {tool for entry in choice.children("tools") for tool in _named(entry, toolbox)}
        offered = toolbox.without_deferred([tool for tool in enabled if tool in allowed])
        return offered, choice.one_of("mode", ("auto", "required"))

    forced = [tool for tool in _named(choice, toolbox) if tool in enabled]
    if len(forced) != 1:
        raise request.error(
            "tool_choice", "must name one available function, custom tool or client-run tool search"
        )
    if forced[0] not in offered:
        offered = offered + forced
    return offered, _reference(toolbox, forced[0])


def _lists_allowed_tools(request: Fields) -> bool:
    if not request.has("tool_choice") or isinstance(request.data["tool_choice"], str):
        return False
    return request.child("tool_choice").require("type", str) == "allowed_tools"


def _reference(toolbox: Toolbox, tool: ToolId) -> Json:
    return {"type": "function", "function": {"name": toolbox.name_of(tool)}}


def _named(reference: Fields, toolbox: Toolbox) -> list[ToolId]:
    tools = toolbox.select(reference)
    if not tools and reference.data["type"] in ("function", "custom"):
        raise reference.error("name", "does not identify one of the request's tools")
    return tools
