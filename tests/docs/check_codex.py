"""The real Codex CLI, through the proxy, with scripted model text. Run it with `make codex`.

Codex gets a scratch home in which everything that would call out is switched off.
"""

import json
import os
import subprocess

import pytest
from codex_cli_bin import bundled_codex_path
from manual import PROXY, blocks
from serving import closed_port, serve_command

from tooladapter.testing import ScriptedEndpoint

(RECIPE,) = blocks("docs/recipes/codex.md", "toml")
CONFIG = f"""
check_for_update_on_startup = false
analytics.enabled = false
otel.metrics_exporter = "none"
features = {{ plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false }}

{RECIPE}
request_max_retries = 0
stream_max_retries = 0
"""
SHELL = {"cmd": "echo $((6 * 7))-ran | tee ran.txt", "yield_time_ms": 30000}
PATCH = """*** Begin Patch
*** Update File: greet.py
@@
-print("hello")
+print("grüß dich </tool_call>")
*** End Patch
"""


def markup(name, arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def run_codex(model, url, home, work):
    (home / "config.toml").write_text(CONFIG.replace(f"{PROXY}/v1", url), encoding="utf-8")
    flags = ["--skip-git-repo-check", "--sandbox", "workspace-write", "--model", model]
    with closed_port() as port:
        # Should a later Codex call out all the same, it meets a proxy that is not there.
        fence = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{port}")
        env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "CODEX_HOME": home,
            "NO_PROXY": "127.0.0.1",
        }
        return subprocess.run(
            [bundled_codex_path(), "exec", *flags, "Run a command, then change the greeting."],
            cwd=work,
            env=env | fence,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )


# The model's name decides which tools Codex offers, and in what shape.
@pytest.mark.parametrize(
    ("model", "shell", "patch"),
    [
        pytest.param(
            "gpt-5.5",
            markup("exec_command", SHELL),
            markup("apply_patch", {"input": PATCH}),
            id="custom tool",
        ),
        pytest.param(
            "gemma-3",
            markup("exec_command", SHELL),
            markup("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}EOF"}),
            id="unknown model",
        ),
        pytest.param(
            "gpt-6-sol",
            markup(
                "functions__exec", {"input": f"text(await tools.exec_command({json.dumps(SHELL)}))"}
            ),
            markup(
                "functions__exec", {"input": f"text(await tools.apply_patch({json.dumps(PATCH)}))"}
            ),
            id="namespaces in additional_tools",
        ),
    ],
)
def test_codex_runs_a_command_and_applies_a_patch(model, shell, patch, tmp_path_factory):
    home, work = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("work")
    (work / "greet.py").write_text('print("hello")\n', encoding="utf-8")
    with (
        ScriptedEndpoint(
            [f"<think>Shell first.</think>On it.\n{shell}", patch, "Done."]
        ) as endpoint,
        serve_command("--upstream", endpoint.base_url) as (url, _),
    ):
        result = run_codex(model, url, home, work)

    assert (result.returncode, result.stdout.strip()) == (0, "Done."), result.stderr
    assert "42-ran" in endpoint.requests[1]["messages"][-1]["content"], result.stderr
    assert (work / "ran.txt").read_text(encoding="utf-8") == "42-ran\n"
    assert (work / "greet.py").read_text(encoding="utf-8") == 'print("grüß dich </tool_call>")\n'
