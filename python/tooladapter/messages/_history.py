"""`system` and `messages` as chat messages.

Messages has results among a user's blocks. Chat wants each as a message of its own, straight after
the assistant message with its call.
"""

import re
from itertools import count

from .._json import Json, dumps
from .._shapes import text_part
from .._translation.fields import Fields, OnNotice, dropped
from .._translation.turns import Turn, add_aside, chat_messages, unknown_call_fields, with_status
from .._translation.unavailable import as_record
from ._content import blocks_in, is_content, parts_of
from ._output import UPSTREAM_FIELDS
from ._tools import Toolbox

# Claude Code opens its system prompt with this line, whose values change. Left in, it would make
# the server read the whole prompt again instead of using its cache.
_BILLING_LINE = re.compile(r"\Ax-anthropic-billing-header:.*\n*")


def used_ids_in(request: Fields) -> set[str]:
    """The ids of the assistant's blocks, which a new call must not have."""
    return {
        str(block.data.get("id"))
        for message in request.children("messages")
        if message.data.get("role") == "assistant"
        for block in blocks_in(message)
    }


def ends_in_prefill(chat: list[Json], messages: list[Fields]) -> bool:
    """Whether the reply is to continue an assistant's text. `chat` is `messages`, translated."""
    if not chat or chat[-1]["role"] != "assistant" or "tool_calls" in chat[-1]:
        return False
    blocks = blocks_in(messages[-1])
    return bool(blocks and blocks[-1].data.get("text"))


class History:
    def __init__(self, toolbox: Toolbox, on_notice: OnNotice) -> None:
        """`toolbox` is told of the tools that the conversation adds and removes."""
        self._toolbox, self._on_notice = toolbox, on_notice
        self._turns: list[Turn] = []
        self._assistant_turn = Turn("assistant")
        self._turn_by_call: dict[str, Turn] = {}
        """The calls that the assistant has made since anyone else spoke."""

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
            if block.require("type", str) != "text":
                parts += self._read_block(block)
            elif text := _BILLING_LINE.sub("", block.require("text", str)):
                parts.append(text_part(text))
        if parts and is_shown:
            self._turn_of("system").parts += parts

    def _add_user(self, blocks: list[Fields]) -> None:
        parts = []
        for block in blocks:
            if block.require("type", str) == "tool_result":
                self._add_result(block)
            else:
                parts += self._read_block(block)
        if parts or not blocks:
            self._turn_of("user").parts += parts

    def _add_assistant(self, blocks: list[Fields]) -> None:
        turn = self._turn_of("assistant")
        if turn is not self._assistant_turn:
            self._turn_by_call.clear()
        for block in blocks:
            match block.require("type", str):
                case "tool_use":
                    turn.calls.append(call := _call(block))
                    self._turn_by_call[call["id"]] = turn
                case "thinking":
                    turn.reasoning += filter(None, [block.require("thinking", str)])
                case "redacted_thinking":
                    self._on_notice(dropped(block.path, "encrypted reasoning"))
                case kind if is_content(kind):
                    turn.parts += parts_of([block], self._on_notice)
                case _ if parts := self._read_block(block):
                    add_aside(self._turns, parts)
                    turn = self._turn_of("assistant")
        self._assistant_turn = turn

    def _read_block(self, block: Fields) -> list[Json]:
        """The parts of a block that any role may have. Some blocks change the tools instead."""
        match block.data["type"]:
            case "tool_addition" | "tool_removal":
                return [] if self._toolbox.change(block) else [as_record(block, self._on_notice)]
            case "compaction":
                for change in block.children("tool_changes"):
                    self._toolbox.change(change)
                summary = block.get("content", str)  # A compaction that failed has none.
                return [text_part(f"Summary of what came before:\n{summary}")] if summary else []
            case "fallback":  # It marks a change of model, and Claude is not shown it either.
                return []
            case _:
                return parts_of([block], self._on_notice)

    def _add_result(self, result: Fields) -> None:
        call_id, content = result.name("tool_use_id"), result.data.get("content")
        if type(content) is not str:
            content = self._parts_of(result)
        if status := "failed" if result.get("is_error", bool) else result.get("status", str):
            content = with_status(content, status)
        turn = self._turn_by_call.get(call_id)
        # If its call was trimmed away, the endpoint judges whether that will do.
        if turn is None:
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
