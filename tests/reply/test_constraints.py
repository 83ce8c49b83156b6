"""`tool_choice`, strict tools, `strict_format` and `response_format`: stated, then checked."""

import json

import jsonschema
import pytest
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    POLICIES,
    STRICT,
    TOOLS,
    Answer,
    Notices,
    Source,
    answer_of,
    ask,
    called,
    calling,
    chunks,
    completion,
    envelope,
    every_way,
    gathered,
    markup,
    sent,
    streamed,
    user,
    ways,
    whole,
)
from reading import tool

from tooladapter import Adapter, InvalidRequestError, OutputFormatError, ToolChoiceError

NOW = markup("get_time")


def named(name):
    return {"type": "function", "function": {"name": name}}


def allowed(mode, *names):
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": [*map(named, names)]}}


def refused(kind, text, request=None, **options):
    """Every way in raises `kind`, which carries the model's text."""
    for way in ways(Adapter(**options), request or ask(), [text]):
        with pytest.raises(kind) as raised:
            way()
        assert raised.value.text == text


CHOICES = [
    ("auto", {"Hi", LISBON, NOW}),
    ("none", {"Hi"}),
    ("required", {LISBON, NOW}),
    (named("get_weather"), {LISBON}),
    (allowed("auto", "get_time"), {"Hi", NOW}),
    (allowed("required", "get_time"), {NOW}),
    (allowed("required", "get_time", "get_weather"), {LISBON, NOW}),
]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("choice", "obedient"), CHOICES)
def test_tool_choice_is_checked(choice, obedient, policy):
    for text in ("Hi", LISBON, NOW):
        if text in obedient:
            assert every_way(text, ask(tool_choice=choice), policy=policy) == every_way(text)
        else:
            refused(ToolChoiceError, text, ask(tool_choice=choice), policy=policy)


def test_each_choice_is_stated_differently():
    requests = [ask(tool_choice=choice) for choice, _ in CHOICES if choice != named("get_weather")]
    requests += [ask(tool_choice=named("get_weather")), ask(parallel_tool_calls=False)]
    assert len({str(sent(request)) for request in requests}) == len(requests)
    assert "get_time" in sent(ask(tool_choice=named("get_time")))[-1]["content"].split("Hello")[1]


def test_none_leaves_the_tools_out():
    assert "get_" not in str(sent(ask(tool_choice="none")))


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_choice": "any"},
        {"tool_choice": named("unknown")},
        {"tool_choice": allowed("maybe", "get_time")},
        {"tool_choice": allowed("required")},
        {"tool_choice": "required", "tools": []},
        {"tool_choice": named("get_time")},
    ],
)
def test_a_choice_that_cannot_be_met_is_the_callers_mistake(fields):
    with pytest.raises(InvalidRequestError, match=r"^tool_choice"):
        sent(ask(**fields), blocked_tools=["get_time"])


def test_a_required_call_is_not_demanded_of_a_cut_reply_or_a_refusal():
    request = ask(tool_choice="required")
    assert every_way(f"So {LISBON[:30]}", request, "length") == Answer("So", reason="length")
    response = completion(None, refusal="No.")
    assert Adapter().transform_response(response, request) == response


def test_a_native_call_meets_a_required_choice():
    response = completion(
        None, reason="tool_calls", tool_calls=called(("a", *IN_LISBON))["tool_calls"]
    )
    assert Adapter().transform_response(response, ask(tool_choice="required")) == response


@pytest.mark.parametrize("policy", POLICIES)
def test_a_required_call_that_a_limit_drops_is_an_error(policy):
    refused(
        ToolChoiceError, LISBON, ask(tool_choice="required"), policy=policy, max_collect_bytes=9
    )


def test_a_forbidden_call_never_reaches_a_stream_and_no_finish_comes_before_the_error():
    out, source = [], Source(chunks([LISBON, NOW, "more"]))
    with pytest.raises(ToolChoiceError):
        out.extend(Adapter().transform_stream(source, ask(tool_choice=named("get_weather"))))
    assert gathered(out) == Answer(calls=[IN_LISBON], reason=None)
    assert source.is_closed


def test_a_forbidden_call_that_would_be_dropped_anyway_is_no_error():
    request = ask(tool_choice=named("get_weather"))
    assert every_way(LISBON + NOW, request, policy="stop_on_first") == calling(IN_LISBON)
    assert every_way(LISBON + NOW, request | {"parallel_tool_calls": False}) == calling(IN_LISBON)


