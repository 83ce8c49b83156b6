"""Files that 0.2.0 wrote open whole, and one that cannot be used gets a message with the cause."""

import json
from pathlib import Path

import pytest

from tooladapter._cli import main
from tooladapter._cli.config import read_config
from tooladapter._cli.migration import without_idle_options
from tooladapter._eval.journal import read_results
from tooladapter.server import create_app
from tooladapter.testing import ScriptedEndpoint

CASES = Path(__file__).parents[1] / "cases"
RESULTS = CASES / "eval-results-v2.jsonl"


def test_a_version_1_trace_is_shown_as_it_was(capsys):
    assert main(["trace", str(CASES / "trace-v1.jsonl")]) == 0
    assert capsys.readouterr().out == (CASES / "trace-v1.txt").read_text(encoding="utf-8")


def test_version_2_results_open_whole(capsys):
    lines = [json.loads(line) for line in RESULTS.read_bytes().splitlines()]
    results = read_results(RESULTS)
    assert [result.model_dump(mode="json", exclude_unset=True) for result in results] == lines
    assert main(["transcripts", str(RESULTS)]) == 0
    assert capsys.readouterr().out.count("\nverdict ") == len(lines) == 6


def test_a_configuration_file_opens_whole(monkeypatch):
    monkeypatch.setenv("EXAMPLE_API_KEY", "key")
    models = read_config(str(CASES / "proxy-0.2.toml")).models
    create_app(models=models)
    extra = {"extra_body": {"top_k": 20}}
    assert models == {
        "qwen2.5-7b": {"upstream": "http://127.0.0.1:42451/v1", "mode": "prompt", **extra},
        "qwen*": {"upstream": "http://localhost:8080/v1", "mode": "auto", **extra}
        | {"max_calls": None, "timeout": None},
        "fast": {"upstream": "https://llm.example/v1", "model": "gemma-3-27b-it"}
        | {"api_key": "key", "blocked_tools": ["shell"]},
    }


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [("timeout", "None", None), ("timeout", "30", 30), ("adapt_tools", "False", False)],
)
def test_a_servers_setting_can_be_its_flags_text(name, text, value, tmp_path):
    (tmp_path / "file").write_text(f'[models.m]\n{name} = "{text}"')
    assert read_config(str(tmp_path / "file")).models == {"m": {name: value}}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"a": "NaN",\n "b": NaN}', "line 2, column 7: NaN is not a number in JSON"),
        ("[\n-Infinity]", "line 2, column 1: -Infinity is not"),
        ("[1,\n-1e400]", "line 2, column 1: -1e400 is out of range"),
        (" \n", "is empty"),
        ("```json\n{}\n```", "line 1, column 1: remove the Markdown fence"),
        ('{"a": 1, // One\n}', "line 1, column 10: remove the comment"),
        ("{'a': 1}", "straight double quotes"),
        ('{"a": [1', "it ends too early"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_request_file_that_is_not_json_names_the_cause(text, said, tmp_path, capsys):
    (tmp_path / "file").write_text(text)
    assert main(["prompt", str(tmp_path / "file")]) == 1
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b"}\n", b"\n", "line 3 is not one whole JSON object"),
        (b'"item"', b'"name"', "line 3 is not a result (item: Field required)"),
        (b'"item"', b'"\xe9"', "line 3 is not UTF-8"),
    ],
)
def test_a_damaged_result_is_named_by_its_line(old, new, said, tmp_path, capsys):
    lines = RESULTS.read_bytes().splitlines(keepends=True)
    lines[2] = lines[2].replace(old, new)
    (tmp_path / "file").write_bytes(b"".join(lines))
    assert main(["transcripts", str(tmp_path / "file")]) == 1
    assert said in capsys.readouterr().err


@pytest.mark.parametrize("count", [1, 2])
def test_results_whose_contender_was_renamed_still_count(count, tmp_path, capsys):
    path = tmp_path / "results"
    with ScriptedEndpoint(lambda _: "No.") as endpoint:
        flags = f"eval --base-url {endpoint.base_url} --model m --suite agent --items 2 --json"
        command = [*flags.split(), "--results", str(path), "--baselines"]
        main(command)
        report, asked = capsys.readouterr().out, len(endpoint.requests)
        path.write_bytes(path.read_bytes().replace(b'"defaults"', b'"mine"', count))
        main(command)
    assert (capsys.readouterr().out, len(endpoint.requests)) == (report, asked)


@pytest.mark.parametrize(
    ("lines", "left_out"),
    [
        ('mode = "native"\nprotocol = "xml"', "protocol"),
        ("collect_window = 0.2", "collect_window"),
        ("stream_arguments = true\nreask_invalid = true", "stream_arguments"),
        ('adapt_tools = false\npolicy = "drain_all"', "policy"),
        ('nudges = ["guessed", "gave_up"]', "gave_up"),
    ],
)
def test_a_file_of_0_2_opens_without_what_is_now_refused(lines, left_out, tmp_path, caplog):
    path = tmp_path / "proxy.toml"
    path.write_text(f'[models.m]\nupstream = "http://localhost:1/v1"\n{lines}\n')
    table = without_idle_options("m", read_config(str(path)).models["m"], {})
    create_app(models={"m": table})
    assert [left_out in record.getMessage() for record in caplog.records] == [True]
