"""The command line of `tooladapter eval`. Importing this needs none of the extra's packages."""

import argparse
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._extras import require
from .._json import Json, loads

_EXTRA_PACKAGES = ("jinja2", "openai", "tabulate")
_INTERRUPTED = 130  # As a shell reports SIGINT.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    endpoint = parser.add_argument_group("endpoint", "Its key, if any, is in OPENAI_API_KEY.")
    add_endpoint_arguments(endpoint)
    endpoint.add_argument(
        "--temperature", type=at_least(0.0), default=0.0, metavar="T", help="default: %(default)s"
    )
    endpoint.add_argument(
        "--max-tokens",
        type=at_least(1),
        default=1024,
        metavar="N",
        help="the longest reply; a reasoning model needs more (default: %(default)s)",
    )
    endpoint.add_argument(
        "--concurrency",
        type=at_least(1),
        default=1,
        metavar="N",
        help="requests in flight at once (default: %(default)s)",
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
        choices=("native", "plain-json", "textbook"),
        help="the endpoint's own tools support, a JSON-array prompt read strictly, and the usual "
        "Hermes prompt (default: native, with plain-json for single requests and textbook for "
        "tasks; with no words, none)",
    )
    compared.add_argument(
        "--force-calls",
        action="store_true",
        help='send tool_choice="required" with the items that need a call',
    )

    sample = parser.add_argument_group("items")
    sample.add_argument(
        "--suite",
        choices=("agent", "bfcl", "bfcl-multi-turn"),
        default="bfcl",
        help="short agent tasks in simulated worlds, BFCL's single requests, or BFCL's long tasks "
        "for stronger models (default: %(default)s)",
    )
    sample.add_argument(
        "--items",
        type=at_least(1),
        default=60,
        metavar="N",
        help="how many, shared evenly among the kinds (default: %(default)s)",
    )
    sample.add_argument(
        "--kinds",
        nargs="+",
        metavar="KIND",
        help="only these kinds of item, as the report names them (default: all)",
    )
    sample.add_argument(
        "--other-tools",
        type=at_least(0),
        metavar="N",
        help="hide each agent task's tools among this many others, and stream the replies to time "
        "their first token; 0 gives the figures to compare with",
    )
    sample.add_argument(
        "--seed", type=int, default=0, metavar="N", help="of the sample (default: %(default)s)"
    )
    sample.add_argument(
        "--split",
        choices=("all", "even", "odd", "tuning", "held-out"),
        help="of BFCL, the even- or odd-numbered items (default: all); of the agent tasks, those "
        "for tuning (the default) or those held out for a final report",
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


def add_endpoint_arguments(group: Any) -> None:
    """The flags that `eval` and `probe` share. `group` is a parser, or a group of its flags."""
    group.add_argument(
        "--base-url", required=True, metavar="URL", help="such as http://localhost:8080/v1"
    )
    group.add_argument("--model", required=True, help="the model's name at the endpoint")
    group.add_argument(
        "--timeout",
        type=at_least(0.1),
        default=600.0,
        metavar="SECONDS",
        help="how long one request may take (default: %(default)s)",
    )
    group.add_argument(
        "--extra-body",
        type=json_object,
        default={},
        metavar="JSON",
        help="more fields for every request, such as "
        """'{"chat_template_kwargs": {"enable_thinking": false}}'""",
    )


def run(arguments: argparse.Namespace) -> int:
    for package in _EXTRA_PACKAGES:
        require(package, extra="eval")
    from .contenders import choose_contenders
    from .display import render
    from .endpoint import Endpoint, connect
    from .journal import Journal
    from .report import build_report
    from .runner import run_trials
    from .suites import SUITES

    suite = SUITES[arguments.suite](arguments)
    endpoint = Endpoint(
        base_url=arguments.base_url,
        model=arguments.model,
        temperature=arguments.temperature,
        max_tokens=arguments.max_tokens,
        force_calls=arguments.force_calls,
        extra_body=arguments.extra_body,
        other_tools=arguments.other_tools,
    )
    contenders = choose_contenders(endpoint, arguments.settings or [[]], suite.baselines)
    # One contender at a time, so that a server's prefix cache keeps its instructions.
    trials = [trial for contender in contenders for trial in suite.trials(contender)]
    is_timed = endpoint.other_tools is not None
    try:
        with connect(endpoint.base_url, arguments.timeout, is_timed=is_timed) as client:
            results = run_trials(
                trials,
                client=client,
                journal=Journal(arguments.results),
                concurrency=arguments.concurrency,
            )
    except KeyboardInterrupt:
        print(f"Interrupted. The same command resumes from {arguments.results}.", file=sys.stderr)
        return _INTERRUPTED
    report = build_report(arguments.suite, contenders, results)
    print(report.model_dump_json(indent=2) if arguments.json else render(report))
    return 0 if report.best else 1


def json_object(text: str) -> Json:
    try:
        value = loads(text, allow_nan=False)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError("must be a JSON object")
    if taken := value.keys() & {"model", "messages", "tools", "stream"}:
        raise argparse.ArgumentTypeError(f"cannot set {min(taken)}")
    return value


def at_least(minimum: float) -> Callable[[str], float]:
    """An argument type for finite numbers of the same type as `minimum`."""

    def number(text: str) -> float:
        value = type(minimum)(text)
        if not minimum <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}")
        return value

    return number
