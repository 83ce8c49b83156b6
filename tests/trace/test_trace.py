"""The trace: what it records, what it never does, and how the command shows it."""

import io
import json
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from serving import wait_until
from test_server import CHAT, PLAIN, RESPONSES, STREAM, markup, proxy
from wrapping import connect, create, either_client, either_way, wrapped

import tooladapter
from tooladapter import Adapter, InvalidRequestError
from tooladapter._cli import main
from tooladapter.middleware import Middleware, Retry
from tooladapter.testing import Reply, ScriptedEndpoint

WRONG, RIGHT = markup("forecast"), "<think>Hmm.</think>" + markup(city="Tromsø")
KEY = "sk-secret-0123456789"


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@either_client
@either_way
def test_each_try_is_a_line(kind, stream, tmp_path):
    path = tmp_path / "trace.jsonl"
    with ScriptedEndpoint([WRONG, RIGHT]) as endpoint:
        create(wrapped(endpoint, kind, trace=path), CHAT, stream)
    first, second = lines = lines_of(path)
    assert [line["request"] for line in lines] == endpoint.requests
    assert [(line["version"], line["try"], line["error"]) for line in lines] == [
        (1, 1, None),
        (1, 2, None),
    ]
    assert first["request_id"] == second["request_id"]
    assert [line["upstream_request_id"] for line in lines] == ["req_1", "req_2"]
    assert [line["choices"][0]["text"] for line in lines] == [WRONG, RIGHT]
    assert (first["choices"][0]["calls"], first["reask"]["reason"]) == ([], "rejected")
    assert [(notice["kind"], notice["raw"]) for notice in first["notices"]] == [("rejected", WRONG)]
    (call,) = second["choices"][0]["calls"]
    assert (call["name"], json.loads(call["arguments"])) == ("weather", {"city": "Tromsø"})
    assert (second["notices"], second["reask"], second["complete"]) == ([], None, True)
    assert 0 < second["timing"]["first_output_ms"] <= second["timing"]["total_ms"]
    assert sys.platform == "win32" or path.stat().st_mode & 0o077 == 0


@either_way
def test_failures_and_retries_are_recorded(stream):
    lines = []
    busy = Reply(status=503, body={"error": "Busy"}, headers={"retry-after": "0"})
    options = {"middleware": [Retry(max_retries=1)], "max_reasks": 0, "trace": lines.append}
    with ScriptedEndpoint([busy, "No."]) as endpoint, pytest.raises(openai.APIError):
        create(wrapped(endpoint, **options), CHAT | {"tool_choice": "required"}, stream)
    assert [line["error"]["status"] for line in lines[:1]] == [503]
    assert "Busy" in lines[0]["error"]["message"]
    assert "requires a call" in lines[1]["error"]["message"]


def test_a_stream_that_the_caller_leaves_is_recorded_as_far_as_it_went():
    lines = []
    with ScriptedEndpoint([Reply("word " * 1000, delay=0.01)]) as endpoint:
        client = wrapped(endpoint, trace=lines.append)
        with client, client.chat.completions.create(**PLAIN, stream=True) as stream:
            next(chunk for chunk in stream if chunk.choices[0].delta.content)
    (line,) = lines
    assert (line["complete"], line["choices"][0]["text"][:4]) == (False, "word")


def test_no_key_is_recorded(tmp_path):
    class Signing(Middleware):
        def transform_request(self, request):
            request["extra_headers"] = {"x-signature": "secret-signature"}

    path = tmp_path / "trace.jsonl"
    quoting = {"error": {"message": f"Bad request for {KEY} at ?key=secret-query"}}
    partly = {"error": {"message": f"Incorrect API key: {KEY[:12]}***"}}
    script = [Reply(status=404, body=quoting), Reply(status=401, body=partly), f"It is {KEY}."]
    sources = {"data_sources": [{"parameters": {"authentication": {"key": "secret-body"}}}]}
    with ScriptedEndpoint(script) as endpoint:
        client = connect(openai.OpenAI, endpoint).copy(
            api_key=KEY, default_query={"key": "secret-query"}
        )
        with tooladapter.wrap(client, trace=path, middleware=[Signing()]) as client:
            for _ in range(2):
                with pytest.raises(openai.APIStatusError):
                    client.chat.completions.create(**CHAT)
            client.chat.completions.create(**CHAT, max_tokens=9, extra_body=sources)
    assert "secret" not in path.read_text()
    assert lines_of(path)[-1]["request"]["max_tokens"] == 9


def test_a_wrapped_functions_keys_are_not_recorded():
    lines = []
    reply = {"choices": [{"message": {"content": RIGHT}, "finish_reason": "stop"}]}
    ask = Adapter(trace=lines.append).wrap_callable(lambda *_, **__: reply)
    ask(**CHAT, api_key=KEY, api_base="http://localhost?key=secret", client=io.StringIO("secret"))
    assert "secret" not in json.dumps(lines)
    assert (lines[0]["request"]["api_key"], len(lines[0]["choices"][0]["calls"])) == ("[hidden]", 1)


