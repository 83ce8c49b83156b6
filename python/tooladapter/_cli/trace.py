"""`tooladapter trace`: shows a trace as a conversation."""

import argparse
import hashlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from .._errors import ToolAdapterError
from .._files import called, read_lines
from .._json import Json, dicts, dump_bytes, dumps, loads
from .._shapes import split_content
from .._terminal import labelled, printable
from .._trace import FORMAT_VERSION

Entry = tuple[str, str]
"""A label and its text."""

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
_STYLES = {
    **dict.fromkeys(("system", "tools", "fields", "earlier", "thinking", "finish"), _DIM),
    "model": _CYAN,
    "native": _CYAN,
    "call": _GREEN,
    "notice": _YELLOW,
    "re-ask": _YELLOW,
    "error": _RED,
}
_ROLE_LABELS = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "result"),
    "user": "user",
    "assistant": "history",
}
_SHOWN_APART = ("model", "messages", "tools")
_NOT_A_LINE = "is not a line of a trace, which has one whole JSON object in UTF-8 on each line"
_EMPTY = "is empty, so it has no tries: a line is written when a traced request ends"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a file that trace= or --trace wrote; - is standard input")
    parser.add_argument("--request", metavar="ID", help="show only the request with this id")
    parser.add_argument(
        "--problems", action="store_true", help="show only replies with a notice, re-ask or error"
    )
    parser.add_argument(
        "--full", action="store_true", help="repeat messages that have already been shown"
    )
    parser.add_argument(
        "--color",
        choices=("auto", "always", "never"),
        default="auto",
        help="auto colours a terminal, unless NO_COLOR is set (default: auto)",
    )


def run(arguments: argparse.Namespace) -> int:
    is_terminal = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    is_coloured = arguments.color == "always" or (arguments.color == "auto" and is_terminal)
    shown: set[bytes] = set()
    name, tries, count = called(arguments.file), 0, 0
    damaged: list[int] = []
    # A line that a crash cut short, even inside a character, must not hide the others.
    for number, text in enumerate(read_lines(arguments.file, errors="surrogateescape"), 1):
        if not text.strip():
            continue
        try:
            line = _parsed(text, f"{name}, line {number},")
            if _is_wanted(line, arguments):
                print(_rendered(line, set() if arguments.full else shown, is_coloured))
                count += 1
            tries += 1
        except (ValueError, LookupError, TypeError, AttributeError):
            damaged.append(number)
    if not tries:
        problem = f"{name}, line {damaged[0]}, {_NOT_A_LINE}" if damaged else f"{name} {_EMPTY}"
        raise ToolAdapterError(problem)
    for number in damaged:
        print(f"tooladapter trace: skipped line {number}, which {_NOT_A_LINE}", file=sys.stderr)
    if not count and arguments.request:
        wanted = f"request {arguments.request!r}{' with a problem' * arguments.problems}"
        raise ToolAdapterError(f"{name} has no try of {wanted}")
    if not count:
        print(f"No try in {name} has a notice, a re-ask or an error.", file=sys.stderr)
    return 1 if damaged else 0


def _parsed(text: str, where: str) -> Json:
    line: Json = loads(text.encode())  # This fails if a byte of the line was not UTF-8.
    if line["version"] > FORMAT_VERSION and "request_id" in line:
        raise ToolAdapterError(f"{where} is in the format of a later release of tooladapter")
    return line


def _is_wanted(line: Json, arguments: argparse.Namespace) -> bool:
    if arguments.request not in (None, line["request_id"], line["upstream_request_id"]):
        return False
    return not arguments.problems or bool(line["notices"] or line["reask"] or line["error"])


def _rendered(line: Json, shown: set[bytes], is_coloured: bool) -> str:
    def styled(style: str | None, text: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if is_coloured and style else text

    entries = [*_request_entries(line["request"] or {}, shown), *_reply_entries(line)]
    blocks = [styled(_STYLES.get(label), labelled(label, text)) for label, text in entries]
    return "\n".join([styled(_BOLD, printable(_heading(line))), *blocks, ""])


def _heading(line: Json) -> str:
    model, usage = (line["request"] or {}).get("model"), line["usage"]
    facts = [f"try {line['try']}", model, line["time"], f"{line['timing']['total_ms']:,.0f} ms"]
    if isinstance(usage, dict) and "prompt_tokens" in usage:
        facts.append(f"{usage['prompt_tokens']} + {usage.get('completion_tokens')} tokens")
    return f"== {line['request_id']}: " + ", ".join(str(fact) for fact in facts if fact)


def _request_entries(request: Json, shown: set[bytes]) -> Iterator[Entry]:
    """Each turn sends the whole conversation again, so only what is new is given.

    `shown` has a digest of each beginning of a conversation that has been shown.
    """
    if fields := {name: value for name, value in request.items() if name not in _SHOWN_APART}:
        yield "fields", dumps(fields)
    tools, messages = dicts(request.get("tools")), dicts(request.get("messages"))
    if tools and _is_new(hashlib.sha256(dump_bytes(tools)).digest(), shown):
        yield "tools", "\n".join(map(dumps, tools))
    beginning, new = hashlib.sha256(), []
    for message in messages:
        beginning.update(dump_bytes(message))
        if _is_new(beginning.digest(), shown):
            new.append(message)
    if repeated := len(messages) - len(new):
        yield "earlier", f"({repeated} message{'s' * (repeated > 1)}, shown above)"
    for message in new:
        # A caller can give any role, which must not pass for one of the other labels.
        role, text = str(message.get("role")), _text_of(message)
        yield (_ROLE_LABELS[role], text) if role in _ROLE_LABELS else ("other", f"({role}) {text}")


def _is_new(digest: bytes, shown: set[bytes]) -> bool:
    is_new = digest not in shown
    shown.add(digest)
    return is_new


def _text_of(message: Json) -> str:
    text, other_parts = split_content(message.get("content"))
    parts = [f"[{part.get('type')}]" for part in dicts(other_parts)]
    calls = dicts(message.get("tool_calls")) + dicts([message.get("function_call")])
    return "\n".join(filter(None, [text, *parts, *map(_call_text, calls)]))


def _call_text(call: Any) -> str:
    body = call.get("function") or call.get("custom") or call
    return f"{body.get('name')} {body.get('arguments', body.get('input'))}"


def _reply_entries(line: Json) -> Iterator[Entry]:
    for choice in line["choices"]:
        if len(line["choices"]) > 1:
            yield "choice", str(choice["index"])
        if choice["reasoning"]:
            yield "thinking", choice["reasoning"]
        if choice["text"] or not choice["native_calls"]:
            yield "model", choice["text"]
        yield from (("native", _call_text(call)) for call in choice["native_calls"])
        yield from (("call", _call_text(call)) for call in choice["calls"])
        if choice["finish_reason"] not in ("stop", "tool_calls"):
            yield "finish", choice["finish_reason"] or "(the rest of the reply was not read)"
    for notice in line["notices"]:
        yield "notice", f"{notice['kind']}: {notice['message']}"
    if reask := line["reask"]:
        yield "re-ask", f"{reask['reason']}: {reask['message']}"
    if error := line["error"]:
        status = f"status {error['status']}: " if error["status"] else ""
        yield "error", status + error["message"]
