"""Writes calls as each family of models does. It shares nothing with the scanner that it tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .._json import Json
from ._syntaxes import Cdata, Elements, Gemma, Keywords, PythonDict, Syntax, Tags

Call = tuple[str, Json]

_JSON = Syntax()


@dataclass(frozen=True)
class Writer:
    """One format. `call` is a template of `{name}`, `{arguments}` and `{index}`."""

    call: str
    syntax: Syntax = _JSON
    separator: str = "\n"
    section: str = "{}"
    thought: str = "<think>\n{}\n</think>\n\n"
    preface: str = "{}\n\n"
    answer: str = "{}"
    """What is put round the preface and the calls when reasoning comes before them."""

    def write(self, calls: Sequence[Call], content: str | None, reasoning: str | None) -> str:
        written = (
            self.call.format(name=name, arguments=self.syntax.write(arguments), index=index)
            for index, (name, arguments) in enumerate(calls)
        )
        said = self.preface.format(content) if content else ""
        said += self.section.format(self.separator.join(written))
        return self.thought.format(reasoning) + self.answer.format(said) if reasoning else said


_ENVELOPE = '{{"name": "{name}", "arguments": {arguments}}}'
_PYTHONIC: Callable[..., Writer] = partial(Writer, "{name}({arguments})", Keywords())

# Raw values that read just as well as markup: a call's start with a parameter that is not closed,
# the edges of a CDATA section, and line breaks on both sides.
_OPEN_CALL = r"<(function|[^<>]*invoke)[ =].*<[^<>]*param"
_CDATA = r"^\s*<!\[CDATA\[|\]\]>\s*$"
_PADDED = r"^[ \t]*\r?\n(.*\n)?[ \t]*\Z"

_PARAMETER = Tags('<parameter name="{key}">', "</parameter>", (_OPEN_CALL, _CDATA))
_INVOKE = Writer(
    '<invoke name="{name}">\n{arguments}</invoke>',
    _PARAMETER,
    section="<function_calls>\n{}\n</function_calls>",
)
_QWEN_CALL = "<function={name}>\n{arguments}</function>"
# With its quotes escaped by JSON, this reads as a damaged opener of the parameter `name`.
_ESCAPED_OPENER = r'<parameter name=\\"'
_QWEN_TAGS = Tags("<parameter={key}>", "</parameter>", (_OPEN_CALL, _ESCAPED_OPENER), padding="\n")
_NAME_TAGS = ("</?KEY[> ]", _CDATA, _PADDED)
_M3 = "]<]minimax[>["
_K3_CALL = '<|open|>call tool="{name}" index="{index}"<|sep|>%s<|close|>call<|sep|>'
_K3: Callable[..., Writer] = partial(
    Writer,
    separator="",
    section="<|open|>tools<|sep|>{}<|close|>tools<|sep|>",
    thought="<|open|>think<|sep|>{}<|close|>think<|sep|>",
    preface="<|open|>response<|sep|>{}<|close|>response<|sep|>",
)
_COHERE_CALL = '"tool_name": "{name}", "parameters": {arguments}'
_HERMES = Writer(f"<tool_call>\n{_ENVELOPE}\n</tool_call>")


def _vendor_invoke(prefix: str, section: str, typed: str = "") -> Writer:
    """The invoke element with `prefix` on each tag, and perhaps an attribute for the type."""
    opener = f'<{prefix}parameter name="{{key}}"{typed}>'
    return Writer(
        f'<{prefix}invoke name="{{name}}">\n{{arguments}}</{prefix}invoke>',
        Tags(opener, f"</{prefix}parameter>", (_OPEN_CALL,)),
        section=f"<{prefix}{section}>\n{{}}\n</{prefix}{section}>",
    )


def _glm(
    call: str = "tool_call", tag: str = "arg_%s", after_name: str = "\n", gap: str = "\n"
) -> Writer:
    """GLM's grammar. `tag` names the key's and the value's tags, with `%s` for that word."""
    key, value = tag % "key", tag % "value"
    ambiguous: tuple[str, ...] = ("(tool|function)_call.*_key[>:]",)
    if value != "arg_value":
        # The same call may be written with GLM's own tags, so its closer is markup too.
        ambiguous += ("</arg_value>",)
    return Writer(
        f"<{call}>{{name}}{after_name}{{arguments}}</{call}>",
        Tags(f"<{key}>{{key}}</{key}>{gap}<{value}>", f"</{value}>", ambiguous, separator=gap),
    )


