"""A small model gets help under any name, from the size and template that its server reports."""

import pytest
from chatting import IN_LISBON, LISBON, ask, called, calling, markup, result, sent, user
from rendering import DROPS_CALLS, TEMPLATE, LlamaServer, own_call
from wrapping import create, either_way, wrapped

from tooladapter import Profile

QUESTION, SYSTEM = user("Is it raining in Lisbon?"), {"role": "system", "content": "Be kind."}
OWN_GUESS, OWN_LISBON = (own_call("get_weather", city=city) for city in ("CITY_1", "Lisbon"))
NO_TOOLS = DROPS_CALLS.replace("if tools", "if false")
HERMES = DROPS_CALLS.replace(
    "tojson }}<|over|>",
    'tojson }}<tool_call>\n{"name": <name>, "arguments": <json>}\n</tool_call><|over|>',
    1,
)
DISPLACED = (
    '{% if tools and messages[0].role != "system" %}'
    "<|turn|>system\nCall a tool with <|tool_call|>.<|over|>{% endif %}" + TEMPLATE
)


def answer(size, *replies, template=TEMPLATE, messages=(QUESTION,), stream=False, **options):
    class Sized(LlamaServer):
        def card(self):
            return super().card() | {"meta": {"n_params": int(size)}}

    server = Sized(*replies, template=template)
    with server.running() as endpoint:
        client = wrapped(endpoint, **{"mode": "template"} | options)
        return create(client, ask(*messages, model="local"), stream), server


@either_way
def test_it_is_nudged_in_its_own_template(stream):
    got, server = answer(3e9, OWN_GUESS, OWN_LISBON, stream=stream)
    first, second = server.prompts
    assert got == calling(IN_LISBON)
    assert second.startswith(f"{first}{OWN_GUESS}<|over|><|turn|>tool\nNot run")


@pytest.mark.parametrize(
    ("size", "options"),
    [
        (8e9, {}),
        (0, {}),
        (3e9, {"nudges": []}),
        (3e9, {"profiles": {"local": Profile()}}),
        (3e9, {"mode": "prompt"}),
    ],
)
def test_a_large_or_unknown_model_is_not_and_the_caller_has_the_last_word(size, options):
    got, _ = answer(size, markup("get_weather", city="CITY_1"), LISBON, **options)
    assert got == calling(("get_weather", {"city": "CITY_1"}))


@pytest.mark.parametrize(
    ("size", "template", "like"),
    [(3e9, HERMES, "SmolLM3"), (1e9, NO_TOOLS, "SmolLM2"), (4e9, NO_TOOLS, "SmolLM3")],
)
def test_it_gets_the_prompt_that_was_measured_on_its_like(size, template, like):
    _, server = answer(size, LISBON, template=template, mode="auto")
    assert [chat["messages"] for chat in server.chats] == [sent(ask(QUESTION, model=like))]


@pytest.mark.parametrize(
    ("size", "messages", "profiles", "is_reminded"),
    [
        (3e9, [SYSTEM, QUESTION], {}, True),
        (3e9, [SYSTEM, QUESTION], {"*": Profile()}, False),
        (8e9, [SYSTEM, QUESTION], {}, False),
        (3e9, [QUESTION], {}, False),
        (3e9, [SYSTEM, QUESTION, called(("a", "get_time", {})), result("a", "noon")], {}, False),
    ],
)
def test_it_is_told_how_to_call_if_a_system_message_displaces_that(
    size, messages, profiles, is_reminded
):
    _, server = answer(size, OWN_LISBON, template=DISPLACED, messages=messages, profiles=profiles)
    assert ("respond only with <|tool_call|>" in server.prompts[0]) == is_reminded
