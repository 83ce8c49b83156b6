"""`system` and `messages` as chat messages.

Messages has results among a user's blocks. Chat wants each as a message of its own, straight after
the assistant message with its call.
"""

import re
from itertools import count

from .._json import Json, dumps
from .._shapes import is_text, text_part
from .._translation.fields import Fields, OnNotice, dropped
from .._translation.turns import Turn, chat_messages, unknown_call_fields
from ._content import blocks_in, parts_of
from ._output import UPSTREAM_FIELDS
from ._tools import Toolbox

# Claude Code opens its system prompt with this line, whose values change. Left in, it would make
# the server read the whole prompt again instead of using its cache.
_BILLING_LINE = re.compile(r"\Ax-anthropic-billing-header:.*\n*")


def used_ids_in(request: Fields) -> set[str]:
    """`History.used_ids`, for a request that has not been translated and may be incomplete."""
    return {
        str(block.data.get("id"))
        for message in request.children("messages")
        if message.data.get("role") == "assistant"
        for block in blocks_in(message)
    }


class History:
    def __init__(self, toolbox: Toolbox, on_notice: OnNotice) -> None:
        """`toolbox` is told of the tools that the conversation adds and removes."""
        self.used_ids: set[str] = set()
        """The ids of the assistant's blocks, which a new call must not have."""
        self._toolbox, self._on_notice = toolbox, on_notice
        self._turns: list[Turn] = []
        self._assistant_turn = Turn("assistant")
        self._turn_by_call: dict[str, Turn] = {}

    def read(self, request: Fields, messages: list[Fields]) -> list[Json]:
        """The chat messages for a request's `system` and its `messages`."""
        if not messages:
            raise request.error("messages", "must hold at least one message")
        roles = [message.one_of("role", ("user", "assistant", "system")) for message in messages]
        last_user = dict(zip(roles, count())).get("user", -1)

        self._add_system(blocks_in(request, "system"), is_shown=True)
        for at, role, message in zip(count(), roles, messages):
            if role == "system":
                is_cleared = message.get("clear_at", str) == "next_user_message" and at < last_user
                self._add_system(blocks_in(message), is_shown=not is_cleared)
            elif message.data.get("content") is None:
                raise message.error("content", "is required")
            elif role == "user":
                self._add_user(blocks_in(message))
            else:
                self._add_assistant(blocks_in(message))
        return chat_messages(self._turns)

    def _add_system(self, blocks: list[Fields], *, is_shown: bool) -> None:
        parts = []
        for block in blocks:
            match block.require("type", str):
                case "tool_addition":
                    self._toolbox.add(block.child("tool"))
                case "tool_removal":
                    self._toolbox.remove(block.child("tool"))
                case "text":
                    text = _BILLING_LINE.sub("", block.require("text", str))
                    parts += [text_part(text)] if text else []
                case _:
                    parts += parts_of([block], self._on_notice)
        if parts and is_shown:
            self._turn_of("system").parts += parts

    def _add_user(self, blocks: list[Fields]) -> None:
        others = []
        for block in blocks:
            if block.require("type", str) == "tool_result":
                self._add_result(block)
            else:
                others.append(block)
        if others or not blocks:
            self._turn_of("user").parts += parts_of(others, self._on_notice)

    def _add_assistant(self, blocks: list[Fields]) -> None:
        turn = self._assistant_turn = self._turn_of("assistant")
        for block in blocks:
            self.used_ids.add(str(block.data.get("id")))
            match block.require("type", str):
                case "tool_use":
                    turn.calls.append(call := _call(block))
                    self._turn_by_call[call["id"]] = turn
                case "thinking":
                    turn.reasoning += filter(None, [block.require("thinking", str)])
                case "redacted_thinking":
                    self._on_notice(dropped(block.path, "encrypted reasoning"))
                case _:
                    turn.parts += parts_of([block], self._on_notice)

    def _add_result(self, result: Fields) -> None:
        call_id, content = result.name("tool_use_id"), result.data.get("content")
        if type(content) is not str:
            content = self._parts_of(result)
        if result.get("is_error", bool):
            content = _as_error([text_part(content)] if isinstance(content, str) else content)
        turn = self._turn_by_call.get(call_id)
        # If its call was trimmed away, the endpoint judges whether that will do.
        if turn is not self._assistant_turn:
            self._turns.append(turn := Turn("tool"))
        turn.results.append({"role": "tool", "tool_call_id": call_id, "content": content})

    def _parts_of(self, result: Fields) -> list[Json]:
        blocks = blocks_in(result)
        parts = parts_of(blocks, self._on_notice)
        for block in blocks:
            if block.data["type"] == "tool_reference":
                self._toolbox.load(block.name("tool_name"))
        return parts

    def _turn_of(self, role: str) -> Turn:
        """The turn that a message belongs to. Neighbouring messages of one role are one turn."""
        turn = self._turns[-1] if self._turns else None
        if turn is None or turn.results or turn.role != role:
            self._turns.append(turn := Turn(role))
        return turn


def _call(block: Fields) -> Json:
    given = block.data.get("input")
    try:
        arguments = dumps(given if type(given) is dict else block.child("input").data)
    except ValueError:
        raise block.error("input", "must hold only JSON values") from None
    function = {"name": block.name(), "arguments": arguments}
    call = {"id": block.name("id"), "type": "function", "function": function}
    if UPSTREAM_FIELDS in block.data:
        call |= unknown_call_fields(block.child(UPSTREAM_FIELDS).data)
    return call


def _as_error(parts: list[Json]) -> list[Json]:
    """Chat has no flag for a call that failed, so the result says it in words."""
    if parts and is_text(parts[0]) and parts[0]["text"]:
        return [text_part(f"Error: {parts[0]['text']}"), *parts[1:]]
    return [text_part("Error: the call failed."), *parts]
