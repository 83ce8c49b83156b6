"""A whole conversation as one string, for runtimes that take nothing else."""

from .._errors import InvalidRequestError
from .._json import Json, plain
from .._plan import Plan
from .._shapes import REASONING_FIELDS, is_text
from .escape import Escaper
from .turns import speaker_label


def flatten(messages: list[Json], plan: Plan) -> str:
    """Each turn goes in a tag named for its role."""
    escaper, turns = Escaper(plan.settings), []
    for message in messages:
        role, name = message["role"], message.get("name")
        if role not in ("system", "user", "assistant"):
            role, name = "user", name or role
        if message.get("audio"):
            raise not_text("audio with no transcript")
        text, reasoning = _text_and_reasoning(message)
        if reasoning:
            reasoning = f"<think>\n{escaper.text(reasoning, 'past reasoning')}\n</think>"
        lines = [speaker_label(name, escaper), reasoning, text]
        content = "\n".join(filter(None, lines))
        turns.append(f"<{role}>\n{plan.settings.markup.escape_speakers(content)}\n</{role}>")
    if notice := escaper.notice():
        plan.observer.notice(notice)
    return "".join(f"{turn}\n" for turn in turns)


def _text_and_reasoning(message: Json) -> tuple[str, str]:
    # Servers repeat the same reasoning in several fields, so the first that has any is enough.
    found = (_reasoning_text(message.get(field)) for field in REASONING_FIELDS)
    content, texts, thoughts = message["content"], [], [next(filter(None, found), "")]
    if isinstance(content, str):
        return content, thoughts[0]
    for part in content:
        if is_text(part):
            texts.append(part["text"])
        elif part.get("type") in ("thinking", "reasoning"):
            thoughts.append(_reasoning_text(part))
        else:
            raise not_text(f"a part of type {str(part.get('type'))[:40]!r}")
    return "\n".join(texts), "\n\n".join(filter(None, thoughts))


def _reasoning_text(given: object) -> str:
    """The words in a string, a block or a list of blocks. An encrypted block has none."""
    given = plain(given)
    if isinstance(given, (list, tuple)):
        return "\n\n".join(filter(None, map(_reasoning_text, given)))
    if isinstance(given, dict):
        return _reasoning_text(given.get("thinking") or given.get("text") or given.get("summary"))
    return given if isinstance(given, str) else ""


def not_text(what: str) -> InvalidRequestError:
    return InvalidRequestError("messages", f"holds {what}, which a text prompt cannot show")
