"""`tooladapter parse`: reads one reply, or JSON Lines of them."""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .._core import Toolset, Turn, parse
from .._errors import ToolAdapterError
from .._files import called, json_of_line, read_lines, read_text, read_tools
from .._json import Json, dumps
from .._terminal import printable
from .flags import add_options, given_options
from .stored_replies import StoredReply, replies_in

_LONGEST_LINE = 32_000_000
_ID_FIELDS = ("id", "custom_id")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "reply", nargs="?", default="-", help="a file of the model's text (default: standard input)"
    )
    parser.add_argument(
        "--tools", metavar="FILE", help="a JSON file of tools (default: accept any valid name)"
    )
    parser.add_argument(
        "--jsonl",
        action="store_true",
        help="each line is a reply in JSON: a string, an object with the text, a message or a "
        "completion (default: if the file's name ends in .jsonl or .ndjson)",
    )
    parser.add_argument(
        "--field", metavar="PATH", help="where each line has its reply, such as result.outputs.0"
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
    tools = None if arguments.tools is None else Toolset(read_tools(arguments.tools))
    options = given_options(arguments)

    def read(reply: StoredReply) -> Turn:
        """As in a live reply, a call may end reasoning that has no content after it."""
        is_cut_off = reply.is_cut_off or arguments.truncated
        if reply.reasoning and not (reply.text.strip() or is_cut_off):
            as_thought: Json = options | {"starts_in_reasoning": True}
            turn = parse(reply.reasoning, tools, **as_thought)
            if turn.tool_calls and not turn.content:
                return turn
        return parse(reply.text, tools, truncated=is_cut_off, **options)

    is_named_so = Path(arguments.reply).suffix.lower() in (".jsonl", ".ndjson")
    if arguments.jsonl or arguments.field or is_named_so:
        # A bad option is then one error, and not one for each line.
        read(StoredReply(""))
        return _parse_lines(arguments.reply, arguments.field, read)
    turn = read(StoredReply(read_text(arguments.reply)))
    print(json.dumps(turn.to_openai_message(), indent=2, ensure_ascii=False))
    for notice in turn.notices:
        print(f"notice: {notice.kind}: {notice.message}", file=sys.stderr)
    return 0


def _parse_lines(path: str, field: str | None, read: Callable[[StoredReply], Turn]) -> int:
    """Prints a line for each reply, and one for each bad line, so that none goes missing."""
    from tqdm import tqdm  # It is slow to import, and the other commands load this module.

    count = failures = 0
    # On a terminal, output must go round the progress bar.
    write = tqdm.write if sys.stdout.isatty() else print
    lines = partial(read_lines, path, errors="surrogateescape", cut_at=_LONGEST_LINE + 1)
    has_bar = sys.stderr.isatty()
    # A pipe cannot be read twice, so its bar has no end.
    total = sum(1 for _ in lines()) if has_bar and path != "-" and Path(path).is_file() else None
    for number, line in enumerate(
        tqdm(lines(), total=total, unit=" lines", disable=not has_bar), 1
    ):
        if len(line) <= _LONGEST_LINE and line.isspace():
            continue
        if not count and line.strip() in ("[", "{"):
            problem = "is indented JSON, not JSON Lines; jq -c '.[]' turns a list into lines"
            raise ToolAdapterError(f"{called(path)} {problem}")
        count += 1
        ids = {}
        try:
            if isinstance(record := _record(line), dict):
                ids = {key: record[key] for key in _ID_FIELDS if key in record}
            results = _results(replies_in(record, field), read)
        except ValueError as error:
            failures += 1
            results = [{"error": str(error)}]
            problem = f"tooladapter parse: {called(path)}, line {number}: {error}"
            tqdm.write(printable(problem), file=sys.stderr)
        for result in results:
            write(dumps({"line": number} | ids | result))
    if not count:
        raise ToolAdapterError(f"{called(path)} is empty, where JSON Lines were expected")
    if failures:
        raise ToolAdapterError(f"{failures} of {count} lines could not be read")
    return 0


def _record(line: str) -> object:
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"it is longer than {_LONGEST_LINE:,} characters")
    try:
        line.encode()
    except UnicodeEncodeError:
        raise ValueError("it is not UTF-8 text; save the file as UTF-8") from None
    return json_of_line(line)


def _results(replies: list[StoredReply], read: Callable[[StoredReply], Turn]) -> list[Json]:
    results = []
    for index, reply in enumerate(replies):
        turn, place = read(reply), {"choice": index} if len(replies) > 1 else {}
        if reply.message is not None:
            place = {"message": reply.message}
        # With no text of its own, a turn has only what it read in the server's reasoning.
        thoughts = filter(None, (reply.reasoning, reply.text.strip() and turn.reasoning))
        results.append(place | turn.to_dict() | {"reasoning": "\n\n".join(thoughts) or None})
    return results
