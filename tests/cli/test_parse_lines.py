"""`tooladapter parse` on JSON Lines of replies."""

import json
import os
import subprocess
import sys
import tracemalloc

import pytest

from tooladapter._cli import main

CALL = '<tool_call>{"name": "f", "arguments": {"city": "Tromsø\u2028"}}</tool_call>'
MESSAGE = {"role": "assistant", "content": CALL}
COMPLETION = {"choices": [{"message": MESSAGE, "finish_reason": "stop", "stop_reason": "</s>"}]}


@pytest.fixture
def run(tmp_path, capsys):
    """Each line is bytes as they stand, or a value to write as JSON."""

    def run(lines, *flags):
        path = tmp_path / "replies.jsonl"
        written = (
            x if isinstance(x, bytes) else json.dumps(x, ensure_ascii=False).encode() for x in lines
        )
        path.write_bytes(b"\r\n".join(written))
        status = main(["parse", str(path), *flags])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.split("\n") if line], err

    return run


@pytest.mark.parametrize(
    "record",
    [
        CALL,
        {"prompt": "?", "completion": CALL},
        {"text": CALL, "response": CALL},
        MESSAGE,
        {
            "role": "assistant",
            "content": [{"type": "text", "text": t} for t in (CALL[:9], CALL[9:])],
        },
        {"messages": [{"role": "user", "content": "?"}, MESSAGE]},
        COMPLETION,
        {"choices": [{"text": CALL}]},
        {"response": {"status_code": 200, "body": COMPLETION}, "error": None},
        {"message": MESSAGE, "done_reason": "stop"},
        [{"generated_text": CALL}],
        {
            "object": "response",
            "text": {"format": {"type": "text"}},
            "output": [{"type": "message", "content": [{"type": "output_text", "text": CALL}]}],
        },
    ],
)
def test_each_shape_of_record(run, record):
    status, [result], err = run([record])
    [call] = result["tool_calls"]
    assert (status, err, result["line"], result["finish_reason"]) == (0, "", 1, "tool_calls")
    assert (json.loads(call["arguments"]), call["span"]) == (
        {"city": "Tromsø\u2028"},
        [0, len(CALL)],
    )


def test_ids_choices_reasoning_and_the_reason_for_the_end_are_kept(run):
    unclosed = {"content": CALL[:30], "reasoning_content": "Hm."}
    choices = [{"message": unclosed, "finish_reason": reason} for reason in ("stop", "length")]
    _, results, _ = run([{"id": 7, "choices": choices}])
    facts = [(r["id"], r["choice"], r["reasoning"], r["finish_reason"]) for r in results]
    assert facts == [(7, 0, "Hm.", "stop"), (7, 1, "Hm.", "length")]
    assert results[1]["notices"][0]["kind"] == "truncated"


@pytest.mark.parametrize(
    "facts",
    [
        {"truncated": True},
        {"truncated": 1},
        {"meta_info": {"finish_reason": {"type": "length"}}},
        {"details": {"finish_reason": "length"}},
        {"stop_type": "limit"},
        {"stopped_limit": True},
        {"finishReason": "MAX_TOKENS"},
    ],
)
def test_a_draft_in_a_record_that_says_it_was_truncated_is_no_call(run, facts):
    _, (result,), _ = run([{"text": f"<think>Maybe\n{CALL}"} | facts])
    assert (result["finish_reason"], result["tool_calls"]) == ("length", [])


@pytest.mark.parametrize(("reason", "count"), [("stop", 1), ("length", 0)])
def test_a_call_may_end_reasoning_that_the_server_split_off(run, reason, count):
    message = {"role": "assistant", "content": None, "reasoning_content": f"Hm.\n{CALL}"}
    _, (result,), _ = run([{"choices": [{"message": message, "finish_reason": reason}]}])
    assert (len(result["tool_calls"]), result["reasoning"]) == (count, f"Hm.\n{CALL}")


