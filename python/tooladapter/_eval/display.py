"""A report as text for a terminal, with tables that are also Markdown."""

from collections.abc import Iterator
from textwrap import shorten

from tabulate import tabulate

from .report import Best, Comparison, Difference, Pair, Report, Score, Standing
from .uncertainty import CONFIDENCE

_ITEMS_OF_SUITE = {
    "agent": "agent tasks",
    "bfcl": "BFCL items",
    "bfcl-multi-turn": "BFCL multi-turn tasks",
}


def render(report: Report) -> str:
    forced = ", with calls forced where one is needed" if report.forced_calls else ""
    paragraphs = [
        f"{report.model} on {len(report.items)} {_ITEMS_OF_SUITE[report.suite]}{forced}. "
        f"Right answers, with {CONFIDENCE:.0%} intervals:",
        _table(report.contenders),
        _pairs(report.pairs) if report.pairs else "",
        "\n".join(line for standing in report.contenders for line in _warnings(standing)),
        _recommendation(report.best) if report.best else "",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _table(standings: list[Standing]) -> str:
    columns = [_column(standing) for standing in standings]
    labels = max(columns, key=len)
    return tabulate(
        [[label, *(column.get(label, "unknown") for column in columns)] for label in labels],
        headers=["", *(standing.name for standing in standings)],
        tablefmt="github",
        disable_numparse=True,
    )


def _column(standing: Standing) -> dict[str, str]:
    harm = {}
    if standing.harmed:
        harm["items with harm"] = _cell(standing.harmed)
        harm["harmful actions"] = str(standing.harmful_actions)
    return {
        **{name.replace("_", " "): _cell(score) for name, score in standing.accuracy.items()},
        **harm,
        "requests an item": f"{standing.requests:.1f}",
        "prompt tokens an item": _tokens(standing.prompt_tokens),
        "reply tokens an item": _tokens(standing.completion_tokens),
        **_first_token(standing),
        "repairs": str(standing.repairs),
        "re-asks": str(standing.reasks),
    }


def _first_token(standing: Standing) -> dict[str, str]:
    mean, slowest = standing.seconds_to_first_token, standing.slowest_first_token
    return {} if mean is None else {"first token": f"{mean:.1f} s (at most {slowest:.1f})"}


def _tokens(mean: float | None) -> str:
    return "unknown" if mean is None else f"{mean:.0f}"


def _cell(score: Score) -> str:
    low, high = score.interval
    share = score.right / score.total
    return f"{score.right}/{score.total} {share:.0%} ({100 * low:.0f}-{100 * high:.0f})"


def _pairs(pairs: list[Pair]) -> str:
    rows = [
        {
            "": pair.name,
            "minus": pair.against,
            "right": _points(pair.right),
            **({"with harm": _points(pair.harmed)} if pair.harmed else {}),
        }
        for pair in pairs
    ]
    table = tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True)
    return f"Differences on the same items, in percentage points:\n\n{table}"


def _points(difference: Difference) -> str:
    share, low, high = (round(100 * each) for each in (difference.share, *difference.interval))
    return f"{share:+} ({low:+} to {high:+})"


def _warnings(standing: Standing) -> Iterator[str]:
    if standing.refusals:
        commonest = max(standing.refusals, key=standing.refusals.__getitem__)
        yield (
            f"{standing.name}: the endpoint refused {sum(standing.refusals.values())} of the "
            f"items, which count as wrong. {shorten(commonest, width=200)}"
        )
    if standing.cut_off:
        yield f"{standing.name}: --max-tokens cut off {standing.cut_off} of the replies."


def _recommendation(best: Best) -> str:
    return "\n".join(
        [f"Best settings: {best.name}", *map(_verdict, best.comparisons), "", best.python]
    )


def _verdict(comparison: Comparison) -> str:
    if not comparison.clear:
        verdict = "no clear difference"
    else:
        verdict = "clearly better" if comparison.wins > comparison.losses else "clearly worse"
    return (
        f"  against {comparison.against}: {verdict} "
        f"(won {comparison.wins}, lost {comparison.losses}, p = {comparison.p_value:.2g})"
    )
