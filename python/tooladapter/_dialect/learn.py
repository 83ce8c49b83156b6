"""Learns how a model writes from its template's renderings of the probes. It does no I/O."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from string import punctuation

from .._core import parse
from .._errors import InvalidRequestError
from .._json import Json, loads
from . import probes
from .derive import Derived, NotLearnedError, derive, made_up_calls
from .facts import TemplateFacts, opened_reasoning
from .frames import Frames
from .probes import IDS, NAMES, PLAIN, QUESTION, RESULTS, UNSEEN, VALUES, Renderings
from .record import Dialect
from .shipped import DIALECTS
from .tokens import TOKEN, markers_in, tokens_like
from .turns import Turns

# Each token costs a pass over every result, and real templates have under a hundred.
_MOST_TOKENS = 500
# Real renderings of the probes are under a tenth of this.
_LONGEST_RENDERING = 200_000
_LONGEST_TURN = 10_000

_MADE_UP_WORD = re.compile(r"[Zz]q\w+")
# An example of a call in a template's instructions.
_EXAMPLE = re.compile(r'\{"name": [^,\n]{1,40}, "(arguments|parameters)": [^{}\n]{1,40}\}')


def learn(
    renderings: Mapping[str, str | None], *, source: str = "", tokens: Iterable[str] = ()
) -> TemplateFacts:
    """`renderings` has each of `PROBES` as it was rendered, or None if it was refused.

    `source` is the template's text, if that is known, which is only searched for more tokens.
    `tokens` are any others, such as the tokenizer's first and last.
    """
    shown = _usable(renderings)
    frames = Frames(shown, source)
    shows_calls = frames.shows_calls
    shows_parallel_calls = frames.own_turn("two_calls")[0].count(VALUES[1]) > 1
    dialect, problem, ending = None, "", frames.before_turn_end(frames.own_turn("call")[1])
    try:
        if shows_calls:
            dialect, ending = _shown_dialect(frames)
        else:
            dialect = _described_dialect(shown.texts["question"], bool(shown.texts["call"]))
    except NotLearnedError as error:
        problem = str(error)
    plain_calls = "two_calls" if shows_parallel_calls else "call"
    turns = Turns(shown)
    turn_markers = turns.markers()
    control_tokens = _control_tokens(shown, source, [*tokens, *turn_markers])
    stop = frames.stop_strings(*_as_written(frames, plain_calls, ending))
    starts_in_reasoning = bool(opened_reasoning(frames.reasoning, frames.generation_prompt))
    opens_after_result = bool(opened_reasoning(frames.reasoning, shown.texts["call"]))
    if dialect:
        dialect = replace(
            dialect,
            result=_result_pattern(shown, frames) or Dialect.result,
            reasoning=frames.reasoning,
            starts_in_reasoning=starts_in_reasoning and opens_after_result,
            control_tokens=control_tokens,
            stop=stop,
        )
        if problem := _round_trip_fault(dialect, frames, plain_calls, ending):
            dialect = None
    lone_symbols = tuple({m: None for m in turn_markers if len(m) == 1 and m not in punctuation})
    has_all_tokens = len(control_tokens) < _MOST_TOKENS
    open_beginnings, open_endings = _open_edges(shown, control_tokens)
    return TemplateFacts(
        dialect=dialect,
        problem=problem,
        control_tokens=control_tokens,
        lone_symbols=lone_symbols,
        has_known_turns=has_all_tokens and turns.are_marked_by([*control_tokens, *lone_symbols]),
        stop=stop,
        reasoning=frames.reasoning,
        starts_in_reasoning=starts_in_reasoning,
        always_starts_so=opens_after_result == starts_in_reasoning,
        has_system_role=shown.shows("system", probes.SYSTEM),
        lists_tools=shown.shows("question", NAMES[0]),
        displaced_opener=_displaced_opener(shown, dialect),
        shows_calls=shows_calls,
        shows_parallel_calls=shows_parallel_calls,
        drops_parallel_calls=bool(shown.texts["two_calls"]) and not shows_parallel_calls,
        shows_results=shown.shows("call", RESULTS[0]),
        open_beginnings=open_beginnings,
        open_endings=open_endings,
    )


def _displaced_opener(shown: Renderings, dialect: Dialect | None) -> str:
    opener = _opener_of(dialect) if dialect else ""
    return opener if shown.shows("question", opener) and not shown.shows("system", opener) else ""


def _opener_of(dialect: Dialect) -> str:
    token = TOKEN.match(dialect.section.replace("{calls}", dialect.call))
    return token[0] if token else ""


def _usable(renderings: Mapping[str, str | None]) -> Renderings:
    texts = {
        name: text for name, text in renderings.items() if len(text or "") < _LONGEST_RENDERING
    }
    turn = Renderings(texts).after("two_calls", QUESTION).rpartition(VALUES[1])[0]
    # Kimi K2's templates write only a call's id, which the model makes of the name and a count.
    if IDS[0] in turn and NAMES[0] not in turn:
        for index, (id, name) in enumerate(zip(IDS, NAMES, strict=True)):
            named = f"functions.{name}:{index}"
            texts = {probe: text and text.replace(id, named) for probe, text in texts.items()}
    return Renderings(texts)


def _shown_dialect(frames: Frames) -> Derived:
    call, rest = frames.own_turn("call")
    if not call or len(call + rest) > _LONGEST_TURN:
        raise NotLearnedError("it does not write a call where the model's turn is")
    two_calls = "".join(frames.own_turn("two_calls"))[: 2 * _LONGEST_TURN]
    return derive(call + frames.before_turn_end(rest), frames.own_turn("typed_call")[0], two_calls)


def _as_written(frames: Frames, probe: str, ending: str) -> tuple[str, str]:
    """A probe's calls as the model writes them, and what the template writes after them."""
    calls, rest = frames.own_turn(probe)
    closer = _matching(ending, rest) or ""
    return calls + closer, rest[len(closer) :]


