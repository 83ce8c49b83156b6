"""The command line of `tooladapter eval`. Importing this needs none of the extra's packages."""

import argparse
import math
import sys
from collections.abc import Callable
from pathlib import Path

from .._errors import ToolAdapterError
from .._extras import require
from . import bfcl
from .items import FILE_OF_KIND, REMAINDERS_OF_SPLIT, Item, draw_sample
from .journal import Journal, read_results
from .judge import Judge

_EXTRA_PACKAGES = ("openai", "tabulate", "tqdm")
_BASELINES = ("native", "plain-json")
_INTERRUPTED = 130  # As a shell reports SIGINT.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    endpoint = parser.add_argument_group("endpoint", "Its key, if any, is in OPENAI_API_KEY.")
    endpoint.add_argument(
        "--base-url", required=True, metavar="URL", help="such as http://localhost:8080/v1"
    )
    endpoint.add_argument("--model", required=True, help="the model's name at the endpoint")
    endpoint.add_argument(
        "--temperature", type=_at_least(0.0), default=0.0, metavar="T", help="default: %(default)s"
    )
    endpoint.add_argument(
        "--max-tokens",
        type=_at_least(1),
        default=1024,
        metavar="N",
        help="the longest reply; a reasoning model needs more (default: %(default)s)",
    )
    endpoint.add_argument(
        "--concurrency",
        type=_at_least(1),
        default=1,
        metavar="N",
        help="requests in flight at once (default: %(default)s)",
    )
    endpoint.add_argument(
        "--timeout",
        type=_at_least(0.1),
        default=600.0,
        metavar="SECONDS",
        help="for one request (default: %(default)s)",
    )

    compared = parser.add_argument_group("what to compare")
    compared.add_argument(
        "--settings",
        action="append",
        nargs="*",
        metavar="NAME=VALUE",
        help="options of the adapter, such as protocol=json max_reasks=0 prompt_template=@FILE. "
        "Repeat it to compare several; with no words it means the defaults",
    )
    compared.add_argument(
        "--baselines",
        nargs="*",
        choices=_BASELINES,
        default=_BASELINES,
        help="the endpoint's own tools support, and a JSON-array prompt read strictly "
        "(default: both; with no words, neither)",
    )
    compared.add_argument(
        "--force-calls",
        action="store_true",
        help='send tool_choice="required" with the items that need a call',
    )

    sample = parser.add_argument_group("items")
    sample.add_argument(
        "--items",
        type=_at_least(1),
        default=60,
        metavar="N",
        help="how many, shared evenly among the kinds (default: %(default)s)",
    )
    sample.add_argument(
        "--kinds",
        nargs="+",
        choices=list(FILE_OF_KIND),
        default=list(FILE_OF_KIND),
        help="default: all four",
    )
    sample.add_argument(
        "--seed", type=int, default=0, metavar="N", help="of the sample (default: %(default)s)"
    )
    sample.add_argument(
        "--split",
        choices=list(REMAINDERS_OF_SPLIT),
        default="all",
        help="draw only on even- or odd-numbered items (default: %(default)s)",
    )
    sample.add_argument(
        "--exclude",
        action="extend",
        nargs="+",
        type=Path,
        default=[],
        metavar="FILE",
        help="leave out the items in these earlier results files",
    )
    sample.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="files in BFCL v4's layout (default: those of the bfcl-eval package)",
    )

    output = parser.add_argument_group("output")
    output.add_argument(
        "--results",
        type=Path,
        default=Path("tooladapter-eval.jsonl"),
        metavar="FILE",
        help="keeps every reply and verdict; a later run resumes from it (default: %(default)s)",
    )
    output.add_argument("--json", action="store_true", help="print the report as JSON")


def run(arguments: argparse.Namespace) -> int:
    for package in _EXTRA_PACKAGES:
        require(package, extra="eval")
    from .contenders import choose_contenders
    from .display import render
    from .endpoint import Endpoint
    from .report import build_report
    from .runner import run_trials

    judge = Judge()
    items = _choose_items(arguments)
    endpoint = Endpoint(
        base_url=arguments.base_url,
        model=arguments.model,
        temperature=arguments.temperature,
        max_tokens=arguments.max_tokens,
        force_calls=arguments.force_calls,
    )
    contenders = choose_contenders(endpoint, arguments.settings or [[]], arguments.baselines)
    try:
        with endpoint.connect(arguments.timeout) as client:
            results = run_trials(
                contenders,
                items,
                client=client,
                judge=judge,
                journal=Journal(arguments.results),
                concurrency=arguments.concurrency,
            )
    except KeyboardInterrupt:
        print(f"Interrupted. The same command resumes from {arguments.results}.", file=sys.stderr)
        return _INTERRUPTED
    report = build_report(contenders, results)
    print(report.model_dump_json(indent=2) if arguments.json else render(report))
    return 0 if report.best else 1


def _choose_items(arguments: argparse.Namespace) -> list[Item]:
    if arguments.results.resolve() in [path.resolve() for path in arguments.exclude]:
        # Otherwise each resumption would exclude what it had done, and draw another sample.
        raise ToolAdapterError(
            f"this run would write to {arguments.results}, which it excludes; "
            "name another file with --results"
        )
    items = draw_sample(
        arguments.data or bfcl.data_folder(),
        kinds=arguments.kinds,
        count=arguments.items,
        seed=arguments.seed,
        split=arguments.split,
        excluded={result.item for path in arguments.exclude for result in read_results(path)},
    )
    if len(items) < arguments.items:
        print(f"Only {len(items)} of {arguments.items} items are available.", file=sys.stderr)
    return items


def _at_least(minimum: float) -> Callable[[str], float]:
    """An argument type for finite numbers of the same type as `minimum`."""

    def number(text: str) -> float:
        value = type(minimum)(text)
        if not minimum <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}")
        return value

    return number
