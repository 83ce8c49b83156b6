"""`tooladapter eval --other-tools`."""

import json

import pytest

from tooladapter._cli import main
from tooladapter._eval.agent import tasks_of
from tooladapter._eval.other_tools import among_others
from tooladapter.testing import Reply, ScriptedEndpoint


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(flags, script=lambda _: "No."):
        with ScriptedEndpoint(script) as endpoint:
            common = f"eval --base-url {endpoint.base_url} --model m --items 1"
            status = main([*f"{common} {flags}".split(), "--results", str(tmp_path / "results")])
        return status, capsys.readouterr(), endpoint.requests

    return run


@pytest.mark.parametrize("count", [0, 200, 2000])
def test_a_world_keeps_its_tools_among_as_many_others_as_were_asked_for(count):
    own = tasks_of("all")[0].tools
    mixed = among_others(own, count)
    assert mixed == among_others(own, count) and all(tool in mixed for tool in own)
    assert len({tool["function"]["name"] for tool in mixed}) == len(own) + count


def test_the_report_has_the_tokens_and_the_first_token_with_and_without_a_budget(evaluate):
    flags = "--suite agent --other-tools 200 --settings --settings tool_budget=3000 --json"
    _, printed, requests = evaluate(flags)
    whole, shortened, native, textbook = json.loads(printed.out)["contenders"]
    assert 0 < 5 * shortened["prompt_tokens"] < whole["prompt_tokens"]
    assert all(one["seconds_to_first_token"] > 0 for one in (whole, shortened, textbook))
    assert native["refusals"] and native["seconds_to_first_token"] is None
    assert all(request["stream"] for request in requests)


def test_only_a_timed_run_shows_the_first_token(evaluate):
    assert "first token" in evaluate("--suite agent --other-tools 0")[1].out
    assert "first token" not in evaluate("--suite agent")[1].out


def test_a_stream_that_fails_counts_as_a_refusal(evaluate):
    error = Reply(body=[b'data: {"error": {"message": "Out of memory"}}\n\n'])
    _, printed, _ = evaluate("--suite agent --other-tools 0 --baselines", lambda _: error)
    assert "Out of memory" in printed.out


@pytest.mark.parametrize("flags", ["--other-tools 0", "--suite agent --other-tools 2001"])
def test_a_count_that_cannot_apply_is_refused(evaluate, flags):
    status, printed, requests = evaluate(flags)
    assert status and "--other-tools" in printed.err and not requests