def _matching(pattern: str, text: str) -> str | None:
    """The start of `text` that fits a pattern, whatever word fills each place."""
    found = re.match(r"\w+".join(map(re.escape, re.split(r"\{\w+\}", pattern))), text)
    return found and found[0]


def _described_dialect(prompt: str, takes_calls: bool) -> Dialect:
    """For a template that writes no past call: what its instructions show, or name a token of."""
    if example := _EXAMPLE.search(prompt):
        before, after = prompt[: example.start()][-100:], prompt[example.end() :][:100]
        opener = re.search(rf"(?:{TOKEN.pattern})\s*\[?$", before)
        closer = re.match(rf"\]?\s*(?:{TOKEN.pattern})", after)
        call = f'{{"name": "{{name}}", "{example[1]}": {{arguments}}}}'
        if opener and closer and opener[0].endswith("["):
            return Dialect(call=call, separator=", ", section=f"{opener[0]}{{calls}}{closer[0]}")
        if opener and closer:
            return Dialect(call=f"{opener[0]}{call}{closer[0]}")
    for dialect in DIALECTS.values():
        token = _opener_of(dialect)
        # A plain tag could stand round any syntax, but a special token belongs to one family.
        if re.search(r"[|｜\[]", token) and token in prompt:
            return dialect
    fault = "writes no past call" if takes_calls else "fails on a conversation with a call"
    raise NotLearnedError(f"it {fault}, and its instructions show none")


