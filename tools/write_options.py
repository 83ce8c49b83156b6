"""Writes docs/options.md from the declarations of the options and of the command's flags."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path

from tooladapter._cli import build_parser
from tooladapter._settings.declaration import Option
from tooladapter._settings.options import OPTIONS

PAGE = Path(__file__).parents[1] / "docs" / "options.md"

_INTRODUCTION = """\
<!-- Written by tools/write_options.py. -->

# Options and flags

`Adapter`, `wrap`, `wrap_http_client` and `create_app` take these keywords. A bad value raises an
`InvalidRequestError` that names it. The default `"auto"` follows the model's
[profile](prompts.md#profiles), which may also supply an option that is left at `None`.

Each option that can be written as text is also a flag of the proxy and an environment variable:
`max_reasks` is `--max-reasks` and `TOOLADAPTER_MAX_REASKS`. The flag wins."""

# The options keep the order of their declaration. Each section begins at the option named here.
_SECTIONS = {
    "mode": "## What is sent\n\nSee [Endpoints](endpoints.md) and [Prompts](prompts.md).",
    "policy": "## What comes back\n\nSee [Checks](calls.md) and [Streaming](streaming.md).",
    "max_calls": "## Limits\n\n`None` lifts any of these. Others are [fixed](limits.md).",
    "trace": "## Watching\n\nSee [Traces, logs and metrics](observability.md).",
}
_MIB = 1 << 20


def page() -> str:
    lines = [_INTRODUCTION]
    for name, option in OPTIONS.items():
        if name in _SECTIONS:
            lines += ["", _SECTIONS[name], "", *_header("Option", "Default", "Meaning")]
        lines.append(_row(f"`{name}`", _default(option.default), _meaning(option)))
    return "\n".join([*lines, *_needs(), *_commands(), ""])


def _default(value: object) -> str:
    value = getattr(value, "value", value)
    if isinstance(value, int) and value >= _MIB:
        return f"{value // _MIB} MiB"
    if callable(value):
        return f"`{value.__module__}.{value.__name__}`"
    return f"`{json.dumps(value) if isinstance(value, str) else value}`"


def _meaning(option: Option) -> str:
    """The help, and the values if they are a choice of names."""
    names = option.check.form.split("|")
    if not all(map(str.islower, names)) or set(names) <= {"auto", "true", "false", "none"}:
        return option.help
    values = (name.title() if name in ("true", "false") else f'"{name}"' for name in names)
    return f"{option.help} One of {_listed(values)}."


def _needs() -> list[str]:
    by_problem: dict[str, list[str]] = {}
    for name, option in OPTIONS.items():
        for need in option.needs:
            by_problem.setdefault(need.problem, []).append(name)
    general = _listed(name for name, option in OPTIONS.items() if not option.adapts_tools)
    return [
        "\n## Options that depend on others\n",
        "An option that could have no effect is refused.\n",
        *_header("Option", "Rule"),
        *(_row(_listed(names), f"It {problem}.") for problem, names in by_problem.items()),
        f"\nWith `adapt_tools=False`, only these apply: {general}.",
    ]


def _commands() -> list[str]:
    actions = build_parser()._actions
    (commands,) = (action for action in actions if isinstance(action, argparse._SubParsersAction))
    lines = ["\n## Commands"]
    for name, command in commands.choices.items():
        summary = str(command.description).splitlines()[0]
        lines += [f"\n### tooladapter {name}\n", f"{summary}\n", *_header("Argument", "Meaning")]
        # The options have been described above, and `--help` lists those that a command takes.
        for action in command._actions:
            if action.dest not in (*OPTIONS, "help"):
                flag = action.option_strings[0] if action.option_strings else action.dest
                choices = f". Takes {_listed(action.choices)}" if action.choices else ""
                lines.append(_row(f"`{flag}`", str(action.help) % vars(action) + choices))
    return lines


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _header(*titles: str) -> list[str]:
    return [_row(*titles), "|---" * len(titles) + "|"]


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
