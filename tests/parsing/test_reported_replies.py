"""Model-written, model-labelled replies in the shape of the report or parser in `source`."""

import json
from pathlib import Path

import pytest
from reading import read, whole

from tooladapter import Toolset

FILES = sorted((Path(__file__).parents[1] / "cases").glob("replies*.jsonl"))
LINES = [line for file in FILES for line in file.read_text(encoding="utf-8").splitlines()]


def trimmed(text):
    return (text or "").strip() or None


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: case["id"])
def test_reply_is_read_as_labelled_whole_and_at_every_split(case):
    text, tools, truncated = case["text"], Toolset(case["tools"]), case["finish_reason"] == "length"
    starts_in_reasoning = case.get("starts_in_reasoning", False)
    options = {"truncated": truncated, "dedupe_calls": case["kind"] == "duplicate-call"}
    got = read(text, tools, **options, starts_in_reasoning=starts_in_reasoning)

    assert got == whole(text, tools, **options)
    assert got.calls == [(call["name"], call["arguments"]) for call in case["calls"]]
    assert trimmed(got.reasoning) == case["reasoning"]
    assert trimmed(got.content) == case["content"]
