"""What a template writes round turns, and so where the model's own text begins and ends."""

import re
from itertools import pairwise

from .probes import (
    ANSWER,
    FOLLOW_UP,
    KEYS,
    QUESTION,
    RESULTS,
    THOUGHT,
    VALUES,
    Renderings,
)
from .tokens import TOKEN, common_start, markers_in
from .turns import turn_markers_in

_WORD = re.compile(r"\w+")


class Frames:
    """The text that stands round plain messages, which is no part of any call."""

    def __init__(self, renderings: Renderings, source: str) -> None:
        self._renderings = renderings
        self.shows_calls = renderings.shows("call", VALUES[1])
        self.generation_prompt = renderings.after("question", QUESTION)
        self.before_answer = renderings.between("chat", QUESTION, ANSWER)
        self.after_answer = renderings.between("chat", ANSWER, FOLLOW_UP)
        self._finish = renderings.after("finished_answer", ANSWER)
        self.reasoning = self._shown_reasoning() or self._opened_reasoning(source)
        """A pattern with `{text}`, or "" if no thinking block shows."""
        self._after_thought = renderings.between("finished_answer", THOUGHT, ANSWER)
        frames = (self.generation_prompt, self.before_answer, self.after_answer, self._finish)
        frames_of_thought = (self._after_thought, *self.reasoning.split("{text}"))
        pieces = {piece for frame in (*frames, *frames_of_thought) for piece in _pieces(frame)}
        self._pieces = sorted(pieces, key=len, reverse=True)
        self._turn_markers = set(turn_markers_in(f"{self.after_answer}\n{self._finish}"))

    def _shown_reasoning(self) -> str:
        """The tokens round a past thought, if the template writes one."""
        for probe in ("finished_answer", "thought"):
            before = self._renderings.between(probe, QUESTION, THOUGHT)
            opener = _last_element(before, self.after_answer)
            closer = _first_element(self._renderings.after(probe, THOUGHT), opener)
            # What opens every answer, and is not closed before it, opens the turn.
            opens_turn = opener in self.before_answer and closer not in self.before_answer
            if opener and closer and not opens_turn:
                return f"{opener}{{text}}{closer}"
        return ""

    def _opened_reasoning(self, source: str) -> str:
        """A pair of tags that the template knows, but writes no past thought in."""
        known = source + self.generation_prompt + self.before_answer
        for token in reversed(markers_in(self.generation_prompt)):
            closer = f"{token[0]}/{token[1:]}"
            is_turn = closer in self.after_answer or token in self.after_answer
            if closer in known and not is_turn:
                return f"{token}{{text}}{closer}"
        return "<think>{text}</think>" if re.search("</?think>", known) else ""

    def own_turn(self, probe: str) -> tuple[str, str]:
        """A probe's calls up to their last value, and all from there to the first result."""
        turn = self._renderings.after(probe, QUESTION).partition(RESULTS[0])[0]
        calls, last_value, rest = self._without_opening(turn).rpartition(VALUES[1])
        return calls + last_value, rest if last_value else ""

    def _without_opening(self, turn: str) -> str:
        while piece := next((p for p in self._pieces if _starts_with(turn.lstrip(), p)), ""):
            turn = turn.lstrip()[len(piece) :]
        # A space after a role's name, as in `assistant to=`, is the model's to write.
        return turn if re.match(r" \w+=", turn) else turn.lstrip()

    def before_turn_end(self, rest: str) -> str:
        """`rest`, which follows a call's last value, up to the first marker of a turn."""
        call, _ = self.own_turn("call")
        finished = self.own_turn("finished_call")[1].rstrip()
        if finished and rest.startswith(finished):
            rest = finished
        for marker in self._turn_markers:
            # A token that calls use too ends the turn only with the word that follows it there.
            pieces = (piece for piece in self._pieces if piece.startswith(marker))
            for ending in {*pieces} - {marker} if marker in call else {marker}:
                rest = rest.partition(ending)[0]
        return rest

    def stop_strings(self, written: str, after_calls: str) -> tuple[str, ...]:
        """The markers that end a whole reply.

        `written` is two calls as the model writes them, and `after_calls` is what follows that.
        """
        thought_to_call = self._renderings.between("thought", THOUGHT, KEYS[0])
        within = written + self.reasoning + self._after_thought + thought_to_call
        call_turn = self._renderings.between("call", QUESTION, KEYS[0])
        if self.generation_prompt and call_turn.startswith(self.generation_prompt):
            within += call_turn.removeprefix(self.generation_prompt)
        within += self.before_answer.removeprefix(
            common_start(self.before_answer, self.generation_prompt)
        )
        # Some templates open the assistant's turn even after a finished one, which ends nothing.
        before_user = turn_markers_in(self.after_answer)
        own_openers = set(turn_markers_in(self.generation_prompt)).difference(before_user)
        endings = [m for m in turn_markers_in(self._finish) if m not in own_openers] or before_user
        endings = [marker for marker in endings if marker not in within]
        # An answer may have a wrapper of its own, which calls can follow.
        answer_opener = _last_element(self.before_answer, self.after_answer)
        if answer_opener not in call_turn + self.generation_prompt + self.reasoning:
            closer = before_user[:1]
            endings = [ending for ending in endings if ending not in closer] or endings
        stops = endings[:1]
        following = turn_markers_in(after_calls.partition("zq")[0])[:1]
        if following and following[0] not in within and following[0] not in own_openers:
            stops += following
        elif (last := markers_in(written)[-1:]) and written.endswith(last[0]):
            is_closer = written.count(last[0]) > 1 or last[0] in thought_to_call
            stops += [] if is_closer or len(set(markers_in(after_calls)) & {*stops}) else last
        # A label such as `User:` ends a turn only at the start of a line.
        frames = f"{self.after_answer} {after_calls}"
        labels = {stop for stop in stops if not TOKEN.fullmatch(stop) and f"\n{stop}" in frames}
        return tuple(dict.fromkeys(f"\n{stop}" if stop in labels else stop for stop in stops))


def _pieces(frame: str) -> list[str]:
    """Each token with the words after it, such as a role's name."""
    starts = [0, *(token.start() for token in TOKEN.finditer(frame)), len(frame)]
    pieces = [frame[start:end].strip() for start, end in pairwise(starts)]
    return list(filter(None, pieces + [piece.partition("\n")[0] for piece in pieces]))


def _starts_with(text: str, piece: str) -> bool:
    splits_word = _WORD.fullmatch(piece[-1] + (text[len(piece) : len(piece) + 1] or " "))
    return text.startswith(piece) and not splits_word


def _last_element(text: str, other_frame: str) -> str:
    """The marker that ends `text`.

    A token that `other_frame` has too says nothing alone, so the word and token before it count.
    """
    tokens = list(TOKEN.finditer(text))
    if not tokens or not re.fullmatch(r"\w*", text[tokens[-1].end() :].strip()):
        return ""
    word = len(tokens) > 1 and _WORD.fullmatch(text[tokens[-2].end() : tokens[-1].start()])
    is_joined = word and tokens[-1][0] in other_frame
    return text[tokens[-2 if is_joined else -1].start() :].strip()


def _first_element(text: str, opener: str) -> str:
    """The marker that begins `text`, with the word and token after it if `opener` has that word."""
    text = text.lstrip()
    if not (first := TOKEN.match(text)):
        return ""
    word = _WORD.match(text, first.end())
    second = word and word[0] in opener and TOKEN.match(text, word.end())
    return text[: (second or first).end()]
