"""What follows each try of a call: a resend, a re-ask, a reply or an error."""

import asyncio
import json
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    OSLO,
    STRICT,
    Answer,
    Notices,
    answer_of,
    ask,
    called,
    calling,
    chunk,
    chunks,
    completion,
    event,
    gathered,
    markup,
    result,
    run,
    sse,
    user,
)
from hypothesis import given
from hypothesis import strategies as st
from servers import Server, has_system, native_call, raw_refusal, refusal
from wrapping import create, either_client, either_way, wrapped

from tooladapter import Adapter, ToolAdapterError
from tooladapter.middleware import Retry, UpstreamError
from tooladapter.testing import Reply, ScriptedEndpoint

UNKNOWN, NO_CITY = markup("get_wether", city="Lisbon"), markup("get_weather")
NAMED = {"type": "function", "function": {"name": "get_weather"}}
HISTORY = [user(), called(("c0", "get_time", {})), result("c0", "noon")]
THOUGHT = [user(), {"role": "assistant", "content": "Hi.", "reasoning_content": "Hm."}, user()]
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
MOST_REQUESTS = 5

ERRORS = [
    (400, "System role not supported"),
    (400, "Unrecognized request argument supplied: skip_special_tokens"),
    (400, "property 'reasoning_content' is unsupported"),
    (400, "This model does not support tools"),
    (400, "Bad request"),
    (400, "This model's maximum context length is 8 tokens"),
    (429, "Slow down"),
    (500, "Out of memory"),
    (500, "Failed to parse the tool call"),
]
TEXTS = ["Sunny.", "", "<think>Hm.</think>", LISBON, UNKNOWN, NO_CITY, LISBON + NO_CITY, LISBON * 2]
outcomes = st.one_of(
    st.tuples(st.sampled_from(["raised", "reported"]), st.sampled_from(ERRORS)),
    st.tuples(st.sampled_from(["stop", "stop", "length", "abort"]), st.sampled_from(TEXTS)),
)


def played(script, request, options, stream):
    """The upstream requests and the outcomes of two calls in a row, which share their lessons."""
    remaining, requests, outcomes = iter(script), [], []

    def model(sent):
        # A nudge repeats the call that it answers, whose id is random.
        requests[-1].append(re.sub(r'id": "\w{9,}', "id", json.dumps(sent | {"stream": None})))
        how, what = next(remaining, ("stop", LISBON))
        if how in ("raised", "reported"):
            body = {"error": {"code": what[0], "message": what[1]}}
            if how == "raised":
                raise UpstreamError(what[0], {}, json.dumps(body).encode())
            return [chunk(role="assistant"), body] if stream else body
        return chunks(what, how) if stream else completion(what, reason=how)

    complete = Adapter(**options).wrap_callable(model)
    for _ in range(2):
        requests.append([])
        try:
            reply = complete(request | {"stream": stream})
            last = (reply := list(reply))[-1] if stream else reply
            answer = last.get("error") or (gathered if stream else answer_of)(reply)
            outcomes.append(answer["code"] if "error" in last else (answer.calls, answer.reason))
        except ToolAdapterError as error:
            outcomes.append(getattr(error, "status_code", type(error)))
    return requests, outcomes


@given(
    st.lists(outcomes, max_size=8),
    st.sampled_from(["m", "devstral", "gemma-3", "deepseek-r1", "SmolLM3"]),
    st.sampled_from([[user()], HISTORY, THOUGHT]),
    st.sampled_from([{}, {"tools": STRICT}, {"tool_choice": NAMED}, {"tools": []}]),
    st.sampled_from([{}, {"mode": "native"}, {"max_reasks": 2}, {"max_reasks": 0}]),
)
def test_a_stream_makes_the_same_requests_and_learns_the_same(script, model, past, fields, options):
    request = ask(*past, model=model, **fields)
    (requests, answers), streamed = (played(script, request, options, way) for way in (False, True))
    assert streamed[0] == requests
    assert streamed[1] == answers
    tries = (sum("HTTP method" not in one for one in call) for call in requests)
    assert max(tries) <= MOST_REQUESTS + options.get("max_reasks", 1)


