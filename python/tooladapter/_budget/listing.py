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
    groups, lone = _grouped(names)
    text = "\n".join(signatures[name] for name in lone)
    grouped = _listing_of_groups(groups, (), room - estimate_tokens(text))
    if text and grouped.step is Step.NAMES:
        return Listing(Step.NAMES, f"{grouped.text}\n{text}", lone)
    return _listing_of_groups(groups, lone, room)


def listing_of_names(names: Sequence[str], room: int) -> Listing:
    return _listing_of_groups(*_grouped(names), room)


def _listing_of_groups(groups: dict[str, list[str]], lone: Iterable[str], room: int) -> Listing:
    others = [name if name.isprintable() else json.dumps(name) for name in lone]
    lines = [f"{prefix}{{{', '.join(rests)}}}" for prefix, rests in groups.items()]
    text = "\n".join(filter(None, [*lines, ", ".join(others)]))
    if estimate_tokens(text) <= room:
        return Listing(Step.NAMES, text)
    largest_first = sorted(groups, key=lambda prefix: -len(groups[prefix]))
    items = [*(f"{prefix}* ({len(groups[prefix])})" for prefix in largest_first), *others]
    kept = _first_within(items, room)
    return Listing(Step.GROUPS, ", ".join([*kept, "…"] if len(kept) < len(items) else kept))


def _grouped(names: Iterable[str]) -> tuple[dict[str, list[str]], list[str]]:
    """What follows each prefix that several names share, and the names that share none."""
    by_prefix = defaultdict(list)
    for name in names:
        match = _PREFIX.match(name) if name.isprintable() else None
        prefix = match[0] if match else name
        by_prefix[prefix].append(name[len(prefix) :])
    groups = {prefix: rests for prefix, rests in by_prefix.items() if len(rests) > 1}
    return groups, [prefix + rests[0] for prefix, rests in by_prefix.items() if len(rests) == 1]


def _first_within(items: Iterable[str], room: int) -> list[str]:
    kept = []
    for item in items:
        room -= estimate_tokens(item) + 1
        if room < 0:
            break
        kept.append(item)
    return kept
