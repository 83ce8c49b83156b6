"""A Messages request as a chat request."""

import copy
import json
from itertools import pairwise

import pytest
from messaging import SCHEMA, WEATHER, asking, assistant, result, text, tool_use, user

from tooladapter import Adapter, InvalidRequestError
from tooladapter.messages import estimate_tokens, to_chat_request

PNG = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
PNG_PART = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
DEFERRED = WEATHER | {"name": "later", "defer_loading": True}
BILLING = "x-anthropic-billing-header: cc_version=2.1; cch=%s;"


def translated(request):
    """The chat request, and the messages of the notices."""
    notices, before = [], copy.deepcopy(request)
    chat = to_chat_request(request, on_notice=notices.append)
    assert request == before
    return chat, [notice.message for notice in notices]


def chat_of(*messages, **fields):
    chat, notices = translated(asking(*messages, **fields))
    assert notices == []
    return chat


def names_in(chat):
    return [tool["function"]["name"] for tool in chat.get("tools", ())]


def call(id, city="Lisbon"):
    function = {"name": "get_weather", "arguments": f'{{"city":"{city}"}}'}
    return {"id": id, "type": "function", "function": function}


def system(*blocks, **fields):
    return {"role": "system", "content": list(blocks), **fields}


def test_a_conversation():
    thinking = {"type": "thinking", "thinking": "Two cities.", "signature": "any"}
    chat = chat_of(
        {"role": "user", "content": "Weather?"},
        assistant(thinking, text("Looking."), tool_use("a"), tool_use("b", "Oslo")),
        user(result("a", "Sunny"), text("And?"), result("b", [text("No")], is_error=True)),
        system=[text("Be brief."), text("Be kind.")],
    )
    assert chat["messages"] == [
        {"role": "system", "content": "Be brief.\nBe kind."},
        {"role": "user", "content": "Weather?"},
        {
            "role": "assistant",
            "content": "Looking.",
            "reasoning_content": "Two cities.",
            "tool_calls": [call("a"), call("b", "Oslo")],
        },
        {"role": "tool", "tool_call_id": "a", "content": "Sunny"},
        {"role": "tool", "tool_call_id": "b", "content": "Error: No"},
        {"role": "user", "content": "And?"},
    ]
    function = {"name": "get_weather", "description": "The weather now.", "parameters": SCHEMA}
    assert chat["tools"] == [{"type": "function", "function": function}]


def test_results_follow_their_calls_however_the_messages_are_split():
    chat = chat_of(
        assistant(tool_use("a")),
        assistant(tool_use("b")),
        user(result("a", None)),
        system(text("Note")),
        user(result("b", None, is_error=True), result("gone", "Late")),
    )
    assert [(message["role"], message["content"]) for message in chat["messages"]] == [
        ("assistant", None),
        ("tool", ""),
        ("tool", "Error: the call failed."),
        ("system", "Note"),
        ("tool", "Late"),
    ]


def test_a_results_image_follows_in_a_user_message():
    chat = chat_of(assistant(tool_use("a")), user(result("a", [text("A map"), PNG])))
    _, answer, attached = chat["messages"]
    assert answer["content"] == "A map"
    assert attached == user(text("From the result of call a:"), PNG_PART)


PDF = {"type": "base64", "media_type": "application/pdf", "data": "JVBE"}
PDF_FILE = {"filename": "document.pdf", "file_data": "data:application/pdf;base64,JVBE"}