def test_each_reply_of_a_conversation_is_read_and_only_the_last_was_cut_off(run):
    question = {"role": "user", "content": "?"}
    read = [{"tool_calls": [{}]}, {"content": [{"type": "tool_use"}]}, {"content": []}]
    replies = [MESSAGE | fields for fields in ({}, *read, {"content": "Do"})]
    messages = [question, *replies, question]
    status, results, _ = run([{"messages": messages, "finish_reason": "length"}])
    facts = [(result["message"], result["finish_reason"]) for result in results]
    assert (status, facts) == (0, [(1, "tool_calls"), (5, "length")])


def test_a_bad_line_keeps_its_ids_and_nan_makes_no_line_bad(run):
    _, results, _ = run([{"custom_id": "c", "error": "x"}, {"text": "a", "score": float("nan")}])
    assert (results[0]["custom_id"], results[1]["content"]) == ("c", "a")


def test_a_field_and_the_reading_options_apply_to_each_line(run):
    record = {"text": "?", "runs": [{"answer": CALL}]}
    _, results, _ = run([record] * 2, "--field", "runs.0.answer", "--blocked-tools", "f")
    assert [result["notices"][0]["kind"] for result in results] == ["rejected"] * 2
    assert "has no field '1'" in run([record], "--field", "runs.1")[2]
    assert run([CALL], "--max-buffer-bytes", "lots")[:2] == (1, [])


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b'{"text": "cut', "not JSON at column"),
        (b'"caf\xe9"', "not UTF-8"),
        (b'{"text": "a", "text": "b"}', "two values"),
        (b"[" * 100_000, "nested too deeply"),
        (b'"' + b"a" * 450_000 + b'"', "longer than 200,000"),
        (None, "no text"),
        ({"answer": CALL}, "--field"),
        ({"text": None}, "'text' holds no text"),
        ([{"id": 1, "text": "a"}], "a list of records"),
        ({"text": "a", "output": "b"}, "could be text or output"),
        ({"role": "user", "content": CALL}, "not the assistant's"),
        (MESSAGE | {"tool_calls": [{}]}, "already read"),
        ({"content": [{"type": "image"}]}, "not text"),
        ({"response": None, "error": {"code": 500}}, "holds an error"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_loses_no_other(run, monkeypatch, line, said):
    monkeypatch.setattr("tooladapter._cli.parse._LONGEST_LINE", 200_000)
    status, (first, bad, last), err = run(["One.", b" ", line, "Two."])
    assert (status, first["content"], last["content"], last["line"]) == (1, "One.", "Two.", 4)
    assert bad["line"] == 3 and said in bad["error"]
    assert f"line 3: {bad['error']}" in err and "1 of 3 lines" in err


def test_indented_json_is_one_error(run):
    status, results, err = run([json.dumps([MESSAGE] * 3, indent=2).encode()])
    assert (status, results) == (1, []) and "not JSON Lines" in err


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    path = tmp_path / "many.ndjson"
    path.write_text((json.dumps("word " * 2000) + "\n") * 1000)
    with (tmp_path / "out").open("w") as out:
        monkeypatch.setattr(sys, "stdout", out)
        main(["parse", str(path)])  # This one pays for the imports.
        tracemalloc.start()
        main(["parse", str(path)])
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < path.stat().st_size / 5


def test_standard_input_is_answered_as_it_comes_with_a_bar_on_a_terminal():
    ours, theirs = pytest.importorskip("pty").openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs, "bufsize": 0}
    size = {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    command = [sys.executable, "-u", "-m", "tooladapter", "parse", "--jsonl"]
    with subprocess.Popen(command, env=os.environ | size, **pipes) as process:
        process.stdin.write(b'"Hello."\n')
        assert json.loads(process.stdout.readline())["content"] == "Hello."
    assert process.returncode == 0
    assert b" lines/s" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