def strict(**properties):
    definition = tool("f", **properties)
    definition["function"]["parameters"]["additionalProperties"] = False
    definition["function"]["strict"] = True
    return ask(tools=[definition])


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "integer", "maximum": 3}, 3, 4),
        ({"type": "string", "pattern": "^a+$"}, "aa", "ab"),
        ({"type": "array", "uniqueItems": True}, [1, 2], [1, 1]),
        ({"oneOf": [{"multipleOf": 2}, {"multipleOf": 3}]}, 4, 6),
    ],
)
def test_a_strict_tool_gets_full_validation(schema, good, bad):
    assert every_way(markup("f", a=good), strict(a=schema)) == calling(("f", {"a": good}))
    refused(OutputFormatError, markup("f", a=bad), strict(a=schema))
    refused(OutputFormatError, markup("f", a=good, b=1), strict(a=schema))


def test_a_tool_that_is_not_strict_gets_its_call_and_a_notice():
    notices = Notices()
    assert every_way(markup("get_weather"), on_metric=notices) == calling(("get_weather", {}))
    assert set(notices.kinds) == {"invalid_arguments"}
    refused(OutputFormatError, markup("get_weather"), ask(tools=STRICT))


def test_a_reference_outside_the_schema_is_not_followed(tmp_path):
    (outside := tmp_path / "schema.json").write_text('{"type": "string"}')
    refused(OutputFormatError, markup("f", a="b"), strict(a={"$ref": outside.as_uri()}))


@pytest.mark.parametrize("protocol", ["hermes", "json", "tagged", "xml"])
def test_strict_format(protocol):
    options = {"protocol": protocol, "strict_format": True}
    taught = sent(ask(user(), called(("a", *IN_LISBON))), protocol=protocol)[-1]["content"]
    expected = calling(IN_LISBON, reasoning="Hm")
    assert every_way(f"<think>Hm</think>\n{taught}\n", **options) == expected
    assert every_way("<final_answer>Hi</final_answer>", **options) == Answer("Hi")
    for text in (f"Sure.\n{taught}", f"{taught}\nDone.", '[get_weather(city="Oslo")]'):
        refused(OutputFormatError, text, **options)
    refused(OutputFormatError, taught.replace("get_weather", "unknown"), **options)


@pytest.mark.parametrize("protocol", ["hermes", "json", "tagged", "xml"])
def test_a_cut_does_not_break_strict_format(protocol):
    history = ask(user(), called(("a", *IN_LISBON), ("b", "get_time", {})))
    taught = sent(history, protocol=protocol)[-1]["content"]
    for text in (f"<think>Hm</think>{taught}", "<final_answer>Hi</final_answer>"):
        for cut in range(len(text)):
            for read in (whole, streamed):
                options = {"protocol": protocol, "strict_format": True}
                assert read(text[:cut], reason="length", **options).reason == "length"


def test_strict_format_wants_a_wrapped_answer_only_where_one_was_taught():
    refused(OutputFormatError, "Hi", protocol="tagged", strict_format=True)
    assert every_way("Hi", strict_format=True) == Answer("Hi")
    untaught = ask(tool_choice="none")
    assert every_way("Hi", untaught, protocol="tagged", strict_format=True) == Answer("Hi")


@pytest.mark.parametrize("policy", POLICIES)
def test_strict_format_allows_no_repair(policy):
    refused(OutputFormatError, LISBON.replace('"', "'"), strict_format=True, policy=policy)


SCHEMA = {"type": "object", "properties": {"verdict": {"type": "string"}}}
FORMAT = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}}


def test_response_format_moves_into_the_prompt_so_that_a_call_stays_possible():
    upstream = Adapter().transform_request(ask(response_format=FORMAT))
    assert "response_format" not in upstream
    assert "verdict" in upstream["messages"][0]["content"]
    answer = every_way(f"I will look.\n{LISBON}", ask(response_format=FORMAT))
    assert answer == calling(IN_LISBON, content="I will look.")


def test_response_format_is_forwarded_when_no_call_is_wanted():
    request = ask(response_format=FORMAT, tool_choice="none")
    assert Adapter().transform_request(request)["response_format"] == FORMAT


