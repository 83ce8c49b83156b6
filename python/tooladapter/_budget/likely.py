"""Finds the tools that a request makes likely, from the request alone."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest

from .._core import Toolset, search_tools
from .._json import Json, dicts, plain
from .._shapes import calls_of, split_content

LONGEST_QUERY = 1000
"""The most characters that are searched for."""
_USER_MESSAGES = 3
_MOST_RECENT_CALLS = 3


def likely_tools(tools: Toolset, given: Sequence[object]) -> list[str]:
    """The tools called last, the best matches for the user's words, and then other past calls."""
    latest_first = dicts([plain(message) for message in reversed(given)])
    replies = (one for one in latest_first if one.get("role") == "assistant")
    called = list(dict.fromkeys(name for one in replies for name, _ in calls_of(one)))
    questions = (one for one in latest_first if one.get("role") == "user")
    said = list(map(_words, islice(questions, _USER_MESSAGES)))
    # The last message may be only "yes", so the earlier ones have every second place.
    queries = filter(None, [*said[:1], " ".join(said[1:])])
    matches = chain.from_iterable(zip_longest(*(search_tools(tools, one) for one in queries)))
    ranked = chain(called[:_MOST_RECENT_CALLS], filter(None, matches), called)
    return list(dict.fromkeys(ranked))


def _words(message: Json) -> str:
    """The end of a message, since clients put their own notes before the user's words."""
    return split_content(message.get("content"))[0][-LONGEST_QUERY:]
