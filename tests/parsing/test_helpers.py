"""The small helpers, and the objects that a reading is made of."""

import multiprocessing
import time
import uuid

import pytest

from tooladapter import (
    InvalidRequestError,
    extract_json,
    has_tool_call,
    new_call_id,
    parse,
    validate_function_name,
)

from .kit import BARE, TAGGED, TAGGED_PING, TOOLS, cases


@cases(
    "text, found",
    ("No JSON, only 12 and true.", []),
    ('A { "a" : 1 } and [2].', ['{ "a" : 1 }', "[2]"]),
    ('```json\n{"a": [{"b": "}"}]}\n```', ['{"a": [{"b": "}"}]}']),
    ('In [0, 1) or {x}, 5" of {"a": "天"}', ['{"a": "天"}']),
    ('{"cut": {"whole": 1}, "off', ['{"whole": 1}']),
    ("{'a': 1} [1,] [NaN]", []),
)
def test_extract_json(text, found):
    assert extract_json(text) == found


@cases(
    "text, tools, expected",
    (TAGGED, None, True),
    (BARE, ["weather"], True),
    (TAGGED, ["other"], False),
    (TAGGED, [], False),
    (TAGGED[:40], None, False),
    (f"<think>{TAGGED}</think>", None, False),
    ('{"name": "John"}', None, False),
)
def test_has_tool_call(text, tools, expected):
    assert has_tool_call(text, tools) is expected


def test_a_call_id_is_a_uuid7_that_openai_accepts():
    before, call_id, after = time.time(), new_call_id(), time.time()
    assert call_id.startswith("call_")
    assert len(call_id) <= 40
    parsed = uuid.UUID(call_id.removeprefix("call_"))
    assert (parsed.version, parsed.variant) == (7, uuid.RFC_4122)
    assert before - 1 <= (parsed.int >> 80) / 1000 <= after + 1


def send_ids(connection):
    connection.send([new_call_id() for _ in range(1000)])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_call_ids_are_unique_across_a_fork():
    new_call_id()
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=send_ids, args=[sender])
    child.start()
    sender.close()
    ids = [new_call_id() for _ in range(1000)] + receiver.recv()
    child.join()
    # The random part alone, since the clock would hide a shared generator.
    assert len({call_id[-15:] for call_id in ids}) == 2000


@cases("name", "a", "get-weather_2", "mcp1.read", "x" * 64)
def test_a_valid_name(name):
    assert validate_function_name(name) is None


@cases(
    "name, rule",
    ("", "empty"),
    ("x" * 65, "64"),
    ("two words", "letters, digits"),
    ("é", "ASCII"),
    ("a\n", "letters, digits"),
    ("a.b.c", "at most one"),
    ("a_b.c", "prefix"),
    (".a", "prefix"),
    ("a.", "empty"),
    (3, "str"),
)
def test_an_invalid_name_is_told_its_rule(name, rule):
    with pytest.raises(InvalidRequestError, match=rule):
        validate_function_name(name)


def test_a_turn_becomes_an_openai_message():
    turn = parse(f"<think>Look.</think>One moment.{TAGGED}{TAGGED_PING}", TOOLS)
    first, second = turn.tool_calls
    assert first.id != second.id
    assert turn.to_openai_message() == {
        "role": "assistant",
        "content": "One moment.",
        "reasoning_content": "Look.",
        "tool_calls": [
            {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for call, name, arguments in [
                (first, "weather", '{"city": "Oslo"}'),
                (second, "ping", "{}"),
            ]
        ],
    }


def test_a_plain_message_has_no_empty_fields():
    assert parse("Hello.", TOOLS).to_openai_message() == {"role": "assistant", "content": "Hello."}