def test_the_proxy_traces_every_api_and_names_the_request(tmp_path):
    path = tmp_path / "trace.jsonl"
    with proxy(lambda _: RIGHT, trace=str(path)) as (client, _), ThreadPoolExecutor() as pool:
        bodies = [RESPONSES | {"input": "x" * 100_000, "stream": n % 2 == 0} for n in range(8)]
        responses = list(pool.map(lambda body: client.post("/responses", json=body), bodies))
        responses.append(client.post("/chat/completions", json=CHAT, headers={"x-request-id": "a"}))
        wait_until(lambda: len(lines_of(path)) == 9)
    ids = [response.headers["x-tooladapter-request-id"] for response in responses]
    assert (len(set(ids)), ids[-1]) == (9, "a")
    assert sorted(line["request_id"] for line in lines_of(path)) == sorted(ids)


def test_the_transforms_record_the_half_that_each_sees(tmp_path):
    adapter = pickle.loads(pickle.dumps(Adapter(trace=tmp_path / "trace.jsonl")))
    sent = adapter.transform_request(CHAT)
    adapter.transform_response({"choices": [{"message": {"content": RIGHT}}]}, CHAT)
    list(adapter.transform_stream([{"choices": [{"delta": {"content": RIGHT}}]}], CHAT))
    request, *replies = lines_of(tmp_path / "trace.jsonl")
    assert (request["request"], request["choices"]) == (sent, [])
    assert [line["choices"][0]["calls"][0]["name"] for line in replies] == ["weather"] * 2


def test_a_trace_that_cannot_be_written_is_refused_at_first_and_logged_later(tmp_path, caplog):
    for bad in (tmp_path / "missing" / "trace.jsonl", tmp_path, "", True):
        with pytest.raises(InvalidRequestError, match=r"^trace:"):
            Adapter(trace=bad)
    with ScriptedEndpoint([RIGHT]) as endpoint:
        client = wrapped(endpoint, trace=tmp_path / "trace.jsonl")
        (tmp_path / "trace.jsonl").unlink()
        tmp_path.rmdir()
        with client:
            assert client.chat.completions.create(**CHAT).choices[0].message.tool_calls
    assert "could not be written" in caplog.text


