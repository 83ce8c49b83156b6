"""Answers one HTTP request of the caller's, with as many to the endpoint as the flow makes.

`http` is the module of the caller's own client: `httpx`, or `httpx2` from openai 3 on.
"""

import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from .._chat.convert import as_chunks
from .._errors import InvalidRequestError, ReplyError, UpstreamError
from .._json import Json, dump_bytes, loads
from .._runtime import Blocking, Runtime
from .._sse import DONE, frame
from .bodies import body_type, source_of
from .errors import failure, refusal
from .flow import Flow, Route
from .reask import Reply

# These describe a body that is being replaced.
_STALE_HEADERS = {
    b"content-length",
    b"content-encoding",
    b"transfer-encoding",
    b"etag",
    b"content-md5",
}
# Middleware sets headers through these keys of a request. The first gives way to the caller's own.
_HEADER_KEYS = ("default_headers", "extra_headers")
_SSE_STARTS = (b"data:", b"event:", b":")


class Exchange:
    def __init__(
        self, flow: Flow, http: Any, client: Any, runtime: Runtime, request: Any, options: Json
    ) -> None:
        self._flow, self._http, self._client, self._runtime = flow, http, client, runtime
        self._request, self._send_options = request, options
        self._started = time.perf_counter()
        self._upstream: Any = None
        self._reserved: Json = {}
        self._received: Json | None = None

    async def response(self, route: Route, stream: bool) -> Any:
        self._route = route
        try:
            try:
                self._body = self._read_body()
                reply = await self._flow.answer(route, self._body, self._send, self._runtime)
            except BaseException as error:
                if self._upstream is not None:
                    await self._close(self._upstream)
                if isinstance(error, (InvalidRequestError, ReplyError)):
                    raise refusal(error) from error
                raise
        except UpstreamError as error:
            headers = self._fresh(error.headers)
            if self._upstream is not None and "x-request-id" in self._upstream.headers:
                headers.setdefault("x-request-id", self._upstream.headers["x-request-id"])
            return self._built(error.status_code, headers, content=error.body)

        if self._upstream is not None and not self._upstream.is_success:
            self._upstream = None  # Middleware has answered in its place.
        elif reply is self._received and not self._flow.has_middleware:
            self._upstream.request = self._request
            return self._upstream  # Nothing has touched it.
        status = self._upstream.status_code if self._upstream else 200
        headers = self._fresh(self._upstream.headers if self._upstream else {})
        is_json = isinstance(reply, dict)
        if ("event-stream" in headers.get("content-type", "")) == is_json or not self._upstream:
            headers["content-type"] = "application/json" if is_json else "text/event-stream"
        if isinstance(reply, dict):
            return self._built(status, headers, content=dump_bytes(reply))
        body = body_type(self._http, self._runtime)(reply)
        response = self._built(status, headers, stream=body)
        if not stream:
            await self._read(response)
        return response

    def _read_body(self) -> Json:
        try:
            body = loads(self._request.content)
        except ValueError:
            raise InvalidRequestError("body", "must be valid JSON") from None
        if not isinstance(body, dict):
            raise InvalidRequestError("body", "must be a JSON object")
        # Keys of these names in the caller's body are data, and must not become headers.
        self._reserved = {key: body.pop(key) for key in _HEADER_KEYS if key in body}
        return body

    def _built(self, status: int, headers: Mapping[str, str], **body: Any) -> Any:
        upstream = self._upstream
        response = self._http.Response(
            status,
            headers=headers,
            request=self._request,
            extensions=upstream.extensions if upstream and upstream.status_code == status else None,
            **body,
        )
        response.elapsed = timedelta(seconds=time.perf_counter() - self._started)
        return response

    def _fresh(self, headers: Any) -> Any:
        fresh = headers.copy() if hasattr(headers, "raw") else self._http.Headers(headers)
        for name, _ in fresh.raw:
            if name.lower() in _STALE_HEADERS:
                fresh.pop(name.decode(), None)
        return fresh

    async def _send(self, body: Json) -> Reply:
        sending = self._client.send(self._upstream_request(body), stream=True, **self._send_options)
        response = self._upstream = await sending if self._runtime.is_async else sending
        wants_stream, kind = body.get("stream"), response.headers.get("content-type", "")
        if response.is_success and wants_stream and "json" not in kind:
            return source_of(response, self._runtime)
        content = await self._read(response)
        if response.is_success and wants_stream and content.lstrip().startswith(_SSE_STARTS):
            return Blocking([content])  # Its content type is wrong, which the SDK would not mind.
        try:
            reply = loads(content) if response.is_success else None
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            if response.is_success and body is not self._body:
                raise failure(502, "The upstream reply is not a JSON object.", "upstream_malformed")
            raise UpstreamError(response.status_code, response.headers, content)
        if not wants_stream:
            self._received = reply
            return reply
        # The endpoint has ignored `stream`.
        frames = [frame(reply)] if reply.get("error") else [*map(frame, as_chunks(reply)), DONE]
        return Blocking(frames)

    def _upstream_request(self, body: Json) -> Any:
        original = self._request
        if body is self._body and not self._flow.has_middleware:
            return original
        headers, body = self._fresh(original.headers), body.copy()
        if self._flow.has_middleware:
            defaults, overrides = (body.pop(key, None) or {} for key in _HEADER_KEYS)
            for name, value in defaults.items():
                headers.setdefault(name, value)
            headers.update(overrides)
        url = _chat_url(original.url, body) if self._route == "responses" else original.url
        content = dump_bytes(body | self._reserved)
        return self._http.Request(
            "POST", url, headers=headers, content=content, extensions=original.extensions
        )

    async def _read(self, response: Any) -> bytes:
        try:
            content: bytes = await response.aread() if self._runtime.is_async else response.read()
        except BaseException:
            await self._close(response)
            raise
        return content

    async def _close(self, response: Any) -> None:
        await response.aclose() if self._runtime.is_async else response.close()


def _chat_url(url: Any, body: Json) -> Any:
    path, mark, query = url.raw_path.decode("ascii").partition("?")
    base = path.removesuffix("/responses")
    # Azure has one Responses route, and a chat route for each deployment.
    if base.endswith("/openai") and "api-version" in url.params:
        base += f"/deployments/{quote(str(body.get('model')), safe='')}"
    return url.copy_with(raw_path=f"{base}/chat/completions{mark}{query}".encode("ascii"))
