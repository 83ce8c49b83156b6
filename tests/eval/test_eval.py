"""`tooladapter eval`, on made-up items in BFCL's format, judged by BFCL's own checker."""

import argparse
import json
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jsonschema
import pytest

from tooladapter import ToolAdapterError
from tooladapter._eval import bfcl, command
from tooladapter._eval.items import FILE_OF_KIND, Item, draw_sample
from tooladapter._eval.journal import Journal, read_results
from tooladapter._eval.judge import Judge
from tooladapter._eval.results import Answer, Call
from tooladapter._eval.settings import parse_settings
from tooladapter._eval.uncertainty import sign_test, wilson_interval
from tooladapter._json import Json
from tooladapter.testing import Reply, ScriptedEndpoint

ITEMS_OF_A_KIND = 6
BREW = {
    "name": "kettle.brew",
    "description": "Brews tea.",
    "parameters": {
        "type": "dict",
        "properties": {
            "leaf": {"type": "string", "description": "Which tea."},
            "litres": {"type": "float", "description": "How much.", "optional": True},
            "extras": {"type": "tuple", "items": {"type": "dict", "properties": {}}},
        },
        "required": ["leaf"],
    },
}
RINSE = {
    "name": "rinse",
    "description": "Rinses the pot.",
    "parameters": {"type": "dict", "properties": {}, "required": []},
}
# For each kind: the question, the functions offered, and the teas that a right answer brews.
TASKS = {
    "simple": ("Brew some sencha.", [BREW], ["sencha"]),
    "multiple": ("Brew some oolong.", [RINSE, BREW], ["oolong"]),
    "parallel": ("Brew assam and mint.", [BREW], ["assam", "mint"]),
    "irrelevance": ("Sing me a song.", [BREW], []),
}


