"""The steps by which a list of tools is shortened: signatures, then names, then only groups.

A listing depends on the tools alone, so the prompt's prefix is the same in every turn.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from .._core import Toolset, estimate_tokens, tool_signature

# An MCP server's or a namespace's name, or else the first word.
_PREFIX = re.compile(r".+__(?=.)|[^_./:-]+[_./:-](?=.)")


class Step(Enum):
    """Each value is worded for a notice."""

    SIGNATURES = "a signature for each tool"
    NAMES = "the tools' names"
    GROUPS = "only the groups of tools"


class Listing(NamedTuple):
    step: Step
    text: str
    with_signatures: Collection[str] = ()


def short_listing(tools: Toolset, names: Sequence[str], room: int) -> Listing:
    """The fullest listing of `names` that takes at most `room` tokens."""
    signatures = {name: tool_signature(tools, name) for name in names}
    text = "\n".join(signatures.values())
    if estimate_tokens(text) <= room:
        return Listing(Step.SIGNATURES, text, signatures)
    # Those in no group, such as an agent's own among the tools of MCP servers, are needed most.
    lone = {prefix + rests[0] for prefix, rests in _grouped(names).items() if len(rests) == 1}
    text = "\n".join(signatures[name] for name in names if name in lone)
    room_left = room - estimate_tokens(text)
    grouped = listing_of_names([name for name in names if name not in lone], room_left)
    if text and grouped.step is Step.NAMES:
        return Listing(Step.NAMES, f"{grouped.text}\n{text}", lone)
    return listing_of_names(names, room)


def listing_of_names(names: Sequence[str], room: int) -> Listing:
    groups = _grouped(names)
    lone = [prefix + rests[0] for prefix, rests in groups.items() if len(rests) == 1]
    shared = {prefix: rests for prefix, rests in groups.items() if len(rests) > 1}
    lines = [f"{prefix}{{{', '.join(rests)}}}" for prefix, rests in shared.items()]
    text = "\n".join(filter(None, [*lines, ", ".join(lone)]))
    if estimate_tokens(text) <= room:
        return Listing(Step.NAMES, text)
    largest_first = sorted(shared, key=lambda prefix: -len(shared[prefix]))
    counted = [f"{prefix}* ({len(shared[prefix])})" for prefix in largest_first]
    kept = _first_within([*counted, *lone], room)
    return Listing(Step.GROUPS, ", ".join([*kept, "…"] if len(kept) < len(groups) else kept))


def _grouped(names: Iterable[str]) -> dict[str, list[str]]:
    """What follows each prefix. A name with no prefix is its own."""
    groups = defaultdict(list)
    for name in names:
        match = _PREFIX.match(name) if name.isprintable() else None
        if match:
            groups[match[0]].append(name[match.end() :])
        else:
            groups[name if name.isprintable() else json.dumps(name)].append("")
    return groups


def _first_within(items: Iterable[str], room: int) -> list[str]:
    kept = []
    for item in items:
        room -= estimate_tokens(item) + 1
        if room < 0:
            break
        kept.append(item)
    return kept
