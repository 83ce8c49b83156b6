"""How a prompt teaches calls, and how it writes the calls and results of earlier turns.

No wording here says when to answer or how many calls to make: a request's `tool_choice` and
`parallel_tool_calls` decide that, and the instructions must not contradict them.
"""

import re
from collections.abc import Iterator, Sequence

from .._core import ToolCall, json_members, json_string

_TOOLS = "# Tools\n\nYou can call these tools:\n<tools>\n{tools}\n</tools>\n\n"
# A name or key with anything else in it could end its tag, or lose the spaces at its ends.
_FITS_IN_TAG = re.compile(r"""[^\s<>"'&/=]+(?: [^\s<>"'&/=]+)*""")

_Argument = tuple[str, str, bool]
"""An argument's name, its value as it stands between tags, and whether it is a string."""


class Protocol:
    """The call format that the prompt teaches, and in which past calls and results are written.

    This class is the `hermes` protocol. For one of your own, subclass it, override what differs,
    and pass an instance as the option `protocol`. Replies are read in every known format whichever
    is taught, so a protocol only writes.
    """

    template = (
        _TOOLS + "To call a tool, write its name and arguments as JSON in <tool_call> tags:\n"
        '<tool_call>\n{"name": <tool name>, "arguments": <arguments object>}\n</tool_call>'
    )
    """The instructions. `{tools}` stands for the list of tools; other braces are literal."""

    after_results = ""
    """A sentence to follow each turn's results.

    Leave it empty for a model that was trained on tools. Qwen's chat templates, for one, take a
    result with anything after it for a new question, and drop the reasoning that came before.
    """

    wraps_answer = False
    """Whether an answer goes in `<final_answer>`."""

    def render_instructions(self, tools: str) -> str:
        """The instructions, given the list of tools as text."""
        return self.template.replace("{tools}", tools)

    def render_call(self, call: ToolCall) -> str:
        """One past call. Its arguments are JSON: an object, or a string if they were malformed."""
        return f"<tool_call>\n{_envelope(call, 'arguments')}\n</tool_call>"

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        """All the calls of one past turn."""
        return "\n".join([self.render_call(call) for call in calls])

    def render_result(self, name: str, text: str) -> str:
        """One result. `text` has been escaped, so it cannot close the tags around it."""
        return f"<tool_response>\n{text}\n</tool_response>"


class _Json(Protocol):
    template = (
        _TOOLS + "To call tools, reply with only a JSON array of calls:\n"
        '[{"name": <tool name>, "parameters": <arguments object>}]'
    )

    def render_call(self, call: ToolCall) -> str:
        return _envelope(call, "parameters")

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        return f"[{', '.join(map(self.render_call, calls))}]"


class _Tagged(_Json):
    template = (
        _TOOLS + "You may think first, in <think></think>. To call tools, reply with only:\n"
        '<tool_calls>[{"name": <tool name>, "arguments": <arguments object>}]</tool_calls>\n'
        "Any other reply must be only:\n<final_answer>...</final_answer>"
    )
    wraps_answer = True

    def render_call(self, call: ToolCall) -> str:
        return _envelope(call, "arguments")

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        return f"<tool_calls>{super().render_calls(calls)}</tool_calls>"


class _TagForEachArgument(Protocol):
    """Writes names and keys in tags. A call whose own cannot stand there is written as JSON."""

    def render_call(self, call: ToolCall) -> str:
        arguments = list(_arguments(call))
        if _fits_in_tag(call.name) and all(_fits_in_tag(key) for key, _, _ in arguments):
            return self._render_tags(call.name, arguments)
        return self._render_json(call)

    def _render_tags(self, name: str, arguments: list[_Argument]) -> str:
        raise NotImplementedError

    def _render_json(self, call: ToolCall) -> str:
        return super().render_call(call)


class _Xml(_TagForEachArgument):
    template = (
        _TOOLS + "To call tools, write one <invoke> for each call:\n"
        "<tool_calls>\n"
        '<invoke name="tool_name">\n'
        '<parameter name="key"><![CDATA[value]]></parameter>\n'
        "</invoke>\n"
        "</tool_calls>\n"
        "Put text in CDATA, and write any other value as JSON."
    )

    def _render_json(self, call: ToolCall) -> str:
        return _envelope(call, "arguments")

    def _render_tags(self, name: str, arguments: list[_Argument]) -> str:
        lines = [f'<invoke name="{name}">']
        for key, value, is_text in arguments:
            written = _cdata(value) if is_text else value
            lines.append(f'<parameter name="{key}">{written}</parameter>')
        return "\n".join([*lines, "</invoke>"])

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        return f"<tool_calls>\n{super().render_calls(calls)}\n</tool_calls>"


class _Qwen3Coder(_TagForEachArgument):
    template = (
        _TOOLS + "To call a tool, write this, with one <parameter> for each argument:\n"
        "<tool_call>\n<function=tool_name>\n"
        "<parameter=argument_name>\nvalue\n</parameter>\n"
        "</function>\n</tool_call>\n"
        "Write text as it is, over several lines if need be, and any other value as JSON. "
        "You may explain before a call, but write nothing after your calls."
    )

    def _render_tags(self, name: str, arguments: list[_Argument]) -> str:
        parameters = "".join(
            f"<parameter={key}>\n{value}\n</parameter>\n" for key, value, _ in arguments
        )
        return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>"


class _Glm(_TagForEachArgument):
    template = (
        _TOOLS + "To call a tool, write this, with a key and a value for each argument:\n"
        "<tool_call>tool_name\n"
        "<arg_key>argument_name</arg_key>\n<arg_value>value</arg_value>\n"
        "</tool_call>\n"
        "Write text as it is, and any other value as JSON."
    )

    def _render_tags(self, name: str, arguments: list[_Argument]) -> str:
        pairs = "".join(
            f"<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n"
            for key, value, _ in arguments
        )
        return f"<tool_call>{name}\n{pairs}</tool_call>"


def _envelope(call: ToolCall, arguments_key: str) -> str:
    return f'{{"name": {json_string(call.name)}, "{arguments_key}": {call.arguments}}}'


def _arguments(call: ToolCall) -> Iterator[_Argument]:
    members = json_members(call.arguments)
    for key, json, text in [("arguments", call.arguments, None)] if members is None else members:
        # In JSON a `<` can only be inside a string, where an escape means the same.
        yield key, json.replace("<", "\\u003c") if text is None else text, text is not None


def _fits_in_tag(name: str) -> bool:
    return name.isidentifier() or _FITS_IN_TAG.fullmatch(name) is not None


def _cdata(text: str) -> str:
    return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"


PROTOCOLS = {
    "hermes": Protocol(),
    "json": _Json(),
    "tagged": _Tagged(),
    "xml": _Xml(),
    "qwen3_coder": _Qwen3Coder(),
    "glm": _Glm(),
}
