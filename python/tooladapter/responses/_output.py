"""Output items and the events that announce them. One item is open at a time."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .._events import Call
from .._json import Json, loads
from .._shapes import custom_input
from .._translation.builder import Emit, new_id
from .._translation.turns import unknown_call_fields
from ._tools import ToolId


class Channel(NamedTuple):
    """A kind of text: the item that holds it, its part's type, and the part's key for it."""

    item_type: str
    part_type: str
    key: str


REASONING = Channel("reasoning", "reasoning_text", "text")
TEXT = Channel("message", "output_text", "text")
REFUSAL = Channel("message", "refusal", "refusal")

# For each kind of tool: the prefix of its items' ids, their type, and their key for the arguments.
_NAMED_CALLS = {
    "function": ("fc", "function_call", "arguments"),
    "custom": ("ctc", "custom_tool_call", "input"),
}


@dataclass
class _Part:
    channel: Channel
    address: Json
    pieces: list[str] = field(default_factory=list)
    logprobs: list[Json] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.delta = {
            "type": f"response.{self.channel.part_type}.delta",
            **self.address,
            "delta": "",
        }
        if self.channel is TEXT:
            self.delta["logprobs"] = []

    def as_json(self) -> Json:
        part: Json = {"type": self.channel.part_type, self.channel.key: "".join(self.pieces)}
        if self.channel is TEXT:
            part.update(annotations=[], logprobs=list(self.logprobs))
        return part


class Output:
    """The `output` of one response. `items` are those that are done."""

    def __init__(self, emit: Emit) -> None:
        self.items: list[Json] = []
        self.has_call = False
        self._emit = emit
        self._item: Json = {}
        self._done_parts: list[Json] = []
        self._part: _Part | None = None
        self._call_key = ""
        self._call_delta: Json = {}

    def is_writing(self, channel: Channel) -> bool:
        """Whether more text of this kind would continue the open part."""
        return self._part is not None and self._part.channel is channel

    def write(self, channel: Channel, text: str, logprobs: list[Json] | None = None) -> None:
        """Add text, in a new part or item if its kind has changed."""
        part = self._part
        if part is None or part.channel is not channel:
            part = self._open_part(channel)
        part.pieces.append(text)
        if logprobs:
            part.logprobs += logprobs
        self._emit((part.delta | {"logprobs": logprobs} if logprobs else part.delta, text))

    def end_text(self, status: str = "completed") -> None:
        """Close the open message or reasoning item, if there is one."""
        if self._part is None:
            return
        self._close_part(self._part)
        content, self._done_parts = self._done_parts, []
        # The SDK's `parse` would otherwise take text beside a call for the structured answer.
        phase = {"phase": "commentary"} if self.has_call and self._item["type"] == "message" else {}
        self._close_item(status, content=content, **phase)

    def add_call(self, call: Call, tool: ToolId) -> None:
        """Add a finished call, as the kind of item that the client declared its tool to be."""
        if tool.kind in _NAMED_CALLS:
            text = custom_input(call.arguments) if tool.kind == "custom" else call.arguments
            self.open_call(call.id, tool)
            self.write_call(text)
            self.close_call(call, text)
            return
        self.has_call = True
        self.end_text()
        self._open_item(
            "tsc", "tool_search_call", call_id=call.id, execution="client", arguments={}
        )
        self._close_call(call, arguments=_parsed(call.arguments))

    def open_call(self, call_id: str, tool: ToolId) -> None:
        """Announce a call to a function or a custom tool. It joins `items` when it is closed."""
        self.has_call = True
        self.end_text()
        prefix, item_type, self._call_key = _NAMED_CALLS[tool.kind]
        fields = ({"namespace": tool.namespace} if tool.namespace else {}) | {self._call_key: ""}
        self._open_item(prefix, item_type, call_id=call_id, name=tool.name, **fields)
        self._call_delta = self._call_event("delta", delta="")

    def write_call(self, text: str) -> None:
        self._emit((self._call_delta, text))

    def close_call(self, call: Call, text: str) -> None:
        """`text` is all that was written."""
        # Older SDKs require `name` on this event.
        self._emit(self._call_event("done", name=self._item["name"], **{self._call_key: text}))
        self._close_call(call, **{self._call_key: text})

    def _call_event(self, stage: str, **fields: object) -> Json:
        event_type = f"response.{self._item['type']}_{self._call_key}.{stage}"
        return {"type": event_type, **self._address(), **fields}

    def _close_call(self, call: Call, **fields: object) -> None:
        self._item = self._item | unknown_call_fields(call.extra)
        self._close_item("completed", **fields)

    def _open_part(self, channel: Channel) -> _Part:
        if self._part is not None and self._part.channel.item_type == channel.item_type:
            self._close_part(self._part)
        elif channel is REASONING:
            self.end_text()
            # Reasoning has no part events, so its one part is there from the start.
            empty = _Part(REASONING, {}).as_json()
            self._open_item("rs", "reasoning", summary=[], content=[empty])
        else:
            self.end_text()
            self._open_item("msg", "message", role="assistant", content=[])
        self._part = _Part(channel, {**self._address(), "content_index": len(self._done_parts)})
        self._announce_part("added", self._part, self._part.as_json())
        return self._part

    def _close_part(self, part: _Part) -> None:
        done = part.as_json()
        body = {key: done[key] for key in (part.channel.key, "logprobs") if key in done}
        self._emit({"type": f"response.{part.channel.part_type}.done", **part.address, **body})
        self._announce_part("done", part, done)
        self._done_parts.append(done)
        self._part = None

    def _announce_part(self, stage: str, part: _Part, state: Json) -> None:
        if part.channel is not REASONING:
            self._emit({"type": f"response.content_part.{stage}", **part.address, "part": state})

    def _open_item(self, prefix: str, item_type: str, **fields: object) -> None:
        self._item = {"id": new_id(prefix), "type": item_type, "status": "in_progress", **fields}
        self._announce_item("added")

    def _close_item(self, status: str, **fields: object) -> None:
        self._item = {**self._item, "status": status, **fields}
        self._announce_item("done")
        self.items.append(self._item)

    def _announce_item(self, stage: str) -> None:
        event_type = f"response.output_item.{stage}"
        self._emit({"type": event_type, "output_index": len(self.items), "item": self._item})

    def _address(self) -> Json:
        return {"item_id": self._item["id"], "output_index": len(self.items)}


def _parsed(arguments: str) -> object:
    try:
        return loads(arguments)
    except ValueError:
        return arguments