def _round_trip_fault(dialect: Dialect, frames: Frames, plain_calls: str, ending: str) -> str:
    """Why the dialect cannot be trusted, or "" if unseen calls are read back exactly."""
    unseen, plain = (
        _as_written(frames, probe, ending)[0] for probe in ("unseen_call", plain_calls)
    )
    trials = [
        ("its rendering of a call with quotes and nesting", unseen, [UNSEEN]),
        ("its rendering of plain calls", plain, [PLAIN] * plain.count(VALUES[1])),
        ("a call in its format", dialect.render_calls(made_up_calls(UNSEEN)), [UNSEEN]),
    ]
    # A template that writes no calls leaves only the last trial.
    for what, text, arguments in trials if frames.shows_calls else trials[-1:]:
        for stop in dialect.stop:
            text = text.removesuffix(stop)
        try:
            if _read(text, dialect) != list(zip(NAMES, arguments, strict=False)):
                return f"{what} is not read back exactly"
        except InvalidRequestError as error:
            return f"its format cannot be read safely: {error.problem}"
    return ""


def _read(text: str, dialect: Dialect) -> list[tuple[str, Json]] | None:
    turn = parse(text, probes.TOOLS, protocol=dialect, starts_in_reasoning=False)
    calls = [(call.name, loads(call.arguments)) for call in turn.tool_calls]
    return None if (turn.content or "").strip() else calls


def _result_pattern(shown: Renderings, frames: Frames) -> str:
    """The pair of tokens that stands round a result, unless those mark its turn."""
    before = shown.texts["call"].partition(RESULTS[0])[0][-100:]
    opener = re.search(rf"(?:{TOKEN.pattern})\s*$", before)
    closer = re.match(rf"\s*(?:{TOKEN.pattern})", shown.after("call", RESULTS[0]))
    if not (opener and closer) or _MADE_UP_WORD.search(opener[0]):
        return ""
    others = frames.before_answer + frames.after_answer + frames.own_turn("call")[0]
    is_its_own = opener[0].strip() not in others and closer[0].strip() not in others
    return f"{opener[0]}{{text}}{closer[0]}" if is_its_own else ""


def _control_tokens(shown: Renderings, source: str, given: Iterable[str]) -> tuple[str, ...]:
    found = dict.fromkeys(filter(None, given))
    for probe in ("chat", "call", "two_calls", "thought", "finished_answer", "finished_call"):
        for frame in _MADE_UP_WORD.split(shown.after(probe, QUESTION)):
            found |= dict.fromkeys(markers_in(frame))
    # The system's marker may stand among instructions, whose headings are no markers. So a line
    # there counts only if it begins as the marker of another turn does.
    beginnings = {marker[:2] for marker in found if not TOKEN.fullmatch(marker)}
    opening = shown.texts["system"].partition(probes.SYSTEM)[0][-200:]
    for marker in markers_in(f"\n{opening}")[-2:]:
        is_label = marker.endswith(":") and opening.rstrip().endswith(marker)
        if TOKEN.fullmatch(marker) or marker[:2] in beginnings or (is_label and beginnings):
            found[marker] = None
    others = tokens_like(
        list(found), "\n".join([shown.texts["question"], shown.texts["system"], source])
    )
    found |= dict.fromkeys(token for token in others if not _MADE_UP_WORD.search(token))
    return tuple(token for token in found if len(token) > 1)[:_MOST_TOKENS]


def _open_edges(
    shown: Renderings, tokens: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The parts of tokens that the template's own text would complete, at a result's two edges."""
    texts = (shown.texts["call"], shown.texts["two_calls"])
    sides = [text.partition(word) for text in texts for word in RESULTS if word in text]
    # Between two results that touch, either could supply the rest.
    touch = "".join(RESULTS) in texts[1]
    parts = [(token[:at], token[at:]) for token in tokens for at in range(1, len(token))]
    beginnings = {end for start, end in parts if any(s[0].endswith(start) for s in sides)}
    endings = {start for start, end in parts if touch or any(s[2].startswith(end) for s in sides)}
    # The template may supply both ends, as `[` and `]` do round a result that is `END`.
    rests = [(rest[:at], rest[at:]) for rest in beginnings for at in range(1, len(rest))]
    beginnings |= {middle for middle, end in rests if any(s[2].startswith(end) for s in sides)}
    return tuple(sorted(beginnings)), tuple(sorted(endings))
