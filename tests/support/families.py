"""Chat templates of invented families of models."""


def family(
    call,
    *,
    turn=("<|from:ROLE|>\n", "<|over|>\n"),
    section=("", ""),
    separator="\n",
    result=("", ""),
    thought=None,
    opens_thought=False,
    listing="You have: {{ tools | tojson }}",
):
    """`call` is Jinja that writes `f`, a call's function. `turn` has ROLE for the speaker."""

    def text(literal):
        return "{{ " + ascii(literal).replace("\\x", "\\u00") + " }}" if literal else ""

    def in_turn(role, inside):
        return text(turn[0].replace("ROLE", role)) + inside + text(turn[1].replace("ROLE", role))

    calls = (
        "{% if m.tool_calls %}"
        + text(section[0])
        + "{% for c in m.tool_calls %}{% set f = c.function %}"
        + call
        + "{% if not loop.last %}"
        + text(separator)
        + "{% endif %}{% endfor %}"
        + text(section[1])
        + "{% endif %}"
    )
    thinking = ""
    if thought:
        inside = "{{ m.reasoning_content or '' }}"
        thinking = text(thought[0]) + inside + text(thought[1])
    return (
        "{{ bos_token }}{% if tools %}"
        + in_turn("system", listing)
        + "{% endif %}{% for m in messages %}{% if m.role == 'assistant' %}"
        + in_turn("model", thinking + "{{ m.content or '' }}" + (calls if call else ""))
        + "{% elif m.role == 'tool' %}"
        + in_turn("tool", text(result[0]) + "{{ m.content }}" + text(result[1]))
        + "{% elif m.role == 'system' %}"
        + in_turn("system", "{{ m.content }}")
        + "{% else %}"
        + in_turn("user", "{{ m.content }}")
        + "{% endif %}{% endfor %}{% if add_generation_prompt %}"
        + text(turn[0].replace("ROLE", "model"))
        + (
            "{% if enable_thinking is not false %}" + text(thought[0]) + "{% endif %}"
            if opens_thought
            else ""
        )
        + "{% endif %}"
    )


def each(argument, separator=""):
    """Jinja that writes `argument` for each `k` and `v`."""
    between = "{% if not loop.last %}{{ " + repr(separator) + " }}{% endif %}"
    return "{% for k, v in f.arguments.items() %}" + argument + between + "{% endfor %}"


JSON = "{{ f.arguments | tojson }}"
RAW = "{{ v if v is string else v | tojson }}"
NEW_LINE = "{{ '\\n' }}"

FAMILIES = {
    "envelope": family(
        '<act>{"tool": "{{ f.name }}", "input": ' + JSON + "}</act>",
        result=("<seen>", "</seen>"),
        thought=("<ponder>\n", "\n</ponder>\n"),
        opens_thought=True,
    ),
    "array": family(
        '{"fn": "{{ f.name }}", "ref": "{{ c.id }}", "with": ' + JSON + "}",
        turn=("[[ROLE]]", "[[done]]"),
        section=("[[plan]][", "][[/plan]]"),
        separator=", ",
    ),
    "symbols": family(
        "⟦run⟧{{ f.name }}⟦with⟧" + JSON + "⟦/run⟧",
        turn=("⟦ROLE⟧", "⟦stop⟧"),
        separator="",
        result=("«out»", "«/out»"),
        thought=("⟦mind⟧", "⟦/mind⟧"),
    ),
    "fences": family(
        "@@call@@ {{ f.name }} #{{ loop.index }}" + NEW_LINE + JSON + NEW_LINE + "@@done@@",
        turn=("%%ROLE%%\n", "\n%%end%%\n"),
    ),
    "tags": family(
        '<use tool="{{ f.name }}">'
        + NEW_LINE
        + each('<field id="{{ k }}">' + RAW + "</field>" + NEW_LINE)
        + "</use>",
        section=("<batch>\n", "\n</batch>"),
    ),
    "typed tokens": family(
        "<|do|>{{ f.name }}"
        + each("<|key|>{{ k }}<|text:{{ (v is string) | tojson }}|>" + RAW + "<|/value|>")
        + "<|/do|>",
        separator="",
    ),
    "json values": family(
        "<job {{ f.name }}>" + each("<set {{ k }}>{{ v | tojson }}</set>", "\n") + "</job>"
    ),
    "python": family(
        "{{ f.name }}(" + each("{{ k }}={{ v | tojson }}", ", ") + ")",
        section=("<|code|>", "<|/code|>"),
        separator="; ",
    ),
    "arguments as text": family("<|go|>{{ f.name }}<|on|>{{ '' + f.arguments }}<|gone|>"),
    "labels": family(
        "<<CALL>>{{ f.name }} " + JSON + "<<END>>", turn=("### ROLE:\n", "\n\n"), result=("[", "]")
    ),
}

DROPS_CALLS = family(
    "",
    listing=(
        "You have: {{ tools | tojson }} Write "
        '<invoke>{"name": NAME, "arguments": ARGUMENTS}</invoke> to use one.'
    ),
)
KNOWS_NO_TOOLS = (
    "{% for m in messages %}"
    "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}{{ raise_exception('Alternate!') }}"
    "{% endif %}<|{{ m.role }}|>{{ m.content }}<|over|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
