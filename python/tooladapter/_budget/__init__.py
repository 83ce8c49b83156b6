"""Fits a request's tools into `tool_budget`, and answers the model's questions about the rest."""

from .deferred import with_deferred_tools
from .likely import LONGEST_QUERY
from .short_list import MOST_LOOK_UPS, ShortList, budget_for_context, shorten

__all__ = [
    "LONGEST_QUERY",
    "MOST_LOOK_UPS",
    "ShortList",
    "budget_for_context",
    "shorten",
    "with_deferred_tools",
]
