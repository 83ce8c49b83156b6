"""Finds markup in outside text, and rewrites it so that it stays text.

Servers turn a chat template's tokens into control tokens wherever they find them, so a tool's
output could otherwise end its turn and begin a system message. Markup is disarmed by writing its
first character as an HTML entity, which models read without trouble.
"""

import re
from collections.abc import Sequence

from .protocols import Protocol

# What follows the `<` of a template token.
_AFTER_ANGLE = (
    r"[|｜][\w▁][\w▁:.|｜-]{0,63}>",  # <|im_end|>, <|turn>, and the same with wide bars
    r"\w{1,32}\|>",  # Gemma 4: <turn|>, <channel|>
    r"/?seed:\w{1,32}>",
    r"/?s>|(?:eos|bos|eot|sop|eop|sep)>",
    r"(?:SPECIAL_|extra_id_|unused)\d{1,6}>",  # Nemotron, Gemma
    r"(?:start|begin|beginning|end)_of_\w{1,24}>",  # Gemma, MiniMax-M1
    r"/?assistant>",  # Laguna
    r'\|(?:\\?"|\\u0022)\|>|escape>|(?:start|end)_function_\w{1,24}>',  # Gemma 4, FunctionGemma
    r"/?[|｜]{1,2}(?:DS|GC)ML[|｜]",  # DeepSeek, GigaChat
    # The tags that have a vendor's prefix or suffix: <mm:think>, <ifm|arg_key>, <think:opensource>
    r"/?(?:(?:mm|ernie|minimax|atem|rfl|steptml):|ifm\||(?:longcat|iquest|zyphra|dots)_)\w",
    r"/?(?:think|tool_\w{1,16}|arg_\w{1,16}):\w{1,32}>",
)
_OTHER_TOKENS = (
    r"\[(?=\|\w{1,32}\|\])",  # EXAONE: [|endofturn|]
    r"\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|gMASK)\])",
    r"\[(?=(?:/?THINK|ARGS|CALL_ID|(?:BEGIN|END) FINAL RESPONSE)\])",  # Mistral, Apriel
    r"◁(?=/?think▷)",  # Kimi-VL
    r"\[(?=e~\[)|\](?=~!?b[][]|<\]\w{1,16}\[)",  # MiniMax: [e~[, ]~b], ]<]minimax[
    r"[\u3008\u2329](?=\|\w{1,32}\|)",  # Laguna: 〈|EOS|〉
)
_CLOSING_TAG = re.compile(r"</([^\s<>]+)>")


class Markup:
    """Template tokens, and the `tags` and closing `lines` of whatever the text is put in."""

    def __init__(self, tags: Sequence[str] = (), lines: Sequence[str] = ()) -> None:
        named = [rf"[\s/]{{0,8}}(?i:{re.escape(tag)})\b" for tag in tags]
        angle = f"<(?={'|'.join([*named, *_AFTER_ANGLE])})"
        self._first_character = re.compile("|".join([angle, *_OTHER_TOKENS]))
        self._lines = lines

    @classmethod
    def of_results(cls, protocol: Protocol) -> "Markup":
        """What could close a result early, whatever wrapper the protocol puts round one."""
        after = protocol.render_result("name", "\0").rpartition("\0")[2]
        lines = [line.strip() for line in after.splitlines() if not _CLOSING_TAG.search(line)]
        return cls(_CLOSING_TAG.findall(after), list(filter(None, lines)))

    def escape(self, text: str) -> str:
        text = self._first_character.sub(_entity, text)
        for line in self._lines:
            # A backslash after every character, so that no two pieces can join into a closer.
            text = text.replace(line, "".join(f"{character}\\" for character in line))
        return text


def _entity(found: re.Match[str]) -> str:
    return "&lt;" if found[0] == "<" else f"&#{ord(found[0])};"
