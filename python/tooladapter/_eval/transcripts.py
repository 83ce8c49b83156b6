"""`tooladapter transcripts`: shows what was said and done in each item of a results file."""

import argparse
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import ToolAdapterError
from .._terminal import labelled, printable

if TYPE_CHECKING:
    from .results import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="?",
        type=Path,
        default=Path("tooladapter-eval.jsonl"),
        help="a results file of tooladapter eval (default: %(default)s)",
    )
    parser.add_argument("--failed", action="store_true", help="only the items that went wrong")
    parser.add_argument("--item", metavar="ID", help="only this item, such as shop_3")
    parser.add_argument("--contender", metavar="NAME", help="only this column of the report")


def run(arguments: argparse.Namespace) -> int:
    from .journal import read_results

    results = read_results(arguments.results)
    if not results:
        raise ToolAdapterError(f"{arguments.results} is empty: tooladapter eval has kept no result")
    for field in ("item", "contender"):
        if wanted := getattr(arguments, field):
            known = dict.fromkeys(getattr(result, field) for result in results)
            if wanted not in known:
                listed = textwrap.shorten(", ".join(known), width=200)
                raise ToolAdapterError(f"no {field} is named {wanted!r}. There are: {listed}")
            results = [result for result in results if getattr(result, field) == wanted]
    for result in results:
        if not (arguments.failed and result.right):
            print(_render(result))
    return 0


def _render(result: "Result") -> str:
    answer = result.answer
    # Version 1 of the file kept no transcript, but it has the replies and the calls.
    entries: list[tuple[str, str]] = [
        (entry.source, entry.text) for entry in answer.transcript
    ] or [
        *(("model", reply.text or "") for reply in answer.replies),
        *(("call", str(call)) for call in answer.calls),
    ]
    entries += [("harmful", str(call)) for call in result.harmful or ()]
    entries.append(("verdict", result.fault or "Right."))
    cost = result.cost
    heading = (
        f"== {result.item} ({result.kind}), {result.contender}: {cost.requests} requests, "
        f"{cost.prompt_tokens} prompt tokens, {cost.completion_tokens} reply tokens"
    )
    lines = [labelled(label, text) for label, text in entries]
    return "\n".join([printable(heading), *lines, ""])