def picky(request):
    """Refuses only what is a caller's own mistake, in words that could be taken for more."""
    text, messages = json.dumps(request), request["messages"]
    if any(not isinstance(m.get("reasoning_content", ""), str) for m in messages):
        return refusal(400, "Unsupported field: reasoning_content must be a string")
    if any("index" in call for m in messages for call in m.get("tool_calls", ())):
        return refusal(400, "Unknown field: index")
    if any(m["role"] == "system" and not isinstance(m["content"], str) for m in messages):
        return refusal(400, "Images in system messages are not supported")
    if has_system(request) and len(messages[0]["content"]) > 5000:
        return refusal(400, "Bad request")
    if has_system(request) and messages[1]["role"] != "user":
        return refusal(400, "Conversation roles must alternate")
    if "tools" in request and "BAD" in text:
        return refusal(400, f"Invalid schema: {json.dumps(request['tools'])}")
    if "tools" in request and "response_format" in request:
        return refusal(400, "Function calling is not enabled with a JSON response")
    if "reasoning_effort" in request and "temperature" in request:
        return refusal(400, "temperature is not supported when reasoning_effort is set")
    if "BAD" in json.dumps(request.get("response_format")):
        return refusal(400, "Invalid response_format")
    return None


def bad_tool(description):
    function = {"name": "BAD", "description": description, "parameters": {"type": "object"}}
    return {"tools": [{"type": "function", "function": function}]}


STRAY = called(("c0", "get_time", {}))
STRAY["tool_calls"][0]["index"] = 0
SIGNED = called(("c0", "get_time", {})) | {"reasoning_content": "Hm."}
SIGNED["tool_calls"][0]["extra_content"] = {"signature": "s"}
MISTAKES = [
    ask(user(), {"role": "assistant", "content": "Hi.", "reasoning_content": 5}, user()),
    ask(user(), STRAY, result("c0", "noon")),
    ask({"role": "system", "content": [IMAGE]}, user()),
    ask({"role": "system", "content": "Long. " * 1000}, user()),
    ask({"role": "system", "content": "Hi."}, {"role": "assistant", "content": "Hi."}),
    ask(**bad_tool("This model does not support tools. System role not supported.")),
    ask(**bad_tool(""), tool_choice="required"),
    ask(response_format={"type": "json_object"}),
    ask(reasoning_effort="high", temperature=0.2),
    ask(extra_body={"truncate_prompt_tokens": 1}),
]


class Truncating(Server):
    def _count(self, request):
        return request.get("truncate_prompt_tokens") or super()._count(request)


@pytest.mark.parametrize(
    "options", [{"constrain_calls": True}, {"mode": "native"}, {"mode": "auto"}]
)
@pytest.mark.parametrize("mistake", MISTAKES)
def test_whatever_one_caller_sends_anothers_requests_stay_the_same(mistake, options):
    def requests_after(*earlier):
        server = Truncating([LISBON], picky)
        with server.running() as endpoint, wrapped(endpoint, **options) as client:
            for request in earlier:
                try:
                    client.chat.completions.create(**request | {"model": "devstral"})
                except openai.APIStatusError:
                    continue
            server.asked.clear()
            past = {"role": "system", "content": "Be kind."}, user(), SIGNED, result("c0", "noon")
            client.chat.completions.create(
                **ask(*past, model="devstral", tool_choice="required", reasoning_effort="high")
            )
        return server.asked

    assert requests_after(mistake, mistake, mistake) == requests_after()


@either_way
@pytest.mark.parametrize("status", [400, 500, 502, 503])
def test_a_passing_error_teaches_nothing(status, stream):
    with ScriptedEndpoint([refusal(status, "Try later"), LISBON, LISBON]) as endpoint:
        client = wrapped(endpoint, middleware=[Retry(initial_delay=0)])
        for _ in range(2):
            list(client.chat.completions.create(**ask(model="devstral"), stream=stream))
    assert endpoint.requests[-1] == endpoint.requests[0]
    assert endpoint.requests[0]["skip_special_tokens"] is False


