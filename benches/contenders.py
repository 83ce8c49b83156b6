"""How each library is called. Whatever can be built once for a set of tools is built once."""

import json
import os
import signal
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import agent_tool_parser
import cohere_melody
import llama_tool_parser_native
import toolcall_gateway
from llm_router_utils.sglang.srt.entrypoints.openai.protocol import Tool
from llm_router_utils.sglang.srt.function_call.function_call_parser import FunctionCallParser
from workloads import Call, tools

import tooladapter

OURS = "tooladapter"
TOOLS = tools(5)
_MOST_SECONDS = 2
_TOOLSET = tooladapter.Toolset(TOOLS)
_SGLANG_TOOLS = [Tool(**tool) for tool in TOOLS]
_SGLANG_NAMES = {
    "Hermes": "hermes",
    "Mistral": "mistral",
    "Qwen XML": "qwen3_coder",
    "pythonic": "pythonic",
}

Reading = tuple[str | None, list[tuple[Any, ...]]]
"""The content, and for each call its name, its arguments, and its id if it has one."""


def is_right(read: Callable[[], Reading], content: str, calls: list[Call]) -> bool:
    """Asked in a child process with a time limit, since some peers take minutes or crash."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    right = False
    try:
        signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        found_content, found = read()
        parsed = [(c[0], json.loads(c[1]) if isinstance(c[1], str) else c[1]) for c in found]
        right = parsed == calls and (bool(calls) or found_content == content)
    finally:
        os._exit(not right)


def parsers(format: str, text: str, *, is_prose: bool = False) -> dict[str, Callable[[], Reading]]:
    """For each library that might read `text`, a function that does, and looks at the result."""
    parse, toolset = tooladapter.parse, _TOOLSET
    parse_all = agent_tool_parser.ToolParser(allowed_tools=set(_TOOLSET.names)).try_parse_all
    answer = f"<final_answer>{text}</final_answer>" if is_prose else text

    def ours() -> Reading:
        turn = parse(text, toolset)
        return turn.content, [(call.name, call.arguments, call.id) for call in turn.tool_calls]

    def agent() -> Reading:
        return text, [(call.name, call.args) for call in parse_all(text)]

    def sglang() -> Reading:
        content, calls = detector.parse_non_stream(text)
        return content, [(call.name, call.parameters) for call in calls]

    def gateway() -> Reading:
        turn = toolcall_gateway.parse_to_openai_assistant_turn(answer, available_tools=TOOLS)
        return turn.content, [(c.function.name, c.function.arguments) for c in turn.tool_calls]

    def llama() -> Reading:
        return text, [
            (call["name"], {key: value["String"] for key, value in call["kwargs"].items()})
            for call in llama_tool_parser_native.parse_tools(text, "logos")
        ]

    def melody() -> Reading:
        result = cohere_melody.PyFilter.cmd3().process_full_text(text)
        return result.content, [(call.name, call.arguments) for call in result.tool_calls]

    if format == "Cohere":
        return {"cohere-melody": melody}
    found = {OURS: ours, "agent-tool-parser": agent}
    if name := _SGLANG_NAMES.get(format.partition(",")[0]):
        detector = FunctionCallParser(_SGLANG_TOOLS, name)
        found["SGLang"] = sglang
    if format == "tagged":
        found["toolcall-gateway"] = gateway
    if format == "pythonic":
        found["llama-tool-parser"] = llama
    return found


class Streamer(NamedTuple):
    format: str
    begin: Callable[[], tuple[Callable[[str], Any], Callable[[], Any]]]
    """Gives a new parser's `feed` and `finish`."""
    pieces: Callable[[Any], Iterable[tuple[str, str, Any]]]
    """From what those return: text, a call's name, and its arguments or a part of them."""
    prose_opener: str = ""

    def read(self, deltas: list[str]) -> Reading:
        feed, finish = self.begin()
        texts: list[str] = []
        calls: list[tuple[str, list[str]]] = []
        for result in [*map(feed, deltas), finish()]:
            for text, name, arguments in self.pieces(result):
                texts.append(text)
                if name:
                    calls.append((name, []))
                if arguments:
                    is_text = isinstance(arguments, str)
                    calls[-1][1].append(arguments if is_text else json.dumps(arguments))
        return "".join(texts), [(name, "".join(parts)) for name, parts in calls]


def _methods(parser: Any, feed: str, finish: str) -> tuple[Any, Any]:
    return getattr(parser, feed), getattr(parser, finish)


def _event_pieces(events: list[Any]) -> Iterable[tuple[str, str, Any]]:
    for event in events:
        text, name, arguments = (getattr(event, key, "") for key in ("text", "name", "arguments"))
        yield text or "", name, arguments


def _sglang(format: str) -> Streamer:
    return Streamer(
        format,
        lambda: _methods(
            FunctionCallParser(_SGLANG_TOOLS, _SGLANG_NAMES[format]),
            "parse_stream_chunk",
            "parse_stream_end",
        ),
        lambda got: [(got[0], "", ""), *(("", call.name, call.parameters) for call in got[1])],
    )


STREAMERS = {
    OURS: Streamer(
        "Hermes",
        lambda: _methods(tooladapter.StreamParser(_TOOLSET), "feed", "finish"),
        _event_pieces,
    ),
    "SGLang, Hermes": _sglang("Hermes"),
    "SGLang, Qwen XML": _sglang("Qwen XML"),
    "toolcall-gateway": Streamer(
        "tagged",
        lambda: _methods(toolcall_gateway.TaggedStreamParser(), "feed", "finish"),
        _event_pieces,
        "<final_answer>",
    ),
    "cohere-melody": Streamer(
        "Cohere",
        lambda: _methods(cohere_melody.PyFilter.cmd3(), "write_decoded", "flush_partials"),
        lambda got: [
            (got.content or "", "", ""),
            *(("", call.name, call.arguments) for call in got.tool_calls),
        ],
    ),
}
