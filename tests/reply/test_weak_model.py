"""What a small model was seen to write, with tools and values of our own."""

import json

import pytest
from reading import read, tool
from wrapping import wrapped

from tooladapter.testing import ScriptedEndpoint

TOOLS = [tool("brew", required=["cups"], cups="integer", leaf="string", iced="boolean")]
TWO_CUPS, SIX_CUPS = ("brew", {"cups": 2}), ("brew", {"cups": 6})
QUESTION = {"role": "user", "content": "Two cups, please."}


def envelope(arguments, key="arguments"):
    return json.dumps({"name": "brew", key: arguments})


def marked(*all_arguments):
    return "\n".join(["<tool_call>", *map(envelope, all_arguments), "</tool_call>"])


def test_parallel_calls_in_one_pair_of_tags():
    reading = read(marked({"cups": 2}, {"cups": 6}), TOOLS)
    assert (reading.calls, reading.content) == ([TWO_CUPS, SIX_CUPS], None)


def test_a_guessed_result_between_calls_loses_neither():
    reading = read(f"{marked({'cups': 2})}\n0.5\n\n{marked({'cups': 6})}\n1.5", TOOLS)
    assert reading.calls == [TWO_CUPS, SIX_CUPS]
    assert reading.content.split() == ["0.5", "1.5"]


def test_calls_survive_a_ramble_that_is_cut_off():
    reading = read(f"{marked({'cups': 2})}\n\nTea is a drink that", TOOLS, truncated=True)
    assert (reading.calls, reading.content) == ([TWO_CUPS], "Tea is a drink that")


@pytest.mark.parametrize(
    ("slip", "mended"),
    [
        ({"properties": {"cups": 2}}, {"cups": 2}),
        ({"cups": 2, "leaf": None}, {"cups": 2}),
        ({"cups": 2, "iced": "False"}, {"cups": 2, "iced": False}),
    ],
)
def test_slips_of_shape_are_mended(slip, mended):
    reading = read(marked(slip), TOOLS)
    assert (reading.calls, reading.kinds) == ([("brew", mended)], ["repaired"])


# A model makes these up even when it was shown plain lines, and a default in one is no answer.
SCHEMAS = [
    {"cups": {"type": "integer", "description": "How many."}},
    {"cups": {"description": "How many.", "type": "int", "default": 2}},
    {"cups": 2, "leaf": {"description": "Which tea.", "type": "str, optional", "default": "mint"}},
]


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_schema_in_place_of_values_is_no_call(schema):
    reading = read(f"[{envelope(schema, 'parameters')}]", TOOLS)
    assert (reading.calls, reading.kinds) == ([], ["rejected"])


def test_a_schema_in_place_of_values_is_asked_again():
    script = [marked(SCHEMAS[1]), marked({"cups": 6})]
    with ScriptedEndpoint(script) as endpoint, wrapped(endpoint) as client:
        reply = client.chat.completions.create(model="m", messages=[QUESTION], tools=TOOLS)
    [call] = reply.choices[0].message.tool_calls
    assert json.loads(call.function.arguments) == {"cups": 6}


@pytest.mark.parametrize("protocol", ["hermes", "json", "tagged", "xml"])
def test_a_model_that_repeats_its_call_after_a_bare_result_answers(protocol):
    def model(request):
        _, _, after_result = request["messages"][-1]["content"].partition("</tool_response>")
        return "It is ready." if after_result.strip() else marked({"cups": 2})

    options = {"protocol": protocol, "after_results": "Answer if that is enough."}
    with ScriptedEndpoint(model) as endpoint, wrapped(endpoint, **options) as client:

        def ask(*messages):
            reply = client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
            return reply.choices[0].message

        called = ask(QUESTION)
        result = {"role": "tool", "tool_call_id": called.tool_calls[0].id, "content": "done"}
        answer = ask(QUESTION, called, result)
    assert (answer.content, answer.tool_calls) == ("It is ready.", None)


def invoked(parameters):
    return f'<tool_call>\n<invoke name="brew">\n{parameters}\n</invoke>\n</tool_call>'


@pytest.mark.parametrize("end", ["/>", "></parameter>"])
def test_a_value_given_as_an_attribute_is_read(end):
    parameters = f'<parameter name="cups" value="2"{end}\n<parameter name="leaf" value="mint"{end}'
    reading = read(invoked(parameters), TOOLS)
    assert reading.calls == [("brew", {"cups": 2, "leaf": "mint"})]
    assert "repaired" in reading.kinds


@pytest.mark.parametrize(
    "leaf",
    ['<parameter name="leaf" value="mint">sage</parameter>', '<parameter name="leaf" is="mint"/>'],
)
def test_a_value_given_as_an_attribute_is_never_dropped(leaf):
    reading = read(invoked(f'<parameter name="cups">2</parameter>\n{leaf}'), TOOLS)
    assert (reading.calls, reading.kinds) == ([], ["rejected"])
