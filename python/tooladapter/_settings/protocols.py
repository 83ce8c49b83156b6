"""How a prompt teaches calls, and how it writes the calls and results of earlier turns."""

from collections.abc import Sequence

from .._core import ToolCall, json_members
from .._json import dumps

# A small model is sensitive to every word of these prompts. Measure a change on single requests and
# in tool loops, since one can gain as the other breaks (docs/accuracy.md).
_WHEN_TO_ANSWER = (
    "Once you have their results, answer in plain text.\n"
    "If the request is unrelated to the tools, refuse to call them and answer in plain text."
)


class Protocol:
    """A call format for the prompt to teach. The base class is `hermes`; override what differs.

    Replies are read in every format whichever is taught, so a protocol only writes.
    """

    template = (
        "# Tools\n\n"
        "You can call these tools:\n<tools>\n{tools}\n</tools>\n\n"
        "To call a tool, write its name and arguments as JSON in <tool_call> tags:\n"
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
        return "\n".join(map(self.render_call, calls))

    def render_result(self, name: str, text: str) -> str:
        """One result. `text` has been escaped, so that it cannot close what is put round it."""
        return f"<tool_response>\n{text}\n</tool_response>"


class _Json(Protocol):
    template = (
        "Tools:\n{tools}\n\n"
        "To use tools, reply with only a JSON array of all the calls needed:\n"
        '[{"name": ..., "parameters": {"key": "value", ...}}, ...]\n' + _WHEN_TO_ANSWER
    )

    def render_call(self, call: ToolCall) -> str:
        return _envelope(call, "parameters")

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        return f"[{', '.join(map(self.render_call, calls))}]"


class _Tagged(_Json):
    template = (
        "Tools:\n{tools}\n\n"
        "You may think first, in <think></think>. "
        "To use tools, reply with only an array of all the calls needed:\n"
        '<tool_calls>[{"name": ..., "arguments": {...}}, ...]</tool_calls>\n'
        "Once you have their results, or if the request is unrelated to the tools, "
        "reply with only:\n<final_answer>...</final_answer>"
    )
    after_results = "Answer in <final_answer> if that is enough."
    wraps_answer = True

    def render_call(self, call: ToolCall) -> str:
        return _envelope(call, "arguments")

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        return f"<tool_calls>{super().render_calls(calls)}</tool_calls>"


class _Xml(Protocol):
    template = (
        "Tools:\n{tools}\n\n"
        "To use tools, reply with one <invoke> for each call needed:\n"
        "<tool_calls>\n"
        '<invoke name="tool_name">\n'
        '<parameter name="key"><![CDATA[value]]></parameter>\n'
        "</invoke>\n"
        "</tool_calls>\n"
        "Put text in CDATA, and write any other value as JSON.\n" + _WHEN_TO_ANSWER
    )

    def render_call(self, call: ToolCall) -> str:
        members = json_members(call.arguments)
        if members is None:
            members = [("arguments", call.arguments, None)]
        lines = [f"<invoke name={_attribute(call.name)}>"]
        for key, json, text in members:
            # In JSON a `<` can only be inside a string, where an escape means the same.
            value = json.replace("<", "\\u003c") if text is None else _cdata(text)
            lines.append(f"<parameter name={_attribute(key)}>{value}</parameter>")
        return "\n".join([*lines, "</invoke>"])

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        return f"<tool_calls>\n{super().render_calls(calls)}\n</tool_calls>"


def _envelope(call: ToolCall, arguments_key: str) -> str:
    return f'{{"name": {dumps(call.name)}, "{arguments_key}": {call.arguments}}}'


def _attribute(value: str) -> str:
    return f"'{value}'" if '"' in value else f'"{value}"'


def _cdata(text: str) -> str:
    return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"


PROTOCOLS = {"hermes": Protocol(), "json": _Json(), "tagged": _Tagged(), "xml": _Xml()}
