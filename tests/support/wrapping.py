"""Wrapped clients of the real SDK, sync and async, behind one way of calling them."""

import sys
from functools import cache

import openai
import pytest
from chatting import answer_of, drained, gathered, run

import tooladapter

either_client = pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])
either_way = pytest.mark.parametrize("stream", [False, True])
HTTP = next(
    sys.modules[base.__module__.partition(".")[0]]
    for base in openai.DefaultHttpxClient.__mro__
    if base.__module__.startswith("httpx")
)


@cache
def _certificates():
    return HTTP.create_ssl_context()


def http_client(kind, **settings):
    """Loading certificates is most of what making a client costs, so it is done once."""
    http = HTTP.AsyncClient if issubclass(kind, openai.AsyncOpenAI) else HTTP.Client
    return http(verify=_certificates(), timeout=30, **settings)


def connect(kind, endpoint, http=None):
    http = http or http_client(kind)
    return kind(base_url=endpoint.base_url, api_key="key", max_retries=0, http_client=http)


def wrapped(endpoint, kind=openai.OpenAI, **options):
    return tooladapter.wrap(connect(kind, endpoint), **options)


def create(client, request, stream=False):
    """The answer, from a sync or an async client, which is then closed."""

    async def awaited():
        async with client:
            reply = await client.chat.completions.create(**request, stream=stream)
            return await drained(reply) if stream else reply

    if isinstance(client, openai.AsyncOpenAI):
        return (gathered if stream else answer_of)(run(awaited()))
    with client:
        reply = client.chat.completions.create(**request, stream=stream)
        return gathered(reply) if stream else answer_of(reply)