@pytest.mark.parametrize("options", [{}, {"mode": "auto"}])
def test_a_lesson_expires(options):
    now = [0]
    server = Server([LISBON], lambda it: has_system(it) and refusal(400, "System role unsupported"))
    server.drops = ("tools",)
    with server.running() as endpoint, wrapped(endpoint, clock=lambda: now[0], **options) as client:
        for now[0] in (0, 3000, 4000):
            client.chat.completions.create(**ask())
    assert list(map(has_system, server.asked)) == [True, False, False, True, False]
    assert len(server.checks) == (4 if options else 0)


@either_way
@pytest.mark.parametrize(
    ("request_", "options", "is_refused"),
    [
        (ask(), {}, has_system),
        (ask(model="devstral"), {}, lambda it: "skip_special_tokens" in it),
        (ask(*THOUGHT), {}, lambda it: "Hm." in json.dumps(it)),
        (ask(user([IMAGE]), *THOUGHT[1:]), {}, lambda it: "base64" in json.dumps(it)),
        (ask(reasoning_effort="high"), {}, lambda it: "reasoning_effort" in it),
        (ask(*HISTORY), {"mode": "native"}, lambda it: "tools" in it),
        (ask(*THOUGHT, model="devstral"), {}, lambda it: has_system(it) or "Hm." in json.dumps(it)),
    ],
)
def test_a_refusal_in_unknown_words_is_met(request_, options, is_refused, stream):
    server = Server([LISBON], lambda it: is_refused(it) and refusal(400, "请求无效"))
    with server.running() as endpoint, wrapped(endpoint, **options) as client:
        for _ in range(3):
            server.asked.clear()
            reply = client.chat.completions.create(**request_, stream=stream)
            assert (gathered if stream else answer_of)(reply) == calling(IN_LISBON)
    assert len(server.asked) == 1


@either_way
def test_if_no_guess_helps_the_caller_gets_the_first_error(stream):
    numbers = iter(range(100))
    with (
        ScriptedEndpoint(lambda _: refusal(400, f"No. {next(numbers)}")) as endpoint,
        pytest.raises(openai.BadRequestError, match=r"No\. 0"),
    ):
        past = user([IMAGE]), *THOUGHT[1:]
        create(wrapped(endpoint), ask(*past, model="devstral"), stream)
    assert len(endpoint.requests) == MOST_REQUESTS


@pytest.mark.parametrize(
    "error",
    [
        refusal(400, "Must be at most 2.", param="temperature"),
        refusal(400, "temperature must be at most 2"),
        refusal(400, "The system message was flagged.", code="content_filter"),
        refusal(400, "The prompt, with its system message, exceeds the context length of 4096."),
        refusal(403, "System role not supported"),
    ],
)
def test_an_error_with_a_cause_of_its_own_is_not_sent_again(error):
    with ScriptedEndpoint([error]) as endpoint, pytest.raises(openai.APIStatusError):
        create(wrapped(endpoint), ask(*THOUGHT, temperature=9))
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("taken", "message", "expected"),
    [
        ((), '"smol" does not support thinking', ["high", None]),
        (
            ("low", "xhigh"),
            "Unexpected reasoning effort high. Use xhigh or low.",
            ["high", "xhigh"],
        ),
        ((), "reasoning_effort must be low or medium", ["high", "medium", None]),
    ],
)
def test_an_effort_is_sent_as_given_and_then_in_a_form_that_is_taken(taken, message, expected):
    error = refusal(400, message)
    server = Server(refuses=lambda it: it.get("reasoning_effort") not in (None, *taken) and error)
    with server.running() as endpoint, wrapped(endpoint) as client:
        for _ in range(2):
            client.chat.completions.create(**ask(reasoning_effort="high"))
    assert [one.get("reasoning_effort") for one in server.asked] == [*expected, expected[-1]]


