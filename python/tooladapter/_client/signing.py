"""Keeps a request's signature true once its body has been replaced.

An `httpx.Auth` signs after the adapter has done its work, and needs nothing from here. The SDK's
own hook, which its Bedrock provider uses, signs before.
"""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from .._errors import InvalidRequestError

_DIGEST_HEADERS = (
    *("x-amz-content-sha256", "x-content-sha256"),
    *("content-digest", "repr-digest", "digest"),
)
_AWS_KEY_ID = re.compile(r"AWS4-[\w-]+ Credential=([^/,]*)")

_ADVICE = (
    "signs its request's body, which the adapter must replace, and it cannot be signed again. "
    "Call tooladapter.wrap on the OpenAI client that holds the credentials, sign with an "
    "httpx.Auth, or use a bearer token"
)


async def sign_again(original: Any, rebuilt: Any, sdk: Any) -> None:
    """Signs `rebuilt` if `original` was signed. `sdk` is the OpenAI client, if it is known."""
    signed = _signed_headers(original)
    prepare = getattr(sdk, "_prepare_request", None)
    # A subclass's hook may sign in any way at all.
    if prepare is not None and (signed or not prepare.__module__.startswith("openai.")):
        for name in signed:
            rebuilt.headers.pop(name, None)
        if inspect.isawaitable(preparing := prepare(rebuilt)):
            await preparing
        # A copy of the wrapped client can be given other credentials than `sdk` has.
        has_same_key = _aws_key_id(rebuilt.headers) == _aws_key_id(original.headers)
        if has_same_key and _signed_headers(rebuilt) == signed:
            return
    if signed:
        raise InvalidRequestError("client", _ADVICE)


def _signed_headers(request: Any) -> list[str]:
    """The names of the headers that are certain to depend on the body."""
    headers = dict(request.headers.multi_items())
    names = [name for name in _DIGEST_HEADERS if name in headers]
    return names if _aws_key_id(headers) is None else [*names, "authorization"]


def _aws_key_id(headers: Mapping[str, str]) -> str | None:
    found = _AWS_KEY_ID.match(headers.get("authorization", ""))
    return found[1] if found else None
