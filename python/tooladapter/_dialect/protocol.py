"""How a prompt teaches calls, and how it writes the calls and results of earlier turns.

No wording here says when to answer or how many calls to make: a request's `tool_choice` and
`parallel_tool_calls` decide that, and the instructions must not contradict them.
"""

from collections.abc import Sequence

from .._core import ToolCall, json_string

TOOLS_HEADING = "# Tools\n\nYou can call these tools:\n<tools>\n{tools}\n</tools>\n\n"


class Protocol:
    """The call format that the prompt teaches, and in which past calls and results are written.

    This class is the `hermes` protocol. Most formats are better given as a `Dialect`. For one that
    needs code, subclass this, override what differs, and pass an instance as the option `protocol`.
    """

    template: str = (
        TOOLS_HEADING
        + "To call a tool, write its name and arguments as JSON in <tool_call> tags:\n"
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
        envelope = f'{{"name": {json_string(call.name)}, "arguments": {call.arguments}}}'
        return f"<tool_call>\n{envelope}\n</tool_call>"

    def render_calls(self, calls: Sequence[ToolCall]) -> str:
        """All the calls of one past turn."""
        return "\n".join([self.render_call(call) for call in calls])

    def render_result(self, name: str, text: str) -> str:
        """One result. `text` has been escaped, so it cannot close the tags around it."""
        return f"<tool_response>\n{text}\n</tool_response>"


def trial_calls(protocol: Protocol, calls: Sequence[ToolCall]) -> str:
    """How `protocol` writes made-up calls, or "" if its code knows only its own tools."""
    try:
        return protocol.render_calls(calls)
    except Exception:
        return ""


def trial_result(protocol: Protocol, text: str) -> str:
    """How `protocol` writes a made-up tool's result, or "" if its code knows only its own tools."""
    try:
        return protocol.render_result("name", text)
    except Exception:
        return ""
