"""A dialect is learned from a template of any family, or refused with the reason."""

import dataclasses
import json
import pickle

import pytest
from families import DROPS_CALLS, FAMILIES, JSON, KNOWS_NO_TOOLS, each, family
from templating import QUESTION, TOKENS, TOOLS, UNSEEN_CALLS, oracle, reply_of

from tooladapter import DIALECTS, Adapter, Dialect, InvalidRequestError, Reasoning, ToolCall


def read(calls):
    return [(call.name, json.loads(call.arguments)) for call in calls]


@pytest.mark.parametrize("name", FAMILIES)
def test_an_invented_familys_calls_are_read_whole_and_streamed(name):
    adapter = Adapter(chat_template=FAMILIES[name])
    reply = reply_of(oracle(FAMILIES[name]), UNSEEN_CALLS, [name == "arguments as text"])
    for stop in adapter.stop_strings:
        reply = reply.partition(stop)[0]
    turn = adapter.parse(reply, TOOLS)
    assert (read(turn.tool_calls), turn.content) == (UNSEEN_CALLS, None)
    parser = adapter.stream_parser(TOOLS)
    events = [event for character in reply for event in parser.feed(character)] + parser.finish()
    assert read(event for event in events if isinstance(event, ToolCall)) == UNSEEN_CALLS


@pytest.mark.parametrize("name", FAMILIES)
def test_a_learned_dialect_writes_calls_as_its_template_does(name):
    calls = [
        ToolCall(f"call0000{index}", tool, json.dumps(arguments, ensure_ascii=False))
        for index, (tool, arguments) in enumerate(UNSEEN_CALLS[1:] * 2)
    ]
    written = Dialect.from_template(FAMILIES[name]).render_calls(calls)
    reply = reply_of(oracle(FAMILIES[name]), UNSEEN_CALLS[1:] * 2, [name == "arguments as text"])
    assert written.replace("'", '"') in reply


def test_all_that_is_learned():
    dialect = Dialect.from_template(FAMILIES["envelope"], **TOKENS)
    assert dataclasses.replace(dialect, control_tokens=()) == Dialect(
        call='<act>{"tool": "{name}", "input": {arguments}}</act>',
        result="<seen>{text}</seen>",
        reasoning="<ponder>{text}</ponder>",
        starts_in_reasoning=True,
        stop=("<|over|>",),
    )
    roles = {f"<|from:{role}|>" for role in ("system", "user", "model", "tool")}
    pairs = {f"<{slash}{tag}>" for slash in ("", "/") for tag in ("act", "seen", "ponder", "s")}
    assert set(dialect.control_tokens) == {"<|over|>", *roles, *pairs}


@pytest.mark.parametrize(
    ("name", "stop"), [("array", "[[done]]"), ("symbols", "⟦stop⟧"), ("fences", "%%end%%")]
)
def test_the_stop_string_is_what_ends_a_turn(name, stop):
    assert Adapter(chat_template=FAMILIES[name]).stop_strings == [stop]


def test_a_label_is_a_stop_string_only_at_the_start_of_a_line():
    assert Adapter(chat_template=FAMILIES["labels"]).stop_strings == ["\n### user:", "\n### tool:"]


def test_a_token_that_also_ends_a_thought_is_no_stop_string():
    source = family("<|do|>{{ f.name }}<|on|>" + JSON, thought=("<|think|>", "<|over|>"))
    assert "<|over|>" not in Adapter(chat_template=source).stop_strings


def test_the_reply_starts_in_the_thought_only_if_the_prompt_opens_it():
    thinking = Adapter(chat_template=FAMILIES["envelope"])
    assert thinking.build_prompt([QUESTION]).endswith("<ponder>\n")
    assert thinking.stream_parser(TOOLS).feed("Hm.") == [Reasoning("Hm.")]
    turn = thinking.parse("Hm.</ponder>Yes.", TOOLS)
    assert (turn.reasoning, turn.content) == ("Hm.", "Yes.")
    plain = dataclasses.replace(thinking, chat_template_kwargs={"enable_thinking": False})
    assert plain.build_prompt([QUESTION]).endswith("<|from:model|>\n")
    assert plain.parse("Yes.", TOOLS).content == "Yes."


