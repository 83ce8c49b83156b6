"""A dialect that no built-in table knows is read like one that they do."""

import copy
import gc
import json
import pickle
import random
import weakref

import pytest

from tooladapter import (
    DIALECTS,
    Adapter,
    Dialect,
    InvalidRequestError,
    Protocol,
    StreamParser,
    ToolCall,
    ToolCallDelta,
    parse,
)

from .kit import LS, OSLO, PING, TAGGED, TOOLS, cases, check, check_text, invoke

# Each makes an opening and a closing token of a word.
TOKENS = (
    ("<|{}_begin|>", "<|{}_stop|>"),
    ("<{}>", "</{}>"),
    ("[[{}]]", "[[/{}]]"),
    ("⟦{}⟧", "⟦/{}⟧"),
    ("【{}】", "【{}完】"),
    ("🔧{}:", "🔩{}!"),
    ("@@{}@@", "@@end_{}@@"),
    ("%%{}>", "<{}%%"),
    ("BEGIN_{}:", "FINISH_{};"),
)
WORDS = ("act", "do", "with", "slot", "val", "batch", "muse", "back", "over", "turn", "ask", "via")
KINDS = ("envelope", "json", "json_string", "python", "tags", "cdata", "json_values", "quoted")


def invent(kind, rng):
    style, gap = rng.choice(TOKENS), rng.choice(["", "\n"])
    words = iter(rng.sample(WORDS, len(WORDS)))

    def tokens():
        word = next(words)
        return [token.format(word) for token in style]

    (opener, closer), (middle, _), (key, key_end), (value, value_end) = (tokens() for _ in range(4))
    fields = {"syntax": kind, "call": f"{opener}{{name}}{middle}{gap}{{arguments}}{gap}{closer}"}
    if kind == "envelope":
        members = [f'"{next(words)}": "{{name}}"', f'"{next(words)}": {{arguments}}']
        members += rng.choice([[], ['"n": {index}']])
        members = ", ".join(rng.sample(members, len(members)))
        fields = {"call": f"{opener}{gap}{{{members}}}{gap}{closer}"}
    elif kind == "python":
        fields["call"] = f"{opener}{gap}{{name}}({{arguments}}){gap}{closer}"
    elif kind == "quoted":
        fields["quote"] = value
    elif kind in ("tags", "cdata", "json_values"):
        fields["argument"] = rng.choice(
            [
                f"{key}{{key}}{key_end}{gap}{value}{{value}}{value_end}{gap}",
                f"{key}{{key}} ({{type}})={gap}{{value}}{gap}{key_end}",
                f"{style[0].format('{key}')}{{value}}{style[1].format('{key}')}{gap}",
                f"{key}{{key}}{value} {{value}}{gap}",
            ]
        )
    elif rng.random() < 0.3:
        fields["call"] = f"{opener}{{id}} {{name}}{middle}{{arguments}}"
    if kind == "json_values":  # A word could not be told from the number before it.
        fields["argument"] = fields["argument"].replace("{value}", "{value} ")
    if rng.random() < 0.5:
        fields["section"] = f"{gap}{{calls}}{gap}".join(tokens())
    return Dialect(
        **fields,
        separator=rng.choice(["", "\n", ", ", " && "]),
        reasoning="{text}".join(tokens()),
        result="{text}".join(tokens()),
        control_tokens=(style[0].format("speaker"),),
        stop=(style[1].format("speaker"),),
    )


def written(dialect, *calls):
    made = [ToolCall("c1", name, json.dumps(given, ensure_ascii=False)) for name, given in calls]
    return dialect.render_calls(made)


@pytest.fixture(params=[f"{kind}-{seed}" for kind in KINDS for seed in range(3)])
def dialect(request):
    return invent(request.param.split("-")[0], random.Random(request.param))


def test_values_come_back_exactly(dialect):
    rng = random.Random(dialect.call)
    pieces = [*" \n\t\"\\'<>{}[](),:=é😀", "007", "true", "</x>", "\r\n", "C:\\new", TAGGED]
    text = "a" + "".join(rng.choices(pieces, k=12))
    calls = [
        ("write", {"path": " 1.50\n", "text": text}),
        PING,
        ("calc", {"input": "", "x": -1.5, "on": True, "items": [1, "b"], "map": {"k": [None]}}),
    ]
    reply = f"On it. {written(dialect, *calls)}"
    check(reply, *calls, content="On it.", protocol=dialect)


def test_a_call_inside_a_value_is_data(dialect):
    inner = PING if dialect.syntax in ("quoted", "cdata") else LS
    call = ("write", {"path": "a.md", "text": f"Write this:\n{written(dialect, inner)}\nand wait."})
    check(written(dialect, call), call, protocol=dialect)


@cases(
    "quotation", "Write `{}` to do it.", "Like this:\n```\n{}\n```\nSee?", 'Say "{}" then.', "> {}"
)
def test_a_quoted_call_is_text(dialect, quotation):
    call = written(dialect, PING if "{}`" in quotation else LS)
    if "```" not in quotation:
        call = call.replace("\n", " ")
    check_text(quotation.replace("{}", call), protocol=dialect)


