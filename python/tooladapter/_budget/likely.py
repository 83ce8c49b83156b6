"""Finds the tools that a request makes likely, from the request alone."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest

from .._core import Toolset, search_tools, tool_signature
from .._json import Json, dicts, plain
from .._shapes import calls_of, end_of_first_question, split_content

LONGEST_QUERY = 1000
"""The most characters that are searched for."""
_USER_MESSAGES = 3
_MOST_RECENT_CALLS = 3
_BEST_MATCHES = 3
_MOST_RELATED = 4


def opening_and_rest(given: Sequence[object]) -> tuple[list[Json], list[Json]]:
    """The messages up to the first question's end, which later requests repeat, and the rest."""
    messages = dicts([plain(message) for message in given])
    end = end_of_first_question(messages)
    return messages[:end], messages[end:]


def likely_tools(tools: Toolset, messages: list[Json]) -> list[str]:
    """The tools called last, the matches for the user's words with their like, and past calls."""
    latest_first = messages[::-1]
    replies = (one for one in latest_first if one.get("role") == "assistant")
    called = list(dict.fromkeys(name for one in replies for name, _ in calls_of(one)))
    questions = (one for one in latest_first if one.get("role") == "user")
    said = list(map(_words, islice(questions, _USER_MESSAGES)))
    # The last message may be only "yes", so the earlier ones have every second place.
    queries = filter(None, [*said[:1], " ".join(said[1:])])
    rankings = (search_tools(tools, query) for query in queries)
    matches = list(filter(None, chain.from_iterable(zip_longest(*rankings))))
    # The user names the goal, but not the tool that finds the id for it, which has like words.
    related = search_tools(tools, tool_signature(tools, matches[0])) if matches else ()
    best = (called[:_MOST_RECENT_CALLS], matches[:_BEST_MATCHES], related[:_MOST_RELATED])
    return list(dict.fromkeys(chain(*best, matches, called)))


def _words(message: Json) -> str:
    """The end of a message, since clients put their own notes before the user's words."""
    return split_content(message.get("content"))[0][-LONGEST_QUERY:]
