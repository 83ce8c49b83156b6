"""The mechanism: order, errors, kinds, and what a user's hooks may do."""

import asyncio
import copy
import json
import threading

import openai
import pytest
from middleware_calls import (
    CALL,
    EMBEDDING,
    IMAGE,
    MESSAGES,
    WAYS,
    WEATHER,
    calls,
    chunk,
    completion,
    dropped_after,
    every_way,
    failure,
    frames,
    sse,
    streamed,
    text,
    whole,
)

import tooladapter
from tooladapter import InvalidRequestError
from tooladapter.middleware import Middleware, Sleep, UpstreamError, wrap_callable
from tooladapter.testing import Reply, ScriptedEndpoint

SYNC_WHOLE, SYNC_STREAM = WAYS[:2]


def made(**members):
    return type("Mine", (Middleware,), members)()


class Trace(Middleware):
    """Notes each hook, and signs the request and the reply."""

    def __init__(self, name, log, fails_in=None):
        self.name, self.log, self.fails_in = name, log, fails_in

    def note(self, step):
        self.log.append(f"{self.name} {step}")
        if step == self.fails_in:
            raise LookupError(self.name)

    def transform_request(self, request):
        self.note("request")
        request["messages"][0]["content"] += self.name
        return request

    def wrap_call(self, request):
        self.note("call")
        try:
            response = yield request
        except Exception as error:
            self.note(type(error).__name__)
            raise
        self.note("return")
        return response

    def transform_response(self, response, request):
        self.note("reply")
        response["choices"][0]["message"]["content"] += self.name
        return response

    def transform_stream(self, request):
        return self

    def feed(self, chunk):
        delta = chunk["choices"][0]["delta"]
        if delta.get("content"):
            self.note("reply")
            delta["content"] += self.name
        return [chunk]


class Cache(Middleware):
    def __init__(self):
        self.saved = {}

    def wrap_call(self, request):
        key = json.dumps(request["messages"])
        if key not in self.saved:
            self.saved[key] = yield request
        return self.saved[key]


def causes(error):
    """Before version 3, the SDK wraps whatever its HTTP client raises."""
    return [error, error.__cause__]


@every_way
def test_the_first_of_three_is_outermost(way):
    log = []
    with ScriptedEndpoint(["Hi"]) as endpoint:
        result = way.chat(endpoint, [Trace(name, log) for name in "abc"])
    assert endpoint.requests[0]["messages"][0]["content"] == "Helloabc"
    assert text(result) == "Hicba"
    assert log[:6] == ["a request", "a call", "b request", "b call", "c request", "c call"]
    if way.streams:
        assert log[6:] == ["c reply", "b reply", "a reply", "c return", "b return", "a return"]
    else:
        assert log[6:] == ["c return", "c reply", "b return", "b reply", "a return", "a reply"]


@every_way
def test_an_error_status_passes_through_three_and_arrives_as_it_came(way):
    log = []
    with (
        ScriptedEndpoint([failure(429, "Slow down.", x_hint="7")]) as endpoint,
        pytest.raises(openai.RateLimitError, match="Slow down") as raised,
    ):
        way.chat(endpoint, [Trace(name, log) for name in "abc"])
    assert log[6:] == ["c UpstreamError", "b UpstreamError", "a UpstreamError"]
    assert raised.value.response.headers["x-hint"] == "7"


@every_way
@pytest.mark.parametrize("step", ["request", "call", "return", "reply"])
def test_an_error_in_the_middle_of_three_reaches_only_those_outside(way, step):
    log = []
    stack = [Trace("a", log), Trace("b", log, fails_in=step), Trace("c", log)]
    with ScriptedEndpoint(["Hi"]) as endpoint, pytest.raises(Exception, match=r"b|Conn") as raised:
        way.chat(endpoint, stack)
    assert LookupError in map(type, causes(raised.value))
    assert log[-2:] == [f"b {step}", "a LookupError"]
    assert len(endpoint.requests) == (step in ("return", "reply"))


@streamed
def test_an_error_event_is_raised_in_hooks_and_reaches_the_caller_as_it_came(way):
    log, seen = [], []
    event = {"error": {"message": "Out of memory.", "code": 503}}
    with (
        ScriptedEndpoint([sse(chunk(content="Hi"), event)]) as endpoint,
        pytest.raises(openai.APIError) as raised,
    ):
        way.chat(endpoint, [Trace(name, log) for name in "abc"], seen)
    assert (text(seen), raised.value.body) == ("Hicba", event["error"])
    assert log[-3:] == ["c ReportedError", "b ReportedError", "a ReportedError"]


