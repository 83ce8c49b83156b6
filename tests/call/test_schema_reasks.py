"""What a client sees when arguments break a bound or a pattern, or leave out a default."""

import pytest
from chatting import ask, calling, markup
from reading import tool
from wrapping import create, either_way, wrapped

from tooladapter.testing import ScriptedEndpoint


@either_way
@pytest.mark.parametrize(
    ("schema", "bad", "good", "words"),
    [
        ({"type": "integer", "maximum": 14}, 30, 14, "at most 14"),
        ({"type": "string", "pattern": "^[A-Z]{3}$"}, "Oslo", "OSL", "^[A-Z]{3}$"),
        ({"type": "array", "minItems": 1}, [], [1], "at least 1 item"),
    ],
)
def test_reask_invalid_covers_bounds_and_patterns(schema, bad, good, words, stream):
    request, replies = ask(tools=[tool("f", a=schema)]), [markup("f", a=bad), markup("f", a=good)]
    with ScriptedEndpoint(replies) as endpoint:
        client = wrapped(endpoint, reask_invalid=True)
        assert create(client, request, stream) == calling(("f", {"a": good}))
    assert words in endpoint.requests[1]["messages"][-1]["content"]
    with ScriptedEndpoint(replies) as endpoint:
        assert create(wrapped(endpoint), request, stream) == calling(("f", {"a": bad}))


@either_way
def test_a_strict_call_that_leaves_out_a_default_needs_no_second_try(stream):
    days, note = {"type": "integer", "default": 3}, {"type": ["string", "null"]}
    definition = tool("f", ["city", "days", "note"], city="string", days=days, note=note)
    definition["function"]["strict"] = True
    with ScriptedEndpoint([markup("f", city="Oslo")]) as endpoint:
        answer = create(wrapped(endpoint), ask(tools=[definition]), stream)
    assert answer == calling(("f", {"city": "Oslo", "days": 3, "note": None}))
