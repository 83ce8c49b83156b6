"""`tooladapter probe`."""

import json
import re

import pytest
from servers import Server, has_system, refusal
from serving import closed_port

from tooladapter import Adapter
from tooladapter._cli import main
from tooladapter._cli.config import read_config
from tooladapter.testing import Reply


def model(thinking="", enforces=False, strips=False):
    def reply(request):
        if enforces and "response_format" in request:
            return '{"bird": "wren"}'
        if "Repeat" in request["messages"][0]["content"]:
            return "" if strips and request.get("skip_special_tokens", True) else "[TOOL_CALLS]"
        if len(thinking.split()) > request["max_tokens"]:
            return {"content": thinking[:20], "reason": "length"}
        return f"{thinking}4"

    return [reply]


def probe(server, capsys, *flags, name="m"):
    with server.running() as endpoint:
        status = main(["probe", "--base-url", endpoint.base_url, "--model", name, *flags])
    return status, *capsys.readouterr()


def test_a_reply_that_is_cut_off_does_not_show_that_a_format_is_ignored(capsys):
    def reply(request):
        return {"content": "\n" * 32, "reason": "length"} if "response_format" in request else "4"

    assert "response_format: unknown" in probe(Server([reply]), capsys)[1]


def strict(request):
    if "tools" in request:
        return refusal(400, "m does not support tools \x1b[2J")
    if "response_format" in request:
        return refusal(400, "This response_format type is unavailable now")
    if "skip_special_tokens" in request:
        return refusal(400, "Unrecognized request argument supplied: skip_special_tokens")
    return has_system(request) and refusal(500, "System role not supported")


@pytest.mark.parametrize(
    ("server", "verdicts", "options"),
    [
        (
            Server(model("<think>Hm.</think>", enforces=True)),
            ["yes", "yes", "yes", "opened by the model", "enforced", "no loss seen"],
            {"mode": "native"},
        ),
        (
            Server(model("Hm. " * 99 + "</think>", enforces=True, strips=True), drops=("calls",)),
            ["yes", "dropped in silence", "yes", "opened by the template", "enforced", "stripped"],
            {"mode": "prompt"}
            | dict.fromkeys(
                ["starts_in_reasoning", "constrain_calls", "keep_special_tokens"], True
            ),
        ),
        (
            Server(model(), drops=("tools", "system")),
            [
                "dropped in silence",
                "not tried",
                "dropped in silence",
                "none",
                "ignored",
                "no loss seen",
            ],
            {"mode": "prompt", "system_role": False},
        ),
        (
            Server([{"reasoning": "Hm.", "content": "4"}], strict),
            ["refused", "not tried", "refused", "split off", "refused", "no switch"],
            {"mode": "prompt", "system_role": False},
        ),
    ],
)
def test_findings_and_the_settings_that_follow(server, verdicts, options, capsys, tmp_path):
    status, out, _ = probe(server, capsys)
    findings, python, toml = re.split(r"\n\nIn .*:\n\n", out)
    assert (status, re.findall(r"^\S.*: (.*)", findings, re.MULTILINE)) == (0, verdicts)
    assert "\x1b" not in out
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items()).replace("'", '"')
    assert python == f"client = tooladapter.wrap(client, {keywords})"
    Adapter(**options)
    (file := tmp_path / "models.toml").write_text(toml)
    table = read_config(str(file)).models["m"]
    assert table == {"upstream": table["upstream"], **options}
    assert len(server.asked + server.checks) <= 12


def test_the_file_matches_an_odd_name_and_holds_no_key(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret")
    body = {"chat_template_kwargs": {"enable_thinking": False}, "stop": ["x"]}
    server, flags = Server(model()), ["--api-key-env", "MY_KEY", "--extra-body", json.dumps(body)]
    _, out, _ = probe(server, capsys, *flags, name='a"[1]')
    (file := tmp_path / "models.toml").write_text(out.rpartition(":\n\n")[2])
    table = read_config(str(file)).models['a"[[]1]']
    assert (table["api_key"], table["extra_body"], "secret" in out) == ("secret", body, False)
    assert all(body.items() <= request.items() for request in server.asked + server.checks)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (refusal(401, "Who are you?"), "OPENAI_API_KEY"),
        (refusal(404, "No such model"), "--model"),
        (Reply(body=[b"<html>"], headers={"content-type": "text/html"}), "not a chat completion"),
    ],
)
def test_an_endpoint_that_cannot_be_asked_is_explained(error, advice, capsys):
    status, out, err = probe(Server(refuses=lambda _: error), capsys)
    assert (status, out, advice in err) == (1, "", True)


def test_an_endpoint_that_is_not_there(capsys):
    with closed_port() as port:
        assert main(["probe", "--base-url", f"http://127.0.0.1:{port}/v1", "--model", "m"]) == 1
    assert "cannot reach" in capsys.readouterr().err