@every_way
def test_a_hook_can_answer_for_a_failed_call(way):
    def wrap_call(self, request):
        try:
            return (yield request)
        except UpstreamError as error:
            return completion(f"Sorry: {error.status_code}")

    reply = sse(chunk(role="assistant"), {"error": {"code": 503}}) if way.streams else failure(503)
    with ScriptedEndpoint([reply]) as endpoint:
        assert text(way.chat(endpoint, [made(wrap_call=wrap_call)])) == "Sorry: 503"


@streamed
@pytest.mark.parametrize("answers", [True, False])
def test_a_stream_that_fails_after_output_is_neither_replaced_nor_asked_again(way, answers):
    def wrap_call(self, request):
        try:
            return (yield request)
        except UpstreamError:
            return completion("Sorry") if answers else (yield request)

    seen = []
    with (
        ScriptedEndpoint([sse(chunk(content="Hi"), {"error": {"message": "Oh"}})]) as endpoint,
        pytest.raises(openai.APIError, match="Oh"),
    ):
        way.chat(endpoint, [made(wrap_call=wrap_call)], seen)
    assert (text(seen), len(endpoint.requests)) == ("Hi", 1)


@every_way
@pytest.mark.parametrize("second", [SYNC_WHOLE, SYNC_STREAM], ids=str)
def test_one_cache_serves_whole_and_streamed_replies(way, second):
    stack = [Trace("!", []), Cache()]
    with ScriptedEndpoint([Reply(deltas=["Hm.", CALL])]) as endpoint:
        results = [one.chat(endpoint, stack, tools=[WEATHER]) for one in (way, second, second)]
    assert len(endpoint.requests) == 1
    for result in results:
        assert (text(result), calls(result)) == ("Hm.!", [("get_weather", {"city": "Lisbon"})])


def test_a_stream_is_put_together_for_wrap_call():
    def call(index, **function):
        head = {"id": f"call_{index}", "type": "function"} if "name" in function else {}
        return [{"index": index, **head, "function": function}]

    usage = {"total_tokens": 9}
    chunks = [
        chunk(role="assistant", content=None),
        chunk(reasoning_content="Le"),
        chunk(index=1, role="assistant", content="Other"),
        chunk(role="assistant", reasoning_content="t me"),
        chunk(content="A"),
        chunk(tool_calls=call(0, name="f", arguments="")),
        chunk(tool_calls=call(1, name="g", arguments="{")),
        chunk(tool_calls=call(0, arguments='{"a": ')),
        chunk(tool_calls=call(1, arguments="}")),
        chunk(tool_calls=call(0, name="f", arguments="1}"), content="B"),
        chunk("tool_calls"),
        chunk("length", index=1),
        chunk() | {"choices": [], "usage": usage},
    ]
    cache, request = Cache(), {"messages": MESSAGES, "stream": True}
    assert list(wrap_callable(lambda _: chunks, [cache])(request)) == chunks
    [response] = cache.saved.values()
    first, second = response.pop("choices")
    assert response == {"id": "c", "object": "chat.completion", "model": "m", "usage": usage}
    assert first["message"] == {
        "role": "assistant",
        "content": "AB",
        "reasoning_content": "Let me",
        "tool_calls": [
            {
                "id": "call_0",
                "type": "function",
                "function": {"name": "f", "arguments": '{"a": 1}'},
            },
            {"id": "call_1", "type": "function", "function": {"name": "g", "arguments": "{}"}},
        ],
    }
    assert (first["finish_reason"], second["finish_reason"]) == ("tool_calls", "length")
    assert second["message"] == {"role": "assistant", "content": "Other"}


@pytest.mark.parametrize("numbering", [{"index": 0}, {}])
def test_calls_that_share_an_index_are_told_apart_by_id(numbering):
    chunks = [
        chunk(tool_calls=[numbering | {"id": name, "function": {"name": name, "arguments": "{}"}}])
        for name in "fg"
    ]
    assert calls(wrap_callable(lambda _: chunks, [])({})) == [("f", {}), ("g", {})]


