"""Writes calls as each family of models does. It shares nothing with the scanner that it tests."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._json import Json

Call = tuple[str, Json]

_dumps = partial(json.dumps, ensure_ascii=False)
_GEMMA_QUOTE = '<|"|>'


class _Syntax:
    """How the arguments of one call are written: as JSON, unless a subclass says otherwise."""

    def write(self, arguments: Json) -> str:
        return _dumps(arguments)

    def can_write(self, key: str, value: Any) -> bool:
        return True


_JSON = _Syntax()


class _Keywords(_Syntax):
    def write(self, arguments: Json) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in arguments.items())

    def can_write(self, key: str, value: Any) -> bool:
        return key.isidentifier()


class _Gemma(_Syntax):
    def write(self, arguments: Any) -> str:
        match arguments:
            case str():
                return _GEMMA_QUOTE + arguments + _GEMMA_QUOTE
            case list():
                return "[" + ",".join(map(self.write, arguments)) + "]"
            case dict():
                pairs = (f"{self._key(k)}:{self.write(v)}" for k, v in arguments.items())
                return "{" + ",".join(pairs) + "}"
        return _dumps(arguments)

    def _key(self, key: str) -> str:
        return key if key.isascii() and key.isidentifier() else self.write(key)

    def can_write(self, key: str, value: Any) -> bool:
        # The quote token has no escape, and a string that ends in most of one runs into its own.
        return '<|\\"|' not in _dumps({key: value})


@dataclass(frozen=True)
class _Tags(_Syntax):
    """Strings stand raw between tags, and other values as JSON."""

    template: str
    ambiguous: tuple[str, ...]
    """Patterns of a value that reads just as well as markup: its own end, or a fresh start."""

    def write(self, arguments: Json) -> str:
        return "".join(
            self.template.format(
                key=key,
                value=_raw(value),
                is_string=_dumps(isinstance(value, str)),
                type=_JSON_TYPES[type(value)],
            )
            for key, value in arguments.items()
        )

    def can_write(self, key: str, value: Any) -> bool:
        if not re.fullmatch(r"[\w.-]+", key):
            return False
        patterns = (pattern.replace("KEY", re.escape(key)) for pattern in self.ambiguous)
        return not any(re.search(pattern, _raw(value), re.DOTALL) for pattern in patterns)


class _Cdata(_Tags):
    def write(self, arguments: Json) -> str:
        return super().write({key: self._section(value) for key, value in arguments.items()})

    def _section(self, value: Any) -> str:
        return "<![CDATA[" + _raw(value).replace("]]>", "]]]]><![CDATA[>") + "]]>"


_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def _raw(value: Any) -> str:
    return value if isinstance(value, str) else _dumps(value)


@dataclass(frozen=True)
class Writer:
    """One format. `call` is a template of `{name}`, `{arguments}` and `{index}`."""

    call: str
    syntax: _Syntax = _JSON
    separator: str = "\n"
    section: str = "{}"
    thought: str = "<think>\n{}\n</think>\n\n"
    preface: str = "{}\n\n"

    def write(self, calls: Sequence[Call], content: str | None, reasoning: str | None) -> str:
        written = (
            self.call.format(name=name, arguments=self.syntax.write(arguments), index=index)
            for index, (name, arguments) in enumerate(calls)
        )
        return (
            (self.thought.format(reasoning) if reasoning else "")
            + (self.preface.format(content) if content else "")
            + self.section.format(self.separator.join(written))
        )


_ENVELOPE = '{{"name": "{name}", "arguments": {arguments}}}'
_PYTHONIC: Callable[..., Writer] = partial(Writer, "{name}({arguments})", _Keywords())
_INVOKE: Callable[..., Writer] = partial(
    Writer,
    '<invoke name="{name}">\n{arguments}</invoke>',
    section="<function_calls>\n{}\n</function_calls>",
)
_CDATA = r"^\s*<!\[CDATA\["
_PARAMETER = '<parameter name="{key}">{value}</parameter>\n'

WRITERS = {
    "json": Writer(_ENVELOPE),
    "json_array": Writer(_ENVELOPE, separator=", ", section="[{}]"),
    "json_fence": Writer(f"```json\n{_ENVELOPE}\n```"),
    "openai": Writer(
        '{{"id": "call_{index}", "type": "function", "function": ' + _ENVELOPE + "}}",
        separator=", ",
        section='{{"tool_calls": [{}]}}',
    ),
    "hermes": Writer(f"<tool_call>\n{_ENVELOPE}\n</tool_call>"),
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
    "invoke": _INVOKE(
        _Tags(
            _PARAMETER,
            (
                r"</parameter>\s*<(parameter|/invoke>|/function_calls>)",
                "<invoke .*<parameter",
                _CDATA,
            ),
        )
    ),
    "invoke_cdata": _INVOKE(_Cdata(_PARAMETER, ())),
    "qwen": Writer(
        "<tool_call>\n<function={name}>\n{arguments}</function>\n</tool_call>",
        _Tags(
            "<parameter={key}>\n{value}\n</parameter>\n",
            (r"</parameter>\s*<(parameter|/function>|/tool_call>)", "<function=.*<parameter"),
        ),
    ),
    "glm": Writer(
        "<tool_call>{name}\n{arguments}</tool_call>",
        _Tags(
            "<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n",
            (r"</arg_value>\s*<(arg_key>|/tool_call>)", "<tool_call>.*<arg_key>"),
        ),
    ),
    "dsml": Writer(
        '<｜DSML｜invoke name="{name}">\n{arguments}</｜DSML｜invoke>',
        _Tags(
            '<｜DSML｜parameter name="{key}" string="{is_string}">{value}</｜DSML｜parameter>\n',
            (r"</｜DSML｜parameter>\s*</?｜DSML｜", "<｜DSML｜invoke .*<｜DSML｜parameter "),
        ),
        section="<｜DSML｜function_calls>\n{}\n</｜DSML｜function_calls>",
    ),
    "kimi_k3": Writer(
        '<|open|>call tool="{name}" index="{index}"<|sep|>{arguments}<|close|>call<|sep|>',
        _Tags(
            '<|open|>argument key="{key}" type="{type}"<|sep|>{value}<|close|>argument<|sep|>',
            (r"<\|close\|>argument<\|sep\|>\s*<\|", r"<\|open\|>call .*<\|open\|>argument "),
        ),
        separator="",
        section="<|open|>tools<|sep|>{}<|close|>tools<|sep|>",
        thought="<|open|>think<|sep|>{}<|close|>think<|sep|>",
        preface="<|open|>response<|sep|>{}<|close|>response<|sep|>",
    ),
    "name_tags": Writer(
        "<{name}>\n{arguments}</{name}>",
        _Tags("<{key}>{value}</{key}>\n", ("</?KEY>", _CDATA)),
    ),
    "pythonic": _PYTHONIC(separator=", ", section="[{}]"),
    "python_start": _PYTHONIC(separator=", ", section="<|python_start|>[{}]<|python_end|>"),
    "tool_code": Writer("print({name}({arguments}))", _Keywords(), section="```tool_code\n{}\n```"),
    "gemma": Writer(
        "<|tool_call>call:{name}{arguments}<tool_call|>",
        _Gemma(),
        separator="",
        thought="<|channel>thought\n{}\n<channel|>",
    ),
}
