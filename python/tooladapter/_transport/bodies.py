"""Between the body of an HTTP client's response and the streams that the flow works on."""

from collections.abc import AsyncIterable, Callable
from functools import cache
from typing import Any

from .._runtime import Blocking, Runtime, Unblocked
from .._streams import AsyncStream, Stage
from .reask import Asking


def source_of(response: Any, runtime: Runtime) -> AsyncIterable[bytes]:
    # Decoding costs as much for each chunk as rewriting does, even with nothing to decode.
    is_raw = "content-encoding" not in response.headers and not response.is_stream_consumed
    if runtime.is_async:
        return _AsyncSource(response.aiter_raw if is_raw else response.aiter_bytes, response.aclose)
    return Blocking(response.iter_raw() if is_raw else response.iter_bytes(), response.close)


class _AsyncSource:
    def __init__(self, read: Callable[[], Any], close: Callable[[], Any]) -> None:
        self._read, self.aclose = read, close

    def __aiter__(self) -> Any:
        return self._read()


@cache
def body_type(http: Any, runtime: Runtime) -> type:
    """A response's body must be of a class from the client's own module."""

    class Body(http.AsyncByteStream if runtime.is_async else http.SyncByteStream):  # type: ignore[misc]
        def __init__(self, source: AsyncIterable[bytes]) -> None:
            is_driven = isinstance(source, (AsyncStream, Asking))
            self._stream: Any = source if is_driven else runtime.stream(source, Stage())

        def __aiter__(self) -> Any:
            return self._stream

        def __iter__(self) -> Any:
            return Unblocked(self._stream)

        async def aclose(self) -> None:
            await self._stream.aclose()

        def close(self) -> None:
            Unblocked(self._stream).close()

    return Body
