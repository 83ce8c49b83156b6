"""Draws a seeded sample that is shared evenly among the kinds of item."""

import random
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Protocol, TypeVar


class _HasId(Protocol):
    @property
    def id(self) -> str: ...


ItemT = TypeVar("ItemT", bound=_HasId)


def draw(
    items_of_kind: Mapping[str, Sequence[ItemT]], count: int, seed: int, excluded: Collection[str]
) -> list[ItemT]:
    """Up to `count` items, the kinds in turn. A larger count extends a smaller one's sample."""
    shuffled_kinds = []
    for kind, items in items_of_kind.items():
        shuffled = list(items)
        random.Random(f"{seed} {kind}").shuffle(shuffled)
        shuffled_kinds.append([item for item in shuffled if item.id not in excluded])
    return [item for item in chain(*zip_longest(*shuffled_kinds)) if item is not None][:count]