def traced_once(adapter, text="Hi"):
    adapter.transform_request({"messages": [{"role": "user", "content": text}]})


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a limit on a file's size")
def test_a_full_disk_or_a_crash_costs_no_other_line(tmp_path):
    script = f"""
import resource, signal, tooladapter
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
adapter = tooladapter.Adapter(trace={str(tmp_path / "trace")!r})
for text, room in (("first", -1), ("x" * 9000, 5000), ("last", -1)):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
    adapter.transform_request({{"messages": [{{"role": "user", "content": text}}]}})
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    texts = [line["request"]["messages"][0]["content"] for line in lines_of(tmp_path / "trace")]
    assert texts == ["first", "last"]

    (tmp_path / "torn").write_bytes(b'{"version":1,"request_id":"\xc3')
    traced_once(Adapter(trace=tmp_path / "torn"))
    assert json.loads((tmp_path / "torn").read_bytes().splitlines()[1])["try"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a lock on a named pipe")
def test_writers_that_share_a_pipe_keep_their_lines_whole(tmp_path, caplog):
    os.mkfifo(pipe := tmp_path / "pipe")

    def read(count):
        with pipe.open("rb") as file:
            return [json.loads(file.readline()) for _ in range(count)]

    with ThreadPoolExecutor(5) as pool:
        reading = pool.submit(read, 12)
        adapters = [Adapter(trace=pipe) for _ in range(4)]
        list(pool.map(traced_once, adapters * 3, [letter * 200_000 for letter in "abcdefghijkl"]))
        texts = [line["request"]["messages"][0]["content"] for line in reading.result()]
    assert sorted(texts) == [letter * 200_000 for letter in "abcdefghijkl"]
    traced_once(adapters[0])  # Nobody reads any more.
    assert "could not be written" in caplog.text


def test_each_of_many_keys_in_a_request_is_hidden_where_it_is_quoted():
    lines, keys = [], {f"n{n}_key": f"secret-{n:08}" for n in range(5000)}
    messages = [{"role": "user", "content": f"KEY={key}."} for key in keys.values()]
    Adapter(trace=lines.append).transform_request({"messages": messages, **keys})
    assert {message["content"] for message in lines[0]["request"]["messages"]} == {"KEY=[hidden]."}


# The command


@pytest.fixture
def show(tmp_path, capsys):
    """Records a conversation of two turns, and gives a function that runs the command on it."""
    hostile = "Sunny.\x1b[2J\x9b\u202e\rcall\nerror    forged"
    with ScriptedEndpoint([WRONG, RIGHT, hostile]) as endpoint:
        client = wrapped(endpoint, trace=tmp_path / "trace.jsonl")
        with client:
            message = client.chat.completions.create(**CHAT).choices[0].message
            result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "9 °C"}
            messages = [*CHAT["messages"], message, result]
            client.chat.completions.create(**CHAT | {"messages": messages, "model": "m\n\x1b[0m"})

    def run(*flags, change=lambda data: data):
        (tmp_path / "shown").write_bytes(change((tmp_path / "trace.jsonl").read_bytes()))
        status = main(["trace", str(tmp_path / "shown"), *flags])
        return status, *capsys.readouterr()

    return run


def labels(text):
    return re.findall(r"^\S+", text, re.MULTILINE)


def test_a_conversation_is_shown_once_and_stays_text(show):
    status, out, _ = show()
    assert status == 0
    assert " ".join(labels(out)) == (
        "== system user model notice re-ask "
        "== earlier history user model call "
        "== earlier history user model"
    )
    assert 'call     weather {"city"' in out
    assert "9 °C" in out
    assert r"Sunny.\x1b[2J\x9b\u202e\rcall" in out
    assert "\x1b" not in out


def test_the_flags(show):
    assert labels(show("--full")[1]).count("system") == 3
    assert labels(show("--problems")[1]).count("==") == 1
    assert labels(show("--request", "req_3")[1])[:3] == ["==", "system", "user"]
    assert show("--request", "other")[0] == 1
    coloured = show("--color", "always")[1]
    assert "\x1b[32mcall" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == show()[1]


def test_a_terminal_gets_colour(show, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[" in show()[1]
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" not in show()[1]


def test_a_file_as_an_editor_saves_it(show):
    def resaved(data):
        return data.decode().replace("\n", "\r\n\r\n").encode("utf-16")

    assert show(change=resaved) == show()


def test_a_damaged_line_is_named_and_the_rest_are_shown(show):
    status, out, err = show(change=lambda data: data[:-20])
    assert (status, labels(out).count("=="), "line 3" in err) == (1, 2, True)
    status, out, err = show(change=lambda data: b'{"version":1,"request_id":"\xc3\n' + data)
    assert (status, labels(out).count("=="), "line 1" in err) == (1, 3, True)


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b'{"version": 2, "request_id": "a"}', "later release"),
        (b'{"version": 2, "key": "a"}', "not a line of a trace"),
        (b"[]", "not a line of a trace"),
        (b" \n", "standard input is empty"),
    ],
)
def test_another_file_is_explained(data, said, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    main(["trace", "-"])
    assert said in capsys.readouterr().err


# Notices for HTTP callers

ASKING = {"x-tooladapter-notices": "true"}
MESSAGES = PLAIN | {"max_tokens": 9, "tools": [{"name": "weather", "input_schema": {}}]}
APIS = [("/chat/completions", CHAT), ("/responses", RESPONSES), ("/messages", MESSAGES)]


def kinds_in(response):
    events = re.findall(r"^data: (\{.*)", response.text, re.MULTILINE) or [response.text]
    found = (json.loads(event).get("tooladapter_notices", []) for event in events)
    return [notice["kind"] for notices in found for notice in notices]


@pytest.mark.parametrize(("path", "body"), APIS)
@either_way
def test_a_caller_who_asks_gets_the_notices(path, body, stream):
    body = body | {"stream": stream}
    reply = Reply(WRONG + RIGHT[:-20], "length")
    with proxy(lambda _: reply) as (client, _):
        assert kinds_in(client.post(path, json=body, headers=ASKING)) == ["rejected", "truncated"]
        assert "tooladapter_notices" not in client.post(path, json=body).text


def test_notices_come_with_an_error_and_are_bounded():
    flood = "".join(markup("other", n=n) for n in range(300))
    with proxy(lambda _: flood) as (client, _):
        required = CHAT | {"tool_choice": "required"}
        response = client.post("/chat/completions", json=required, headers=ASKING)
        assert (response.status_code, kinds_in(response)) == (422, ["rejected"] * 100 + ["limit"])
        unclear = {"x-tooladapter-notices": "maybe"}
        assert client.post("/chat/completions", json=CHAT, headers=unclear).status_code == 400


def test_the_sdk_sees_notices_that_come_after_the_last_chunk():
    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        envelope = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m"}
        return b"data: %b\r\n\r\n" % json.dumps(envelope | {"choices": [choice]}).encode()

    late = [chunk({"content": "Hi"}, "stop"), chunk({"content": "Late"}), b"data: [DONE]\n\n"]
    with (
        ScriptedEndpoint([Reply(body=late, delay=0.05)]) as endpoint,
        wrapped(endpoint) as client,
    ):
        *_, last = client.chat.completions.create(**CHAT | STREAM, extra_headers=ASKING)
    assert (last.id, last.choices, last.tooladapter_notices[0]["raw"]) == ("c", [], "Late")
