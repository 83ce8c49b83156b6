"""A prompt that is too long is told apart from other errors, and reported in each API's words."""

import json

import httpx
import pytest
from messaging import asking
from serving import proxied

from tooladapter.testing import Reply

OVERFLOWS = [
    "prompt too long; exceeded max context length by 12 tokens",
    "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
    "Input length (5000 tokens) exceeds the maximum allowed length (4090 tokens).",
    "Input is too long for requested model.",
    "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
    "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
    "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 30720]",
    "Please reduce the length of the messages or completion.",
    "invalid params, context window exceeds limit",
    "Your request exceeded model token limit: 8192 (requested: 9000)",
    "Prompt has 9,000 tokens, but the configured context size is 8,192 tokens",
    "Prompt exceeds max length",
    "litellm.ContextWindowExceededError",
    "Input validation error: `inputs` must have less than 8 tokens. Given: 9",
    "Too many input tokens. Max input tokens: 8192",
    "The conversation does not fit in the context window.",
]
OTHERS = [
    (429, {"message": OVERFLOWS[0]}),
    (402, {"message": "Prompt tokens limit exceeded: 9000 > 800"}),
    (413, {"message": "Too many input tokens", "code": "rate_limit_exceeded", "type": "tokens"}),
    (400, {"message": "You would exceed the limit of 20,000 input tokens per minute."}),
    (500, {"message": "ThrottlingException: Too many input tokens, please wait."}),
    (400, {"message": "max_tokens is too large: 90000. At most 4096 completion tokens."}),
    (400, {"message": "max_tokens (9000) exceeds the model's maximum context length of 8192."}),
    (400, {"message": "It exceeds the context length.", "param": "max_completion_tokens"}),
    (422, {"message": "Input validation error: `max_new_tokens` must be <= 1024. Given: 2000"}),
    (400, {"message": "Range of max_tokens should be [1, 8192]"}),
    (400, {"message": "Invalid 'messages[1].name': string too long. Maximum length 64."}),
    (400, {"message": "Input is too long.", "param": "tools[0].function.description"}),
    (400, {"message": "Input length must be greater than 0."}),
    (400, {"message": "The input image exceeds the maximum side length."}),
    (500, {"message": "context deadline exceeded"}),
    (504, {"message": "The request took too long."}),
]


def through_openrouter(raw):
    return {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}


WRAPPERS = [
    lambda error: {"error": error},
    lambda error: [{"error": error}],
    lambda error: {"object": "error", **error},
    lambda error: through_openrouter(json.dumps({"error": error})),
    lambda error: through_openrouter(json.dumps([{"error": error}])),
]


@pytest.fixture(scope="module")
def errors_for():
    """The errors that Responses and Messages give for an endpoint's status and body."""

    def errors(status, body):
        nonlocal reply
        reply = Reply(status=status, body=body if isinstance(body, dict) else [as_bytes(body)])
        first = client.post("/responses", json={"model": "m", "input": "Hi"}).json()
        second = client.post("/messages", json=asking(tools=[])).json()
        return first, second["error"]

    def as_bytes(body):
        return (body if isinstance(body, str) else json.dumps(body)).encode()

    reply = None
    with proxied(lambda _: reply) as (url, _), httpx.Client(base_url=url, verify=False) as client:
        yield errors


@pytest.mark.parametrize("message", OVERFLOWS)
def test_an_overflow_in_any_words_and_any_wrapper(errors_for, message):
    bare = [message, {"detail": message}, {"error": message}, through_openrouter(message)]
    for body in [wrap({"message": message}) for wrap in WRAPPERS] + bare:
        responses, messages = errors_for(400, body)
        assert responses["error"]["code"] == "context_length_exceeded"
        assert responses["error"]["message"] == message
        assert messages["message"].startswith("prompt is too long: ")


@pytest.mark.parametrize(("status", "error"), OTHERS)
def test_any_other_error_keeps_its_cause(errors_for, status, error):
    for wrap in WRAPPERS:
        responses, messages = errors_for(status, wrap(error))
        assert (responses, messages["message"]) == (wrap(error), error["message"])


@pytest.mark.parametrize(
    ("message", "counts"),
    [
        (1, "5000 tokens > 4096"),
        (2, "5000 tokens > 4090"),
        (4, "537812 tokens > 131072"),
        (5, "1196265 tokens > 1048575"),
        (10, "9000 tokens > 8192"),
    ],
)
def test_the_counts_are_passed_on(errors_for, message, counts):
    messages = errors_for(400, {"error": OVERFLOWS[message]})[1]
    assert messages["message"] == f"prompt is too long: {counts} maximum"


def test_no_client_compacts_when_the_output_alone_fills_the_context(errors_for):
    message = (
        "'max_tokens' is too large: 9000. This model's maximum context length is 8192 tokens and "
        "your request has 10 input tokens"
    )
    responses, messages = errors_for(400, {"error": {"message": message}})
    assert "code" not in responses["error"]
    assert messages["message"].endswith("exceed context limit: 10 + 9000 > 8192")