@pytest.mark.parametrize(
    ("block", "content"),
    [
        (PNG, [PNG_PART]),
        (
            {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
            [{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}],
        ),
        (
            {"type": "document", "title": "T", "source": {"type": "text", "data": "Body"}},
            "Document: T\nBody",
        ),
        (
            {"type": "document", "context": "C", "source": {"type": "content", "content": [PNG]}},
            [text("Context: C"), PNG_PART],
        ),
        ({"type": "document", "source": PDF}, [{"type": "file", "file": PDF_FILE}]),
        (
            {"type": "search_result", "title": "T", "source": "S", "content": [text("Body")]},
            "Title: T\nSource: S\nBody",
        ),
    ],
)
def test_content(block, content):
    assert chat_of(user(block))["messages"] == [{"role": "user", "content": content}]


@pytest.mark.parametrize("mode", ["prompt", "native"])
def test_the_billing_line_and_cache_control_leave_the_prefix_alone(mode):
    def prompt(turns, stamp):
        cached = {"cache_control": {"type": "ephemeral"}}
        messages = [{"role": "user", "content": "Go"} if turns else user(text("Go", **cached))]
        for turn in range(turns):
            marks = cached if turn == turns - 1 else {}
            answer = result(f"c{turn}", [text("Sunny", **marks)] if marks else "Sunny", **marks)
            messages += [assistant(tool_use(f"c{turn}", **marks)), user(answer)]
            messages.append(system(text(f"{turn} tokens left", **marks)))
        opening = [text(BILLING % stamp), text("You code.", **cached)]
        chat = chat_of(*messages, system=opening, tools=[WEATHER | cached], **cached)
        return Adapter(mode=mode).transform_request(chat)

    prompts = [prompt(turns, stamp) for turns, stamp in enumerate("abcd")]
    for earlier, later in pairwise(prompts):
        assert later | {"messages": later["messages"][: len(earlier["messages"])]} == earlier
    assert "billing" not in str(prompts) and "cache_control" not in str(prompts)


def test_only_the_billing_line_is_dropped():
    assert chat_of(system=f"{BILLING % 1}\nYou code.")["messages"][0]["content"] == "You code."
    assert chat_of(user(text(BILLING)), system=BILLING)["messages"] == [
        {"role": "user", "content": BILLING}
    ]


def test_a_system_message_is_cleared_by_the_next_user_message():
    def shown(*following):
        note = system(text("Once"), clear_at="next_user_message")
        return "Once" in str(chat_of(user(text("A")), note, *following))

    assert shown() and shown(assistant(text("B")))
    assert not shown(assistant(text("B")), user(text("C")))


def test_settings():
    format = {"type": "json_schema", "schema": SCHEMA}
    chat = chat_of(
        tools=[],
        tool_choice={"type": "auto"},
        stream=True,
        temperature=0,
        top_k=5,
        seed=1,
        stop_sequences=["END"],
        output_config={"effort": "max", "format": format},
        thinking={"type": "adaptive"},
        metadata={"user_id": "u"},
        context_management={"edits": []},
    )
    del chat["messages"]
    assert chat == {
        "model": "m",
        "max_tokens": 100,
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": 0,
        "top_k": 5,
        "seed": 1,
        "stop": ["END"],
        "reasoning_effort": "max",
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "output", "schema": SCHEMA},
        },
    }


def test_thinking_is_switched_off_unless_the_caller_has_its_own_switch():
    off = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
    assert chat_of(thinking={"type": "disabled"}) == chat_of() | off
    assert (
        chat_of(thinking={"type": "disabled"}, output_config={"effort": "high"}) == chat_of() | off
    )
    own = {"reasoning_effort": "low", "chat_template_kwargs": {"thinking": False}}
    assert chat_of(thinking={"type": "disabled"}, **own) == chat_of() | own


def test_only_an_assistants_closing_text_is_continued():
    def flags(*blocks):
        chat = translated(asking(user(text("A")), assistant(*blocks)))[0]
        return chat.get("continue_final_message"), chat.get("add_generation_prompt")

    assert flags(text("It is")) == (True, False)
    thinking, search = {"type": "thinking", "thinking": "Hm"}, {"type": "server_tool_use"}
    for blocks in ([], [text("")], [thinking], [tool_use("a"), text("B")], [text("B"), search]):
        assert flags(*blocks) == (None, None)


def test_a_turn_of_only_thinking_is_shown_as_text():
    chat = chat_of(assistant({"type": "thinking", "thinking": "Hm."}), user(text("Go on")))
    assert chat["messages"][0] == {"role": "assistant", "content": "(Thinking)\nHm."}


@pytest.mark.parametrize(
    ("status", "shown"),
    [("failed", "Error: 7"), ("running", "Still running: 7"), ("completed", "7")],
)
def test_a_results_status(status, shown):
    chat = chat_of(assistant(tool_use("a")), user(result("a", "7", status=status)))
    assert chat["messages"][1]["content"] == shown


