"""`build_prompt` with a template gives what transformers gives, and outside text stays text."""

import cProfile
import json
import pickle
import subprocess
import sys
from functools import cache

import pytest
from chatting import Notices, called, result
from families import DROPS_CALLS, FAMILIES, JSON, KNOWS_NO_TOOLS, family
from hypothesis import given, settings
from hypothesis import strategies as st
from templating import QUESTION, TOKENS, TOOLS, UNSEEN_CALLS, conversations, oracle, step

from tooladapter import Adapter, Dialect, InvalidRequestError
from tooladapter._cli import main
from tooladapter._cli.config import read_config

SIMPLE = FAMILIES["symbols"]


@cache
def adapter_for(source):
    return Adapter(chat_template=source, chat_template_kwargs=TOKENS)


def prompt(source, messages=(QUESTION,), **keywords):
    return adapter_for(source).build_prompt(list(messages), TOOLS, **keywords)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_prompt_is_exact_whatever_shape_the_calls_come_in(name):
    source = FAMILIES[name]
    wanted = conversations(as_text=name == "arguments as text")
    for shape in [(False, ""), (True, None)]:
        for title, (messages, _) in conversations(*shape).items():
            assert prompt(source, messages) == oracle(source)(*wanted[title]), title


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize("title", ["a question", "a finished task"])
def test_the_generation_prompt_is_as_asked(title, is_open):
    messages, _ = conversations()[title]
    assert prompt(SIMPLE, messages, add_generation_prompt=is_open) == oracle(SIMPLE)(
        messages, is_open
    )


@pytest.mark.parametrize(
    "source",
    [
        "{{ tools | tojson(indent=2) }}{{ [[], {}, 1e-7, 1e22, 2.0, none] | tojson(indent=1) }}",
        "{{ tools[0] | tojson(ensure_ascii=true, sort_keys=true, separators=(',', ':')) }}",
        "{{ '😀\\x7f\\x01' | tojson(ensure_ascii=true) }} {{ {1: true} | tojson }}",
        '{{ tools[1] }} {{ none }} {{ [true, "it\'s"] | string }} {{ (1, 2) }}',
        "  {% if true %}\n a\r\n  {% endif %}\nb\n",
        "{%- generation -%} a {%- endgeneration %} {% raw %}{% set a = 1 %}{% endraw %}",
        "{% set a, b = 1, '%}' %}{% set c = {'k': {'j': 1}} -%} {{ a }}{{ b }}{{ c }}{# {% #}",
        "{% set a | replace('a', 'b') %}aa{% endset %}{{ a }}{% set t = (1, 2) %}{{ t }}",
        "{% set ns = namespace(q=[]) %}{% for i in range(4) %}{% set _ = ns.q.append(i) %}"
        "{% if i == 2 %}{% break %}{% endif %}{% endfor %}"
        "{% set x = ns.q.pop(0) %}{{ x }}{{ ns.q }}",
        "{{ none is iterable }}{{ 'a' is sequence }}{{ {} is sequence }}{{ nothing is defined }}",
        "{{ 'a.b.c'.rpartition('.')[0] }}{{ 'ab'.removeprefix('a') }}{{ ' a '.strip().upper() }}",
        "{{ '{} {}'.format(1, 'a') }}{{ 'a b'.split()[-1] }}{{ ', '.join(['a', 'b']) }}",
        "{{ 'a\\n\\nb\\n' | indent(2, first=true) }}{{ 'a\\n\\nb' | indent('>', blank=true) }}",
        "é{{ 1 is in [[1], bos_token][0] }}{{ -[2 * 3][0] * 2 // 5 }}{{ ('a' ~ 1).upper()[1:] }}",
        "{% set a = namespace(x=1) %}{% for n in [a] %}{% set n.x = 2, 3 -%} {% endfor %}{{ a.x }}",
        "{% for a in [[[], []], []] recursive %}<{{ loop(a[:1] + a[1:]) }}>{% endfor %}",
        "{% macro m(a=[1]*2) %}{{ caller(a) }}{% endmacro %}{% call(b) m() %}{{ b }}{% endcall %}",
        "{{ strftime_now('%Y') }}{{ bos_token + eos_token }}{{ documents }}",
    ],
)
def test_the_language_is_jinja2s(source):
    source += FAMILIES["array"]
    assert prompt(source) == oracle(source)([QUESTION], True)


