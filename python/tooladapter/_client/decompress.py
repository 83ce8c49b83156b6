"""Undoes a reply's compression a little at a time, so that its size can be checked on the way.

httpx expands each read of the socket in one go, which for gzip can give 64 MB. Its decoders are
therefore given small slices, and so is each further decoder if the body has several encodings.
"""

from collections.abc import AsyncIterator, Iterator
from typing import Any

_SLICE_BYTES = 256
# Brotli can write 16 MB in about ten bytes.
_BROTLI_SLICE_BYTES = 16


def decompressed(http: Any, response: Any, *, is_async: bool) -> Any:
    """An iterator or an async iterator of the body's bytes. `http` is the response's module."""
    if response.is_stream_consumed:  # An event hook or a mock transport has read it already.
        return response.aiter_bytes() if is_async else response.iter_bytes()
    pieces = response.aiter_raw() if is_async else response.iter_raw()
    for encoding in reversed(response.headers.get_list("content-encoding", split_commas=True)):
        size = _BROTLI_SLICE_BYTES if encoding.strip().lower() == "br" else _SLICE_BYTES
        slices = _async_slices(pieces, size) if is_async else _slices(pieces, size)
        headers = {"content-encoding": encoding}
        layer = http.Response(200, headers=headers, content=slices, request=response.request)
        pieces = layer.aiter_bytes() if is_async else layer.iter_bytes()
    return pieces


def _slices(pieces: Any, size: int) -> Iterator[bytes]:
    for piece in pieces:
        for start in range(0, len(piece), size):
            yield piece[start : start + size]


async def _async_slices(pieces: Any, size: int) -> AsyncIterator[bytes]:
    async for piece in pieces:
        for part in _slices([piece], size):
            yield part
