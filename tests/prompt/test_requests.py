"""What the model is sent: the four request cases, turn order, parts, and what must survive."""

import copy
import itertools
import json
from pathlib import Path
from types import MappingProxyType

import pytest
from chatting import (
    LISBON,
    TOOLS,
    Answer,
    Notices,
    ask,
    called,
    chunks,
    completion,
    every_way,
    result,
    sent,
    sse,
    user,
)
from hypothesis import given
from hypothesis import strategies as st

from tooladapter import Adapter, InvalidRequestError, Toolset

HISTORY = [user("Weather?"), called(("a", "get_weather", {"city": "Oslo"})), result("a", "Rain")]
INSTRUCTIONS = Adapter().build_tool_prompt(TOOLS)
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}


def system(content, role="system"):
    return {"role": role, "content": content}


def text(content):
    return {"type": "text", "text": content}


def roles(messages):
    return [message["role"] for message in messages]


def test_with_neither_tools_nor_history_everything_passes_untouched():
    adapter = Adapter()
    request = {"messages": [system("a"), system("b"), user(), user()], "seed": 1}
    upstream = adapter.transform_request(request)
    assert upstream == request
    assert upstream is not request
    response, stream = completion(f"<think>Hm</think>{LISBON}"), chunks(LISBON)
    assert adapter.transform_response(response, request) is response
    assert list(adapter.transform_stream(stream, request)) == stream
    assert list(adapter.transform_sse(sse(stream), request)) == sse(stream)


def test_an_empty_list_of_tools_is_not_sent_to_an_endpoint_that_refuses_the_field():
    request = ask(tools=[], tool_choice="auto", parallel_tool_calls=True)
    assert Adapter().transform_request(request) == {"model": "m", "messages": [user()]}


def test_tools_only():
    upstream = Adapter().transform_request(ask(tool_choice="auto", parallel_tool_calls=True))
    assert upstream == {"model": "m", "messages": [system(INSTRUCTIONS), user()]}


def test_history_only_is_rewritten_and_no_call_is_looked_for():
    request = {"messages": HISTORY}
    first, call, answer = sent(request)
    assert first == user("Weather?")
    assert call.keys() == answer.keys() == {"role", "content"}
    assert "Oslo" in call["content"]
    assert answer["content"] == "<tool_response>\nRain\n</tool_response>"
    assert every_way(LISBON, request) == Answer(LISBON)


def test_tools_and_history():
    assert sent(ask(*HISTORY)) == [system(INSTRUCTIONS), *sent({"messages": HISTORY})]


def test_advice_follows_each_batch_of_results_unless_it_would_be_wrong():
    talk = [*HISTORY, result("a", "Wind"), *HISTORY[1:]]

    def count(**fields):
        return str(sent(ask(*talk, **fields), after_results="Go on.")).count("Go on.")

    assert count() == 2
    assert count(tool_choice="required") == 1
    assert count(tool_choice="none") == count(response_format={"type": "json_object"}) == 0


def test_without_the_request_any_name_is_accepted():
    response = Adapter().transform_response(completion(LISBON))
    assert response["choices"][0]["finish_reason"] == "tool_calls"


def test_tools_may_be_compiled_and_a_request_any_mapping():
    assert sent(MappingProxyType(ask(tools=Toolset(TOOLS)))) == sent(ask())


@pytest.mark.parametrize(
    ("system_role", "messages", "expected"),
    [
        ("auto", [system("Be kind."), user()], [system("Be kind.\n\n%s"), user()]),
        ("auto", [user()], [system("%s"), user()]),
        ("existing", [system("Be kind."), user()], [system("Be kind.\n\n%s"), user()]),
        ("existing", [user()], [user("%s\n\nHello")]),
        ("existing", [], [user("%s")]),
        (True, [user()], [system("%s"), user()]),
        (True, [system("A", "developer"), system("B"), user()], [system("A\n\nB\n\n%s"), user()]),
        (False, [system("Be kind."), user()], [user("Be kind.\n\n%s\n\nHello")]),
        (False, [system("Be kind.")], [user("Be kind.\n\n%s")]),
    ],
)
def test_system_role(system_role, messages, expected):
    filled = [{**m, "content": m["content"].replace("%s", INSTRUCTIONS)} for m in expected]
    assert sent(ask(messages=messages), system_role=system_role) == filled


ROLES = ["system", "developer", "user", "assistant", "call", "tool", "function"]


