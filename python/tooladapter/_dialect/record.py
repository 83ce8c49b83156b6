"""`Dialect`: a call format as plain data."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, final, get_args

from .._core import ToolCall, json_string
from .._errors import InvalidRequestError
from .patterns import filler
from .protocol import TOOLS_HEADING, Protocol
from .syntaxes import WITH_PATTERN, Syntax, fits_in_tag, writer_of

HERMES_CALL = '<tool_call>\n{"name": "{name}", "arguments": {arguments}}\n</tool_call>'

_EXAMPLE = ToolCall("call00001", "tool_name", '{"argument_name": "value"}')
_CALL_PLACES = ("name", "arguments", "id", "index", "number")


@final
@dataclass(frozen=True, kw_only=True)
class Dialect(Protocol):
    """How a model writes calls, as plain data. It is taught, and replies are read by it too.

        Adapter(protocol=Dialect(call="<run {name}>{arguments}</run>"))

    In a pattern, only the places that its field names are filled. Every other brace is literal.
    """

    call: str
    """One call: `{name}` and `{arguments}`, and perhaps `{id}`, and its position as `{index}`,
    which counts from 0, or as `{number}`, which counts from 1."""
    syntax: Syntax = "json"
    """How `{arguments}` is written."""
    argument: str = ""
    """One argument, in the syntaxes "tags", "cdata" and "json_values": `{key}` and `{value}`, and
    perhaps its JSON `{type}`, or `{is_string}`, which is `true` or `false`."""
    argument_separator: str = ""
    """What stands between two arguments, in those syntaxes and in "python"."""
    quote: str = ""
    """What stands on both sides of a string, in the syntax "quoted"."""
    separator: str = "\n"
    """What stands between two calls."""
    section: str = "{calls}"
    """All the `{calls}` of one turn."""
    json_call: str = HERMES_CALL
    """Replaces `call` for a past call whose name or keys could end the tags round them."""
    result: str = "<tool_response>\n{text}\n</tool_response>"
    """One result: its `{text}`, and perhaps the tool's `{name}`."""
    reasoning: str = ""
    """The model's thinking block round its `{text}`, if it has one."""
    starts_in_reasoning: bool = False
    """Whether the chat template opens that block. It is the default of the option so named."""
    control_tokens: tuple[str, ...] = ()
    """The tokens that mark the parts of a prompt. They are escaped in outside text."""
    stop: tuple[str, ...] = ()
    """The strings that end the model's turn."""
    template: str = ""
    """The instructions, with `{tools}`. If none are given, they show an example of a call."""
    after_results: str = ""
    """A sentence to follow each turn's results."""
    wraps_answer: bool = False
    """Whether an answer goes in `<final_answer>`."""

    def __post_init__(self) -> None:
        _check_types(self)
        _check_patterns(self)
        object.__setattr__(self, "control_tokens", tuple(self.control_tokens))
        object.__setattr__(self, "stop", tuple(self.stop))

    @classmethod
    def from_template(cls, source: "str | os.PathLike[str]", /, **variables: Any) -> "Dialect":
        """Learns a model's dialect from its chat template, by having that write made-up calls.

        `source` is what the option `chat_template` takes, and `variables` are the template's, such
        as `eos_token="</s>"`. Raises `InvalidRequestError`, which says why, unless calls that it
        has not seen are then read back exactly.
        """
        from .template import ChatTemplate

        facts = ChatTemplate(source, **variables).facts
        if facts.dialect is None:
            problem = f"no dialect can be learned from it, because {facts.problem}"
            raise InvalidRequestError("chat_template", problem)
        return facts.dialect

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def render_instructions(self, tools: str) -> str:
        """The instructions, given the list of tools as text."""
        if self.template:
            return self.template.replace("{tools}", tools)
        example = self.render_calls([_EXAMPLE])
        is_raw = self.syntax in ("tags", "cdata")
        advice = "\nWrite text as it is, and any other value as JSON." if is_raw else ""
        heading = TOOLS_HEADING.replace("{tools}", tools)
        return (
            f"{heading}To call a tool, write its name and arguments like this:\n{example}{advice}"
        )

    def render_call(self, call: ToolCall) -> str:
        """One past call, without its section."""
        return self._write_call(call, 0)

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        """All the calls of one past turn."""
        before, _, after = self._around_calls
        if len(calls) == 1:
            return f"{before}{self._write_call(calls[0], 0)}{after}"
        written = map(self._write_call, calls, range(len(calls)))
        return f"{before}{self.separator.join(written)}{after}"

    def render_result(self, name: str, text: str) -> str:
        """One result. `text` has been escaped, so it cannot close the tags around it."""
        before, after, is_named = self._around_result
        if is_named:
            before, after = before.replace("{name}", name), after.replace("{name}", name)
        return f"{before}{text}{after}"

    @cached_property
    def _around_calls(self) -> tuple[str, str, str]:
        return self.section.partition("{calls}")

    @cached_property
    def _around_result(self) -> tuple[str, str, bool]:
        before, _, after = self.result.partition("{text}")
        return before, after, "{name}" in self.result

    @cached_property
    def _write_call(self) -> Callable[[ToolCall, int], str]:
        """An agent sends all its past calls on every turn, so the patterns are prepared once."""
        fill, fill_json = filler(self.call, *_CALL_PLACES), filler(self.json_call, *_CALL_PLACES)
        write_arguments = writer_of(self.syntax, self.argument, self.argument_separator, self.quote)

        def write(call: ToolCall, index: int) -> str:
            name, arguments = call.name, write_arguments(call.arguments)
            if arguments is not None and fits_in_tag(name):
                return fill(name, arguments, call.id, index, index + 1)
            return fill_json(json_string(name)[1:-1], call.arguments, call.id, index, index + 1)

        opener, _, rest = self.call.partition('"{name}"')
        middle, found, closer = rest.partition("{arguments}")
        has_more = any(f"{{{place}}}" in opener + middle + closer for place in _CALL_PLACES)
        if self.syntax != "json" or has_more or not found:
            return write
        # A name that is a JSON string can hold anything.
        return lambda call, _: f"{opener}{json_string(call.name)}{middle}{call.arguments}{closer}"