def test_a_call_in_its_own_reasoning_is_a_draft(dialect):
    draft, call = f"Perhaps {written(dialect, LS)} or not.", written(dialect, OSLO)
    opener, closer = dialect.reasoning.split("{text}")
    check(f"{opener}{draft}{closer}{call}", OSLO, reasoning=draft, protocol=dialect)
    check(
        f"{draft}{closer}{call}", OSLO, reasoning=draft, protocol=dialect, starts_in_reasoning=True
    )
    assert [
        it.name for it in parse(f"{draft}{closer}{call}", TOOLS, protocol=dialect).tool_calls
    ] == ["weather"]


def test_a_call_that_is_cut_off_is_never_altered_or_lost_in_silence(dialect):
    call = ("weather", {"city": "Oslo", "days": 12})
    text = written(dialect, call)
    for end in range(1, len(text)):
        turn = parse(text[:end], TOOLS, protocol=dialect, truncated=True)
        calls = [(it.name, json.loads(it.arguments)) for it in turn.tool_calls]
        kinds = [notice.kind for notice in turn.notices]
        assert calls == [call] or (not calls and (kinds or turn.content == text[:end]))
        assert calls or kinds == ["truncated"] or "Oslo" not in text[:end]


def test_an_invented_result_or_turn_is_dropped(dialect):
    call, more = written(dialect, OSLO), written(dialect, LS)
    [header], [stop] = dialect.control_tokens, dialect.stop
    for invented in (dialect.render_result("weather", "Sun"), f"{stop}{header}", f"{header}user"):
        check(f"{call}\n{invented}\n{more}", OSLO, notices=["discarded"], protocol=dialect)
    check(call + stop, OSLO, protocol=dialect)
    check(f"Done.{stop}", content="Done.", protocol=dialect)


def test_arguments_are_streamed(dialect):
    text = written(dialect, ("run", {"cmd": "echo one two three four"}))
    parser = StreamParser(TOOLS, protocol=dialect, stream_arguments=True, starts_in_reasoning=False)
    events = [event for piece in text[: text.index("four")] for event in parser.feed(piece)]
    sent = "".join(event.arguments for event in events if isinstance(event, ToolCallDelta))
    is_named_last = dialect.call.index("{name}") > dialect.call.index("{arguments}")
    is_whole = dialect.syntax in ("json_string", "cdata") or is_named_last
    assert sent.startswith('{"cmd": "echo one') or (is_whole and len(sent) < 20)


def test_the_built_in_formats_are_still_read(dialect):
    text = f"<think>Hm.</think>{TAGGED}\n{invoke('run', cmd='ls')}\n{written(dialect, PING)}"
    check(text, OSLO, LS, PING, reasoning="Hm.", protocol=dialect)


RAW = Dialect(
    call="⟦do {name}⟧{arguments}⟦/do⟧", syntax="tags", argument="⟦set {key}⟧{value}⟦/set⟧"
)
KEY_FIRST = Dialect(
    call=RAW.call, syntax="tags", argument="{key}=«{value}»", argument_separator=" "
)


@cases(
    "dialect, text",
    (RAW, "⟦do write⟧⟦set path⟧a⟦set text⟧b⟦/set⟧⟦/do⟧"),
    (RAW, "⟦do write⟧⟦set path⟧a⟦/set⟧set text⟧b⟦/set⟧⟦/do⟧"),
    (RAW, "⟦do run⟧⟦set cmd⟧a⟦/set⟧⟦/set⟧⟦/do⟧"),
    (RAW, "⟦do run⟧⟦set cmd⟧a⟦/do⟧\n⟦do run⟧⟦set cmd⟧b⟦/set⟧⟦/do⟧"),
    (RAW, "⟦do run⟧⟦set cmd⟧a"),
    (RAW, "⟦do missing⟧⟦/do⟧"),
    (RAW, "⟦do run {cmd: ls}⟦/do⟧"),
    (KEY_FIRST, "⟦do write⟧path=«a text=«b»⟦/do⟧"),
)
def test_a_damaged_call_stays_text_with_a_notice(dialect, text):
    assert check_text(text, protocol=dialect).kinds == ["rejected"]


def test_a_value_may_quote_a_call_to_the_same_tool():
    argument = "[[{key}]]{value}[[/{key}]]"
    dialect = Dialect(call="[[{name}]]{arguments}[[/{name}]]", syntax="tags", argument=argument)
    inner = written(dialect, ("write", {"path": "b", "text": "c"}))
    call = ("write", {"path": "a", "text": f"{inner} and more"})
    check(
        f"[[Home]] first.\n{written(dialect, call)}",
        call,
        content="[[Home]] first.",
        protocol=dialect,
    )


