"""The forms that a chunk comes in: an SSE event, a dict, or the SDK's object."""

from contextlib import suppress
from typing import Any

from .._core import sse_data
from .._json import Json, as_dict, dump_bytes, loads
from .._shapes import error_body

DONE = b"data: [DONE]\n\n"
_ERROR_NAMES = (b"event: error", b"event:error")


def frame(chunk: Json) -> bytes:
    """A chunk as an SSE event."""
    return b"data: " + dump_bytes(chunk) + b"\n\n"


def chunk_data(chunk: object) -> Json:
    """The fields of a chunk that has been decoded, in whichever form it came."""
    fields = loads(sse_data(chunk) or b"{}") if type(chunk) is bytes else chunk
    return as_dict(fields, "chunks")


def as_same_type(original: Any, data: Json) -> Any:
    """`data` as the SDK's object if `original` is one."""
    if not hasattr(original, "model_validate"):
        return data
    try:
        rebuilt = type(original).model_validate(data)
    except ValueError:
        # Servers send values that the SDK's types do not list, and the SDK lets them through.
        rebuilt = type(original).model_construct(**data)
    if request_id := vars(original).get("_request_id"):  # The SDK documents this name as public.
        rebuilt._request_id = request_id
    return rebuilt


def error_in_event(event: bytes, data: bytes) -> Json | None:
    """The error that an event reports without an `error` field, in the usual shape."""
    if not data:
        # Some servers write `error:` in place of `data:`, and then end the stream as usual.
        if not event.strip().startswith(b"error:"):
            return None
        data = event.strip().removeprefix(b"error:")
    elif not any(line in _ERROR_NAMES for line in event.splitlines()):
        return None
    with suppress(ValueError):
        if isinstance(error := loads(data), dict) and error:
            return {"error": error.get("error") or error}
    return error_body(data.decode(errors="replace").strip(), "server_error")
