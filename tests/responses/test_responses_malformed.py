"""Whatever comes in, the translation answers or refuses by name. It raises nothing else."""

import json

from budget import costly
from hypothesis import given
from hypothesis import strategies as st
from test_responses_reply import REQUEST, stream, whole

from tooladapter import Adapter, InvalidRequestError
from tooladapter.responses import to_chat_request

TEXT = st.text(st.characters(exclude_categories=()), max_size=4)
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)


def usually(value):
    """One wrong value would hide all that lies beneath it, so they are kept rare."""
    return st.integers(0, 15).flatmap(lambda roll: ANY if roll == 15 else value)


def one_of(words):
    return st.sampled_from(words.split())


def some(value):
    return st.lists(usually(value), max_size=3)


def shape(required, **optional):
    return st.fixed_dictionaries(
        {key: usually(value) for key, value in required.items()},
        optional={key: usually(value) for key, value in optional.items()},
    )


NAME, ID = one_of("f patch n n__g tool_search"), one_of("a b")
SCHEMA = shape({}, type=one_of("object string"), properties=st.dictionaries(TEXT, ANY, max_size=2))
TOOL = st.deferred(
    lambda: shape(
        {"type": one_of("function custom namespace tool_search web_search"), "name": NAME},
        description=TEXT,
        parameters=SCHEMA,
        format=shape({"type": one_of("text grammar")}, syntax=TEXT, definition=TEXT),
        execution=one_of("client server"),
        defer_loading=st.booleans(),
        tools=st.lists(TOOL, max_size=1),
    )
)
PART = shape(
    {"type": one_of("input_text output_text input_image input_file refusal other"), "text": TEXT},
    image_url=TEXT,
    file_data=TEXT,
    refusal=TEXT,
)
CONTENT = TEXT | some(PART)
ITEM = st.one_of(
    shape({"role": one_of("user assistant system developer"), "content": CONTENT}),
    shape({"type": st.just("reasoning")}, summary=some(PART), content=some(PART)),
    shape(
        {"type": one_of("function_call custom_tool_call tool_search_call"), "call_id": ID}
        | {"name": NAME, "arguments": TEXT, "input": TEXT},
        namespace=NAME,
    ),
    shape(
        {"type": one_of("function_call_output custom_tool_call_output"), "output": CONTENT},
        call_id=ID,
        name=NAME,
    ),
    shape({"type": one_of("additional_tools tool_search_output other"), "tools": some(TOOL)}),
)
REQUESTS = shape(
    {"input": TEXT | some(ITEM)},
    instructions=TEXT,
    tools=some(TOOL),
    tool_choice=one_of("auto none required") | TOOL,
    text=shape({"format": shape({"type": one_of("text json_schema")}, name=NAME, schema=SCHEMA)}),
    max_output_tokens=st.integers(),
)

FUNCTION = shape({}, name=NAME, arguments=st.sampled_from(["{}", '{"input": "', '"}', "[1]"]))
MESSAGE = shape(
    {},
    content=CONTENT,
    reasoning_content=TEXT,
    refusal=TEXT,
    tool_calls=some(shape({"function": FUNCTION}, index=st.integers(-1, 2), id=ID)),
)
TOKEN = shape({"token": TEXT}, logprob=st.floats(-9, 0), bytes=st.lists(st.integers(0, 255)))
CHOICE = shape(
    {"delta": MESSAGE},
    message=MESSAGE,
    finish_reason=one_of("stop length tool_calls error"),
    logprobs=shape({"content": some(TOKEN)}),
)
CHUNK = shape({"choices": some(CHOICE)}, model=TEXT, usage=shape({}, prompt_tokens=st.integers()))


@costly
@given(usually(REQUESTS))
def test_any_request_is_translated_or_refused(request):
    try:
        chat = to_chat_request(request, on_notice=lambda notice: None)
        upstream = Adapter().transform_request(chat)
    except InvalidRequestError as error:
        assert error.field
    else:
        assert upstream["messages"]
        assert "tools" not in upstream
        json.dumps(upstream)


@costly
@given(st.lists(usually(CHUNK), max_size=4), st.booleans())
def test_any_stream_ends_in_one_terminal_event(chunks, as_sse):
    """`stream` checks every event against the SDK's types and the order that clients rely on."""
    pieces = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks] if as_sse else chunks
    response = stream(*pieces, "data: [DONE]\n\n")
    assert (response["status"] == "failed") == (response["error"] is not None)


@costly
@given(usually(CHUNK))
def test_any_completion_gives_a_response(completion):
    assert whole(completion, REQUEST)["status"] in ("completed", "incomplete", "failed")
