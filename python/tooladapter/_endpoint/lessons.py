"""What has been learned of each model at each endpoint, which all callers share.

No caller's input may change another's requests. So a lesson covers only the requests that have all
that could have caused the refusal, and every lesson expires.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from .._json import Json
from .._plan import TOOL_FIELDS
from .._settings.resolved import LONGEST_MODEL_NAME, Settings
from .._try import Change, Workaround
from .discovery import Discovery
from .raw.driver import HEADER_FIELDS

LIFETIME_SECONDS = 3600
_SECONDS_FOR_A_FAILURE = 60
# Model names and all that a lesson holds come from callers, so their numbers are bounded.
_MOST_ENDPOINTS = 1024
_MOST_LESSONS = 32

_ROUTING_FIELDS = ("provider", "chat_template", "chat_template_kwargs", "enable_thinking")
_CHAT_FIELDS = frozenset(
    (
        *TOOL_FIELDS,
        *("model", "messages", "response_format", "stream", "stream_options", "n", "stop", "seed"),
        *("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "logit_bias"),
        *("max_tokens", "max_completion_tokens", "min_tokens", "logprobs", "top_logprobs"),
        *("reasoning", "reasoning_effort", "thinking", "prediction", "modalities", "audio"),
        *("user", "metadata", "store", "prompt_cache_key", "safety_identifier", "verbosity"),
        *("extra_headers", "default_headers", "timeout"),
    )
)
_THINKING_SWITCHES = (
    *("reasoning_effort", "reasoning", "reasoning_format", "include_reasoning"),
    *("thinking", "think"),
)
_SETTINGS = (*TOOL_FIELDS, "response_format", "reasoning_effort", "stream_options")


class Scope(Enum):
    """The requests that a lesson covers."""

    ENDPOINT = auto()
    """All of them."""
    SETTINGS = auto()
    """Those with the same system message, tools and formats."""
    REQUEST = auto()
    """The same request, as when a client retries."""


class Lesson(NamedTuple):
    workarounds: frozenset[Workaround]
    scope: Scope = Scope.ENDPOINT
    length: int = 0
    """How many messages the request had. It spares most other requests the digest."""
    digest: int = 0

    @classmethod
    def of(cls, workarounds: frozenset[Workaround], scope: Scope, request: Json) -> "Lesson":
        if scope is Scope.ENDPOINT:
            return cls(workarounds)
        messages = request["messages"]
        if scope is Scope.REQUEST:
            return cls(workarounds, scope, len(messages), hash(repr(request)))
        opening = [one for one in messages[:1] if _role_of(one) != "user"]
        return cls(workarounds, scope, 0, hash(repr([opening, *map(request.get, _SETTINGS)])))

    def covers(self, request: Json) -> bool:
        is_possible = self.length in (0, len(request["messages"]))
        return is_possible and self == Lesson.of(self.workarounds, self.scope, request)


NO_TOOLS = Lesson(frozenset({Workaround(Change.AVOID_NATIVE)}))
"""The endpoint has no working tools of its own."""


class Surveyed(NamedTuple):
    """What the endpoint has said of itself, and the model's settings in the light of that."""

    found: Discovery
    settings: Settings


def _role_of(message: object) -> object:
    return message.get("role") if isinstance(message, dict) else None