def _check_types(dialect: Dialect) -> None:
    for field in fields(dialect):
        value = getattr(dialect, field.name)
        if isinstance(field.default, tuple):
            is_list = isinstance(value, (list, tuple))
            if not (is_list and all(isinstance(item, str) and item for item in value)):
                raise InvalidRequestError(field.name, "must be a list of strings, none empty")
        elif isinstance(field.default, bool):
            if not isinstance(value, bool):
                raise InvalidRequestError(field.name, "must be True or False")
        elif not isinstance(value, str):
            raise InvalidRequestError(field.name, "must be a str")


def _check_patterns(dialect: Dialect) -> None:
    syntax = dialect.syntax
    if syntax not in get_args(Syntax):
        raise InvalidRequestError("syntax", f"must be {' or '.join(map(repr, get_args(Syntax)))}")
    for field, users in (("argument", WITH_PATTERN), ("quote", ("quoted",))):
        if bool(getattr(dialect, field)) != (syntax in users):
            problem = "is needed by" if syntax in users else "does not apply to"
            raise InvalidRequestError(field, f"{problem} the syntax {syntax!r}")
    if dialect.argument_separator and syntax not in (*WITH_PATTERN, "python"):
        raise InvalidRequestError("argument_separator", f"does not apply to the syntax {syntax!r}")
    for field, once, at_least_once in (
        ("call", "{arguments}", "{name}"),
        ("json_call", "{arguments}", '"{name}"'),
        ("argument", "{value}", "{key}"),
        ("section", "{calls}", ""),
        ("result", "{text}", ""),
        ("reasoning", "{text}", ""),
        ("template", "{tools}", ""),
    ):
        pattern = getattr(dialect, field)
        if not pattern and field in ("argument", "reasoning", "template"):
            continue
        if pattern.count(once) != 1:
            raise InvalidRequestError(field, f"must hold {once} exactly once")
        if at_least_once not in pattern:
            raise InvalidRequestError(field, f"must hold {at_least_once}")
