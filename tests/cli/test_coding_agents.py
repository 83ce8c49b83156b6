"""The settings that `probe` prints for Codex and Claude Code."""

import shlex

from manual import blocks
from rendering import CONTEXT, LlamaServer

from tooladapter._cli import main
from tooladapter._cli.coding_agents import coding_agent_settings


def test_the_recipes_give_what_probe_prints():
    printed = coding_agent_settings("my-model", 32768, can_shorten=True)
    assert blocks("docs/recipes/codex.md", "toml")[0].strip() in printed
    assert blocks("docs/recipes/messages-clients.md", "sh")[-1].strip() in printed


def test_probe_fills_in_the_endpoints_context(capsys):
    with LlamaServer("Hi.").running() as endpoint:
        assert main(["probe", "--base-url", endpoint.base_url, "--model", "m"]) == 0
    printed = capsys.readouterr().out
    assert f"model_context_window = {CONTEXT}\n" in printed
    assert f"CLAUDE_CODE_MAX_OUTPUT_TOKENS={CONTEXT // 4}\n" in printed
    assert "too small" in printed
    assert "too small" not in coding_agent_settings("m", 32768, can_shorten=True)


def test_a_models_name_stays_text():
    name = "a \"b\" $(c); 'd'"
    lines = coding_agent_settings(name, None, can_shorten=False).splitlines()
    (exported,) = (line for line in lines if line.startswith("export ANTHROPIC_MODEL="))
    assert shlex.split(exported) == ["export", f"ANTHROPIC_MODEL={name}"]
    assert """model = "a \\"b\\" $(c); 'd'\"""" in lines
