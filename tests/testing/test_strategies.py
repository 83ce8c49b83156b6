"""The public strategies give what they promise. The tests in parsing/ put them to use."""

import subprocess
import sys
from typing import Literal

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel
from reading import whole

from tooladapter import InvalidRequestError
from tooladapter.testing import strategies


class Task(BaseModel, strict=True, extra="forbid"):
    title: str
    level: Literal["low", "high"]
    kind: Literal["task"]
    hours: float | None = None
    parts: list["Task"] = []


TASK = {"type": "function", "name": "plan", "parameters": Task.model_json_schema()}


@settings(max_examples=20)
@given(strategies.arguments(TASK))
def test_arguments_obey_a_schema_of_the_users(arguments):
    assert Task.model_validate(arguments).title == arguments["title"]


@settings(max_examples=10)
@given(strategies.replies([TASK], formats=["hermes", "qwen"]))
def test_replies_use_the_tools_and_formats_given(sample):
    assert sample.tools == [TASK]
    assert sample.format in ("hermes", "qwen")
    assert whole(sample.text, sample.tools).calls == sample.calls


@given(st.text(), st.data())
def test_splits_join_to_the_text(text, data):
    assert "".join(data.draw(strategies.splits(text))) == text


@pytest.mark.parametrize(
    "is_awkward",
    [
        lambda title: "<" in title,
        lambda title: title != title.strip(),
        lambda title: not title.isascii(),
    ],
)
def test_arguments_are_awkward(is_awkward):
    assert is_awkward(find(strategies.arguments(TASK), lambda a: is_awkward(a["title"]))["title"])


@pytest.mark.parametrize("option", [{"formats": ["nope"]}, {"formats": "qwen"}, {"tools": []}])
def test_a_bad_argument_is_named(option):
    with pytest.raises(InvalidRequestError, match=next(iter(option))):
        strategies.replies(**option)


def test_only_the_strategies_need_hypothesis():
    program = (
        "import sys; sys.modules['hypothesis'] = None\n"
        "from tooladapter.testing import ScriptedEndpoint; print('imported')\n"
        "import tooladapter; tooladapter.testing.strategies"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "imported\n"
    assert "tooladapter[testing]" in done.stderr
