"""The settings of Codex and Claude Code for a model, for `probe`. The recipes give the same."""

import json
import shlex

from .._terminal import printable

_PROXY = "http://127.0.0.1:8787"
_USUAL_CONTEXT_LENGTH = 32768
# Told of less, Claude Code compacts so early that it cannot go on. So it is left to compact when
# the endpoint reports an overflow.
_LEAST_DECLARED_TO_CLAUDE_CODE = 131072
_MOST_OUTPUT_TOKENS = 32000
_TOOL_BUDGET = 3000
_LEAST_USEFUL_CONTEXT = 16000
_TOO_SMALL = (
    "This context is too small for a coding agent, "
    f"which needs {_LEAST_USEFUL_CONTEXT} tokens or more.\n"
)


def coding_agent_settings(model: str, context_length: int | None, *, can_shorten: bool) -> str:
    """`context_length` is None if the endpoint has not stated it. Native mode cannot shorten."""
    model, length = printable(model), context_length or _USUAL_CONTEXT_LENGTH
    basis = f"a context of {length} tokens"
    if not context_length:
        basis += " (a guess, since the endpoint does not say)"
    flag = ""
    if can_shorten and length < _LEAST_DECLARED_TO_CLAUDE_CODE:
        flag = f", with `--tool-budget {min(_TOOL_BUDGET, length // 4)}` on the proxy"
    return (
        f"{_TOO_SMALL if length < _LEAST_USEFUL_CONTEXT else ''}"
        f"For Codex through the proxy, with {basis}, in ~/.codex/config.toml:\n\n"
        f"{codex_config(model, length)}\n\n"
        f"For Claude Code{flag}:\n\n{claude_code_command(model, length)}"
    )


def codex_config(model: str, context_length: int) -> str:
    return f"""\
model = {json.dumps(model, ensure_ascii=False)}
model_provider = "tooladapter"
model_context_window = {context_length}

[model_providers.tooladapter]
name = "tooladapter"
base_url = "{_PROXY}/v1"
wire_api = "responses\""""


def claude_code_command(model: str, context_length: int) -> str:
    return f"""\
export ANTHROPIC_BASE_URL={_PROXY}
export ANTHROPIC_API_KEY=unused
export ANTHROPIC_MODEL={shlex.quote(model)}
export ANTHROPIC_DEFAULT_{{HAIKU,SONNET,OPUS}}_MODEL="$ANTHROPIC_MODEL"
export CLAUDE_CODE_MAX_CONTEXT_TOKENS={max(context_length, _LEAST_DECLARED_TO_CLAUDE_CODE)}
export CLAUDE_CODE_MAX_OUTPUT_TOKENS={min(context_length // 4, _MOST_OUTPUT_TOKENS)}
claude --permission-mode default"""