class Lessons:
    """Those of one model at one endpoint.

    Threads share it without a lock: each table is replaced and never changed, and a lesson that a
    race loses is learned again.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self._expiries: dict[Lesson, float] = {}
        self._suspected: frozenset[Lesson] = frozenset()
        self._openings: dict[int, tuple[bool, float]] = {}
        self._surveys: dict[int | None, tuple[Surveyed, float]] = {}
        self.read_only: dict[int, bool] = {}
        """The model's answers on which tools only read, which `ReadOnlyTools` keeps bounded."""
        self.under_way: dict[tuple[int, str], Any] = {}
        """The questions that a caller is now putting to the endpoint, by process id and name."""
        self.checked_until = float("-inf")
        """When the last check's verdict expires."""

    def workarounds(self, request: Json) -> frozenset[Workaround]:
        """What the endpoint is known to need for this request."""
        if not self._expiries:
            return frozenset()
        now = self.clock()
        current = (lesson for lesson, expiry in self._expiries.items() if expiry > now)
        return frozenset().union(*(one.workarounds for one in current if one.covers(request)))

    def learn(self, lesson: Lesson) -> None:
        now = self.clock()
        current = [entry for entry in self._expiries.items() if entry[1] > now]
        # Lessons of the endpoint come last, so that no caller's own can crowd them out.
        current.sort(key=lambda entry: entry[0].scope is Scope.ENDPOINT)
        self._expiries = dict([*current[1 - _MOST_LESSONS :], (lesson, now + LIFETIME_SECONDS)])

    def suspect(self, lesson: Lesson) -> None:
        """Notes a guess that worked. The error may have been passing, so it must work twice."""
        if lesson in self._suspected:
            self.learn(lesson)
        elif len(self._suspected) < _MOST_LESSONS:
            self._suspected |= {lesson}

    def clear_suspicions(self) -> None:
        """A request has been taken as it was."""
        self._suspected &= {NO_TOOLS}  # Only a check can clear that.

    def surveyed(self, credentials: int) -> Surveyed | None:
        """What the endpoint has told anyone, or else how it has just answered these keys."""
        entries = filter(None, map(self._surveys.get, (None, credentials)))
        return next((known for known, expiry in entries if expiry > self.clock()), None)

    def note_survey(self, known: Surveyed, credentials: int | None) -> None:
        """With `credentials` it is a failure, which holds only for those keys, and not for long."""
        lifetime = LIFETIME_SECONDS if credentials is None else _SECONDS_FOR_A_FAILURE
        kept = self._surveys if len(self._surveys) < _MOST_LESSONS else {}
        self._surveys = kept | {credentials: (known, self.clock() + lifetime)}

    def began_in_reasoning(self, request: Json) -> bool | None:
        """Whether the last reply to a request with these switches began inside a thought."""
        if not self._openings:
            return None
        began, expiry = self._openings.get(_digest(request, _THINKING_SWITCHES), (None, 0.0))
        return began if expiry > self.clock() else None

    def note_opening(self, request: Json, began_in_reasoning: bool) -> None:
        kept = self._openings if len(self._openings) < _MOST_LESSONS else {}
        opening = began_in_reasoning, self.clock() + LIFETIME_SECONDS
        self._openings = kept | {_digest(request, _THINKING_SWITCHES): opening}


def routing_of(request: Json, *, is_for_function: bool) -> Json:
    """The fields that choose the server or the template. Requests must share them to share lessons.

    A function, such as LiteLLM's, may take its address and key in any field that chat lacks.
    """
    if is_for_function:
        return {name: value for name, value in request.items() if name not in _CHAT_FIELDS}
    return {name: request[name] for name in _ROUTING_FIELDS if name in request}


def fields_for_own_request(request: Json, routing: Json) -> Json:
    """What a request of the adapter's own takes from the caller's. More might sway its answer."""
    return {name: request[name] for name in ("model", *HEADER_FIELDS, *routing) if name in request}


def lessons_finder(clock: Callable[[], float]) -> Callable[[str, object, Json], Lessons]:
    """Gives what finds the lessons of an upstream, model and routing. The least used are lost."""
    by_key = lru_cache(_MOST_ENDPOINTS)(lambda *key: Lessons(clock))

    def find(upstream: str, model: object, routing: Json) -> Lessons:
        return by_key(upstream, str(model)[-LONGEST_MODEL_NAME:], hash(repr(routing)))

    return find


def _digest(request: Json, fields: tuple[str, ...]) -> int:
    return 0 if request.keys().isdisjoint(fields) else hash(repr([*map(request.get, fields)]))
