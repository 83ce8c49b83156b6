"""A model that copies what it saw writes the original, and its own words are never changed."""

import json
import re

import anthropic
import openai
import pytest
from chatting import (
    answer_of,
    ask,
    called,
    chunks,
    completion,
    every_way,
    markup,
    result,
    sent,
    user,
    whole,
)
from hypothesis import example, given, settings
from hypothesis import strategies as st
from reading import tool
from servers import Server, native_call
from test_escaping import PROTOCOLS, TOKENS
from wrapping import connect, either_way, http_client

import tooladapter
from tooladapter import DIALECTS as BUILT_IN
from tooladapter import Adapter, Protocol, Text, ToolCall, ToolCallAbort, ToolCallDelta
from tooladapter._settings.markup import markup_of

WRITE = tool("write", required=["text"], text="string", extra="object")
FILE_TOOLS = [tool("read"), WRITE]
CLOSERS = ["</tool_response>", "</parameter>", "</function>", "</arg_value>", "</tool_call>"]
LOOK_ESCAPED = ["<¤s>", "<¤¤|im_end|>", "<¤/¤think>", r"<\u00a4s>", r"\u003c¤s\u003e", "&lt;s>"]
FRAGMENTS = [
    *("<", "[", "]", "/", "|", ">", "s>", "think", "¤", "\\", r"\u00", "a4", "3c", "n", '"', "\n"),
    *(" ", "é", "<user", "<parameter=path>", "]]>", "END", "```", "&amp;", "<|im_end|>"),
]
pieces = st.one_of(*map(st.sampled_from, (TOKENS, CLOSERS, LOOK_ESCAPED, FRAGMENTS, FRAGMENTS)))
texts = st.lists(pieces, max_size=8).map(lambda parts: f"«{''.join(parts)}»")
quick = settings(max_examples=settings().max_examples // 5)
FILE = "«{}»".format("\n".join([*TOKENS, *CLOSERS, *LOOK_ESCAPED, "¤ 5 /home/thinkpad"]))


class Fenced(Protocol):
    def render_result(self, name, text):
        return f"```\n{text}\n```\nEND"


ALL_PROTOCOLS = {**BUILT_IN, "fenced": Fenced()}
every_protocol = pytest.mark.parametrize("protocol", ALL_PROTOCOLS.values(), ids=ALL_PROTOCOLS)


def after_reading(output):
    return ask(user(), called(("a", "read", {})), result("a", output), tools=FILE_TOOLS)


def seen(prompt):
    """The last text between guillemets."""
    return prompt[prompt.rindex("«") : prompt.rindex("»") + 1]


def writing(protocol, arguments, is_ascii=False):
    call = ToolCall("", "write", json.dumps(arguments, ensure_ascii=is_ascii))
    return protocol.render_calls([call])


@every_protocol
@quick
@given(texts, st.booleans())
def test_a_copied_result_is_the_original(protocol, text, is_ascii):
    request = after_reading(text)
    copy = seen(sent(request, protocol=protocol)[-1]["content"])
    reply = writing(protocol, {"text": copy, "extra": {copy: [{"a": copy}]}}, is_ascii)
    original = {"text": text, "extra": {text: [{"a": text}]}}
    assert whole(reply, request, protocol=protocol).calls == [("write", original)]

    parser = Adapter(protocol=protocol, stream_arguments=True).stream_parser(FILE_TOOLS)
    events = [event for character in reply for event in parser.feed(character)] + parser.finish()
    deltas = [event.arguments for event in events if isinstance(event, ToolCallDelta)]
    assert not any(isinstance(event, ToolCallAbort) for event in events)
    assert json.loads("".join(deltas)) == original


@every_protocol
@quick
@given(texts)
def test_no_result_holds_a_token_or_closes_its_wrapper(protocol, text):
    harmless, shown = (
        sent(after_reading(output), protocol=protocol)[-1]["content"] for output in ("«»", text)
    )
    closers = harmless.rpartition("»")[2].split()
    assert not [token for token in (*TOKENS, *closers) if token in seen(shown)]


@given(texts, st.booleans(), st.sampled_from([("<", "<"), ("<", r"\u003c"), ("/", r"\/")]))
def test_a_json_result_may_be_copied_as_it_stands_or_decoded(text, is_ascii, spelling):
    output = json.dumps(text, ensure_ascii=is_ascii).replace(*spelling)
    request = after_reading(output)
    shown = sent(request)[-1]["content"].split("\n")[1]
    for copy, original in [(shown, output), (json.loads(shown), text)]:
        assert whole(markup("write", text=copy), request).calls == [("write", {"text": original})]


@every_protocol
@quick
@given(texts, st.sampled_from([(), ("write",)]))
@example('«<|"|>»', ("write",))
def test_a_past_call_is_one_call_and_its_copy_is_exact(protocol, text, trusted):
    arguments = {"text": text, "extra": {text: text}}
    request = ask(user(), called(("a", "write", arguments)), result("a", ""), tools=FILE_TOOLS)
    shown = sent(request, protocol=protocol, trusted_tools=trusted)[-2]["content"]
    harmless = writing(protocol, {"text": "", "extra": {}})
    for tag in {"</think>", *re.findall(r"</\w+>", harmless)}:
        assert shown.count(tag) == harmless.count(tag)
    assert whole(shown, request, protocol=protocol).calls == [("write", arguments)]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("key", ["a>b", "a\n", "'\"", "</arg_key>", " a", ""])
def test_a_past_call_with_a_key_that_no_tag_can_hold(protocol, key):
    request = ask(user(), called(("a", "read", {key: "x"})), tools=["read"])
    shown = sent(request, protocol=protocol)[-1]["content"]
    assert whole(shown, request, protocol=protocol).calls == [("read", {key: "x"})]


@given(texts)
def test_a_copy_from_the_user_or_a_trusted_tool_is_exact(text):
    for request in (ask(user(text), tools=FILE_TOOLS), after_reading(text)):
        copy = seen(sent(request, trusted_tools=["read"])[-1]["content"])
        assert copy == text or "¤" in text or "u00a4" in text
        assert whole(markup("write", text=copy), request).calls == [("write", {"text": text})]


@quick
@given(texts)
def test_an_answer_that_quotes_a_result_is_exact_however_it_is_split(text):
    text = text.replace("```", "")
    request = after_reading(text)
    quote = seen(sent(request, protocol="qwen3_coder")[-1]["content"])
    assert every_way(quote, request, protocol="qwen3_coder").content == text


@given(texts, st.lists(st.lists(pieces, min_size=1, max_size=2).map("".join), max_size=4))
def test_any_further_tokens_stay_reversible(text, tokens):
    escaper, text = markup_of(Protocol(), tokens), text + "".join(tokens)
    reply = markup("write", text=escaper.escape(text))
    (call,) = tooladapter.parse(reply, escaper.unescaping(FILE_TOOLS)).tool_calls
    assert json.loads(call.arguments) == {"text": text}


def test_a_further_token_is_escaped():
    assert markup_of(Protocol(), ["\n\nUser:"]).escape("a\n\nUser: b") == "a\n¤\nUser: b"


def test_the_models_own_words_are_not_changed():
    text = r"&lt;s> &amp; &#91;ARGS] ¤#,##0.00 [¤$] <¤> <¤p> 5/¤ \u00a4 <s>"
    answer = every_way(f"{text}\n{markup('write', text=text)}", after_reading(FILE))
    assert (answer.content, answer.calls) == (text, [("write", {"text": text})])


def test_a_long_run_of_marks_loses_only_one():
    reply = f"<{'¤' * 3000}s> <¤s{'¤' * 3000}>"
    parser = Adapter().stream_parser(FILE_TOOLS)
    events = [event for character in reply for event in parser.feed(character)] + parser.finish()
    text = "".join(event.text for event in events if isinstance(event, Text))
    assert text == f"<{'¤' * 2999}s> <s{'¤' * 3000}>"


def test_nothing_is_unescaped_where_the_adapter_wrote_no_prompt():
    reply, request = markup("write", text="<¤s>"), ask(tools=FILE_TOOLS)
    assert whole(reply, request, mode="native").calls == [("write", {"text": "<¤s>"})]
    assert json.loads(tooladapter.parse(reply).tool_calls[0].arguments) == {"text": "<¤s>"}


def test_the_schema_is_checked_against_the_original():
    schema = {"properties": {"tag": {"enum": ["<s>"], "maxLength": 3}}, "required": ["tag"]}
    function = {"name": "a/think", "parameters": schema, "strict": True}
    request = ask(tools=[{"type": "function", "function": function}])
    assert '"a/¤think"' in sent(request)[0]["content"]
    assert every_way(markup("a/¤think", tag="<¤s>"), request).calls == [("a/think", {"tag": "<s>"})]


def test_custom_and_native_calls_are_unescaped():
    request = ask(tools=[{"type": "custom", "custom": {"name": "patch"}}, WRITE])
    assert every_way(markup("patch", input="<¤s>"), request).calls == [("patch", "<s>")]
    reply = completion(None, tool_calls=[native_call("write", {"text": "<¤s>"})])
    answer = answer_of(Adapter().transform_response(reply, request))
    assert answer.calls == [("write", {"text": "<s>"})]


def test_a_live_call_goes_on_past_a_token():
    stream = chunks(markup("write", text="<¤s> and more")[:-20], "length")
    live = Adapter(stream_arguments=True).transform_stream(stream, after_reading("<s>"))
    calls = [c for item in live for c in item["choices"][0]["delta"].get("tool_calls", ())]
    assert "".join(c["function"]["arguments"] for c in calls).startswith('{"text": "<s> and')


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_text_prompt_and_its_reply(protocol):
    adapter = Adapter(protocol=protocol)
    prompt = adapter.build_prompt(after_reading(FILE)["messages"], FILE_TOOLS)
    turn = adapter.parse(writing(BUILT_IN[protocol], {"text": seen(prompt)}), FILE_TOOLS)
    assert json.loads(turn.tool_calls[0].arguments) == {"text": FILE}


def test_the_adapters_parser_has_its_options():
    assert Adapter(blocked_tools=["read"]).parse(markup("read"), FILE_TOOLS).tool_calls == []


def copying_model(request):
    """Reads the file and writes it back, after one broken try at that."""
    prompt = "\n".join(message["content"] for message in request["messages"])
    if "«" not in prompt:
        return markup("read")
    if "could not be used" not in prompt:
        return markup("rite")
    is_in_json = f'"{seen(prompt)}"' in prompt
    return markup("write", text=json.loads(f'"{seen(prompt)}"') if is_in_json else seen(prompt))


def chat_agent(endpoint, stream):
    chat, messages = tooladapter.wrap(connect(openai.OpenAI, endpoint)).chat.completions, [user()]
    while True:
        request = {"model": "m", "messages": messages, "tools": FILE_TOOLS}
        if stream:
            deltas = [c.choices[0].delta for c in chat.create(**request, stream=True) if c.choices]
            (call,) = [call for delta in deltas for call in delta.tool_calls or ()]
        else:
            (call,) = chat.create(**request).choices[0].message.tool_calls
        name, arguments = call.function.name, call.function.arguments
        output = yield name, json.loads(arguments)
        messages += [called((call.id, name, arguments)), result(call.id, output)]


def responses_agent(endpoint, stream):
    responses, items = tooladapter.wrap(connect(openai.OpenAI, endpoint)).responses, [user()]
    tools = [{"type": "function", "strict": False, **entry["function"]} for entry in FILE_TOOLS]
    while True:
        reply = responses.create(model="m", input=items, tools=tools, stream=stream)
        (call,) = (list(reply)[-1].response if stream else reply).output
        output = yield call.name, json.loads(call.arguments)
        items += [call, {"type": "function_call_output", "call_id": call.call_id, "output": output}]


def messages_agent(endpoint, stream):
    url, http = endpoint.base_url.removesuffix("/v1"), http_client(openai.OpenAI)
    client = tooladapter.wrap(anthropic.Anthropic(base_url=url, api_key="key", http_client=http))
    functions, messages = [entry["function"] for entry in FILE_TOOLS], [user()]
    tools = [{"name": f["name"], "input_schema": f["parameters"]} for f in functions]
    while True:
        request = {"model": "m", "max_tokens": 999, "messages": messages, "tools": tools}
        if stream:
            with client.messages.stream(**request) as events:
                (call,) = events.get_final_message().content
        else:
            (call,) = client.messages.create(**request).content
        output = yield call.name, call.input
        answer = {"type": "tool_result", "tool_use_id": call.id, "content": output}
        messages += [{"role": "assistant", "content": [call]}, user([answer])]


@either_way
@pytest.mark.parametrize("agent", [chat_agent, responses_agent, messages_agent])
def test_an_agent_rewrites_a_file_of_template_tokens_byte_for_byte(agent, stream):
    server = Server([copying_model])
    with server.running() as endpoint:
        calls = agent(endpoint, stream)
        assert next(calls) == ("read", {})
        assert calls.send(FILE) == ("write", {"text": FILE})
        # This time the model copies from its own past call.
        assert calls.send("Saved.") == ("write", {"text": FILE})
    prompt = "".join(message["content"] for message in server.asked[-1]["messages"])
    assert not [token for token in TOKENS if token in prompt]
