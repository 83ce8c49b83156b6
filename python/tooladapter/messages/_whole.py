"""A whole message, which is what the events of its stream add up to."""

from collections import defaultdict

from .._json import Json, dump_bytes, loads
from .._translation.fields import JsonObject, OnNotice
from ._builder import MessageBuilder


def from_chat_completion(
    completion: JsonObject, request: JsonObject | None = None, *, on_notice: OnNotice | None = None
) -> Json:
    """Translate a chat completion, a dict or the SDK's object, into a message.

    `request` is the Messages request that it answers. An error body or a malformed completion gives
    an error body, whose `type` is `error`. A truncated call is dropped and reported to `on_notice`,
    or else logged.
    """
    message = read_completion(completion, request, on_notice)
    for block in message.get("content", ()):
        if "input" in block:
            block["input"] = loads(block["input"])
    return message


def read_completion(
    completion: JsonObject,
    request: JsonObject | None,
    on_notice: OnNotice | None,
    chat_request: Json | None = None,
    used_ids: set[str] | None = None,
) -> Json:
    """The message or the error body. Each call's `input` is still JSON text."""
    events: list[Json] = []
    builder = MessageBuilder(
        request,
        emit=events.append,
        on_notice=on_notice,
        chat_request=chat_request,
        used_ids=used_ids,
    )
    builder.read_completion(completion)
    if events[-1]["type"] == "error":
        return events[-1]
    ending = events[-2]
    outcome = {"content": _blocks_of(events), **ending["delta"], "usage": ending["usage"]}
    return builder.envelope() | outcome


def encode_message(message: Json) -> bytes:
    """Copies each call's `input` as text, since a float cannot hold every number in JSON."""
    blocks = (
        _with_member(block, "input", block["input"].encode(errors="backslashreplace"))
        if "input" in block
        else dump_bytes(block)
        for block in message["content"]
    )
    return _with_member(message, "content", b"[%b]" % b",".join(blocks))


def _blocks_of(events: list[Json]) -> list[Json]:
    blocks: list[Json] = []
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(event["content_block"])
        elif event["type"] == "content_block_delta":
            (key,) = event["delta"].keys() - {"type"}
            pieces[event["index"], key].append(event["delta"][key])
    for (index, key), texts in pieces.items():
        blocks[index]["input" if key == "partial_json" else key] = "".join(texts)
    return blocks


def _with_member(fields: Json, key: str, encoded_value: bytes) -> bytes:
    """`fields` as JSON, with a value for `key` that is JSON already. It must have other keys."""
    others = dump_bytes({name: value for name, value in fields.items() if name != key})
    return b'%b,"%b":%b}' % (others[:-1], key.encode(), encoded_value)