JSON = '{"name": "John", "verdict": "a ``` b"}'


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"```json\n{JSON}\n```",
        f"\n```\n{JSON}\n```\nAnything else?",
        f"Here it is:\n```json\n{JSON}\n```\n",
        f"Here it is:\n{JSON}",
        f"<final_answer>```json\n{JSON}\n```</final_answer>",
    ],
)
def test_a_final_answer_comes_back_as_unfenced_json(text):
    assert every_way(text, ask(response_format=FORMAT)) == Answer(JSON)


@pytest.mark.parametrize(
    "text", ["See [1] for more.", 'Either {"a": 1}\nor {"a": 2}', "```sh\nls\n```"]
)
def test_an_answer_with_no_one_json_value_is_left_alone(text):
    assert every_way(text, ask(response_format=FORMAT)) == Answer(text)


def with_keys(*keys):
    schema = {"properties": {key: {} for key in keys}}
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


@pytest.mark.parametrize("tool_choice", ["auto", "none"])
@pytest.mark.parametrize(
    ("text", "answer_format"),
    [
        ('{"action": "get_weather", "city": "Oslo"}', with_keys("action", "city")),
        ('{"action": "get_weather", "city": "Oslo"}', {"type": "json_object"}),
        ('{"name": "get_time"}', with_keys("name")),
        (envelope("get_weather", city="Oslo"), with_keys("name", "arguments")),
        (envelope("forecast", days=2), {"type": "json_object"}),
        ('{"id": "1", "tool": "get_time", "args": {}}', with_keys("tool", "args")),
        (f'{{"tool_calls": [{envelope("get_time")}]}}', with_keys("tool_calls")),
    ],
)
def test_an_answer_that_looks_like_a_call_is_the_answer(text, answer_format, tool_choice):
    request, notices = ask(response_format=answer_format, tool_choice=tool_choice), Notices()
    assert (every_way(text, request, on_metric=notices), notices.kinds) == (Answer(text), [])
    assert every_way(f"```json\n{text}\n```", request) == Answer(text)


def test_nor_is_an_answer_run_that_lacks_the_object_round_it():
    step = with_keys("name", "arguments")["json_schema"]["schema"]
    plan = {"name": "plan", "schema": {"properties": {"steps": {"items": step}}}}
    request = ask(response_format={"type": "json_schema", "json_schema": plan})
    assert every_way(f"[{envelope('get_time')}]", request).calls == []


def test_a_call_is_still_a_call_if_it_is_marked_or_has_keys_that_the_answer_lacks():
    call = envelope("get_weather", city="Oslo")
    assert every_way(call, ask(response_format=with_keys("name"))) == calling(IN_OSLO)
    request = ask(response_format=with_keys("name", "arguments"))
    assert every_way(f"<tool_call>{call}</tool_call>", request) == calling(IN_OSLO)


def test_a_json_answer_streams():
    source = Source(chunks(["```json\n", '{"verdict":', ' "a"', "}", "\n```"]))
    out = Adapter().transform_stream(source, ask(response_format=FORMAT))
    next(out)
    assert next(out)["choices"][0]["delta"] == {"content": '{"verdict":'}
    assert source.taken == 3


def test_constrain_calls_asks_the_server_for_nothing_but_allowed_calls():
    tree = tool("tree", node={"$ref": "#/$defs/Node"}, again={"$ref": "#"})
    tree["function"]["parameters"]["$defs"] = {"Node": {"type": "integer"}}
    adapter = Adapter(constrain_calls=True, strict_format=True, protocol="xml")
    choice = allowed("required", "get_weather", "tree")
    request = ask(tools=[*TOOLS, tree], tool_choice=choice, parallel_tool_calls=False)
    schema = adapter.transform_request(request)["response_format"]["json_schema"]["schema"]

    def reply(*calls):
        return f'{{"tool_calls": [{", ".join(calls)}]}}'

    lisbon, is_valid = (
        envelope("get_weather", city="Lisbon"),
        jsonschema.Draft202012Validator(schema).is_valid,
    )
    for good in (lisbon, envelope("tree", node=1, again={"node": 2})):
        assert is_valid(json.loads(reply(good)))
    bad = [[], [lisbon] * 2, [envelope("get_time")], [envelope("tree", again={"node": "a"})]]
    assert not any(is_valid(json.loads(reply(*calls))) for calls in bad)
    response = adapter.transform_response(completion(reply(lisbon)), request)
    assert answer_of(response) == calling(IN_LISBON)
    assert "response_format" not in adapter.transform_request(ask())
