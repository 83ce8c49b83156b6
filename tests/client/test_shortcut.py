"""A wrapped client's SDK writes the very body that a bare one does, with less work."""

import asyncio
import inspect
from functools import cache, wraps
from types import MappingProxyType

import anthropic
import openai
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from wrapping import HTTP

import tooladapter


class SentError(BaseException):
    """Ends a call at its HTTP request, which the SDK would retry after any other exception."""


class Answer(pydantic.BaseModel):
    text: str


def intercept(request, **_):
    raise SentError(request.read())


@cache
def clients(kind):
    """A bare client and a wrapped one, each of which stops where its SDK has written the body."""
    bare = kind(api_key="key", base_url="http://127.0.0.1:1")
    wrapped = tooladapter.wrap(kind(api_key="key", base_url="http://127.0.0.1:1"))
    for client in (bare, wrapped):
        vars(client._client)["send"] = intercept
    return bare, wrapped


def body_of(method, fields):
    async def finish(started):
        await started if inspect.isawaitable(started) else await started.__aenter__()

    try:
        started = method(**fields)
        started.__enter__() if hasattr(started, "__enter__") else asyncio.run(finish(started))
    except SentError as sent:
        return sent.args[0]
    except Exception as error:
        return type(error)
    raise AssertionError("nothing was sent")


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)
PARSED = openai.types.chat.ParsedChatCompletionMessage[Answer](
    role="assistant", content="{}", parsed=Answer(text="a")
)
BLOCK = anthropic.types.TextBlock(type="text", text="é")
# Each is made afresh for each client, since a generator can be read only once.
ODD_ITEMS = [
    lambda sdk: ChatCompletionMessage(role="assistant", content="Hi"),
    lambda sdk: PARSED,
    lambda sdk: {"role": "assistant", "content": [BLOCK]},
    lambda sdk: {"role": "user", "content": "Hi", "name": sdk.omit},
    lambda sdk: {"role": "user", "content": ({"type": "text", "text": text} for text in "ab")},
    lambda sdk: {"role": "user", "content": ({"type": "text", "text": "a"},)},
    lambda sdk: MappingProxyType({"role": "user", "content": "Hi"}),
]
plain_items = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "tool"]), "content": json_values},
    optional={"tool_calls": json_values, "type": st.just("message"), "unknown": json_values},
)
items = st.lists(
    plain_items.map(lambda it: lambda sdk: it) | st.sampled_from(ODD_ITEMS), max_size=3
)
FUNCTION = {"name": "f", "strict": True, "parameters": {"type": "object"}}
APIS = {
    "chat": (openai, "messages", {"type": "function", "function": FUNCTION}, "response_format"),
    "responses": (openai, "input", {"type": "function", **FUNCTION}, "text_format"),
    "messages": (anthropic, "messages", {"name": "f", "input_schema": {}}, "output_format"),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("api", APIS)
@given(
    items,
    st.sampled_from([list, list, tuple, iter]),
    st.sampled_from(["create", "parse", "stream"]),
    st.sampled_from(["none", "omit", "list", "generator"]),
    st.sampled_from([None, {"top_k": 1}, {"messages": [], "input": "x"}, {"tools": None}]),
    st.booleans(),
)
def test_the_body_is_the_same(api, makers, container, name, tools, extra_body, is_async):
    sdk, history, tool, format_field = APIS[api]
    kind = getattr(sdk, "Async" * is_async + ("OpenAI" if sdk is openai else "Anthropic"))
    bodies = []
    for client in clients(kind):
        resource = client.chat.completions if api == "chat" else getattr(client, api)
        if not hasattr(resource, name):
            return
        fields = {"model": "m", history: container([make(sdk) for make in makers])}
        fields |= {"extra_body": extra_body} | ({} if sdk is openai else {"max_tokens": 9})
        if tools != "none":
            fields["tools"] = {"omit": sdk.omit, "list": [tool], "generator": iter([tool])}[tools]
        if name == "parse":
            fields[format_field] = Answer
        bodies.append(body_of(getattr(resource, name), fields))
    assert bodies[0] == bodies[1]


QUESTION = [{"role": "user", "content": "Hi"}]


def test_plain_messages_are_not_walked(monkeypatch):
    module, walked = inspect.getmodule(openai.resources.chat.Completions), []
    walk = module.maybe_transform
    monkeypatch.setattr(
        module, "maybe_transform", lambda it, *rest: walked.append(it) or walk(it, *rest)
    )
    create = clients(openai.OpenAI)[1].chat.completions.create
    assert b'"messages":[{"role"' in body_of(create, {"model": "m", "messages": QUESTION})
    assert walked[-1]["messages"] == []


@pytest.mark.parametrize("is_patched_first", [False, True])
def test_a_tracer_that_patches_the_sdk_sees_the_messages(monkeypatch, is_patched_first):
    original, seen = openai.resources.chat.Completions.create, []

    @wraps(original)
    def traced(self, **fields):
        seen.append(fields["messages"])

    def new_client():
        return tooladapter.wrap(openai.OpenAI(api_key="key", http_client=HTTP.Client(verify=False)))

    client = None if is_patched_first else new_client()
    monkeypatch.setattr(openai.resources.chat.Completions, "create", traced)
    (client or new_client()).chat.completions.create(model="m", messages=QUESTION)
    assert seen == [QUESTION]
