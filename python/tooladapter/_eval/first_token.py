"""Times each request's first token, in the same way for every contender."""

from time import perf_counter
from typing import Any

import openai

from .._chat.collect import Collector
from .._chat.decode import SseDecoder
from .._chat.errors import describe
from .._errors import UpstreamError
from .._events import Failure, Update, ending_of, is_output
from .._json import Json, dump_bytes, loads

FIRST_TOKEN_FIELD = "seconds_to_first_token"

_AS_A_STREAM = {"stream": True, "stream_options": {"include_usage": True}}


class TimingClient(openai.DefaultHttpxClient):
    """Asks for each completion as a stream, and returns it whole, with `FIRST_TOKEN_FIELD`."""

    def send(self, request: Any, **options: Any) -> Any:
        streamed = self.build_request(
            request.method,
            request.url,
            headers=[pair for pair in request.headers.items() if pair[0] != "content-length"],
            content=dump_bytes(loads(request.read()) | _AS_A_STREAM),
            extensions=request.extensions,
        )
        start = perf_counter()
        options["stream"] = True
        response = super().send(streamed, **options)
        if not (response.is_success and "event-stream" in response.headers.get("content-type", "")):
            response.read()
            return response
        try:
            status, body = _gathered(response, start)
        finally:
            response.close()
        headers = {"content-type": "application/json"}
        return type(response)(status, headers=headers, content=dump_bytes(body), request=request)


def _gathered(response: Any, start: float) -> tuple[int, Json]:
    decoder, collector, seconds = SseDecoder(1), Collector(), None
    updates: list[Update] = []
    for piece in response.iter_bytes():
        updates += (arrived := decoder.feed(piece))
        if seconds is None and any(is_output(event) for one in arrived for event in one.events):
            seconds = perf_counter() - start
    updates += decoder.finish()
    ending = ending_of(updates)
    if isinstance(ending, Failure) and isinstance(ending.error, UpstreamError):
        return 502, describe(ending.error)
    collector.add(updates)
    return 200, collector.response() | {FIRST_TOKEN_FIELD: seconds}
