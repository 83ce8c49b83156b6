"""Content blocks and the events that announce them. One block is open at a time."""

from typing import NamedTuple

from .._events import Call
from .._json import Json, dump_bytes, loads, size_of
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


class Block(NamedTuple):
    kind: BlockKind
    start: Json
    """The block as it is announced, before any delta."""
    pieces: list[str]

    def as_dict(self) -> Json:
        text = "".join(self.pieces)
        if self.kind is TOOL_USE:
            return self.start | {"input": loads(text)}
        signature = {"signature": _SIGNATURE} if self.kind is THINKING else {}
        return self.start | {self.kind.key: text} | signature

    def as_bytes(self) -> bytes:
        """A call's input is copied as text, since a float cannot hold every number in JSON."""
        if self.kind is not TOOL_USE:
            return dump_bytes(self.as_dict())
        arguments = "".join(self.pieces).encode(errors="backslashreplace")
        return with_member(self.start, "input", arguments)


def with_member(fields: Json, key: str, encoded_value: bytes) -> bytes:
    """`fields` as JSON, with a value for `key` that is JSON already. It must have other keys."""
    others = dump_bytes({name: value for name, value in fields.items() if name != key})
    return b'%b,"%b":%b}' % (others[:-1], key.encode(), encoded_value)


class Output:
    """The `content` of one message."""

    def __init__(self, emit: Emit) -> None:
        self.blocks: list[Block] = []
        self.open_kind: BlockKind | None = None
        self._emit = emit

    @property
    def size(self) -> int:
        """How many bytes have been written."""
        return sum(size_of("".join(block.pieces)) for block in self.blocks)

    def write(self, kind: BlockKind, text: str) -> None:
        """Adds text or thinking, in a new block if its kind has changed."""
        if self.open_kind is not kind:
            signature = {"signature": ""} if kind is THINKING else {}
            self._open(kind, {kind.key: ""} | signature)
        self._add_piece(kind, text)

    def add_call(self, call: Call) -> None:
        fields: Json = {"id": call.id, "name": call.name, "input": {}}
        if unknown := unknown_call_fields(call.extra):
            fields[UPSTREAM_FIELDS] = unknown
        self._open(TOOL_USE, fields)
        self._add_piece(TOOL_USE, call.arguments)
        self.close()

    def close(self) -> None:
        """Closes the open block, if there is one."""
        if self.open_kind is THINKING:
            self._emit_delta({"type": "signature_delta", "signature": _SIGNATURE})
        if self.open_kind is not None:
            self._emit({"type": "content_block_stop", "index": len(self.blocks) - 1})
        self.open_kind = None

    def _open(self, kind: BlockKind, fields: Json) -> None:
        self.close()
        start = {"type": kind.type, **fields}
        self._emit(
            {"type": "content_block_start", "index": len(self.blocks), "content_block": start}
        )
        self.blocks.append(Block(kind, start, []))
        self.open_kind = kind

    def _add_piece(self, kind: BlockKind, text: str) -> None:
        self.blocks[-1].pieces.append(text)
        self._emit_delta({"type": kind.delta_type, kind.key: text})

    def _emit_delta(self, delta: Json) -> None:
        self._emit({"type": "content_block_delta", "index": len(self.blocks) - 1, "delta": delta})
