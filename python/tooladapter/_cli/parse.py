"""`tooladapter parse`: the message goes to standard output, and the notices to standard error."""

import argparse
import json
import sys

from .._core import parse
from .._errors import ToolAdapterError
from .._files import read_text, read_tools
from .flags import add_options, given_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reply", nargs="?", default="-", help="a file of the model's text (default: standard input)"
    )
    parser.add_argument(
        "--tools", metavar="FILE", help="a JSON file of tools (default: accept any valid name)"
    )
    parser.add_argument(
        "--truncated", action="store_true", help="the reply was cut off, as by max_tokens"
    )
    add_options(
        parser,
        "starts_in_reasoning",
        "blocked_tools",
        "drop_rejected",
        "dedupe_calls",
        "max_buffer_bytes",
        "strict_format",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.tools == arguments.reply == "-":
        raise ToolAdapterError("the reply and the tools cannot both come from standard input")
    tools = None if arguments.tools is None else read_tools(arguments.tools)
    options = given_options(arguments)
    turn = parse(read_text(arguments.reply), tools, truncated=arguments.truncated, **options)
    print(json.dumps(turn.to_openai_message(), indent=2, ensure_ascii=False))
    for notice in turn.notices:
        print(f"notice: {notice.kind}: {notice.message}", file=sys.stderr)
    return 0
