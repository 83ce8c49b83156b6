"""The one step through which outside text enters a prompt.

The whole reply is unescaped, so every text that the model might copy must pass through here once,
even if it is trusted: what looks escaped already gets one more mark, for unescaping to remove.
"""

from .._core import Notice, ToolCall
from .._settings import Settings


class Escaper:
    """Escapes the outside text of one request, and remembers where it had to."""

    def __init__(self, settings: Settings) -> None:
        self._markup = settings.markup
        self._escape = settings.markup.escape
        self._trusted = settings.options.trusted_tools
        self._places: dict[str, None] = {}

    def listing(self, text: str) -> str:
        if (safe := self._escape(text)) is not text:
            self._places["the tools' descriptions"] = None
        return safe

    def calls(self, calls: list[ToolCall]) -> list[ToolCall]:
        if (safe := self._markup.escape_calls(calls, self._trusted)) is not calls:
            self._places["a past call"] = None
        return safe

    def result(self, tool: str, text: str) -> tuple[str, str]:
        """The tool's name and the text of its result."""
        escape = self._markup.escape_marked if tool in self._trusted else self._escape
        safe_tool, safe_text = escape(tool), escape(text)
        if safe_tool is not tool or safe_text is not text:
            self._places["a tool result"] = None
        return safe_tool, safe_text

    def label(self, value: object) -> object:
        """A call's id or a tool's name, which a chat template may write beside a result."""
        safe = self._escape(value) if isinstance(value, str) else value
        if safe is not value:
            self._places["an id or a name"] = None
        return safe

    def answer(self, text: str) -> str:
        """The assistant's past words. They may quote a result, which was unescaped for the user."""
        if (safe := self._markup.escape_turns(text)) is not text:
            self._places["a past answer"] = None
        return safe

    def own_words(self, text: str) -> str:
        """What the caller wrote. Its markup is meant, so it stays."""
        if (safe := self._markup.escape_marked(text)) is not text:
            self._places["a message"] = None
        return safe

    def text(self, text: str, place: str) -> str:
        """Any other text that the adapter moves into a message. `place` names it for the notice."""
        if (safe := self._markup.escape_turns(text)) is not text:
            self._places[place] = None
        return safe

    def notice(self) -> Notice | None:
        """Says that the model sees some text differently from how it was given, if it does."""
        if not self._places:
            return None
        return Notice("escaped", f"escaped the prompt's markup in {' and '.join(self._places)}")