def test_a_template_that_writes_no_call_may_show_one_in_its_instructions():
    call = '<invoke>{"name": "{name}", "arguments": {arguments}}</invoke>'
    assert Dialect.from_template(DROPS_CALLS).call == call
    naming = family("", listing="{{ tools | tojson }} Reply with <|tool_call|> and a JSON list.")
    assert Dialect.from_template(naming).section == DIALECTS["granite"].section


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (family("<ask>" + JSON + "<of>{{ f.name }}</ask>"), "must come before"),
        (KNOWS_NO_TOOLS, "its instructions show none"),
        (family("<go>" + JSON + "</go>"), "without the tool's name"),
        (family("<go {{ f.name }}>" + each("{{ v }}", "|") + "</go>"), "a key and then a value"),
        (family("<go {{ f.name }}>" + each("<k {{ k }}>{{ v | e }}</k>") + "</go>"), "not read"),
        (family("<go>{{ f.name }}(" + each('{{ k }}="{{ v }}"', ", ") + ")</go>"), "not read"),
    ],
)
def test_a_format_that_loses_or_alters_something_is_refused(source, reason):
    with pytest.raises(InvalidRequestError, match=f"no dialect can be learned.*{reason}"):
        Dialect.from_template(source)


def test_a_learned_dialect_is_taught_whatever_the_model_is_called():
    request = {"model": "qwen3-coder", "messages": [QUESTION], "tools": TOOLS}
    system, _ = Adapter(chat_template=FAMILIES["symbols"]).transform_request(request)["messages"]
    assert system["content"].endswith('⟦run⟧tool_name⟦with⟧{"argument_name": "value"}⟦/run⟧')


def test_a_profiles_wording_is_kept_if_the_template_has_its_format():
    call = '<tool_call>{"name": "{{ f.name }}", "arguments": ' + JSON + "}</tool_call>"
    source = family(call.replace(">{", ">\n{", 1).replace("}</", "}\n</"))
    for model in ("smollm3", "local"):
        taught = Adapter(chat_template=source).build_tool_prompt(TOOLS, model=model)
        assert taught == Adapter().build_tool_prompt(TOOLS, model=model)


def test_a_thought_is_read_though_no_dialect_could_be_learned():
    source = family("", thought=("<ponder>", "</ponder>"), opens_thought=True)
    turn = Adapter(chat_template=source).parse("Hm.</ponder>Yes.", TOOLS)
    assert (turn.reasoning, turn.content) == ("Hm.", "Yes.")


@pytest.mark.parametrize("name", ["tags", "python"])
def test_a_dialect_is_plain_data(name):
    dialect = Dialect.from_template(FAMILIES[name])
    assert Dialect(**json.loads(json.dumps(dataclasses.asdict(dialect)))) == dialect
    assert {pickle.loads(pickle.dumps(dialect))} == {dialect}


@pytest.mark.parametrize("name", DIALECTS)
def test_a_shipped_dialect_reads_what_it_writes(name):
    calls = [ToolCall("", tool, json.dumps(arguments)) for tool, arguments in UNSEEN_CALLS]
    turn = Adapter(protocol=name).parse(DIALECTS[name].render_calls(calls), TOOLS)
    assert (read(turn.tool_calls), turn.content, turn.notices) == (UNSEEN_CALLS, None, [])


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"call": "<go>{name}</go>"}, "call"),
        ({"call": "<go>{arguments}</go>"}, "call"),
        ({"syntax": "yaml"}, "syntax"),
        ({"syntax": "tags"}, "argument"),
        ({"argument": "<{key}>{value}</{key}>"}, "argument"),
        ({"syntax": "quoted"}, "quote"),
        ({"section": "[]"}, "section"),
        ({"stop": "</s>"}, "stop"),
        ({"separator": None}, "separator"),
    ],
)
def test_a_bad_field_is_named(fields, field):
    with pytest.raises(InvalidRequestError) as caught:
        Dialect(**{"call": "<go {name}>{arguments}</go>"} | fields)
    assert caught.value.field == field
