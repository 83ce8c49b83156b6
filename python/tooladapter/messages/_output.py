"""The events of content blocks. One block is open at a time."""

from typing import NamedTuple

from .._events import Call, CallStart
from .._json import Json, size_of
from .._translation.builder import Emit
from .._translation.turns import unknown_call_fields

UPSTREAM_FIELDS = "upstream_fields"
"""The key of a `tool_use` block that holds what upstream put on the call, and may want back."""

# Clients send thinking back only if it has a signature. Nothing checks this one.
_SIGNATURE = "dG9vbGFkYXB0ZXI="


class BlockKind(NamedTuple):
    """A block's type, the type of its deltas, and the key under which a delta has its piece."""

    type: str
    delta_type: str
    key: str


TEXT = BlockKind("text", "text_delta", "text")
THINKING = BlockKind("thinking", "thinking_delta", "thinking")
TOOL_USE = BlockKind("tool_use", "input_json_delta", "partial_json")


class Output:
    """Emits the `content` of one message, and keeps none of it."""

    def __init__(self, emit: Emit) -> None:
        self.size = 0
        """How many bytes have been written."""
        self.open_kind: BlockKind | None = None
        self._emit = emit
        self._index = -1
        self._delta: Json = {}

    def write(self, kind: BlockKind, text: str) -> None:
        """Adds to the open block. Text or thinking opens a new one if its kind has changed."""
        if self.open_kind is not kind:
            signature = {"signature": ""} if kind is THINKING else {}
            self._open(kind, {kind.key: ""} | signature)
        self.size += size_of(text)
        self._emit((self._delta, text))

    def add_call(self, call: Call) -> None:
        self.open_call(call)
        self.write(TOOL_USE, call.arguments)
        self.close()

    def open_call(self, call: Call | CallStart) -> None:
        fields: Json = {"id": call.id, "name": call.name, "input": {}}
        if unknown := unknown_call_fields(call.extra):
            fields[UPSTREAM_FIELDS] = unknown
        self._open(TOOL_USE, fields)

    def close_text(self) -> None:
        """Closes the open block unless it is a call, which is then unfinished."""
        if self.open_kind is not TOOL_USE:
            self.close()

    def close(self) -> None:
        """Closes the open block, if there is one."""
        if self.open_kind is THINKING:
            self._emit((self._template("signature_delta", "signature"), _SIGNATURE))
        if self.open_kind is not None:
            self._emit({"type": "content_block_stop", "index": self._index})
        self.open_kind = None

    def _open(self, kind: BlockKind, fields: Json) -> None:
        self.close()
        self._index += 1
        start = {"type": kind.type, **fields}
        self._emit({"type": "content_block_start", "index": self._index, "content_block": start})
        self.open_kind, self._delta = kind, self._template(kind.delta_type, kind.key)

    def _template(self, delta_type: str, key: str) -> Json:
        delta = {"type": delta_type, key: ""}
        return {"type": "content_block_delta", "index": self._index, "delta": delta}
