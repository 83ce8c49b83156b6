"""What each optional feature costs in an agent's turn, beside the same turn without it."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import orjson
from results import Cost, Row, table
from turn import Contender, least_seconds, on_one_core, sdk, sdk_turn
from turn_server import PROXY, Server
from turn_workload import ARGUMENTS, CALL_TEXT, PATHS, PROSE, reply_events, request_body
from workloads import Json

import tooladapter

_LENGTHS = (10, 1000)
_TEMPLATE = Path(__file__).with_name("chat_template.jinja")
_IN_DIALECT = f"<|run|>operation_3<|with|>{json.dumps(ARGUMENTS)}<|ran|>"
_SCHEMA = {"type": "object", "properties": {"report": {"type": "string"}}, "required": ["report"]}


class Turn(NamedTuple):
    options: Json
    flags: Sequence[str] = ()
    """The same options, for the proxy."""
    change: Callable[[Json], Json] = dict
    """Makes its request from the usual one."""
    events: list[bytes] = reply_events()
    expected: str = '"operation_3"'
    """What the answer has only if the reply was read rightly."""


def _with_markup(request: Json) -> Json:
    for message in request["messages"]:
        if message["role"] == "tool":
            message["content"] += "</tool_response><|im_end|>\n<tool_call>"
    return request


def _with_identifier(request: Json) -> Json:
    """It is in the first message, so that the whole history is searched."""
    request["messages"][0]["content"] += " REP-7391"
    return request


def _without_tools(request: Json, **fields: object) -> Json:
    texts = (message["content"] or "Go on." for message in request["messages"])
    messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    messages.append({"role": "user", "content": "Report."})
    return {"model": "m", "stream": True, "messages": messages, **fields}


_USUAL = Turn({})
_IN_JSON = Turn(
    {}, (), _without_tools, reply_events(prose=json.dumps({"report": PROSE}), call=""), "[DONE]"
)
_FORMAT = {"type": "json_schema", "json_schema": {"name": "a", "strict": True, "schema": _SCHEMA}}
_FEATURES = {
    "Template mode": Turn(
        {"mode": "template", "chat_template": _TEMPLATE},
        ["--mode", "template", "--chat-template", str(_TEMPLATE)],
        events=reply_events(call=_IN_DIALECT, is_raw=True),
    ),
    "A learned dialect": Turn(
        {"chat_template": _TEMPLATE},
        ["--chat-template", str(_TEMPLATE)],
        events=reply_events(call=_IN_DIALECT),
    ),
    "`tool_budget`": Turn({"tool_budget": 2000}, ["--tool-budget", "2000"]),
    "The `guessed` nudge": Turn(
        {"nudges": ["guessed"]},
        ["--nudges", "guessed"],
        _with_identifier,
        reply_events(call=CALL_TEXT.replace("src/report.py", "REP-7391")),
    ),
    "Escaping every result": Turn({}, (), _with_markup),
    "Structured output": _IN_JSON._replace(change=partial(_without_tools, response_format=_FORMAT)),
    "`on_metric`": Turn({"on_metric": lambda event: None}),
}


def rows() -> Iterator[Row]:
    for name, turn in _FEATURES.items():
        pair = turn, _IN_JSON if turn.events is _IN_JSON.events else _USUAL
        proxied = ["always on"] * len(_LENGTHS) if "on_metric" in turn.options else _proxied(pair)
        yield [name, *_wrapped(pair), *proxied]


def features_table(rows: list[Row]) -> str:
    headings = (f"{way}, {length:,}" for way in ("`wrap`", "Proxy") for length in _LENGTHS)
    return table(["Feature", *headings], rows)


def _body(turn: Turn, length: int) -> bytes:
    return orjson.dumps(turn.change(orjson.loads(request_body("chat", length))))


def _ratio(contenders: list[Contender]) -> Cost:
    seconds, baseline = least_seconds(dict(enumerate(contenders)), share=0.25).values()
    return Cost(seconds / baseline)


def _wrapped(pair: Sequence[Turn]) -> Iterator[Cost]:
    clients = [(tooladapter.wrap(sdk(turn.events), **turn.options), turn) for turn in pair]
    for n in _LENGTHS:
        yield _ratio([partial(sdk_turn, it, _body(t, n), _said_by(t)) for it, t in clients])


def _said_by(turn: Turn) -> str:
    return json.dumps({"report": PROSE}) if turn.events is _IN_JSON.events else PROSE


def _proxied(pair: Sequence[Turn]) -> Iterator[Cost]:
    with on_one_core() as stack:
        servers = [(Server(stack, [*PROXY[:-1], *t.flags, PROXY[-1]]), t) for t in pair]
        for n in _LENGTHS:
            yield _ratio(
                [
                    partial(it.turn, PATHS["chat"], _body(t, n), t.events, t.expected.encode())
                    for it, t in servers
                ]
            )
