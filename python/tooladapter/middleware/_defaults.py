"""Settings that apply unless the caller has an opinion."""

from collections.abc import Mapping
from typing import Any

from .._json import Json
from ._base import Middleware
from ._checks import copied, require

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")


class _Defaults(Middleware):
    def __init__(
        self,
        *,
        headers: Mapping[str, str] | None = None,
        provider_options: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        # The SDK's names for the same two things would otherwise be sent as fields.
        self._headers = _mapping(fields.pop("extra_headers", None), "extra_headers")
        self._headers |= _mapping(headers, "headers")
        is_text = all(isinstance(part, str) for pair in self._headers.items() for part in pair)
        require(is_text, "headers", "a mapping of strings to strings")
        body = _mapping(fields.pop("extra_body", None), "extra_body")
        body = _merged(_mapping(provider_options, "provider_options"), body)
        self._fields = _merged(copied(fields), body)

    def transform_request(self, request: Json) -> Json:
        request = _merged(request, self._fields_for(request))
        if self._headers:
            request["default_headers"] = merged_headers(
                request.get("default_headers"), self._headers
            )
        return request

    def _fields_for(self, request: Json) -> Json:
        return self._fields


class DefaultSettings(_Defaults):
    """Fills in the fields that a chat request leaves out: `DefaultSettings(temperature=0.2)`.

    `headers` are default HTTP headers, and `provider_options` are fields that only some endpoints
    know. The request's own value wins, even if it is 0 or None. Objects are merged at every depth,
    unless they are JSON schemas or differ in `type`. A request's list replaces the default list.

    Either of `max_tokens` and `max_completion_tokens` overrides a default under both names, and a
    default `stream_options` applies only to streams.
    """

    def __init__(
        self,
        *,
        headers: Mapping[str, str] | None = None,
        provider_options: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        if "max_output_tokens" in fields:
            fields.setdefault("max_tokens", fields.pop("max_output_tokens"))
        super().__init__(headers=headers, provider_options=provider_options, **fields)

    def _fields_for(self, request: Json) -> Json:
        # Endpoints refuse two token limits, and stream options with no stream.
        unwanted = [*_TOKEN_LIMITS] if any(key in request for key in _TOKEN_LIMITS) else []
        if not request.get("stream", self._fields.get("stream")):
            unwanted.append("stream_options")
        return {key: value for key, value in self._fields.items() if key not in unwanted}


class DefaultEmbeddingSettings(_Defaults):
    """As `DefaultSettings`, for embeddings: `DefaultEmbeddingSettings(dimensions=256)`."""

    kind = "embedding"


class DefaultImageSettings(_Defaults):
    """As `DefaultSettings`, for images: `DefaultImageSettings(size="1024x1024")`."""

    kind = "image"


def merged_headers(given: Mapping[str, str] | None, defaults: Mapping[str, str]) -> dict[str, str]:
    taken = {name.lower() for name in given or ()}
    return {**(given or {}), **{k: v for k, v in defaults.items() if k.lower() not in taken}}


def _mapping(value: object, option: str) -> Json:
    require(value is None or isinstance(value, Mapping), option, "a mapping")
    mapping: Json = copied(value or {})
    return mapping


def _merged(given: Json, defaults: Json) -> Json:
    merged = given.copy()
    for key, default in defaults.items():
        if key not in given:
            merged[key] = copied(default)
        elif _can_merge(key, given[key], default):
            merged[key] = _merged(given[key], default)
    return merged


def _can_merge(key: str, given: object, default: object) -> bool:
    """A blend of two JSON schemas, or of two types of `response_format`, is what neither meant."""
    if not (isinstance(given, dict) and isinstance(default, dict)) or key == "schema":
        return False
    return "type" not in given or "type" not in default or given["type"] == default["type"]