def test_an_old_image_does_not_end_a_conversation_but_a_new_one_is_refused():
    error, notices = refusal(500, "image input is not supported"), Notices()
    server = Server(refuses=lambda it: "base64" in json.dumps(it) and error)
    with server.running() as endpoint, wrapped(endpoint, on_metric=notices) as client:
        with pytest.raises(openai.InternalServerError):
            client.chat.completions.create(**ask(user([IMAGE])))
        client.chat.completions.create(**ask(user([IMAGE]), *THOUGHT[1:]))
    assert "An attachment was here" in json.dumps(server.asked[-1])
    assert ["attachment" in notice.message for notice in notices] == [True]


@pytest.mark.parametrize(
    "past",
    [
        [
            user(
                [
                    IMAGE,
                    {"type": "text", "text": "What is it?"},
                    {"type": "text", "text": "Skip it."},
                ]
            )
        ],
        [*HISTORY, user([IMAGE])],
    ],
)
def test_an_image_is_old_in_joined_messages_and_after_a_result(past):
    error = refusal(400, "This model has no vision")
    with Server(refuses=lambda it: "base64" in json.dumps(it) and error).running() as endpoint:
        assert create(wrapped(endpoint), ask(*past)) == Answer("Hello.")


@pytest.mark.parametrize("options", [{"stream_arguments": True}, {"policy": "stop_on_first"}])
def test_a_reply_without_a_thought_does_not_end_the_wait_for_drafts(options):
    with ScriptedEndpoint(["Sunny.", DRAFT]) as endpoint, wrapped(endpoint, **options) as client:
        for _ in range(2):
            assert gathered(client.chat.completions.create(**ask(), stream=True)).calls == []


@either_way
@pytest.mark.parametrize(
    ("mode", "error"),
    [
        ("native", refusal(500, "Failed to parse tool call arguments as JSON")),
        ("native", refusal(400, "Expecting value: line 1 column 1 (char 0)")),
        ("native", refusal(400, "Failed to initialize samplers: failed to parse grammar")),
        ("native", refusal(500, "Failed to parse input at pos 12")),
        ("auto", raw_refusal(400, {"error": "Invalid tool_choice type: 'object'."})),
        ("auto", refusal(400, "deepseek-reasoner does not support this tool_choice")),
        ("auto", refusal(400, "The tool_choice parameter does not support being set to required")),
    ],
)
def test_a_request_that_native_tools_fail_on_goes_by_the_prompt(mode, error, stream):
    server = Server([LISBON], lambda it: "tool_choice" in it and error)
    request = ask(user(), called(("c0", "get_time", "{oh")), result("c0", "?"), tool_choice=NAMED)
    with server.running() as endpoint:
        assert create(wrapped(endpoint, mode=mode), request, stream) == calling(IN_LISBON)
    assert ["tools" in one for one in server.asked] == [True, False]


@either_way
@pytest.mark.parametrize("first", ["", " \n", "<think>Hm.</think>", {"reasoning": "Hm."}])
def test_a_reply_with_no_answer_is_asked_for_again(first, stream):
    server = Server([first, "Sunny."])
    with server.running() as endpoint:
        assert create(wrapped(endpoint), ask(), stream).content.strip() == "Sunny."
    assert "neither an answer nor a call" in server.asked[1]["messages"][-1]["content"]


@either_way
@pytest.mark.parametrize(
    "retry", ["", *(Reply("Half", finish_reason=it) for it in ("abort", "error", "length"))]
)
def test_a_failed_reask_does_not_replace_a_reply_that_can_be_delivered(retry, stream):
    with ScriptedEndpoint([f"Well. {UNKNOWN}", retry]) as endpoint:
        assert create(wrapped(endpoint), ask(), stream) == Answer(f"Well. {UNKNOWN}")


@either_way
def test_a_good_call_does_not_stop_a_reask_for_the_bad_one_after_it(stream):
    notices = Notices()
    with ScriptedEndpoint([LISBON + NO_CITY, LISBON + OSLO]) as endpoint:
        answer = create(wrapped(endpoint, on_metric=notices), ask(tools=STRICT), stream)
    assert (answer, notices.kinds) == (calling(IN_LISBON, IN_OSLO), ["rejected", "discarded"])


