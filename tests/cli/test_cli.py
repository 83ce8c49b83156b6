"""`tooladapter parse`, `prompt` and `demo`, on files as people save them."""

import json
import subprocess
import sys

import pytest

from tooladapter._cli import main
from tooladapter.testing import ScriptedEndpoint

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}
REPLY = 'Voilà.\n<tool_call>\n{"name": "get_weather", "arguments": {"city": "東京"}}\n</tool_call>'
TAGGED = "Voilà.\n<function=get_weather>\n<parameter=city>\n東京\n</parameter>\n</function>\n"


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Runs the command in a folder that holds the given files."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        for name, content in files.items():
            text = content if isinstance(content, (str, bytes)) else json.dumps(content)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return main(arguments), *capsys.readouterr()

    return run


def assert_is_the_call(out):
    message = json.loads(out)
    assert message["content"] == "Voilà."
    assert [call["function"] for call in message["tool_calls"]] == [
        {"name": "get_weather", "arguments": '{"city": "東京"}'}
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_parse_reads_any_encoding_and_line_end(run, encoding, newline):
    reply, tools = (
        text.replace("\n", newline).encode(encoding)
        for text in (TAGGED, json.dumps([TOOL], indent=2))
    )
    status, out, err = run("parse", "reply", "--tools", "tools", reply=reply, tools=tools)
    assert (status, err) == (0, "")
    assert_is_the_call(out)


MCP = {"tools": [{"name": "get_weather", "inputSchema": SCHEMA}]}


@pytest.mark.parametrize(
    "tools",
    [
        [TOOL],
        TOOL,
        ["get_weather"],
        {"model": "m", "messages": [], "tools": [TOOL]},
        {"messages": [], "functions": [TOOL["function"]]},
        MCP,
        {"jsonrpc": "2.0", "id": 1, "result": MCP},
    ],
)
def test_tools_are_found_in_any_usual_file(run, tools):
    assert_is_the_call(run("parse", "reply", "--tools", "tools", reply=REPLY, tools=tools)[1])
    assert "get_weather" in run("prompt", "--tools", "tools")[1]


def test_parse_reads_standard_input_and_prints_notices_apart():
    command = [sys.executable, "-m", "tooladapter", "parse"]
    done = subprocess.run(command, input=REPLY.replace("}}", "},}").encode(), capture_output=True)
    assert_is_the_call(done.stdout)
    assert done.stderr.decode().strip() == "notice: repaired: removed a trailing comma"


def test_parse_takes_the_reading_options(run):
    _, out, err = run("parse", "reply", "--truncated", reply=REPLY[:40])
    assert json.loads(out) == {"role": "assistant", "content": "Voilà."}
    assert "truncated" in err
    _, out, err = run("parse", "reply", "--blocked-tools", "a,get_weather", reply=REPLY)
    assert "tool_calls" not in out
    assert "blocked" in err


@pytest.mark.parametrize(
    ("tools", "complaint"),
    [
        ("", "is empty"),
        ('[{"name": "a",}]', "not usable JSON"),
        ("[" * 1_000_000, "nested too deeply"),
        ('[{"name": "a", "name": "b"}]', "two values"),
        ('[{"name": "é"}]'.encode("cp1252"), "save it as UTF-8"),
        ({"model": "m"}, "must hold a list of tools"),
        ([{"type": "function", "function": {}}], "tools[0].function.name"),
        (["a", "a"], "tools[1].name"),
    ],
    ids=range(8),
)
def test_a_bad_tools_file_is_explained(run, tools, complaint):
    for command in (["parse", "reply"], ["prompt"]):
        status, out, err = run(*command, "--tools", "tools", reply=REPLY, tools=tools)
        assert (status, out) == (1, "")
        assert complaint in err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["parse", "absent"], "cannot read absent"),
        (["parse", "."], "cannot read ."),
        (["parse", "--tools", "-"], "cannot both"),
        (["parse", "reply", "--max-buffer-bytes", "lots"], "max_buffer_bytes"),
        (["prompt"], "give a request"),
        (["prompt", "request", "--protocol", "yaml"], "protocol"),
        (["prompt", "broken"], "messages[0]"),
        (["demo", "--model", "m"], "go together"),
    ],
)
def test_a_mistake_is_explained(run, arguments, complaint):
    request = {"messages": [], "tools": [TOOL]}
    status, _, err = run(
        *arguments, reply=REPLY, request=request, broken=request | {"messages": [1]}
    )
    assert status == 1
    assert complaint in err


def test_prompt_shows_what_is_sent(run):
    request = {
        "model": "m",
        "messages": [{"role": "system", "content": "Be brief."}],
        "tools": [TOOL],
    }
    _, out, _ = run("prompt", "request", "--message", "Hot?", "--protocol", "xml", request=request)
    assert out.startswith("[system]\nBe brief.")
    assert "<invoke" in out
    assert out.endswith("[user]\nHot?\n")
    assert json.loads(run("prompt", "request", "--json")[1]).keys() == {"model", "messages"}


@pytest.mark.parametrize(
    "fields",
    [
        {"instructions": "Be brief.", "input": "Hot?"},
        {"system": "Be brief.", "messages": [{"role": "user", "content": "Hot?"}]},
    ],
)
def test_prompt_translates_a_request_of_another_api(run, fields):
    assert run("prompt", "request", request=fields)[1] == "[system]\nBe brief.\n\n[user]\nHot?\n"


@pytest.mark.parametrize(
    "given",
    [["get_weather", "a"], ["a get_weather"], ['"get_weather"'], ["['a', 'get_weather']"]],
)
def test_a_tool_is_blocked_however_the_list_is_typed(run, given):
    flags = (f"--blocked-tools={names}" for names in given)
    assert "blocked" in run("parse", "reply", *flags, reply=REPLY)[2]


def test_prompt_takes_the_profile_of_the_model_that_is_named(run):
    arguments = ("prompt", "--tools", "tools", "--message", "Hot?")
    assert "<arg_key>" not in run(*arguments, tools=[TOOL])[1]
    assert "<arg_key>" in run(*arguments, "--model", "GLM-4.6")[1]


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_the_demo_plays_its_recording_and_says_so(run, flags):
    status, out, err = run("demo", *flags)
    assert (status, err) == (0, "")
    assert "recorded from" in out
    steps = ['track_parcel({"parcel_id": "PX-42"})', 'get_weather({"city": "Lisbon"})', "19°C"]
    assert sorted(steps, key=out.index) == steps
    assert out.count("You get a real tool call") == 2


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_the_demo_runs_live(run, flags):
    with ScriptedEndpoint([REPLY.replace("東京", "Oslo"), "Snow."]) as endpoint:
        status, out, _ = run("demo", "--base-url", endpoint.base_url, "--model", "m", *flags)
    assert status == 0
    assert "snowing" in endpoint.requests[1]["messages"][-1]["content"]
    assert out.rstrip().endswith("Snow.")
