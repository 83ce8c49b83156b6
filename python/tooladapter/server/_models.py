"""The routes that ask every endpoint: the list of models, and readiness."""

import asyncio
import logging
from contextlib import suppress
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from .._chat.errors import http_error
from .._errors import UpstreamError
from .._http.credentials import split_query
from .._http.messages import Answer, Headers
from .._json import Json, dicts, dump_bytes, loads
from ..messages._door import MessagesDoor
from ._routing import Router, Target

# One endpoint that hangs must not hold up the answer about the others.
_PATIENCE_SECONDS = 5.0

_logger = logging.getLogger("tooladapter.server")


async def list_models(router: Router, request: Request, body: bytes) -> Answer:
    """Each name that a table gives in full, and each model of an endpoint that is routed there."""
    query, headers = request.scope["query_string"], _headers_of(request)
    if not router.has_tables:
        return await _get(router.targets[0], "/models", query, headers)
    if len({one.upstream.identity for one in router.targets if not one.upstream.has_key}) > 1:
        # The request names no model, so nothing says which endpoint the caller's key is for.
        query, headers = split_query(query)[1], []
    listed: dict[str, Json] = {}
    outcomes = await _ask_each(router, query, headers)
    for target in router.targets:
        outcome = outcomes[target.upstream.identity]
        own = [_entry(target.pattern)] if target.is_one_name else []
        for entry in own + (_entries(outcome) if isinstance(outcome, Answer) else []):
            if router.match(entry["id"]) is target:
                listed[entry["id"]] = entry
    errors = [outcome for outcome in outcomes.values() if isinstance(outcome, UpstreamError)]
    if errors and not listed:
        raise errors[0]
    return _json_answer({"object": "list", "data": list(listed.values())})


async def get_model(router: Router, request: Request, body: bytes) -> Answer:
    model = request.path_params["model"]
    if not model:
        return await list_models(router, request, body)
    if ".." in model.split("/"):  # It would lead to some other route of upstream's.
        raise http_error(404, "There is no such model.")
    target = router.find(model)
    if target.is_one_name or target.is_renamed:
        return _json_answer(_entry(model))
    path = f"/models/{quote(model, safe='/:@')}"
    return await _get(target, path, request.scope["query_string"], _headers_of(request))


def _headers_of(request: Request) -> Headers:
    """Anthropic's clients list models on the same route, with their key in their own header."""
    headers = request.headers.raw
    is_anthropic = "anthropic-version" in request.headers
    return MessagesDoor.upstream_headers(headers) if is_anthropic else headers


async def ready(router: Router, request: Request) -> Response:
    """It needs no key, so it says how many endpoints answer and only the log says which."""
    outcomes = await _ask_each(router, b"", [], is_anonymous=True)
    answering = sum(isinstance(outcome, Answer) for outcome in outcomes.values())
    status, code = ("ready", 200) if answering == len(outcomes) else ("unavailable", 503)
    return JSONResponse(
        {"status": status, "upstreams": len(outcomes), "answering": answering}, code
    )


async def _ask_each(
    router: Router, query: bytes, headers: Headers, *, is_anonymous: bool = False
) -> dict[object, Answer | UpstreamError]:
    """What each endpoint says to `GET /models`, under the endpoint's identity.

    With `is_anonymous`, a refusal counts as an answer, unless it is of the endpoint's own key.
    """

    async def ask(target: Target) -> Answer | UpstreamError:
        try:
            asking = _get(target, "/models", query, headers)
            return await asyncio.wait_for(asking, _PATIENCE_SECONDS)
        except asyncio.TimeoutError:
            error = http_error(504, "An upstream endpoint is silent.", "upstream_timeout")
        except UpstreamError as raised:
            error = raised
        status = error.status_code
        is_wrong_key = target.upstream.has_key and status in (401, 403)
        if is_anonymous and 400 <= status < 500 and not is_wrong_key:
            return Answer(status, [], b"")
        _logger.warning("%s did not list its models: status %d", target.upstream.name, status)
        return error

    targets: dict[object, Target] = {target.upstream.identity: target for target in router.targets}
    return dict(zip(targets, await asyncio.gather(*map(ask, targets.values())), strict=True))


async def _get(target: Target, path: str, query: bytes, headers: Headers) -> Answer:
    return await target.upstream.get(path, query, headers, target.flow.max_reply_bytes)


def _entries(answer: Answer) -> list[Json]:
    found = None
    with suppress(ValueError):
        found = loads(answer.body) if isinstance(answer.body, bytes) else None
    # A few endpoints give the bare list.
    entries = dicts(found.get("data") if isinstance(found, dict) else found)
    return [entry for entry in entries if isinstance(entry.get("id"), str)]


def _entry(model: str) -> Json:
    return {"id": model, "object": "model", "created": 0, "owned_by": "tooladapter"}


def _json_answer(body: Json) -> Answer:
    return Answer(200, [(b"content-type", b"application/json")], dump_bytes(body))
