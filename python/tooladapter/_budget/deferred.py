"""Reads the marks that a front door puts on a client's deferred tools."""

from .._json import dicts
from .._plan import Plan
from .._shapes import DEFERRED_FIELD


def with_deferred_tools(plan: Plan) -> Plan:
    """The plan, with the marks moved from its request into `deferred`.

    An endpoint that is sent the request's tools has no look-up. So it gets those that a server was
    to search, and not those that the client will load. All of them can be called.
    """
    if not any(map(_searcher_of, dicts(plan.request.get("tools")))):
        return plan
    sent, deferred = [], {}
    for tool in plan.request["tools"]:
        if searcher := _searcher_of(tool):
            deferred[tool["function"]["name"]] = searcher
            tool = {key: tool[key] for key in tool if key != DEFERRED_FIELD}
        if searcher != "client":
            sent.append(tool)
    return plan._replace(request=plan.request | {"tools": sent}, deferred=deferred)


def _searcher_of(tool: object) -> str:
    """Middleware may have added tools of any form."""
    if not (isinstance(tool, dict) and isinstance(tool.get("function"), dict)):
        return ""
    mark: str = tool.get(DEFERRED_FIELD, "")
    return mark if mark in ("client", "server") else ""