def test_a_compaction_gives_its_summary_and_its_tools():
    added = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "later"}}
    block = {"type": "compaction", "content": "We met.", "tool_changes": [added]}
    chat = chat_of(assistant(block, text("So.")), user(text("A")), tools=[DEFERRED])
    assert chat["messages"][0]["content"] == "Summary of what came before:\nWe met."
    assert names_in(chat) == ["later"]


def test_a_format_beside_tools_is_strict():
    config = {"format": {"type": "json_schema", "schema": SCHEMA}}
    chat = chat_of(tools=[WEATHER], output_config=config)
    assert chat["response_format"]["json_schema"]["strict"] is True


def test_a_system_message_changes_the_effort():
    change = {"role": "system", "output_config": {"effort": "low"}}
    chat = chat_of(user(text("A")), change, output_config={"effort": "high"})
    assert (chat["reasoning_effort"], len(chat["messages"])) == ("low", 1)


def test_what_is_unknown_gets_a_notice():
    redacted = {"type": "redacted_thinking", "data": "x"}
    chat, notices = translated(
        asking(
            user(text("A", novel=1), {"type": "hologram"}) | {"novel": 1},
            assistant(redacted, tool_use("a", novel=1)),
            tools=[WEATHER | {"novel": 1}],
            novel=1,
        )
    )
    assert '{"type":"hologram"}' in chat["messages"][0]["content"]
    assert "novel" not in str(chat)
    dropped = [notice.split()[0] for notice in notices]
    assert dropped == ["novel", "messages[0].content[1]", "messages[1].content[0]"]


def test_a_name_in_a_notice_stays_one_short_line():
    name = "a\n\x1b[0m" + "b" * 5000
    _, notices = translated(asking(user({"type": name}), **{name: 1}))
    assert [notice.isprintable() and len(notice) < 400 for notice in notices] == [True, True]


@pytest.mark.parametrize(
    ("choice", "fields"),
    [
        ({"type": "auto"}, {"tool_choice": "auto"}),
        ({"type": "none"}, {"tool_choice": "none"}),
        (
            {"type": "any", "disable_parallel_tool_use": True},
            {"tool_choice": "required", "parallel_tool_calls": False},
        ),
        (
            {"type": "tool", "name": "get_weather"},
            {"tool_choice": {"type": "function", "function": {"name": "get_weather"}}},
        ),
    ],
)
def test_tool_choice(choice, fields):
    assert chat_of(tool_choice=choice) == chat_of() | fields


def test_examples_and_strictness():
    (tool,) = chat_of(tools=[WEATHER | {"strict": True, "input_examples": [{"city": "A"}]}])[
        "tools"
    ]
    assert tool["function"]["strict"] is True
    assert tool["function"]["description"] == 'The weather now.\n\nInput examples:\n{"city":"A"}'


def test_a_deferred_tool_is_offered_once_something_names_it():
    tools, found = [DEFERRED, WEATHER], {"type": "tool_reference", "tool_name": "later"}
    assert names_in(chat_of(tools=tools)) == ["get_weather"]
    searched = chat_of(assistant(tool_use("a")), user(result("a", [found])), tools=tools)
    forced = chat_of(tools=tools, tool_choice={"type": "tool", "name": "later"})
    assert names_in(searched) == names_in(forced) == ["get_weather", "later"]


def test_the_servers_tool_search_is_replaced_by_every_tool():
    search = {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}
    chat, (notice,) = translated(asking(tools=[search, DEFERRED]))
    assert names_in(chat) == ["later"] and notice.startswith("tools[0] was dropped")


def test_system_messages_add_and_remove_tools():
    inline = {"type": "tool_definition", "definition": WEATHER | {"name": "inline"}}
    changes = system(
        {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "later"}},
        {"type": "tool_addition", "tool": inline},
        {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "get_weather"}},
    )
    chat = chat_of(user(text("A")), changes, tools=[WEATHER, DEFERRED])
    assert (names_in(chat), len(chat["messages"])) == (["later", "inline"], 1)


