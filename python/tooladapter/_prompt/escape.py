"""The one step through which outside text enters a prompt."""

from .._core import Notice, ToolCall
from .._settings import Settings
from .._settings.markup import Markup

_TOKENS = Markup()
_IN_LISTING = Markup(["tools"])


class Escaper:
    """Escapes the outside text of one request, and remembers where it had to."""

    def __init__(self, settings: Settings) -> None:
        self._in_results = settings.result_markup
        self._trusted = settings.options.trusted_tools
        self._places: dict[str, None] = {}

    def listing(self, text: str) -> str:
        return self._escape(_IN_LISTING, text, "the tools' descriptions")

    def call(self, call: ToolCall) -> ToolCall:
        name, arguments = call.name, call.arguments
        if name in self._trusted:
            return call
        safe_name = self._escape(_TOKENS, name, "a past call")
        safe_arguments = self._escape(_TOKENS, arguments, "a past call")
        if safe_name is name and safe_arguments is arguments:
            return call
        return ToolCall(call.id, safe_name, safe_arguments)

    def result(self, tool: str, text: str) -> tuple[str, str]:
        """The tool's name and the text of its result."""
        if tool in self._trusted:
            return tool, text
        markup, place = self._in_results, "a tool result"
        return self._escape(markup, tool, place), self._escape(markup, text, place)

    def text(self, text: str, place: str) -> str:
        """Any other text that the adapter moves into a message. `place` names it for the notice."""
        return self._escape(_TOKENS, text, place)

    def notice(self) -> Notice | None:
        """Says that the model sees some text differently from how it was given, if it does."""
        if not self._places:
            return None
        return Notice("escaped", f"escaped the prompt's markup in {' and '.join(self._places)}")

    def _escape(self, markup: Markup, text: str, place: str) -> str:
        escaped = markup.escape(text)
        if len(escaped) == len(text):
            return text
        self._places[place] = None
        return escaped