@streamed
@pytest.mark.parametrize(
    "reply",
    [dropped_after(chunk(content="Hi")), Reply(body=frames(chunk(content="Hi")))],
    ids=["dropped", "unfinished"],
)
def test_a_broken_stream_is_never_a_response(way, reply):
    cache = Cache()
    with ScriptedEndpoint([reply]) as endpoint, pytest.raises(Exception, match=r"(?i)comp|conn"):
        way.chat(endpoint, [cache])
    assert cache.saved == {}


def test_an_error_body_with_status_200_is_never_a_response():
    cache, body = Cache(), {"error": {"message": "Busy."}}
    assert wrap_callable(lambda _: body, [cache])({"messages": MESSAGES}) == body
    assert cache.saved == {}


@pytest.mark.parametrize("is_async", [False, True])
def test_a_stream_is_live_and_closing_it_ends_the_hook_and_the_connection(is_async):
    log, was_closed = [], threading.Event()

    def wrap_call(self, request):
        try:
            log.append((yield request))
        finally:
            log.append("ended")

    def body():
        yield from frames(chunk(content="Hi"))
        was_closed.wait(30)
        while True:
            yield from frames(chunk(content="more"))

    request = {"model": "m", "messages": MESSAGES, "stream": True}
    stack = [made(wrap_call=wrap_call)]

    async def first_async(client):
        async with client, await client.chat.completions.create(**request) as stream:
            return await anext(aiter(stream))

    with ScriptedEndpoint([Reply(body=body())]) as endpoint:
        sdk = openai.AsyncOpenAI if is_async else openai.OpenAI
        client = tooladapter.wrap(sdk(base_url=endpoint.base_url, api_key="k"), middleware=stack)
        if is_async:
            first = asyncio.run(first_async(client))
        else:
            with client.chat.completions.create(**request) as stream:
                first = next(stream)
        was_closed.set()
        assert endpoint.disconnected.wait(30)
    assert (first.choices[0].delta.content, log) == ("Hi", ["ended"])


def test_cancelling_a_call_ends_a_sleeping_hook():
    log = []

    async def main():
        is_asleep = asyncio.Event()

        def wrap_call(self, request):
            try:
                is_asleep.set()
                yield Sleep(3600)
            finally:
                log.append("ended")

        async def model(request):
            log.append("called")

        task = asyncio.ensure_future(wrap_callable(model, [made(wrap_call=wrap_call)])({}))
        await is_asleep.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert log == ["ended"]


def insist(self, request):
    response = yield request
    return response if "yes" in text(response) else (yield request)


def rewrite(self, request):
    response = yield request
    response["choices"][0]["message"]["content"] = "yes"
    return response


@streamed
@pytest.mark.parametrize("wrap_call", [insist, rewrite])
def test_replacing_a_stream_needs_holds_stream(way, wrap_call):
    with ScriptedEndpoint(["no", "no", "yes"]) as endpoint:
        with pytest.raises(openai.APIError, match=r"Mine\.wrap_call: .* holds_stream = True"):
            way.chat(endpoint, [made(wrap_call=wrap_call)])
        assert text(way.chat(endpoint, [made(wrap_call=wrap_call, holds_stream=True)])) == "yes"


@streamed
def test_a_held_stream_goes_through_transform_response(way):
    log = []
    trace = Trace("!", log)
    trace.holds_stream = True
    with ScriptedEndpoint(["It is sunny."]) as endpoint:
        result = way.chat(endpoint, [trace], stream_options={"include_usage": True})
    assert (text(result), log.count("! reply")) == ("It is sunny.!", 1)
    assert endpoint.requests[0]["stream"] is True
    assert result[-1]["usage"]["completion_tokens"] > 0


@every_way
def test_the_caller_gets_the_form_that_it_asked_for(way):
    flip = made(transform_request=lambda _, request: request | {"stream": not way.streams})
    with ScriptedEndpoint([CALL]) as endpoint:
        result = way.chat(endpoint, [flip], tools=[WEATHER])
    assert endpoint.requests[0]["stream"] is not way.streams
    assert isinstance(result, list) is way.streams
    assert calls(result) == [("get_weather", {"city": "Lisbon"})]


@every_way
def test_each_attempt_starts_from_its_own_request(way):
    def wrap_call(self, request):
        try:
            return (yield request)
        except UpstreamError:
            yield Sleep(0)
            return (yield request)

    with ScriptedEndpoint([failure(500), "Hi"]) as endpoint:
        way.chat(endpoint, [made(wrap_call=wrap_call), Trace("!", [])])
    assert [request["messages"][0]["content"] for request in endpoint.requests] == ["Hello!"] * 2


