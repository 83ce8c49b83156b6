"""A whole message, which is what the events of its stream add up to."""

from collections import defaultdict

from .._json import Encoded, Json, dump_bytes, loads
from .._translation.builder import Delta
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
    *,
    are_calls_checked: bool = False,
) -> Json:
    """The message or the error body. Each call's `input` is still JSON text."""
    emitted: list[Json | Delta] = []
    builder = MessageBuilder(
        request, emit=emitted.append, on_notice=on_notice, chat_request=chat_request
    )
    builder.are_calls_checked = are_calls_checked
    builder.read_completion(completion)
    events = [event for event in emitted if isinstance(event, dict)]
    if events[-1]["type"] == "error":
        return events[-1]
    ending = events[-2]
    outcome = {"content": _blocks_of(emitted), **ending["delta"], "usage": ending["usage"]}
    return builder.envelope() | outcome


def encode_message(message: Json) -> bytes:
    """Copies each call's `input` as text, since a float cannot hold every number in JSON."""
    for block in message["content"]:
        if "input" in block:
            block["input"] = Encoded(block["input"].encode(errors="backslashreplace"))
    return dump_bytes(message)


def _blocks_of(events: list[Json | Delta]) -> list[Json]:
    blocks: list[Json] = []
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        if isinstance(event, tuple):
            template, text = event
            (key,) = template["delta"].keys() - {"type"}
            pieces[template["index"], key].append(text)
        elif event["type"] == "content_block_start":
            blocks.append(event["content_block"])
    for (index, key), texts in pieces.items():
        blocks[index]["input" if key == "partial_json" else key] = "".join(texts)
    return blocks
