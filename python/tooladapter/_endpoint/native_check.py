"""Finds out whether an endpoint's own tools work, for `mode="auto"` and `tooladapter probe`.

Some servers accept `tools` and past calls, and then leave them out of the prompt without a word.
The count of prompt tokens shows that on any server: it rises only if the text was put in.
"""

from enum import Enum
from typing import NamedTuple

from .._chat import refusals
from .._chat.collect import collect
from .._chat.decode import error_in
from .._chat.errors import ReportedError, describe
from .._errors import UpstreamError
from .._io.runtime import Send
from .._json import Json, dumps
from .._plan import TOOL_FIELDS

# Every word is at least one token, whatever the tokenizer.
LONG_TEXT = " ".join(["north", "south", "east", "west"] * 25)
LEAST_RISE_FOR_LONG_TEXT = 60
"""More than a template adds for two empty turns, and well under the words of `LONG_TEXT`."""
_LEAST_RISE_FOR_TOOL = 10

QUESTION = {"role": "user", "content": "Save a note."}
TOOL = {
    "type": "function",
    "function": {
        "name": "save_note",
        "description": "Saves a short note in the user's notebook, where they can read it later.",
        "parameters": {
            "type": "object",
            "properties": {"text": {"type": "string", "description": "What the note says"}},
            "required": ["text"],
        },
    },
}
# Mistral's templates take only ids of nine letters and digits.
_CALL_ID = "call00001"

# Any other field of the caller's request is kept, since it may choose the route or the template.
_OF_THE_REPLY = (
    *TOOL_FIELDS,
    *("stream", "stream_options", "n", "max_tokens", "max_completion_tokens", "min_tokens"),
    *("response_format", "prediction", "reasoning", "reasoning_effort", "thinking"),
)


class Support(Enum):
    """What an endpoint does with one part of a request."""

    SHOWN = "shown"
    """It reaches the model."""
    DROPPED = "dropped"
    REFUSED = "refused"
    UNCOUNTED = "uncounted"
    """The endpoint gives no token counts, so a drop would go unseen."""


class Finding(NamedTuple):
    support: Support
    evidence: str
    """The token counts, or the endpoint's own words."""


class NativeCheck:
    """Makes up to four requests for one token each. An error that is no refusal is raised."""

    def __init__(self, send: Send, request: Json) -> None:
        """`request` supplies the model, and any fields that the endpoint needs."""
        self._send = send
        self._fields = {key: value for key, value in request.items() if key not in _OF_THE_REPLY}
        self._limit = "max_tokens"
        self._with_tool = 0

    async def tools(self) -> Finding:
        try:
            self._with_tool = await self.prompt_tokens([QUESTION], tools=[TOOL])
        except Exception as error:
            if refusals.TOOLS.search(refusals.complaint_of(error)):
                return Finding(Support.REFUSED, message_of(error))
            raise
        without = self._with_tool and await self.prompt_tokens([QUESTION])
        return compared(without, self._with_tool, _LEAST_RISE_FOR_TOOL, "a tool")

    async def history(self) -> Finding:
        """Whether past calls and their results are both shown. Call `tools` first."""
        call = await self._past_turn(LONG_TEXT, "Saved.", "a long past call")
        if call.support is not Support.SHOWN:
            return call
        result = await self._past_turn("Hello", LONG_TEXT, "a long result")
        return call if result.support is Support.SHOWN else result

    async def _past_turn(self, argument: str, result: str, described: str) -> Finding:
        function = {"name": "save_note", "arguments": dumps({"text": argument})}
        call = {"id": _CALL_ID, "type": "function", "function": function}
        messages: list[Json] = [
            QUESTION,
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": _CALL_ID, "content": result},
        ]
        try:
            count = await self.prompt_tokens(messages, tools=[TOOL])
        except Exception as error:
            complaint = refusals.complaint_of(error)
            if refusals.TOOLS.search(complaint) or refusals.ROLES.search(complaint):
                return Finding(Support.REFUSED, message_of(error))
            raise
        return compared(self._with_tool, count, LEAST_RISE_FOR_LONG_TEXT, described)

    async def prompt_tokens(self, messages: list[Json], **fields: object) -> int:
        """The count is zero if the endpoint gives none."""
        usage = (await self.complete(messages, 1, **fields)).get("usage")
        count = usage.get("prompt_tokens") if isinstance(usage, dict) else None
        return count if type(count) is int else 0

    async def complete(self, messages: list[Json], most_tokens: int, **fields: object) -> Json:
        request = self._fields | {"messages": messages, self._limit: most_tokens} | fields
        try:
            reply = await self._send(request)
        except Exception as error:
            newer_name = "max_completion_tokens"
            if self._limit == newer_name or newer_name not in refusals.complaint_of(error):
                raise
            self._limit = newer_name
            return await self.complete(messages, most_tokens, **fields)
        completion = reply if isinstance(reply, dict) else await collect(reply, "language")
        if report := error_in(completion):
            raise ReportedError(report)
        return completion


def compared(without: int, count: int, least_rise: int, added: str) -> Finding:
    """What the prompt's tokens, `without` something and with it, say of that thing."""
    if not (without and count):
        return Finding(Support.UNCOUNTED, "the reply has no count of prompt tokens")
    support = Support.SHOWN if count - without >= least_rise else Support.DROPPED
    return Finding(support, f"{added} took the prompt from {without} to {count} tokens")


def message_of(error: Exception) -> str:
    """The endpoint's complaint for a person to read: its message alone, without type or code."""
    complaint = refusals.complaint_of(error)
    said = describe(error)["error"] if isinstance(error, UpstreamError) else None
    message = said.get("message") if isinstance(said, dict) else said
    # `describe` makes a message up for a body that has none.
    is_its_own = isinstance(message, str) and message and message[:80] in complaint
    return str(message) if is_its_own else complaint