@every_way
def test_only_raw_middleware_sees_the_prompt_and_the_markup(way):
    seen = {}

    def wrap_call(self, request):
        response = yield request
        seen[self.on_raw_text] = ("tools" in request, text(response), len(calls(response)))

    stack = [made(wrap_call=wrap_call, on_raw_text=True), made(wrap_call=wrap_call)]
    with ScriptedEndpoint([CALL]) as endpoint:
        assert len(calls(way.chat(endpoint, stack, tools=[WEATHER]))) == 1
    assert seen == {True: (False, CALL, 0), False: (True, "", 1)}


@every_way
def test_native_tools_pass_when_adaptation_is_off(way):
    with ScriptedEndpoint([Reply(deltas=[CALL])], refuse_tools=False) as endpoint:
        options = {"adapt_tools": False}
        result = way.chat(endpoint, [Trace("!", [])], options=options, tools=[WEATHER])
    assert (endpoint.requests[0]["tools"], text(result)) == ([WEATHER], CALL + "!")


@every_way
def test_responses_go_through_language_middleware(way):
    with ScriptedEndpoint(["Hi"]) as endpoint:
        response = way.respond(endpoint, [Trace("!", [])])
    assert endpoint.requests[0]["messages"] == [{"role": "user", "content": "Hello!"}]
    assert response["output"][0]["content"][0]["text"] == "Hi!"


@whole
def test_one_list_covers_every_kind_and_no_other_route(way):
    def mark(self, request):
        return request | {"marks": [*request.get("marks", ()), self.kind]}

    stack = [made(kind=kind, transform_request=mark) for kind in ("image", "language", "embedding")]
    script = ["Hi", Reply(body=EMBEDDING), Reply(body=IMAGE), Reply(body={"results": []})]
    with ScriptedEndpoint(script) as endpoint:
        way.chat(endpoint, stack)
        assert way.run(endpoint, stack, lambda c: c.embeddings.create(model="m", input="a")) == (
            EMBEDDING
        )
        assert way.run(endpoint, stack, lambda c: c.images.generate(prompt="a")) == IMAGE
        way.run(endpoint, stack, lambda c: c.moderations.create(input="a"))
    marks = [request.get("marks") for request in endpoint.requests]
    assert marks == [["language"], ["embedding"], ["image"], None]


@streamed
def test_an_image_stream_passes_and_its_last_event_is_the_response(way):
    events = [
        {"type": "image_generation.partial_image", "b64_json": "aA=="},
        {"type": "image_generation.completed", "b64_json": "aGk="},
    ]
    body = [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events]
    responses = []

    def wrap_call(self, request):
        responses.append((yield request))

    stack = [made(kind="image", wrap_call=wrap_call)]
    with ScriptedEndpoint([Reply(body=body)]) as endpoint:
        seen = way.run(endpoint, stack, lambda c: c.images.generate(prompt="a", stream=True))
    assert (seen, responses) == (events, events[-1:])


@every_way
def test_the_base_class_changes_nothing(way):
    with ScriptedEndpoint(lambda _: "It is sunny.") as endpoint:
        assert way.chat(endpoint, [Middleware()], n=2) == way.chat(endpoint, [], n=2)
    assert endpoint.requests[0] == endpoint.requests[1]


@every_way
def test_extra_headers_override_the_callers(way):
    stack = [made(transform_request=lambda _, r: r | {"extra_headers": {"X-Team": "hook"}})]
    with ScriptedEndpoint(["Hi"]) as endpoint:
        way.chat(endpoint, stack, extra_headers={"x-team": "caller"})
    assert endpoint.headers[0]["x-team"] == "hook"
    assert "extra_headers" not in endpoint.requests[0]


def test_the_list_is_read_once_and_left_alone():
    stack = [made(on_raw_text=True), Trace("!", [])]
    before = list(stack)
    with ScriptedEndpoint(["Hi"]) as endpoint:
        sdk = openai.OpenAI(base_url=endpoint.base_url, api_key="key")
        client = tooladapter.wrap(sdk, middleware=stack)
        assert stack == before
        stack.clear()
        reply = client.chat.completions.create(model="m", messages=MESSAGES)
    assert reply.choices[0].message.content == "Hi!"


class Feeds:
    def __init__(self, feed):
        self.feed = feed