@given(st.lists(st.sampled_from(ROLES), min_size=1), st.sampled_from(["existing", True, False]))
def test_roles_alternate_and_no_text_is_lost(kinds, system_role):
    messages = [
        called(("a", "get_time", {}), content=f"@{at}@")
        if kind == "call"
        else {"role": kind, "content": f"@{at}@"}
        for at, kind in enumerate(kinds)
    ]
    upstream = sent(ask(*messages), system_role=system_role)
    assert all(first != second for first, second in itertools.pairwise(roles(upstream)))
    assert set(roles(upstream[system_role is not False :])) <= {"user", "assistant"}
    for role in ("user", "assistant"):
        turns = "".join(
            m["content"] for m in upstream if (m["role"] == "assistant") == (role != "user")
        )
        mine = [
            at for at, k in enumerate(kinds) if (k in ("assistant", "call")) == (role != "user")
        ]
        found = list(map(int, turns.split("@")[1::2]))
        assert sorted(found) == mine
        # Results move ahead of the other text in their turn. Nothing else moves.
        spoken = [at for at in found if kinds[at] not in ("tool", "function")]
        assert spoken == sorted(spoken)
    if upstream[0]["role"] == "system":
        results = [at for at, kind in enumerate(kinds) if kind in ("tool", "function")]
        assert not any(f"@{at}@" in upstream[0]["content"] for at in results)


def test_a_second_speaker_in_a_turn_is_named():
    _, turn = sent(ask(user("Tea") | {"name": "ann"}, user("Coffee") | {"name": "bob"}))
    assert turn["name"] == "ann"
    assert turn["content"].endswith("Tea\n\nbob:\n\nCoffee")


@pytest.mark.parametrize("protocol", ["hermes", "json", "tagged", "xml"])
@pytest.mark.parametrize("system_role", ["existing", True, False])
@pytest.mark.parametrize("opening", [[], [system("Be kind.")]])
def test_the_prefix_stays_the_same_from_turn_to_turn(protocol, system_role, opening):
    talk = [*opening, *HISTORY, {"role": "assistant", "content": "Rain."}, user("Thanks")]
    options = {"protocol": protocol, "system_role": system_role}
    last = sent(ask(*talk), **options)
    for length in (len(opening) + 1, len(opening) + 3):
        earlier = sent(ask(*talk[:length]), **options)
        assert earlier == last[: len(earlier)]
        *same, end = sent(ask(*talk[:length], tool_choice="required"), **options)
        assert same == earlier[:-1]
        assert end["content"].startswith(earlier[-1]["content"])


def test_parts_keep_their_order():
    request = ask(user([IMAGE, text("What is it?")]), user([text("And"), IMAGE]))
    (turn,) = sent(request, system_role=False)
    assert turn["content"] == [
        text(INSTRUCTIONS),
        IMAGE,
        text("What is it?\n\n"),
        text("And"),
        IMAGE,
    ]


def test_parts_keep_their_order_inside_a_result():
    parts = [text("before"), IMAGE, text("after") | {"cache_control": {"type": "ephemeral"}}]
    before, image, after = sent({"messages": [*HISTORY[:2], result("a", parts)]})[-1]["content"]
    assert image == IMAGE
    assert before["text"].startswith("<tool_response>")
    assert before["text"].endswith("before\n")
    assert after == {**parts[2], "text": "\nafter\n</tool_response>"}


def test_a_result_of_text_parts_is_text():
    as_parts = sent(ask(*HISTORY[:2], result("a", [text("Rain")])))
    assert as_parts == sent(ask(*HISTORY))


@pytest.mark.parametrize("empty", [{}, {"content": None}, {"content": ""}, {"content": []}])
def test_content_may_be_missing(empty):
    messages = [{"role": "user"}, HISTORY[1], {"role": "tool"}, {"role": "assistant"}]
    upstream = sent(ask(*({"role": m["role"], **m, **empty} for m in messages)))
    assert all(isinstance(message["content"], str) for message in upstream)


@pytest.mark.parametrize("protocol", ["hermes", "json", "tagged", "xml"])
@pytest.mark.parametrize("arguments", ['{"city": "Osl', "[1]", "Osl", ""])
def test_malformed_past_arguments_are_shown(protocol, arguments):
    content = sent(ask(user(), called(("a", "get_weather", arguments))), protocol=protocol)[2]
    assert "get_weather" in content["content"]
    assert arguments[-3:] in content["content"]