def _plamo(word: str, inside: str) -> str:
    return f"<|plamo:begin_{word}:plamo|>{inside}<|plamo:end_{word}:plamo|>"


_DSML = _vendor_invoke("｜DSML｜", "function_calls", ' string="{is_string}"')
_MUSE = _vendor_invoke("atem:", "function_calls")
_STEP = _vendor_invoke("steptml:", "")

WRITERS = {
    "json": Writer(_ENVELOPE),
    "json_array": Writer(_ENVELOPE, separator=", ", section="[{}]"),
    "json_fence": Writer(f"```json\n{_ENVELOPE}\n```"),
    "openai": Writer(
        '{{"id": "call_{index}", "type": "function", "function": ' + _ENVELOPE + "}}",
        separator=", ",
        section='{{"tool_calls": [{}]}}',
    ),
    "hermes": _HERMES,
    "tool_calls": Writer(_ENVELOPE, separator=", ", section="<tool_calls>[{}]</tool_calls>"),
    "granite": Writer(_ENVELOPE, separator=", ", section="<|tool_call|>[{}]"),
    "llama": Writer(
        '{{"name": "{name}", "parameters": {arguments}}}',
        separator="; ",
        section="<|python_tag|>{}",
    ),
    "function_json": Writer("<function={name}>{arguments}</function>"),
    "name_json": Writer("<{name}>{arguments}</{name}>"),
    "react": Writer("Action: {name}\nAction Input: {arguments}"),
    "mistral": Writer(
        "[TOOL_CALLS]{name}[ARGS]{arguments}", separator="", thought="[THINK]{}[/THINK]"
    ),
    "mistral_array": Writer(_ENVELOPE, separator=", ", section="[TOOL_CALLS] [{}]"),
    "deepseek_v3": Writer(
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>{name}\n"
        "```json\n{arguments}\n```<｜tool▁call▁end｜>",
        section="<｜tool▁calls▁begin｜>{}<｜tool▁calls▁end｜>",
    ),
    "deepseek_v3_1": Writer(
        "<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>{arguments}<｜tool▁call▁end｜>",
        separator="",
        section="<｜tool▁calls▁begin｜>{}<｜tool▁calls▁end｜>",
    ),
    "kimi_k2": Writer(
        "<|tool_call_begin|>functions.{name}:{index}"
        "<|tool_call_argument_begin|>{arguments}<|tool_call_end|>",
        separator="",
        section="<|tool_calls_section_begin|>{}<|tool_calls_section_end|>",
    ),
    "harmony": Writer(
        "<|channel|>commentary to=functions.{name} <|constrain|>json<|message|>{arguments}",
        separator="<|call|><|start|>assistant",
        thought="<|channel|>analysis<|message|>{}<|end|><|start|>assistant",
        preface="<|channel|>commentary<|message|>{}<|end|><|start|>assistant",
    ),
    "invoke": _INVOKE,
    "invoke_cdata": replace(_INVOKE, syntax=Cdata(_PARAMETER.opener, _PARAMETER.closer)),
    "qwen": Writer(f"<tool_call>\n{_QWEN_CALL}\n</tool_call>", _QWEN_TAGS),
    "glm": _glm(),
    "dsml": _DSML,
    "kimi_k3": _K3(
        _K3_CALL % "{arguments}",
        Tags(
            '<|open|>argument key="{key}" type="{type}"<|sep|>',
            "<|close|>argument<|sep|>",
            (r"<\|open\|>call .*<\|open\|>argument ",),
            separator="",
        ),
    ),
    "name_tags": Writer("<{name}>\n{arguments}</{name}>", Tags("<{key}>", "</{key}>", _NAME_TAGS)),
    "pythonic": _PYTHONIC(separator=", ", section="[{}]"),
    "python_start": _PYTHONIC(separator=", ", section="<|python_start|>[{}]<|python_end|>"),
    "tool_code": Writer("print({name}({arguments}))", Keywords(), section="```tool_code\n{}\n```"),
    "gemma": Writer(
        "<|tool_call>call:{name}{arguments}<tool_call|>",
        Gemma('<|"|>'),
        separator="",
        thought="<|channel>thought\n{}\n<channel|>",
    ),
    "apertus": Writer(
        '{{"{name}": {arguments}}}',
        separator=", ",
        section="<|tools_prefix|>[{}]<|tools_suffix|>",
        thought="<|inner_prefix|>{}<|inner_suffix|>",
    ),
    "beam": Writer(
        " to={name}<|channel|>analysis <|constrain|>xml<|message|>{arguments}",
        Tags(
            '<rfl:parameter name="{key}">',
            "</rfl:parameter>",
            (r"<\|message\|>.*<rfl:parameter",),
            padding="\n",
        ),
        separator="<|end|><|start|>assistant",
        section="{}<|call|>",
        thought="<|channel|>analysis<|message|>{}<|end|><|start|>assistant",
        preface="<|channel|>commentary<|message|>{}<|end|><|start|>assistant",
    ),
    "cohere": Writer(
        '{{"tool_call_id": "{index}", ' + _COHERE_CALL + "}}",
        separator=",\n",
        section="<|START_ACTION|>[\n{}\n]<|END_ACTION|>",
        thought="<|START_THINKING|>{}<|END_THINKING|>",
        preface="<|START_TEXT|>{}<|END_TEXT|>",
    ),
    "command_r": Writer(
        "{{" + _COHERE_CALL + "}}", separator=",\n", section="Action:\n```json\n[\n{}\n]\n```"
    ),
    "dots": replace(_INVOKE, section="<dots_function_call>\n{}\n</dots_function_call>"),
    "dsml_json": replace(_DSML, syntax=_JSON),
    "ernie_4_5": replace(_HERMES, answer="<response>\n</response>\n{}"),
    "ernie_5_5": replace(
        _INVOKE,
        section="<ernie:tool_call>\n{}\n</ernie:tool_call>",
        thought="<ernie:think>{}</ernie:think>",
    ),
    "functiongemma": Writer(
        "<start_function_call>call:{name}{arguments}<end_function_call>",
        Gemma("<escape>"),
        separator="",
    ),
    "functools": Writer(_ENVELOPE, separator=", ", section="functools[{}]", preface="{} "),
    "gcml": _vendor_invoke("｜GCML｜", "tool_calls", ' string="{is_string}"'),
    "gigachat_3": Writer(
        f"<|message_sep|>\n\nfunction call<|role_sep|>\n{_ENVELOPE}", separator="", preface="{}"
    ),
    "gigachat_3_1": Writer(f"<|function_call|>{_ENVELOPE}", separator="", preface="{}"),
    "hunyuan_a13b": Writer(
        _ENVELOPE,
        separator=", ",
        section="<tool_calls>[{}]</tool_calls>",
        answer="<answer>\n{}\n</answer>",
    ),
    "hy3": replace(_glm(after_name="<tool_sep>\n"), section="<tool_calls>\n{}\n</tool_calls>"),
    "hy4": replace(
        _glm("tool_call:opensource", "arg_%s:opensource", after_name="", gap=""),
        section="<tool_calls:opensource>{}</tool_calls:opensource>",
        thought="<think:opensource>{}</think:opensource>",
    ),
    "inkling": Writer(
        '{name}<|content_invoke_tool_json|>{{"name": "{name}", "args": {arguments}}}'
        "<|end_message|>",
        separator="<|message_model|>",
        thought="<|content_thinking|>{}<|end_message|><|message_model|>",
        preface="<|content_text|>{}<|end_message|><|message_model|>",
    ),
    "internlm": Writer(
        '<|action_start|><|plugin|>\n{{"name": "{name}", "parameters": {arguments}}}<|action_end|>'
    ),
    "iquest": _glm("iquest_tool_call"),
    "k2_horizon": replace(
        _glm("ifm|tool_call", "ifm|arg_%s"),
        section="<ifm|tool_calls>\n{}\n</ifm|tool_calls>",
        thought="<ifm|think_fast>{}</ifm|think_fast>",
    ),
    "kimi_k3_json": _K3(
        _K3_CALL % '<|open|>json type="object"<|sep|>{arguments}<|close|>json<|sep|>'
    ),
    "kimi_vl": Writer(_ENVELOPE, thought="◁think▷{}◁/think▷"),
    "llama_built_in": Writer("<|python_tag|>{name}.call({arguments})", Keywords(), separator=""),
    "llm_jp": Writer(
        " to=functions.{name}<|channel|> commentary <|constrain|>  json<|message|> {arguments}",
        separator="<|end|><|start|> assistant",
        thought="<|channel|> analysis<|message|> {}<|end|><|start|> assistant",
        preface="<|channel|> commentary<|message|> {}<|end|><|start|> assistant",
    ),
    "longcat": _glm("longcat_tool_call", "longcat_arg_%s"),
    "minicpm": Writer(
        '<function name="{name}">{arguments}</function>',
        Tags('<param name="{key}">', "</param>", (_OPEN_CALL, _CDATA, _PADDED), separator=""),
    ),
    "minimax_m3": Writer(
        _M3 + '<invoke name="{name}">{arguments}' + _M3 + "</invoke>",
        Elements(_M3 + "<{key}>", _M3 + "</{key}>", (r"\]<\]minimax",), separator=""),
        section=_M3 + "<tool_call>\n{}\n" + _M3 + "</tool_call>",
        thought="<mm:think>{}</mm:think>",
        preface="{}",
    ),
    "muse": Writer(
        " to={name}<|message|>" + _MUSE.section.replace("{}", _MUSE.call),
        _MUSE.syntax,
        separator="<|eom|><|start|>assistant",
        thought=" to=self<|message|>{}<|eom|><|start|>assistant",
        preface=" to=user<|message|>{}<|eom|><|start|>assistant",
    ),
    "plamo": Writer(
        _plamo(
            "tool_request",
            _plamo("tool_name", "{name}")
            + _plamo("tool_arguments", "<|plamo:constrain|>json<|plamo:msg|>{arguments}"),
        ),
        separator="",
        section=_plamo("tool_requests", "{}"),
        thought=_plamo("think", "{}"),
    ),
    "sarashina": Writer(
        "{{'name': '{name}', 'arguments': {arguments}}}",
        PythonDict(),
        separator=", ",
        section="<|tool_calls|>[{}]",
    ),
    "seed": Writer(
        f"<seed:tool_call>\n{_QWEN_CALL}\n</seed:tool_call>",
        replace(_QWEN_TAGS, padding="", ambiguous=(*_QWEN_TAGS.ambiguous, r"^[ \t]*\r?\n")),
        thought="<seed:think>{}</seed:think>",
    ),
    "solar": Writer(
        "<|tool_call:begin|>id{index}<|tool_call:name|>{name}"
        "<|tool_call:args|>{arguments}<|tool_call:end|>",
        separator="",
        section="<|tool_calls|>{}<|calls|>",
        thought="<|think|>{}<|end|><|begin|>assistant",
        preface="<|content|>{}<|end|><|begin|>assistant",
    ),
    "step_3": Writer(
        f"<｜tool_call_begin｜>function<｜tool_sep｜>{_STEP.call}<｜tool_call_end｜>",
        _STEP.syntax,
        section="<｜tool_calls_begin｜>\n{}\n<｜tool_calls_end｜>",
    ),
    "xing": _glm(tag="param_%s", after_name="", gap=""),
    "zaya": Writer(f"<zyphra_tool_call>\n{_QWEN_CALL}\n</zyphra_tool_call>", _QWEN_TAGS),
}
