"""A smaller share of the profile's examples, for a property whose examples are slow to draw."""

from hypothesis import settings

costly = settings(max_examples=settings().max_examples * 3 // 10)