@cases(
    "fields",
    {"call": "{name}\n{arguments}", "separator": ">>>"},
    {"call": "@{name}({arguments})", "syntax": "python"},
    {"call": "call {name} with {arguments}"},
    {"call": "### Use: {name}\n{arguments}\n### End"},
    {"call": "```act\n{name} {arguments}\n```"},
    {"call": "{name}->{arguments}", "section": "=> ({calls})", "separator": "; "},
    {"call": '{"use": "{name}", "with": {arguments}}', "section": "[{calls}]", "separator": ", "},
    {"call": '{"do": {"use": "{name}", "with": {arguments}}}'},
    {"call": '<<{"{name}": {arguments}}>>'},
    {"call": "<tool_call>{name}|{arguments}</tool_call>"},
    {"call": "<run {name}>{arguments}</run {name}>"},
    {"call": "【{name}】{arguments}", "result": "【{name}】{text}"},
    {"call": "<run {name}: {arguments}>", "syntax": "python", "argument_separator": "; "},
    {"call": "<|go|>{name}\n{arguments}", "syntax": "tags", "argument": "<|k|>{key}={value}<|/k|>"},
    {"call": "<|go|>{name}<|in|>{arguments}<|done|>", "stop": ("<|done|>",)},
    {"call": RAW.call, "syntax": "tags", "argument": "{key}=«{value}»", "argument_separator": " "},
)
def test_formats_with_little_or_odd_markup(fields):
    dialect = Dialect(**fields)
    check(
        f"Well.\n{written(dialect, OSLO, PING, LS)}",
        OSLO,
        PING,
        LS,
        content="Well.",
        protocol=dialect,
    )
    check(written(dialect, OSLO).removesuffix("<|done|>"), OSLO, protocol=dialect)
    check(f"{TAGGED}", OSLO, protocol=dialect)
    prose = (
        "We recall weather, then call run with care.\nping\n@ann (hi) => (a) <run it>\n【Note】 Hm."
    )
    check(prose, content=prose, protocol=dialect)


@cases(
    "fields, cause",
    ({"call": "<go>{arguments} to {name}</go>"}, "must come before"),
    (
        {"call": "<go {name}>{arguments}</go>", "syntax": "tags", "argument": "{key}: {value}\n"},
        "its end",
    ),
    ({"call": "<go {name}>{arguments}</go>", "reasoning": "Hm: {text}\n"}, "no closer"),
    ({"call": "<go {name}{id}>{arguments}</go>"}, "exactly"),
    ({"call": "<go" + "o" * 2000 + " {name}>{arguments}"}, "1024"),
)
def test_a_dialect_that_cannot_be_read_safely_is_refused(fields, cause):
    for use in (lambda it: parse("", protocol=it), lambda it: Adapter(protocol=it)):
        with pytest.raises(InvalidRequestError, match=f"protocol.*{cause}"):
            use(Dialect(**fields))


@cases("name", *DIALECTS)
def test_a_protocol_may_be_given_by_name(name):
    check(written(DIALECTS[name], OSLO), OSLO, protocol=name)


@cases("protocol", "hermez", 1, Protocol)
def test_anything_else_is_refused(protocol):
    with pytest.raises(InvalidRequestError, match=r"protocol.*'hermes'"):
        StreamParser(protocol=protocol)


class Arrows(Protocol):
    def render_call(self, call):
        return f"»» {call.name} «« {call.arguments} ••"


class Prose(Protocol):
    template = "Say which you use: {tools}"

    def render_call(self, call):
        return f"I used {call.name} on {' and '.join(json.loads(call.arguments).values())}."


def test_a_subclass_is_read_as_it_writes_or_is_refused():
    adapter, text = Adapter(protocol=Arrows(), strict_format=True), written(Arrows(), OSLO)
    request = {"messages": [{"role": "user", "content": "?"}], "tools": [{"name": "weather"}]}
    complete = adapter.wrap_callable(lambda _: {"choices": [{"message": {"content": text}}]})
    [call] = complete(request)["choices"][0]["message"]["tool_calls"]
    assert call["function"] == {"name": "weather", "arguments": '{"city": "Oslo"}'}
    parser = adapter.stream_parser(TOOLS)
    for [call] in (adapter.parse(text, TOOLS).tool_calls, parser.feed(text) + parser.finish()):
        assert (call.name, call.span) == ("weather", (0, len(text)))
    with pytest.raises(InvalidRequestError, match=r"protocol.*cannot be read back"):
        Adapter(protocol=Prose())


@cases("make", Arrows, lambda: Dialect(call="⟦{name}⟧{arguments}"))
def test_a_protocol_that_has_been_used_can_be_copied_and_is_freed(make):
    protocol = make()
    text = written(protocol, OSLO)
    check(text, OSLO, protocol=protocol)
    for twin in (copy.deepcopy(protocol), pickle.loads(pickle.dumps(protocol))):
        check(text, OSLO, protocol=twin)
    parser, reference = StreamParser(TOOLS, protocol=protocol), weakref.ref(protocol)
    del protocol
    gc.collect()
    assert reference() is None
    assert [call.name for call in parser.feed(text) + parser.finish()] == ["weather"]
