"""Reads the marks that a front door puts on a client's deferred tools."""

from .._json import dicts
from .._plan import Plan
from .._shapes import DEFERRED_FIELD


def with_deferred_tools(plan: Plan) -> Plan:
    """The plan, with the marks moved from its request into `deferred`.

    An endpoint that is sent the request's tools has no look-up. So it gets those that a server was
    to search, and not those that the client will load. All of them can be called.
    """
    definitions = plan.request.get("tools")
    marked = [tool for tool in dicts(definitions) if DEFERRED_FIELD in tool]
    if not marked:
        return plan
    sent = []
    for tool in plan.request["tools"]:
        if not (isinstance(tool, dict) and DEFERRED_FIELD in tool):
            sent.append(tool)
        elif tool[DEFERRED_FIELD] == "server":
            sent.append({key: tool[key] for key in tool if key != DEFERRED_FIELD})
    deferred = {tool["function"]["name"]: tool[DEFERRED_FIELD] for tool in marked}
    return plan._replace(request=plan.request | {"tools": sent}, deferred=deferred)