@either_way
def test_token_data_describe_the_reply_that_is_delivered(stream):
    def reply(number, text):
        data = {"logprobs": {"content": [{"token": text}]}, "token_ids": [number]}
        whole = completion(text) | {"prompt_token_ids": [number]}
        whole["choices"][0] |= data
        role, piece, last = chunks([text])
        piece["choices"][0] |= data
        return Reply(
            body=sse([role | {"prompt_token_ids": [number]}, piece, last]) if stream else whole
        )

    fields = {"logprobs": True, "extra_body": {"return_token_ids": True}, "stream": stream}
    with ScriptedEndpoint([reply(1, UNKNOWN), reply(2, "Sunny.")]) as endpoint:
        given = wrapped(endpoint).chat.completions.create(**ask(**fields))
        parts = [part.to_dict(warnings=False) for part in (given if stream else [given])]
    choices = [part["choices"][0] for part in parts]
    assert [part["prompt_token_ids"] for part in parts if "prompt_token_ids" in part] == [[2]]
    assert [one["token_ids"] for one in choices if "token_ids" in one] == [[2]]
    assert UNKNOWN not in [
        one["logprobs"]["content"][0]["token"] for one in choices if one.get("logprobs")
    ]


@pytest.mark.parametrize("body", [{"detail": "Model is loading"}, {}, {"choices": []}])
@pytest.mark.parametrize("is_event", [False, True])
def test_a_stream_with_no_choices_is_a_failure(body, is_event):
    with (
        ScriptedEndpoint(
            [Reply(body=[event(body), b"data: [DONE]\n\n"] if is_event else body)]
        ) as endpoint,
        pytest.raises(openai.APIError, match=f"no choices.*{body.get('detail', '')}"),
    ):
        create(wrapped(endpoint), ask(), True)


@either_client
@either_way
def test_the_timeout_bounds_all_the_tries_together(kind, stream):
    """Each request alone is well within the timeout, so only their sum can pass it."""

    def slowly(request):
        time.sleep(0.1)
        return "No."

    with ScriptedEndpoint(slowly) as endpoint:
        client = wrapped(endpoint, kind, max_reasks=50).with_options(timeout=0.35)
        with pytest.raises(Exception, match=r"(?i)time|^$"):
            create(client, ask(tool_choice="required"), stream)
    assert len(endpoint.requests) <= 4


class Gated(Server):
    """Its checks wait until `gate` is set."""

    def __init__(self, **faults):
        super().__init__([LISBON], **faults)
        self.gate, self.is_waiting, self.pid = threading.Event(), threading.Event(), os.getpid()

    def __call__(self, request):
        if request.get("max_tokens") == 1 and not self.is_waiting.is_set():
            self.is_waiting.set()
            self.gate.wait(30)
        return super().__call__(request)


def test_the_timeout_bounds_a_wait_for_anothers_check():
    server = Gated()
    with server.running() as endpoint, ThreadPoolExecutor() as pool:
        client = wrapped(endpoint, mode="auto")
        first = pool.submit(client.chat.completions.create, **ask())
        server.is_waiting.wait(30)
        with pytest.raises(openai.APITimeoutError):
            client.chat.completions.create(**ask(), timeout=0.1)
        server.gate.set()
        assert answer_of(first.result()) == calling(IN_LISBON)


def test_an_outage_during_the_check_gives_no_verdict():
    server = Gated(drops=("tools",), refuses=lambda _: refusal(500, "Down"))
    with server.running() as endpoint, ThreadPoolExecutor(6) as pool:
        client = wrapped(endpoint, mode="auto")
        calls = [pool.submit(client.chat.completions.create, **ask()) for _ in range(6)]
        server.is_waiting.wait(30)
        server.gate.set()
        assert all(call.exception() for call in calls)
        server.refuses = lambda _: None
        assert answer_of(client.chat.completions.create(**ask())) == calling(IN_LISBON)
    assert not any("tools" in request for request in server.asked)


