"""Plausible tools that no task needs, among which `--other-tools` hides a task's own.

Each is an action on a kind of record, named and described as the tasks' tools are.
"""

import random
from collections.abc import Iterator
from itertools import islice

from .._errors import ToolAdapterError
from .._json import Json

# Each kind of record, with two of its fields.
_RECORDS = """
    campaign:budget,audience dashboard:title,layout dataset:source,licence experiment:metric,variant
    warehouse:region,capacity supplier:country,contact contract:party,term survey:topic,deadline
    playlist:genre,owner podcast:host,language webhook:url,secret certificate:domain,issuer
    candidate:role,stage course:subject,level lesson:subject,duration vehicle:plate,mileage
    sensor:unit,interval firmware:version,channel glossary:language,domain newsletter:subject,sender
    coupon:discount,expiry donation:donor,cause patent:inventor,office specimen:species,origin
    timesheet:employee,hours badge:holder,level workflow:trigger,owner diagram:title,format
    snippet:language,title forecast:horizon,method lease:tenant,rent permit:authority,expiry
    tournament:sport,venue sponsor:tier,contact exhibit:artist,gallery harvest:crop,field
    shipment:carrier,weight audit:scope,auditor subtitle:language,video font:family,weight
"""
# Each action's description, whether it takes a record's id, and whether it takes its fields.
_ACTIONS = {
    "list": ("List every {} that the user can see.", False, False),
    "get": ("Get the details of one {}.", True, False),
    "create": ("Create a new {}, and return its id.", False, True),
    "update": ("Change the fields of an existing {}.", True, True),
    "delete": ("Delete a {} for good.", True, False),
    "search": ("Find each {} whose fields match.", False, True),
    "archive": ("Move a {} out of the active list.", True, False),
    "export": ("Write a {} to a file, and return a link to it.", True, False),
}
_VARIETIES = ("", "draft", "shared", "legacy", "regional", "internal", "partner", "sample")

_MOST_OTHER_TOOLS = 2000


def among_others(tools: list[Json], count: int) -> list[Json]:
    """`tools` and `count` others, shuffled. The same tools always give the same list."""
    if count > _MOST_OTHER_TOOLS:
        raise ToolAdapterError(f"--other-tools takes at most {_MOST_OTHER_TOOLS}")
    names = {tool["function"]["name"] for tool in tools}
    others = (tool for tool in _other_tools() if tool["function"]["name"] not in names)
    mixed = [*tools, *islice(others, count)]
    if count:
        random.Random(0).shuffle(mixed)
    return mixed


def _other_tools() -> Iterator[Json]:
    for variety in _VARIETIES:
        for record in _RECORDS.split():
            kind, fields = record.split(":")
            for action in _ACTIONS:
                yield _tool(action, f"{variety} {kind}".strip(), fields.split(","))


def _tool(action: str, kind: str, fields: list[str]) -> Json:
    description, takes_id, takes_fields = _ACTIONS[action]
    stem = kind.replace(" ", "_")
    meanings = {f"{stem}_id": "id"} if takes_id else {}
    meanings |= {field: field for field in fields if takes_fields}
    properties = {
        key: {"type": "string", "description": f"The {kind}'s {meaning}"}
        for key, meaning in meanings.items()
    }
    parameters = {"type": "object", "properties": properties, "required": [*properties][:1]}
    name = f"{action}_{stem}s" if action in ("list", "search") else f"{action}_{stem}"
    function = {"name": name, "description": description.format(kind), "parameters": parameters}
    return {"type": "function", "function": function}
