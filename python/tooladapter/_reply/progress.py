"""What a request's history shows of how an agent's task is going. Nudges are decided from this."""

import re
from collections.abc import Iterator
from functools import cached_property

from .._core import list_tools
from .._events import Call
from .._json import Json, dumps, loads, plain
from .._plan import Plan
from .._shapes import call_identity, split_content

# Each value costs one search of the conversation, so their number is bounded.
_MOST_SEARCHES = 64

_LONGEST_READ = 2000
_RESULTS = ("tool", "function")

_REFERENCE = re.compile(r"[A-Za-z]+[-_#]\d+|#\d+|[\w/@.-]{2,80}\.[a-z]{2,4}")
_FAILURE = re.compile(
    r"""\s*(?:\{\s*["']errors?["']\s*:\s*(?!\s|null|false|none|\[\]|"")|\w*error\b)""", re.I
)
_UNFINISHED = re.compile(r"\b(?:pending|running|queued|in.progress|processing|waiting|not yet)\b")
_ID_KEY = re.compile(r"(?:^|_)(?i:id)$|[a-z]I[dD]$")
_PLACEHOLDER = re.compile(r"<[\w -]+>")
_IDENTIFIER = re.compile(r"(?=\D*\d|[^@]*@|[^_]*_)[\w@.#-]+")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d(?:-\d\d(?:T.*)?)?|\d\d?-\d\d?-\d{4}|\d+(?:[ap]m)", re.I)
_READING_NAME = re.compile(
    r"(?:^|[_.-])(?:get|list|find|search|look|read|check|fetch|query|show|view|describe)", re.I
)
_CHANGING_VERBS = (
    "set|update|edit|write|change|move|delete|remove|cancel|close|send|transfer|pay|switch|turn"
    "|book|reserve|renew|restart|stop|start|scale"
)
_RELATIVE_VERBS = "increase|decrease|raise|lower|reduce|extend|shorten"
_CHANGING_NAME = re.compile(rf"(?:^|[_.-])(?i:{_CHANGING_VERBS})(?![a-z])")
_CONDITION = re.compile(r"\b(?:if|unless) (?!you\b|possible)", re.I)
_RELATIVE_CHANGE = re.compile(
    r"\b(?:double|halve|append|prepend|keep the (?:other|rest)|same .{1,40} as"
    rf"|(?:{_RELATIVE_VERBS}) .{{0,80}}\bby\b)",
    re.I,
)
_COMMAND = re.compile(
    r"(?:^|[.,;] |\b(?:and|then|please) )"
    rf"(?:{_CHANGING_VERBS}|{_RELATIVE_VERBS}|double|halve|add|save|email|(?:re)?assign) ",
    re.I,
)
_NAME_WORD = re.compile(r"[A-Za-z][a-z]{3,}")
_CLOCK_TIME = re.compile(r"(\d\d?):\d\d")
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
_NUMBER_WORD = re.compile(
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty"
    r"|fifty|sixty|seventy|eighty|ninety|hundred|thousand|million|dozen|half|quarter)\b"
)