def test_text_reaches_the_model_as_utf8():
    tools = [{"name": "météo", "description": "天气", "parameters": {"required": ["😀"]}}]
    messages = [user(), called(("a", "météo", {"où": "Århus 😀", "path": "\\u00e9"}))]
    for style in ("lines", "schema"):
        first, _, call = sent(ask(*messages, tools=tools), tool_style=style)
        assert all(word in first["content"] for word in ("météo", "天气", "😀"))
        assert '{"où": "Århus 😀", "path": "\\\\u00e9"}' in call["content"]


PLAINEST = {
    **{"\\u00e9": "é", "\\/": "/", "\\u0020": " ", "\\uD83D\\ude00": "😀", "\\u0022": '\\"'},
    **{kept: kept for kept in ("\\\\", "\\\\u0041", "\\u005C", "\\u001f", "\\u007f", "\\n", "/")},
    "\\ud83d ": "\\ud83d ",
}


@given(st.lists(st.sampled_from(list(PLAINEST)), max_size=6))
def test_past_arguments_keep_only_the_escapes_that_json_needs(pieces):
    function = {"name": "get_weather", "arguments": f'{{"city": "{"".join(pieces)}"}}'}
    message = {"role": "assistant", "tool_calls": [{"id": "a", "function": function}]}
    plainest = "".join(map(PLAINEST.get, pieces))
    assert f'{{"city": "{plainest}"}}' in sent(ask(user(), message))[2]["content"]


def test_unknown_fields_survive():
    messages = [user() | {"x": 1}, HISTORY[1] | {"reasoning_content": "Hm"}, HISTORY[2] | {"y": 2}]
    upstream = Adapter().transform_request(ask(*messages, top_k=3, vendor={"a": [1]}))
    assert (upstream["top_k"], upstream["vendor"]) == (3, {"a": [1]})
    _, first, call, answer = upstream["messages"]
    assert (first["x"], call["reasoning_content"], answer["y"]) == (1, "Hm", 2)


CAPTURED = sorted((Path(__file__).parents[1] / "cases/requests").glob("*_chat.json"))


@pytest.mark.parametrize("protocol", ["hermes", "tagged"])
@pytest.mark.parametrize("path", CAPTURED, ids=lambda path: path.stem)
def test_the_input_is_never_changed(path, protocol):
    request = json.loads(path.read_text(encoding="utf-8"))
    request["messages"] += [
        user([text("a")]),
        user([text("b")]),
        {"role": "assistant", "content": [text("c")]},
        *HISTORY[:2],
        result("a", [text("d"), IMAGE]),
    ]
    request |= {"tools": TOOLS, "tool_choice": "required"}
    inputs = request, completion(LISBON), chunks([LISBON])
    before, adapter = copy.deepcopy(inputs), Adapter(protocol=protocol)
    adapter.transform_request(request)
    adapter.transform_response(inputs[1], request)
    list(adapter.transform_stream(inputs[2], request))
    assert inputs == before


def test_a_hosted_tool_is_left_out_with_a_notice():
    notices = Notices()
    assert sent(ask(tools=[*TOOLS, {"type": "web_search"}]), on_metric=notices) == sent(ask())
    assert notices.kinds == ["unsupported"]


@pytest.mark.parametrize(
    ("request_", "field"),
    [
        ("hello", "request"),
        ({"tools": TOOLS}, "messages"),
        (ask("hello"), "messages[0]"),
        (ask(user(), {"content": "a"}), "messages[1].role"),
        (ask(user(5)), "messages[0].content"),
        (ask(user(["a"])), "messages[0].content[0]"),
        (ask(user([{"type": "text"}])), "messages[0].content[0].text"),
        (ask({"role": "assistant", "tool_calls": "a"}), "messages[0].tool_calls"),
        (ask(called(("a", None, {}))), "messages[0].tool_calls[0].function.name"),
        (ask(tools="get_time"), "tools"),
        (ask(tools=[*TOOLS, {"type": "function", "function": {}}]), "tools[2].function.name"),
        (ask(tools=[*TOOLS, TOOLS[0]]), "tools[2].function.name"),
        (ask(tools=None, functions=[{"name": 1}]), "functions[0].name"),
        (ask(parallel_tool_calls="no"), "parallel_tool_calls"),
        (ask(response_format="json"), "response_format"),
        (ask(response_format={"type": "json_schema", "schema": object()}), "response_format"),
    ],
)
def test_a_bad_request_names_the_field(request_, field):
    with pytest.raises(InvalidRequestError) as raised:
        Adapter().transform_request(request_)
    assert raised.value.field == field
    assert str(raised.value).startswith(f"{field}: ")
