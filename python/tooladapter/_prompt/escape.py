"""The one step through which outside text enters a prompt."""

from .._core import Markup, Notice, ToolCall
from .._settings import Settings

_TOKENS = Markup([])
_LISTING = Markup(["tools"])


class Escaper:
    """Escapes the outside text of one request, and remembers where it had to."""

    def __init__(self, settings: Settings) -> None:
        self._escape_result = settings.escape_result
        self._trusted = settings.options.trusted_tools
        self._places: dict[str, None] = {}

    def listing(self, text: str) -> str:
        if (safe := _LISTING.escape(text)) is not text:
            self._places["the tools' descriptions"] = None
        return safe

    def calls(self, calls: list[ToolCall]) -> list[ToolCall]:
        if (safe := _TOKENS.escape_calls(calls, self._trusted)) is not calls:
            self._places["a past call"] = None
        return safe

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
        if (safe := _TOKENS.escape(text)) is not text:
            self._places[place] = None
        return safe

    def notice(self) -> Notice | None:
        """Says that the model sees some text differently from how it was given, if it does."""
        if not self._places:
            return None
        return Notice("escaped", f"escaped the prompt's markup in {' and '.join(self._places)}")