def test_anthropics_client_tools_get_their_schemas():
    tools = [
        {"type": "bash_20250124", "name": "bash"},
        {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"},
        {"type": "memory_20250818", "name": "memory"},
    ]
    prompt = str(Adapter().transform_request(chat_of(tools=tools)))
    assert all(word in prompt for word in ("restart", "old_str", "new_path"))


@pytest.mark.parametrize(
    ("request_", "field"),
    [
        (
            asking(tools=[WEATHER, WEB_SEARCH], tool_choice={"type": "tool", "name": "web_search"}),
            "tool_choice.name",
        ),
        (asking(tools=[WEB_SEARCH], tool_choice={"type": "any"}), "tool_choice"),
        (asking(tools=[{"type": "function", "function": {"name": "f"}}]), "tools[0].type"),
        (asking(compaction={"type": "summarize"}), "compaction"),
        (asking(thread={"type": "continue"}), "thread.previous_message_id"),
        (asking(model=None), "model"),
        (asking(messages=[]), "messages"),
        (asking(max_tokens=-1), "max_tokens"),
        (asking(max_tokens="9"), "max_tokens"),
        (asking(stream="yes"), "stream"),
        (asking(system=1), "system"),
        (asking(thinking=True), "thinking"),
        (asking(stop_sequences=[1]), "stop_sequences"),
        (asking(output_config={"format": {"type": "json_schema"}}), "output_config.format.schema"),
        (asking(tools=[{"name": "f"}]), "tools[0].input_schema"),
        (asking(tools=[WEATHER, WEATHER]), "tools[1].name"),
        (asking(tool_choice="auto"), "tool_choice"),
        (asking(tool_choice={"type": "required"}), "tool_choice.type"),
        (asking(tool_choice={"type": "tool", "name": "other"}), "tool_choice.name"),
        (asking(tools=[], tool_choice={"type": "any"}), "tool_choice"),
        (asking({"role": "tool", "content": ""}), "messages[0].role"),
        (asking({"role": "user"}), "messages[0].content"),
        (asking(user({"type": "text"})), "messages[0].content[0].text"),
        (asking(user({"type": "tool_result"})), "messages[0].content[0].tool_use_id"),
        (asking(user(tool_use("a"))), "messages[0].content[0].type"),
        (asking(assistant(result("a", ""))), "messages[0].content[0].type"),
        (asking(assistant(tool_use("a", input="{}"))), "messages[0].content[0].input"),
        (
            asking(user({"type": "image", "source": {"type": "file", "file_id": "f"}})),
            "messages[0].content[0].source.type",
        ),
        (
            asking(user({"type": "document", "source": {"type": "url", "url": "https://a.b"}})),
            "messages[0].content[0].source.type",
        ),
    ],
)
def test_a_refusal_names_the_field(request_, field):
    with pytest.raises(InvalidRequestError) as refusal:
        to_chat_request(request_)
    assert refusal.value.field == field


FULL = asking(
    user(text("A"), PNG, {"type": "document", "source": {"type": "content", "content": "B"}}),
    assistant({"type": "thinking", "thinking": "T"}, tool_use("a")),
    user(result("a", [{"type": "tool_reference", "tool_name": "later"}], is_error=True)),
    system({"type": "tool_addition", "tool": {"type": "tool_reference", "name": "later"}}),
    system=[text("S")],
    tools=[WEATHER | {"input_examples": [{}]}, DEFERRED, {"type": "bash_20250124", "name": "bash"}],
    tool_choice={"type": "tool", "name": "bash"},
    output_config={"effort": "low", "format": {"type": "json_schema", "schema": {}}},
    stop_sequences=["x"],
)


def places(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


@pytest.mark.parametrize("wrong", [None, True, -1, 1.5, "", "x", [], [[]], [{}], {}, {"type": []}])
def test_any_wrong_value_is_translated_or_refused(wrong):
    for *path, last in places(FULL):
        holder = request = copy.deepcopy(FULL)
        for key in path:
            holder = holder[key]
        holder[last] = wrong
        try:
            assert json.dumps(translated(request)[0]["messages"]) != "[]"
        except InvalidRequestError as error:
            assert error.field.startswith(tuple(FULL))


def test_an_estimate_counts_text_and_tools_but_not_an_images_bytes():
    def estimate(*blocks, **fields):
        return estimate_tokens(chat_of(user(*blocks), **fields))

    assert estimate(text("word" * 1001)) - estimate(text("word")) == 1000
    assert estimate(text("a")) > estimate(text("a"), tools=[])
    large = {"type": "image", "source": PNG["source"] | {"data": "A" * 100_000}}
    assert estimate(large) == estimate(PNG) > estimate(text("a"))