def feeding(feed):
    return made(transform_stream=lambda *_: Feeds(feed))


@pytest.mark.parametrize(
    ("middleware", "expected"),
    [
        (made(transform_request=lambda _, request: request.update(say="Bye")), "Bye"),
        (made(wrap_call=lambda _, request: completion("Mine")), "Mine"),
        (made(wrap_call=lambda _, request: ((yield request), None)[1]), "Hi"),
        (made(wrap_call=lambda *_: [chunk(content="Mi"), chunk("stop", content="ne")]), "Mine"),
        (feeding(lambda one: one), "Hi"),
        (feeding(lambda one: (one, one)), "HiHi"),
        (feeding(lambda one: (yield one)), "Hi"),
        (feeding(lambda one: []), ""),
    ],
)
def test_a_result_with_one_reading_is_accepted(middleware, expected):
    call = wrap_callable(lambda request: completion(request["say"]), [middleware])
    assert text(list(call({"say": "Hi", "stream": True}))) == expected


@pytest.mark.parametrize(
    ("middleware", "streams", "message"),
    [
        (made(transform_request=lambda *_: "x"), False, "transform_request: must return a dict"),
        (made(transform_response=lambda *_: []), False, "transform_response: must return a dict"),
        (made(wrap_call=lambda *_: None), False, "wrap_call: must return a response"),
        (made(wrap_call=lambda *_: (yield 3)), False, "must yield a request or a Sleep, not int"),
        (made(transform_stream=lambda *_: (yield)), True, "an object with feed"),
        (feeding(lambda _: None), True, "must give a list of dicts, but gave NoneType"),
        (feeding(lambda _: ["x"]), True, "must give a list of dicts, but gave str"),
    ],
)
def test_any_other_result_is_an_error_that_names_the_hook(middleware, streams, message):
    with ScriptedEndpoint(["Hi"]) as endpoint, pytest.raises(openai.APIError, match=message):
        (SYNC_STREAM if streams else SYNC_WHOLE).chat(endpoint, [middleware])


async def async_hook(self, request):
    return request


@pytest.mark.parametrize(
    ("middleware", "message"),
    [
        (Middleware(), "middleware: must be a list"),
        ([Middleware(), Cache], r"middleware\[1\]: must be an instance: write Cache\(\)"),
        ([print], r"middleware\[0\]: must be a Middleware"),
        ([made(kind="audio")], r"middleware\[0\].kind: must be"),
        ([made(transform_request=async_hook)], "Mine.transform_request: must not be async"),
    ],
)
def test_a_bad_list_is_refused_at_once(middleware, message):
    with pytest.raises(InvalidRequestError, match=message):
        tooladapter.wrap(openai.OpenAI(api_key="key"), middleware=middleware)


def test_a_callable_shares_nothing_with_its_caller():
    kept = completion("Hi")

    def model(request):
        request["messages"].clear()
        return kept

    request = {"messages": copy.deepcopy(MESSAGES)}
    stack = [Trace("!", []), made(kind="image", transform_request=lambda *_: 1 / 0)]
    assert text(wrap_callable(model, stack)(request)) == "Hi!"
    assert (request, kept) == ({"messages": MESSAGES}, completion("Hi"))


@pytest.mark.parametrize("streams", [False, True])
def test_async_callables_of_each_form(streams):
    async def whole_reply(request):
        return completion("Hi")

    async def generator(request):
        yield chunk("stop", content="Hi")

    async def opens_stream(request):
        return generator(request)

    class Model:
        async def __call__(self, request):
            return [chunk("stop", content="Hi")]

    async def ask(function):
        reply = await wrap_callable(function, [Trace("!", [])])(
            {"messages": MESSAGES, "stream": streams}
        )
        return [one async for one in reply] if streams else reply

    for function in (whole_reply, generator, opens_stream, Model()):
        assert text(asyncio.run(ask(function))) == "Hi!"


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda r: async_hook(None, r), "must be an `async def`"), (lambda _: "Hi", "not str")],
)
def test_a_callable_with_a_bad_result_is_named(function, message):
    with pytest.raises(InvalidRequestError, match=message):
        wrap_callable(function, [])({})


def test_the_base_class_gives_a_transformer_for_a_subclass_to_build_on():
    transformer, chunk = Middleware().transform_stream({}), {"choices": []}
    assert (transformer.feed(chunk), transformer.finish()) == ([chunk], [])