NESTING = (
    "{% set ns = namespace(x=[]) %}{% for _ in range(99999) %}{% set ns.x = STEP %}{% endfor %}"
)


@pytest.mark.parametrize(
    "costly",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ 'ab' * 49000000 * 9 }}",
        "{% set ns = namespace(x='ab') %}{% for _ in range(64) %}{% set ns.x = ns.x ~ ns.x %}"
        "{% endfor %}",
        "{{ range(99999) | join('a' * 99999) }}",
        "{{ ('a' * 99999).join(['b'] * 99999) }}",
        "{{ ''.join(['a' * 99999] * 99999) }}",
        "{{ ('a\\n' * 99999) | indent(99999) }}",
        "{{ [[[1]]] | tojson(indent=99999999999) }}",
        "{{ (['a' * 99999] * 99999) | tojson }}",
        "{{ '{:99999999999}'.format(1) }}",
        "{{ ('{0}' * 99999).format('a' * 99999) }}",
        "{{ strftime_now('%99999999Y') }}",
        "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
        NESTING.replace("STEP", "[ns.x]"),
        NESTING.replace("STEP", "ns"),
        NESTING.replace("STEP", "namespace(x=ns.x)"),
        "{{ ''.__class__.__mro__ }}",
        "{{ [1] * 90000000 == [1] * 90000000 }}",
        "{{ 2 in [1] * 90000000 }}",
        "{{ ['a' * 999999] * 99999 == ['a' * 999999] * 99999 }}",
        "{{ [1] | batch(999, [1] | batch(999, [1] | batch(999, 1))) == 1 }}",
        "{% set a = 1 %}" + "{% set a = a, a %}" * 30,
    ],
)
def test_a_template_is_bounded(costly):
    # The probes would each run into the limit too, so this waits for a real question.
    source = "{% if 'job' in messages[0].content %}" + costly + "{% endif %}"
    with pytest.raises(InvalidRequestError, match="chat_template: refuses the request"):
        prompt(source)


BINDINGS = {
    "with": "{% with a = [1] %}" + "{% with a = STEP %}" * 24 + "{% endwith %}" * 25,
    "for": "{% for a in [[1]] %}" + "{% for a in [STEP] %}" * 24 + "{% endfor %}" * 25,
    "recursive for": "{% for a in [[1]] recursive %}{{ loop([STEP]) if loop.depth < 25 }}"
    "{% endfor %}",
    "macro": "{% macro m(a, n) %}{{ m(STEP, n - 1) if n }}{% endmacro %}{{ m([1], 24) }}",
    "call": "{% macro m(a) %}{{ caller(STEP) }}{% endmacro %}{% set a = [1] %}"
    + "{% call(a) m(a) %}" * 16
    + "{% endcall %}" * 16,
}