class Progress:
    """Reads the messages since the user last spoke. The request has already been checked."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._messages: list[Json] = list(map(plain, plan.request["messages"]))
        self._searches_left = _MOST_SEARCHES
        self.tools_used: set[str] = set()
        self.answered: set[str] = set()
        """The calls of the last step, unless a result says that there is more to wait for."""
        self.failures = 0
        self.error = ""
        """The beginning of a result of the last step that reports a failure."""
        roles = [message.get("role") for message in reversed(self._messages)]
        start = len(roles) - roles.index("user") if "user" in roles else 0
        self._question = _text_of(self._messages[start - 1])[-_LONGEST_READ:] if start else ""
        for message in self._messages[start:]:
            if message.get("role") in _RESULTS:
                self._read_result(_text_of(message))
            elif calls := list(_calls_of(message)):
                self.tools_used.update(name for name, _ in calls)
                self.answered = {call_identity(*call) for call in calls}
                self.error = ""

    def _read_result(self, text: str) -> None:
        if _FAILURE.match(text):
            self.failures += 1
            self.error = text[:_LONGEST_READ]
        elif _UNFINISHED.search(text.casefold()):
            self.answered.clear()

    @property
    def has_unchecked_reference(self) -> bool:
        """The user has just named an id, a file or an address, and no tool has ever been called."""
        if any(message.get("role") in _RESULTS for message in self._messages):
            return False
        words = self._question.split()
        return any(_REFERENCE.fullmatch(word.strip("\"'`().,:;?!")) for word in words)

    @cached_property
    def _listing(self) -> str:
        tools = self._plan.tools
        return list_tools(tools, True, self._plan.options.blocked_tools) if tools else ""

    @cached_property
    def _functions(self) -> list[Json]:
        listed = map(loads, filter(None, self._listing.split("\n")))
        return [function for function in listed if self._plan.allows(function["name"])]

    @cached_property
    def _known_text(self) -> str:
        """All that the model has been shown, but for the arguments that it wrote itself."""
        return "\n".join([*map(_text_of, self._messages), self._listing]).casefold()

    @cached_property
    def _known_numbers(self) -> set[str]:
        return {_digits(number) for number in _NUMBER.findall(self._known_text)}

    def is_blind_change(self, call: Call) -> bool:
        """Whether `call` changes something first, though the request depends on how it is now."""
        is_first_change = not self.tools_used and _CHANGING_NAME.search(call.name)
        question = self._question
        depends_on_state = _CONDITION.search(question) or _RELATIVE_CHANGE.search(question)
        return bool(is_first_change and depends_on_state)

    def tools_that_could_finish(self) -> list[str]:
        """The tools that change things, if the user ordered a change and the model has only read."""
        has_only_read = self.tools_used and all(map(_READING_NAME.search, self.tools_used))
        is_ordered = _COMMAND.search(self._question) and not _CONDITION.search(self._question)
        if self.failures or not (has_only_read and is_ordered):
            return []
        names = (function["name"] for function in self._functions)
        return sorted(filter(_CHANGING_NAME.search, names), key=self._relevance, reverse=True)

    def _relevance(self, tool: str) -> int:
        """How many words of the tool's name the user's message has."""
        question = self._question.lower()
        return sum(word.lower().rstrip("s") in question for word in _NAME_WORD.findall(tool))

    def guessed_argument(self, call: Call) -> str | None:
        """The name of an argument whose value the model cannot have read anywhere."""
        members = _arguments_of(call).items()
        return next((key for key, value in members if self._is_guess(key, value)), None)

    def _is_guess(self, key: str, value: object) -> bool:
        if not isinstance(value, str):
            return type(value) in (int, float) and self._is_new_number(str(value))
        if time := _CLOCK_TIME.fullmatch(value):
            return self._is_new_number(time[1]) and self._is_new_number(str(int(time[1]) % 12))
        return _is_identifier(key, value) and not self._is_known(value)

    def _is_new_number(self, number: str) -> bool:
        # Once there are results, a new number is most likely arithmetic on them.
        is_plausible = self.tools_used or _digits(number) in ("", "1")
        return not (is_plausible or _digits(number) in self._known_numbers or self._spells_numbers)

    @cached_property
    def _spells_numbers(self) -> bool:
        return bool(_NUMBER_WORD.search(self._known_text))

    def _is_known(self, value: str) -> bool:
        self._searches_left -= 1
        return self._searches_left < 0 or value.casefold() in self._known_text

    def tools_that_could_give(self, call: Call, key: str = "") -> list[str]:
        """The other tools that can be called without `key`, the likeliest first.

        If any of them are named as if they only read, the rest are left out.
        """
        usable = [f for f in self._functions if f["name"] != call.name and key not in _required(f)]
        readers = [function for function in usable if _READING_NAME.search(function["name"])]
        given = _arguments_of(call)

        def likelihood(function: Json) -> tuple[bool, int]:
            shares_an_argument = any(name in given for name in _required(function))
            return shares_an_argument, self._relevance(function["name"])

        return [f["name"] for f in sorted(readers or usable, key=likelihood, reverse=True)]


def _arguments_of(call: Call) -> Json:
    try:
        arguments = loads(call.arguments)
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def _required(function: Json) -> list[str]:
    required = (function.get("parameters") or {}).get("required")
    return list(map(str, required)) if isinstance(required, list) else []


def _calls_of(message: Json) -> Iterator[tuple[str, str]]:
    """The name and arguments of each call in a message."""
    entries = map(plain, message.get("tool_calls") or [{"function": message.get("function_call")}])
    for entry in entries if message.get("role") == "assistant" else ():
        if call := plain(entry.get("custom" if entry.get("type") == "custom" else "function")):
            arguments = call.get("arguments")
            yield call["name"], arguments if isinstance(arguments, str) else dumps(arguments)


def _text_of(message: Json) -> str:
    return split_content(message.get("content"))[0]


def _is_identifier(key: str, value: str) -> bool:
    """Whether `value` is of a kind that must be copied exactly, rather than composed."""
    if _ID_KEY.search(key) or _PLACEHOLDER.fullmatch(value):
        return True
    return bool(_IDENTIFIER.fullmatch(value)) and not _DATE_OR_TIME.fullmatch(value)


def _digits(number: str) -> str:
    """The significant digits, so that 5% matches 0.05 and 1,500 matches 1.5."""
    return re.sub(r"\D", "", number.partition("e")[0]).strip("0")
