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

_COMMANDS = {
    "demo": (demo, "run a whole tool loop through a wrapped client"),
    "parse": (parse, "read a model's reply into an OpenAI message"),
    "prompt": (prompt, "show what the model would be sent"),
    "probe": (probe, "find out what an endpoint does, and which settings suit it"),
    "serve": (serve, "run the proxy, for clients in any language"),
    "trace": (trace, "show what was sent and what came back, from a trace file"),
    "eval": (evaluate, "measure which settings suit a model"),
    "transcripts": (transcripts, "read what happened in each item of an eval run"),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tooladapter", description="Real tool calls from models that have none."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, summary) in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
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