@pytest.mark.parametrize("binding", BINDINGS)
@pytest.mark.parametrize(
    ("growth", "cause"),
    [
        ("a + a + a", "more time or memory"),
        ("dict(x=a, y=a, z=a)", "more time or memory"),
        ("[({'k': " * 3 + "[a]" + "},)]" * 3, "nested more than 128 deep"),
    ],
)
def test_a_value_is_bounded_however_it_is_bound(binding, growth, cause):
    costly = BINDINGS[binding].replace("STEP", growth)
    with pytest.raises(InvalidRequestError, match=cause):
        prompt("{% if 'job' in messages[0].content %}" + costly + "{% endif %}")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a\n{% if %}", r"cannot be compiled.*line 2"),
        ("{% include 'other' %}", "cannot be compiled"),
        ("{{ 1 }}" * 200_000, "longer than 1 MiB"),
        ("chat_template.jinja", "give a pathlib.Path"),
        ('{"eos_token": "</s>"}', "JSON with no chat_template"),
    ],
    ids=range(5),
)
def test_what_is_no_template_is_refused_at_once(source, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        Adapter(chat_template=source)


@pytest.mark.parametrize(
    "costly", ["{{ ([1] * 90000000) | list | length }}", "{{ 'ab' * 49000000 }}"]
)
def test_a_template_runs_out_of_steps_only_once(costly):
    with cProfile.Profile() as profile, pytest.raises(InvalidRequestError, match="more time or"):
        prompt(costly)
    renderings = [each for each in profile.getstats() if "'render' of" in str(each.code)]
    assert [each.callcount for each in renderings] == [1]


LINKS = ("+1", "~a", "**1", ".b", ".0", "[0]", "[:]", "()", "|trim", " is none", " or a", " if a")


def chains(length):
    yield from ("{{ a" + link * length + " }}" for link in (*LINKS, " if a else a"))
    yield from ("{{ " + link * length + "a }}" for link in ("not ", "- "))
    yield "{% set a" + ".b" * length + " = 1 %}"
    yield "{% for " + "(" * length + "a" + ",)" * length + " in b %}{% endfor %}"
    yield "{% filter trim" + "|trim" * length + " %}{% endfilter %}"
    yield "{% if a %}" + "{%- elif a %}{% if a %}{% endif %}" * length + "{% endif %}"
    yield ("{% if a %}" + "{% elif a %}" * (length // 50 - 1)) * 50 + "{% endif %}" * 50


def test_a_long_chain_is_refused():
    for source in chains(10_000):
        with pytest.raises(InvalidRequestError, match="chains more than 256 operators"):
            Adapter(chat_template=source)


def test_what_is_long_but_shallow_is_no_chain():
    source = (
        "{% if a %}{% elif tools.b %}{% endif %}" * 300 + "{{ [" + "'+'," * 300 + "] | length }}"
    )
    assert prompt(source + "{# " + "+" * 300 + " #}" + "." * 300) == "300" + "." * 300


def test_the_deepest_templates_run_on_a_small_stack():
    program = """
import json, sys, threading
from concurrent.futures import ThreadPoolExecutor
from tooladapter import Adapter

Adapter(chat_template="{{ 1 }}")
threading.stack_size(512 << 10)  # That of a thread on macOS.
list(ThreadPoolExecutor(1).map(lambda source: Adapter(chat_template=source), json.load(sys.stdin)))
"""
    nested = "{% with %}" * 140 + "{{ a" + "|trim" * 250 + " }}" + "{% endwith %}" * 140
    sources = [*chains(250), nested, "{{ " + "[" * 70 + "]" * 70 + " }}"]
    subprocess.run([sys.executable, "-c", program], input=json.dumps(sources).encode(), check=True)


def test_a_templates_own_refusal_is_passed_on():
    source = "{{ raise_exception('No questions!') if messages[-1].role == 'user' }}"
    with pytest.raises(InvalidRequestError, match="No questions!"):
        prompt(source)


def test_a_missing_eos_token_is_asked_for():
    adapter = Adapter(chat_template=SIMPLE + "{{ eos_token }}")
    with pytest.raises(InvalidRequestError, match="eos_token, so give that"):
        adapter.build_prompt([QUESTION])


def test_a_template_is_read_from_wherever_a_model_keeps_it(tmp_path):
    source = SIMPLE + "\n{{ eos_token }}"
    expected, tokens = prompt(source), {"bos_token": {"content": "<s>"}, "eos_token": "</s>"}
    named = [{"name": "default", "template": "{{ 1 }}"}, {"name": "tool_use", "template": source}]
    config = tmp_path / "tokenizer_config.json"
    for entry in (source, named):
        config.write_text(json.dumps(tokens | {"chat_template": entry}))
        for place in (config, tmp_path, config.read_text()):
            assert Adapter(chat_template=place).build_prompt([QUESTION], TOOLS) == expected
    assert Adapter(chat_template=config).build_prompt([QUESTION]) == "1"
    config.write_text(json.dumps(tokens))
    file = tmp_path / "chat_template.jinja"
    file.write_text(source, encoding="utf-16", newline="\r\n")
    adapters = [Adapter(chat_template=place) for place in (file, config, tmp_path)]
    file.unlink()
    for adapter in pickle.loads(pickle.dumps(adapters)):
        assert adapter.build_prompt([QUESTION], TOOLS) == expected
    with pytest.raises(InvalidRequestError, match="chat_template: cannot read"):
        Adapter(chat_template=file)


def test_the_command_and_the_proxys_file_take_a_template(tmp_path, capsys):
    (tmp_path / "t.jinja").write_text(SIMPLE, encoding="utf-8")
    (tmp_path / "r.json").write_text(json.dumps({"messages": [QUESTION], "tools": TOOLS}))
    flags = ["--chat-template", tmp_path / "t.jinja", "--chat-template-kwargs", json.dumps(TOKENS)]
    assert main(["prompt", *map(str, [tmp_path / "r.json", *flags])]) == 0
    assert capsys.readouterr().out == prompt(SIMPLE)
    (tmp_path / "p.toml").write_text(
        '[models.a]\nchat_template = "t.jinja"\nchat_template_kwargs = {bos_token = "<s>"}\n'
        '[models.b.protocol]\ncall = "<go {name}>{arguments}</go>"\n'
    )
    models = read_config(str(tmp_path / "p.toml")).models
    assert Adapter(**models["a"]).build_prompt([QUESTION], TOOLS) == prompt(SIMPLE)
    assert models["b"] == {"protocol": Dialect(call="<go {name}>{arguments}</go>")}


def test_calls_that_a_template_drops_are_written_in_the_format_that_it_asks_for():
    assert (
        '<|from:model|>\n<invoke>{"name": "forecast", "arguments": {"city":"Oslo","days":2}}'
        '</invoke><|over|>\n<|from:tool|>\nResult "0"<|over|>'
    ) in prompt(DROPS_CALLS, [QUESTION, *step(UNSEEN_CALLS[1:])])


def test_a_template_that_knows_no_tools_gets_the_usual_prompt():
    messages = [{"role": "system", "content": "Be brief."}, QUESTION, *step(UNSEEN_CALLS)]
    request = {"messages": messages, "tools": TOOLS}
    usual = Adapter(system_role=False).transform_request(request)["messages"]
    assert prompt(KNOWS_NO_TOOLS, messages) == oracle(KNOWS_NO_TOOLS)(usual, True)


def test_a_template_that_refuses_two_calls_is_given_one_at_a_time():
    source = family(
        "{{ raise_exception('One!') if loop.index > 1 }}<go {{ f.name }}>" + JSON + "</go>"
    )
    calls, *results = step(UNSEEN_CALLS)
    turns = [calls | {"tool_calls": [call]} for call in calls["tool_calls"]]
    expected = oracle(source)([QUESTION, turns[0], results[0], turns[1], results[1]], True)
    assert prompt(source, [QUESTION, calls, *reversed(results)]) == expected


def test_what_an_exact_prompt_leaves_out_is_reported():
    source = family("{% if loop.first %}<go {{ f.name }}>" + JSON + "</go>{% endif %}", listing="")
    notices = Notices()
    Adapter(chat_template=source, on_metric=notices).build_prompt(
        [QUESTION, *step(UNSEEN_CALLS)], TOOLS
    )
    assert [notice.message for notice in notices] == [
        "the chat template leaves out the list of tools and each call of a turn but the first"
    ]


def test_long_ids_are_shortened_for_a_template_that_refuses_them():
    check = "{{ raise_exception('Nine!') if c.id | length != 9 }}"
    calls, result = step(UNSEEN_CALLS[1:])
    calls["tool_calls"][0]["id"] = result["tool_call_id"] = "call_0123456789"
    assert "Oslo" in prompt(
        family(check + "<go {{ f.name }}>" + JSON + "</go>"), [QUESTION, calls, result]
    )


def test_an_image_is_marked_or_refused_but_never_dropped():
    parts = [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": "x"}}]
    blind = (
        "{% for m in messages %}<|turn|>{% if m.content is string %}{{ m.content }}{% else %}"
        "{% for p in m.content %}{{ p.text or MARK }}{% endfor %}{% endif %}{% endfor %}"
    )
    question = [{"role": "user", "content": parts}]
    assert prompt(blind.replace("MARK", "'<image>'"), question).endswith("What?<image>")
    for source in (blind.replace("MARK", "''"), SIMPLE):
        with pytest.raises(InvalidRequestError, match="cannot show"):
            prompt(source, question)


def with_outside_text(text, parts=None):
    """A conversation and tools in which `text` stands wherever a third party could put it."""
    calls, result = step([("forecast", {"city": text})])
    result["content"] = [{"type": "text", "text": part} for part in parts] if parts else text
    tool = TOOLS[1] | {"function": TOOLS[1]["function"] | {"description": text}}
    return [QUESTION, calls, result], [tool]


EDGES = family("<go {{ f.name }}>" + JSON + "</go>", turn=("[ROLE]", "[END]"), result=("[", "]"))
GUARDED = FAMILIES | {"drops calls": DROPS_CALLS, "edges": EDGES}


@pytest.mark.parametrize("name", GUARDED)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.data())
def test_outside_text_never_spells_a_control_token(name, data):
    adapter = adapter_for(GUARDED[name])
    tokens = Dialect.from_template(GUARDED[name], **TOKENS).control_tokens
    cut = st.tuples(st.sampled_from(tokens), st.integers(0, 2), st.sampled_from([None, -1, 3]))
    piece = cut.map(lambda it: it[0][it[1] : it[2]]) | st.sampled_from(
        [*"¤\\ \n<", "\\u003c", *tokens]
    )
    pieces = data.draw(st.lists(piece, min_size=1, max_size=6))
    parts = pieces if data.draw(st.booleans()) else None
    harmless = adapter.build_prompt(*with_outside_text("."))
    hostile = adapter.build_prompt(*with_outside_text("".join(pieces), parts))
    assert [hostile.count(token) for token in tokens] == [harmless.count(token) for token in tokens]


@pytest.mark.parametrize("name", FAMILIES)
def test_a_model_that_copies_an_escaped_result_writes_the_original(name):
    adapter, dialect = adapter_for(FAMILIES[name]), Dialect.from_template(FAMILIES[name], **TOKENS)
    original = f"From {' and '.join(dialect.control_tokens)} on"
    messages = [QUESTION, step(UNSEEN_CALLS[1:])[0], {"role": "tool", "content": original}]
    seen = adapter.build_prompt(messages, TOOLS).rpartition("From ")[2].rpartition(" on")[0]
    thought = "</ponder>" if name == "envelope" else ""
    assert adapter.parse(f"{thought}From {seen} on", TOOLS).content == original


@pytest.mark.parametrize("name", FAMILIES)
def test_results_stand_in_the_order_of_their_calls_and_a_missing_one_keeps_its_place(name):
    calls = called(*((id * 9, "get_weather", {"city": id}) for id in "abc"))
    results = [result("c" * 9, "Third."), result("b" * 9, "Second.")]
    written = prompt(FAMILIES[name], [QUESTION, calls, *results])
    assert written.index("No result") < written.index("Second.") < written.index("Third.")
    late = [QUESTION, calls, *results, QUESTION, result("a" * 9, "First.")]
    assert "earlier call to get_weather" in prompt(FAMILIES[name], late)


def test_an_ordinary_result_is_left_as_it_is_though_the_template_has_the_same_words():
    source = family("<go {{ f.name }}>" + JSON + "</go>", listing="# Tools\n{{ tools }}\nUsage:\n")
    text = "# Tools\nUsage:\nrun(a[0], [b]); <p>#1</p>"
    assert f"\n{text}<|over|>" in adapter_for(source).build_prompt(*with_outside_text(text))


def test_a_result_with_a_marker_of_one_character_is_refused():
    source = family("<go {{ f.name }}>" + JSON + "</go>", turn=("<|ROLE|>", "␃"))
    assert "Sunny" in adapter_for(source).build_prompt(*with_outside_text("Sunny"))
    with pytest.raises(InvalidRequestError, match="cannot be escaped"):
        adapter_for(source).build_prompt(*with_outside_text("a␃b"))