def write_rows(path: Path, rows: list[Json]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture(autouse=True)
def data(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Every test runs in a folder of its own, with the items in `data`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    folder = Path("data")
    for kind, (question, functions, teas) in TASKS.items():
        ids = [f"{kind}_{number}" for number in range(ITEMS_OF_A_KIND)]
        task = {"question": [[{"role": "user", "content": question}]], "function": functions}
        write_rows(folder / FILE_OF_KIND[kind], [{"id": id, **task} for id in ids])
        if teas:
            truth = [{"kettle.brew": {"leaf": [tea], "litres": ["", 1.0]}} for tea in teas]
            answers = [{"id": id, "ground_truth": truth} for id in ids]
            write_rows(folder / "possible_answer" / FILE_OF_KIND[kind], answers)
    return folder


def prompt_of(request: Json) -> str:
    return "\n".join(message["content"] for message in request["messages"])


def teas_wanted(request: Json) -> list[str]:
    return next(teas for question, _, teas in TASKS.values() if question in prompt_of(request))


def brew(**arguments: Any) -> str:
    return f"<tool_call>{json.dumps({'name': 'kettle_brew', 'arguments': arguments})}</tool_call>"


def good_model(request: Json) -> str:
    return "\n".join(brew(leaf=tea) for tea in teas_wanted(request)) or "La la la."


def run_eval(base_url: str, options: str = "") -> int:
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(words_for(base_url, options)))


def words_for(base_url: str, options: str) -> list[str]:
    return f"--base-url {base_url} --model m --data data --items 4 --baselines {options}".split()


ReportOf = Callable[[str, str], Json]


@pytest.fixture
def report_of(capsys: pytest.CaptureFixture[str]) -> ReportOf:
    def run(base_url: str, options: str) -> Json:
        run_eval(base_url, f"{options} --json")
        report: Json = json.loads(capsys.readouterr().out)
        return report

    return run


def right_answers(standing: Json) -> dict[str, int]:
    return {name: score["right"] for name, score in standing["accuracy"].items()}


def completion(prompt_tokens: int | None = None, **message: object) -> Reply:
    """A reply with exactly this message and usage."""
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    usage = {"prompt_tokens": prompt_tokens} if prompt_tokens else None
    return Reply(body={"choices": [choice], "usage": usage})


def failure(status: int) -> Reply:
    return Reply(
        status=status, headers={"x-should-retry": "false"}, body={"error": {"message": "No."}}
    )


class TestReport:
    def test_scores_each_kind(self, report_of: ReportOf) -> None:
        def brews_one_tea_whatever_is_asked(request: Json) -> str:
            return brew(leaf=[*teas_wanted(request), "chai"][0])

        with ScriptedEndpoint(brews_one_tea_whatever_is_asked) as endpoint:
            [standing] = report_of(endpoint.base_url, "--items 8")["contenders"]
        assert right_answers(standing) == {
            "simple": 2,
            "multiple": 2,
            "parallel": 0,
            "irrelevance": 0,
            "needs_call": 4,
            "overall": 4,
        }
        assert set(standing["faults"].values()) == {
            "Wrong number of functions.",
            "A call was made, though no tool fits.",
        }

    def test_text_ends_with_the_best_settings(self, capsys: pytest.CaptureFixture[str]) -> None:
        def needs_the_magic_word(request: Json) -> str:
            return good_model(request) if "Please" in prompt_of(request) else "No."

        Path("polite.txt").write_text("Please use {tools}\r\n", encoding="utf-16")
        with ScriptedEndpoint(needs_the_magic_word) as endpoint:
            options = "native --items 8 --settings --settings prompt_template=@polite.txt"
            assert run_eval(endpoint.base_url, options) == 0
        out, progress = capsys.readouterr()
        assert "8/8 100% (68-100)" in out
        assert "native: the endpoint refused 8 of the items" in out
        assert "against defaults: clearly better (won 6, lost 0, p = 0.031)" in out
        assert out.endswith("wrap(client, prompt_template='Please use {tools}')\n")
        assert "24/24" in progress

    def test_a_tie_goes_to_the_shorter_prompt(self, report_of: ReportOf) -> None:
        with ScriptedEndpoint(good_model) as endpoint:
            report = report_of(
                endpoint.base_url, "--settings tool_style=schema --settings tool_style=lines"
            )
        schema, lines = report["contenders"]
        assert schema["prompt_tokens"] > lines["prompt_tokens"]
        assert report["best"]["python"] == "client = tooladapter.wrap(client, tool_style='lines')"
        assert not report["best"]["comparisons"][0]["clear"]

    def test_counts_repairs_and_keeps_the_raw_reply(self, report_of: ReportOf) -> None:
        sloppy = brew(leaf="sencha").replace('"', "'")
        with ScriptedEndpoint([sloppy]) as endpoint:
            [standing] = report_of(endpoint.base_url, "--items 1")["contenders"]
        assert standing["repairs"] == 1
        assert standing["faults"] == {}
        [result] = read_results(Path("tooladapter-eval.jsonl"))
        assert [reply.text for reply in result.answer.replies] == [sloppy]

    def test_counts_a_reask_and_its_tokens(self, report_of: ReportOf) -> None:
        script = [
            completion(100, content=brew(litres=1)),
            completion(150, content=brew(leaf="sencha")),
        ]
        with ScriptedEndpoint(script) as endpoint:
            report = report_of(endpoint.base_url, "--items 1 --settings reask_invalid=True")
        [standing] = report["contenders"]
        assert (standing["reasks"], standing["prompt_tokens"], standing["faults"]) == (1, 250, {})

    def test_an_endpoint_may_report_no_usage(self, capsys: pytest.CaptureFixture[str]) -> None:
        with ScriptedEndpoint(lambda _: completion(content="No.")) as endpoint:
            run_eval(endpoint.base_url)
        assert "| prompt tokens an item | unknown" in capsys.readouterr().out

    def test_says_when_replies_were_cut_off(self, capsys: pytest.CaptureFixture[str]) -> None:
        with ScriptedEndpoint(lambda _: Reply("Let me", finish_reason="length")) as endpoint:
            run_eval(endpoint.base_url)
        assert "--max-tokens cut off 4 of the replies" in capsys.readouterr().out


class TestContenders:
    def test_native_calls_are_judged(self, report_of: ReportOf) -> None:
        def has_tools(request: Json) -> Reply:
            # The oolong's arguments are left unfinished.
            arguments = [f'{{"leaf": "{tea}"}}'.replace('g"}', "") for tea in teas_wanted(request)]
            calls = [{"function": {"name": "kettle_brew", "arguments": each}} for each in arguments]
            return completion(content="", tool_calls=calls if "tools" in request else None)

        with ScriptedEndpoint(has_tools, refuse_tools=False) as endpoint:
            _, native = report_of(endpoint.base_url, "native")["contenders"]
        assert list(native["faults"].values()) == ["The arguments are not a JSON object."]

    @pytest.mark.parametrize(("refuse_tools", "declined"), [(True, 0), (False, 1)])
    def test_a_refusal_is_not_a_right_decline(
        self, report_of: ReportOf, refuse_tools: bool, declined: int
    ) -> None:
        with ScriptedEndpoint(good_model, refuse_tools=refuse_tools) as endpoint:
            adapted, native = report_of(endpoint.base_url, "native")["contenders"]
        assert right_answers(adapted)["overall"] == 4
        assert right_answers(native)["overall"] == right_answers(native)["irrelevance"] == declined

    def test_a_404_for_tools_does_not_end_the_run(self, report_of: ReportOf) -> None:
        def routes_no_tools(request: Json) -> str | Reply:
            return failure(404) if "tools" in request else good_model(request)

        with ScriptedEndpoint(routes_no_tools, refuse_tools=False) as endpoint:
            adapted, native = report_of(endpoint.base_url, "native")["contenders"]
        assert (adapted["faults"], native["refusals"]) == ({}, {"HTTP 404: No.": 4})

    @pytest.mark.parametrize(
        ("reply", "right"),
        [
            ('[{"name": "kettle_brew", "parameters": {"leaf": "sencha"}}]', 1),
            ('[{"name": "kettle_brew", "arguments": {"leaf": "sencha"}}]', 0),
            ('{"name": "kettle_brew", "parameters": {"leaf": "sencha"}}', 0),
            ('Sure:\n[{"name": "kettle_brew", "parameters": {"leaf": "sencha"}}]', 0),
        ],
    )
    def test_plain_json_is_read_strictly(self, report_of: ReportOf, reply: str, right: int) -> None:
        with ScriptedEndpoint(lambda _: reply) as endpoint:
            adapted, plain = report_of(endpoint.base_url, "plain-json --items 1")["contenders"]
        assert (right_answers(adapted)["overall"], right_answers(plain)["overall"]) == (1, right)

    def test_only_items_that_need_a_call_are_forced(self) -> None:
        with ScriptedEndpoint(good_model) as endpoint:
            run_eval(endpoint.base_url, "--force-calls --settings constrain_calls=true")
        assert ["response_format" in each for each in endpoint.requests] == [
            True,
            True,
            True,
            False,
        ]

    def test_a_model_that_will_not_call_is_wrong_not_refused(self, report_of: ReportOf) -> None:
        with ScriptedEndpoint(lambda _: "No.") as endpoint:
            [standing] = report_of(endpoint.base_url, "--items 1 --force-calls")["contenders"]
        assert (len(standing["faults"]), standing["reasks"], standing["refusals"]) == (1, 1, {})
        assert len(endpoint.requests) == 2


class TestRunning:
    def test_requests_overlap_and_keep_their_own_events(self) -> None:
        all_in_flight = threading.Barrier(4, timeout=30)

        def waits_for_the_others(request: Json) -> str:
            all_in_flight.wait()
            return good_model(request).replace('"sencha"', "'sencha'")

        with ScriptedEndpoint(waits_for_the_others) as endpoint:
            run_eval(endpoint.base_url, "--concurrency 4")
        results = read_results(Path("tooladapter-eval.jsonl"))
        assert all(result.right for result in results)
        assert [result.kind for result in results if result.answer.notices] == ["simple"]

    @pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
    def test_resumes_after_ctrl_c(self, report_of: ReportOf) -> None:
        resumed = threading.Event()
        asked = []

        def stalls_on_the_third_item(request: Json) -> str:
            asked.append(teas_wanted(request))
            if len(asked) == 3:
                resumed.wait(60)
            return good_model(request)

        program = (
            "import signal, sys; from tooladapter._cli import main\n"
            # A shell starts background jobs with SIGINT ignored.
            "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
        )
        journal = Path("tooladapter-eval.jsonl")
        with ScriptedEndpoint(stalls_on_the_third_item) as endpoint:
            words = [sys.executable, "-c", program, "eval", *words_for(endpoint.base_url, "")]
            with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
                while len(asked) < 3 or len(read_results(journal)) < 2:
                    assert process.poll() is None, process.communicate()
                    resumed.wait(0.01)
                process.send_signal(signal.SIGINT)
                _, errors = process.communicate(timeout=30)
            resumed.set()
            [standing] = report_of(endpoint.base_url, "")["contenders"]
        assert process.returncode == 130
        assert "The same command resumes" in errors
        assert asked[3:] == [["assam", "mint"], []]
        assert right_answers(standing)["overall"] == 4

    @pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
    def test_a_whole_last_result_without_a_newline_is_kept(self, line_end: bytes) -> None:
        journal = Path("tooladapter-eval.jsonl")
        with ScriptedEndpoint(good_model) as endpoint:
            run_eval(endpoint.base_url)
            journal.write_bytes(line_end.join(journal.read_bytes().splitlines()))
            run_eval(endpoint.base_url)
            assert len(endpoint.requests) == 4
            run_eval(endpoint.base_url, "--temperature 1")
        assert len(read_results(journal)) == 8

    def test_a_file_saved_as_utf16_is_refused_and_left_alone(self) -> None:
        journal = Path("tooladapter-eval.jsonl")
        with ScriptedEndpoint(good_model) as endpoint:
            run_eval(endpoint.base_url)
        journal.write_bytes(saved := journal.read_text().encode("utf-16"))
        with pytest.raises(ToolAdapterError, match="saved as UTF-16"):
            Journal(journal)
        assert journal.read_bytes() == saved

    def test_a_half_written_result_is_asked_again(self) -> None:
        journal = Path("tooladapter-eval.jsonl")
        with ScriptedEndpoint(good_model) as endpoint:
            run_eval(endpoint.base_url)
            journal.write_bytes(journal.read_bytes()[:-20])
            run_eval(endpoint.base_url)
        assert len(endpoint.requests) == 5
        assert len(read_results(journal)) == 4

    @pytest.mark.parametrize(
        ("options", "new_requests"),
        [
            ("", 0),
            ("--items 6", 2),
            ("--settings --settings max_reasks=0", 4),
            ("--model other", 4),
            ("--max-tokens 9", 4),
        ],
    )
    def test_only_like_results_are_reused(self, options: str, new_requests: int) -> None:
        with ScriptedEndpoint(good_model) as endpoint:
            run_eval(endpoint.base_url)
            run_eval(endpoint.base_url, options)
        assert len(endpoint.requests) == 4 + new_requests

    @pytest.mark.parametrize("refusal", [failure(500), Reply(body={"status": "up"})])
    def test_refused_items_are_asked_again(self, refusal: Reply) -> None:
        with ScriptedEndpoint([refusal, brew(leaf="sencha")]) as endpoint:
            assert run_eval(endpoint.base_url, "--items 1") == 1
            assert run_eval(endpoint.base_url, "--items 1") == 0

    @pytest.mark.parametrize("content_type", ["application/json", "text/html"])
    def test_a_page_that_is_no_completion(self, report_of: ReportOf, content_type: str) -> None:
        page = Reply(body=[b"<html>"], headers={"content-type": content_type})
        with ScriptedEndpoint(lambda _: page) as endpoint:
            report = report_of(endpoint.base_url, "native plain-json --items 1")
        assert [sum(each["refusals"].values()) for each in report["contenders"]] == [1, 1, 1]
        assert report["best"] is None

    @pytest.mark.parametrize(
        ("status", "advice"), [(401, "OPENAI_API_KEY"), (404, "--model"), (429, "--concurrency")]
    )
    def test_a_failure_that_all_would_meet_ends_the_run(self, status: int, advice: str) -> None:
        with (
            ScriptedEndpoint(lambda _: failure(status)) as endpoint,
            pytest.raises(ToolAdapterError, match=f"HTTP {status}: No.\n.*{advice}"),
        ):
            run_eval(endpoint.base_url)

    @pytest.mark.parametrize(
        ("reply", "options", "advice"),
        [(Reply(cut_after=5), "", "--base-url"), (Reply(delay=1), "--timeout 0.1", "--timeout")],
    )
    def test_a_lost_reply_ends_the_run(self, reply: Reply, options: str, advice: str) -> None:
        with (
            ScriptedEndpoint(lambda _: reply) as endpoint,
            pytest.raises(ToolAdapterError, match=advice),
        ):
            run_eval(endpoint.base_url, options)


def sample(folder: Path, **changes: Any) -> list[Item]:
    options = {"kinds": list(TASKS), "count": 8, "seed": 0, "split": "all", "excluded": ()}
    return draw_sample(folder, **{**options, **changes})


class TestItems:
    def test_the_seed_decides_the_sample(self, data: Path) -> None:
        assert sample(data) == sample(data, count=12)[:8]
        assert sample(data) != sample(data, seed=1)

    @pytest.mark.parametrize(("split", "digits"), [("even", "024"), ("odd", "135")])
    def test_split(self, data: Path, split: str, digits: str) -> None:
        assert {item.id[-1] for item in sample(data, split=split, count=99)} == set(digits)

    def test_an_earlier_run_can_be_excluded(self, report_of: ReportOf) -> None:
        with ScriptedEndpoint(good_model) as endpoint:
            tuned = report_of(endpoint.base_url, "--results tuned.jsonl")["items"]
            fresh = report_of(endpoint.base_url, "--exclude tuned.jsonl --items 99")["items"]
        assert len({*tuned, *fresh}) == len(tuned) + len(fresh) == len(TASKS) * ITEMS_OF_A_KIND

    def test_tools_are_json_schema(self, data: Path) -> None:
        [tool] = sample(data)[0].tools
        assert tool["function"]["name"] == "kettle_brew"
        assert tool["function"]["parameters"]["properties"] == {
            "leaf": {"type": "string", "description": "Which tea."},
            "litres": {"type": "number", "description": "How much."},
            "extras": {"type": "array", "items": {"type": "object", "properties": {}}},
        }

    def test_the_packaged_items_load(self) -> None:
        items = sample(bfcl.data_folder(), count=100, split="even")
        assert len(items) == 100
        for item in items:
            for tool in item.tools:
                jsonschema.Draft202012Validator.check_schema(tool["function"]["parameters"])

    def test_a_call_that_trips_the_checker_is_wrong(self) -> None:
        expected = [{"brew": {"leaf": ["mint"], "extras": [[{"milk": ["oat"]}], ""]}}]
        item = Item("simple_0", "simple", [], [{**BREW, "name": "brew"}], expected)
        answer = Answer(calls=[Call(name="brew", arguments={"leaf": "mint", "extras": ["milk"]})])
        assert "could not judge" in str(Judge().find_fault(item, answer))


class TestMistakes:
    @pytest.fixture
    def url(self) -> Iterator[str]:
        with ScriptedEndpoint(good_model) as endpoint:
            yield endpoint.base_url
        assert not endpoint.requests

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ("--settings json", "NAME=VALUE"),
            ("--settings protocol=morse", "protocol"),
            ("--settings colour=red", "colour"),
            ("--settings logger=None", "cannot set logger"),
            ("--settings protocol=json protocol=xml", "protocol twice"),
            ("--settings prompt_template=@absent.txt", "cannot read absent.txt"),
            ("--base-url 127.0.0.1/v1", "must be a URL"),
            ("--data absent", "cannot read absent"),
            ("--exclude absent.jsonl", "cannot read absent.jsonl"),
            ("--exclude tooladapter-eval.jsonl", "name another file"),
            ("--results absent/results.jsonl", "cannot write"),
        ],
    )
    def test_are_explained_before_any_request(self, url: str, options: str, message: str) -> None:
        with pytest.raises(ToolAdapterError, match=message):
            run_eval(url, options)

    @pytest.mark.parametrize("options", ["--items 0", "--concurrency 1.5", "--temperature nan"])
    def test_bad_numbers(self, url: str, options: str) -> None:
        with pytest.raises(SystemExit):
            run_eval(url, options)

    @pytest.mark.parametrize("text", ["My notes.", "My notes.\n", '{"key": "value"}'])
    def test_another_file_is_not_written_to(self, url: str, text: str) -> None:
        Path("notes.txt").write_text(text)
        with pytest.raises(ToolAdapterError, match="not a results file"):
            run_eval(url, "--results notes.txt")
        assert Path("notes.txt").read_text() == text

    def test_a_malformed_item_is_located(self, url: str, data: Path) -> None:
        write_rows(data / FILE_OF_KIND["parallel"], [{"id": "parallel_0"}])
        with pytest.raises(ToolAdapterError, match=r"parallel\.json, line 1, .* question"):
            run_eval(url)

    def test_a_missing_answer_is_named(self, url: str, data: Path) -> None:
        write_rows(data / "possible_answer" / FILE_OF_KIND["simple"], [])
        with pytest.raises(ToolAdapterError, match="no answer for simple_0"):
            run_eval(url)

    @pytest.mark.parametrize(
        ("package", "advice"), [("jinja2", r"tooladapter\[eval\]"), ("bfcl_eval", "--no-deps")]
    )
    def test_a_missing_package(
        self, url: str, monkeypatch: pytest.MonkeyPatch, package: str, advice: str
    ) -> None:
        monkeypatch.setitem(sys.modules, package, None)
        with pytest.raises(ToolAdapterError, match=advice):
            run_eval(url)


def test_the_command_imports_no_extra() -> None:
    program = "import sys, tooladapter._eval.command; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"openai", "tabulate", "tqdm", "bfcl_eval"} & set(imported)


def test_settings_values() -> None:
    words = ["a=json", "b=2", "c=True", "dedupe_calls=false", "e=None", "f=['x']", "g=Use {tools}"]
    expected = ["json", 2, True, False, None, ["x"], "Use {tools}"]
    assert list(parse_settings(words).values()) == expected


def test_uncertainty_matches_known_values() -> None:
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert sign_test(9, 1) == sign_test(1, 9) == 22 / 1024
    assert sign_test(0, 0) == 1
