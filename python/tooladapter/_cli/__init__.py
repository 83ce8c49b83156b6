"""The `tooladapter` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import sys
from collections.abc import Sequence

from .. import __version__
from .._errors import ToolAdapterError
from .._eval import command as evaluate
from .._eval import transcripts
from . import demo, parse, probe, prompt, serve, trace

# For each command: its module, what it does, and an example of its arguments.
_COMMANDS = {
    "demo": (demo, "run an agent's tool loop, on a recorded model or a live one", "--stream"),
    "parse": (parse, "read a model's text into calls, reasoning and content", "reply.txt"),
    "prompt": (prompt, "show the prompt that a request would be rewritten into", "request.json"),
    "probe": (
        probe,
        "find out what an endpoint supports, and print the settings that suit it",
        "--base-url http://localhost:8080/v1 --model my-model",
    ),
    "serve": (
        serve,
        "run a proxy that gives tool calling to clients in any language",
        "--upstream http://localhost:8080/v1",
    ),
    "trace": (
        trace,
        "show what a model was sent and what it wrote, from a trace file",
        "trace.jsonl --problems",
    ),
    "eval": (
        evaluate,
        "measure how well a model calls tools, and compare settings",
        "--base-url http://localhost:8080/v1 --model my-model --suite agent",
    ),
    "transcripts": (transcripts, "show the conversations of a run of eval", "--failed"),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tooladapter",
        description="Tool calling for language models and endpoints that have none.",
        epilog="Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, summary, example) in _COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}.\n\n  tooladapter {name} {example}"
        command = commands.add_parser(
            name,
            help=summary,
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status: int = _COMMANDS[arguments.command][0].run(arguments)
    except ToolAdapterError as error:
        print(f"tooladapter {arguments.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    return status