def test_one_caller_takes_over_a_cancelled_check():
    async def calls(client):
        first, *others = (
            asyncio.ensure_future(client.chat.completions.create(**ask())) for _ in range(8)
        )
        await asyncio.to_thread(server.is_waiting.wait, 30)
        first.cancel()
        server.gate.set()
        await asyncio.gather(*others)

    server = Gated()
    with server.running() as endpoint:
        run(calls(wrapped(endpoint, openai.AsyncOpenAI, mode="auto")))
    assert len(server.checks) <= 5
    assert all("tools" in request for request in server.asked)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_during_the_check_does_not_wait_for_its_parent():
    parent, begun, forked = os.getpid(), threading.Event(), threading.Event()

    def model(request):
        if os.getpid() == parent:
            begun.set()
            forked.wait(30)
        return completion(LISBON)

    complete = Adapter(mode="auto").wrap_callable(model)
    with ThreadPoolExecutor() as pool:
        pool.submit(complete, ask())
        begun.wait(30)
        if not (child := os.fork()):
            threading.Timer(20, os._exit, [2]).start()
            os._exit(answer_of(complete(ask())) != calling(IN_LISBON))
        forked.set()
    assert os.waitpid(child, 0)[1] == 0


def test_retries_repeat_no_check_and_no_refusal_and_do_not_multiply():
    def refuses(request):
        if has_system(request):
            return refusal(400, "System role not supported")
        if "skip_special_tokens" in request:
            return refusal(400, "Unknown parameter: skip_special_tokens")
        return request.get("max_tokens") != 1 and refusal(503, "Busy")

    server = Server(refuses=refuses, drops=("tools",))
    with server.running() as endpoint, pytest.raises(openai.InternalServerError):
        client = wrapped(endpoint, mode="auto", middleware=[Retry(initial_delay=0)])
        create(client.with_options(max_retries=2), ask(model="devstral"))
    assert (len(server.checks), len(server.asked)) == (2, 2 + 4)


@either_way
@pytest.mark.parametrize("mode", ["prompt", "native"])
def test_a_native_call_that_the_server_closed_at_the_token_limit_is_truncated(mode, stream):
    calls = [native_call("get_weather", {"city": city}, city) for city in ("Lisbon", "Os")]
    with Server([{"tool_calls": calls, "reason": "length"}]).running() as endpoint:
        answer = create(wrapped(endpoint, mode=mode), ask(), stream)
    assert answer == Answer(None, [IN_LISBON], "length")


DRAFT = f"I could {LISBON} No, too risky.</think>Shall I?"


def test_once_a_model_has_begun_in_reasoning_its_streams_wait_for_the_end_of_that():
    with ScriptedEndpoint([DRAFT, DRAFT, "Sunny.", DRAFT]) as endpoint, wrapped(endpoint) as client:
        first, second, plain, unknown = (
            gathered(client.chat.completions.create(**ask(), stream=True)) for _ in range(4)
        )
    assert first.calls == second.calls == unknown.calls == []
    assert (second.content, second.reasoning) == ("Shall I?", DRAFT.partition("</think>")[0])
    assert plain == Answer("Sunny.")


@either_way
@pytest.mark.parametrize("model", ["deepseek-r1:8b", "minimax-m2-her"])
def test_a_name_does_not_turn_an_answer_into_reasoning(model, stream):
    with ScriptedEndpoint(["Sunny.", f"{LISBON} Done."]) as endpoint:
        assert create(wrapped(endpoint), ask(model=model), stream) == Answer("Sunny.")
        assert create(wrapped(endpoint), ask(model=model), stream).calls == [IN_LISBON]


@either_way
@pytest.mark.parametrize(("model", "opener"), [("m", "<think>"), ("deepseek-r1", "")])
def test_a_stop_string_does_not_turn_a_draft_into_a_call(model, opener, stream):
    with ScriptedEndpoint(lambda _: f"{opener}I could {LISBON}") as endpoint:
        assert create(wrapped(endpoint), ask(model=model, stop=["\n\n"]), stream).calls == []
