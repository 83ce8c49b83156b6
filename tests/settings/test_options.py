"""Options are checked at construction, and reach the reader."""

import dataclasses
import math

import pytest
from chatting import IN_LISBON, LISBON, Answer, ask, calling, every_way, markup, sent, whole

from tooladapter import Adapter, InvalidRequestError, NarrativeRepair, Protocol, ToolPolicy


async def listener(event):
    """Nothing would ever await it."""


class Toolless(Protocol):
    template = "No place for the tools."


class Unadvised(Protocol):
    after_results = None


BAD = {
    "mode": ["both", None],
    "keep_special_tokens": ["yes", 1],
    "protocol": ["yaml", None, Protocol, Toolless(), Unadvised()],
    "prompt_template": ["none", "{tools}{tools}", 1],
    "chat_template": [1, "chat_template.jinja", "{% if %}"],
    "chat_template_kwargs": [None, {1: 2}, {"eos_token": "</s>"}],
    "profiles": [None, {"a": "hermes"}, [("a", None)]],
    "after_results": [1],
    "tool_style": ["json", None],
    "system_role": ["yes", None, 1],
    "worked_example": ["yes", None],
    "nudges": ["guessed", ["lazy"], None],
    "read_only_tools": ["find", [1], None],
    "policy": ["first", None, []],
    "collect_window": [-1, math.nan, "1", True],
    "clock": [None, 1.0],
    "early_detection": [-1, 1.5, None, True],
    "cancel_upstream": [1, None],
    "max_tokens_cap": [0, "9"],
    "tool_budget": [0, "9"],
    "max_calls": [0, -1, 1.0, True],
    "max_collect_bytes": [0, "1"],
    "max_buffer_bytes": [0, -1, "1", 1.5, True],
    "starts_in_reasoning": ["yes", 1],
    "blocked_tools": ["get_time", [1], 3],
    "trusted_tools": ["read", [1], None],
    "drop_rejected": [None, "no"],
    "dedupe_calls": [None, 0],
    "dedupe_paragraphs": [None],
    "narrative_repair": [True, "shell"],
    "strict_format": [1],
    "max_reasks": [-1, None],
    "reask_invalid": [None],
    "constrain_calls": ["yes"],
    "stream_arguments": ["yes", None],
    "max_reply_bytes": [0, "1"],
    "trace": [1, True],
    "on_metric": [[], listener],
    "logger": ["tooladapter"],
}


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Adapter)])
def test_a_bad_option_is_named(name):
    for value in BAD[name]:
        with pytest.raises(InvalidRequestError) as raised:
            Adapter(**{name: value})
        assert raised.value.field.startswith(name), value


def test_an_unknown_or_positional_option_is_refused():
    with pytest.raises(TypeError, match="max_call"):
        Adapter(max_call=1)
    with pytest.raises(TypeError):
        Adapter("json")


@pytest.mark.parametrize(
    ("arguments", "field"), [([""], "tool"), (["sh", 1], "argument"), (["sh", "c", "cmd"], "shell")]
)
def test_a_bad_narrative_repair_is_named(arguments, field):
    with pytest.raises(InvalidRequestError, match=f"narrative_repair.{field}"):
        NarrativeRepair(*arguments)


def test_an_adapter_cannot_be_changed():
    blocked = ["get_time"]
    adapter = Adapter(blocked_tools=blocked)
    blocked.clear()
    assert adapter.blocked_tools == ("get_time",)
    with pytest.raises(AttributeError):
        adapter.policy = "drain_all"


def test_a_policy_is_a_name_or_a_member():
    assert Adapter(policy="drain_all") == Adapter(policy=ToolPolicy.DRAIN_ALL)
    assert Adapter().policy is ToolPolicy.ALLOW_MIXED


def test_a_blocked_tool_is_neither_shown_nor_called():
    assert "get_time" not in str(sent(ask(), blocked_tools=["get_time"]))
    text = f"Now. {markup('get_time')}{LISBON}"
    assert every_way(text, blocked_tools={"get_time"}) == calling(IN_LISBON, content="Now.")


def test_drop_rejected():
    text = f"Hm. {markup('unknown')}"
    assert every_way(text) == Answer(text)
    assert every_way(text, drop_rejected=True) == Answer("Hm.")


def test_dedupe_calls():
    assert every_way(LISBON * 2) == calling(IN_LISBON, IN_LISBON)
    assert every_way(LISBON * 2, dedupe_calls=True) == calling(IN_LISBON)


@pytest.mark.parametrize(
    "options",
    [
        {"collect_window": 0},
        {"early_detection": 5, "policy": "drain_all"},
        {"reask_invalid": True, "max_reasks": 0},
        {"reask_invalid": True, "stream_arguments": True},
        {"strict_format": True, "stream_arguments": True},
        {"nudges": ["guessed"], "stream_arguments": True},
        {"stream_arguments": True, "policy": "drain_all"},
        {"protocol": "xml", "mode": "native"},
        {"worked_example": True, "mode": "native"},
    ],
)
def test_an_option_that_cannot_apply_is_refused(options):
    with pytest.raises(InvalidRequestError) as raised:
        Adapter(**options)
    assert raised.value.field == next(iter(options))


def test_starts_in_reasoning():
    text = f"Maybe {markup('get_time')}</think>{LISBON}"
    expected = calling(IN_LISBON, reasoning=f"Maybe {markup('get_time')}")
    assert every_way(text, starts_in_reasoning=True) == expected
    assert whole(text) == expected
