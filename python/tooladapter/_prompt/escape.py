"""The one step through which outside text enters a prompt."""

from .._core import Markup, Notice, ToolCall
from .._settings import Settings

_escape_tokens = Markup([]).escape
_escape_listing = Markup(["tools"]).escape


class Escaper:
    """Escapes the outside text of one request, and remembers where it had to."""

    def __init__(self, settings: Settings) -> None:
        self._escape_result = settings.escape_result
        self._trusted = settings.options.trusted_tools
        self._places: dict[str, None] = {}

    def listing(self, text: str) -> str:
        if (safe := _escape_listing(text)) is not text:
            self._places["the tools' descriptions"] = None
        return safe

    def call(self, call: ToolCall) -> ToolCall:
        name, arguments = call.name, call.arguments
        safe_name, safe_arguments = _escape_tokens(name), _escape_tokens(arguments)
        if (safe_name is name and safe_arguments is arguments) or name in self._trusted:
            return call
        self._places["a past call"] = None
        return ToolCall(call.id, safe_name, safe_arguments)

    def result(self, tool: str, text: str) -> tuple[str, str]:
        """The tool's name and the text of its result."""
        if tool in self._trusted:
            return tool, text
        safe_tool, safe_text = self._escape_result(tool), self._escape_result(text)
        if safe_tool is not tool or safe_text is not text:
            self._places["a tool result"] = None
        return safe_tool, safe_text

    def text(self, text: str, place: str) -> str:
        """Any other text that the adapter moves into a message. `place` names it for the notice."""
        if (safe := _escape_tokens(text)) is not text:
            self._places[place] = None
        return safe

    def notice(self) -> Notice | None:
        """Says that the model sees some text differently from how it was given, if it does."""
        if not self._places:
            return None
        return Notice("escaped", f"escaped the prompt's markup in {' and '.join(self._places)}")
