"""Rewrites a chat completion."""

from .._core import Reasoning, Text
from .._json import Json
from .._plan import Plan
from .._prompt.turns import is_text
from .choice import ChoiceReader, Fault
from .reply import fault_of


def rewrite_completion(plan: Plan, completion: Json) -> tuple[Json, Fault | None]:
    """Gives `completion` itself if nothing in it changes."""
    choices = completion.get("choices")
    if not plan.is_active or not isinstance(choices, list):
        return completion, None
    readers, rewritten, changed = [], [], False
    for choice in choices:
        if isinstance(choice, dict) and isinstance(choice.get("message"), dict):
            readers.append(ChoiceReader(plan, streaming=False))
            rewritten.append(_rewrite_choice(readers[-1], choice, plan.is_legacy))
            changed |= rewritten[-1] is not choice
        else:
            rewritten.append(choice)
    return {**completion, "choices": rewritten} if changed else completion, fault_of(readers)


def _rewrite_choice(reader: ChoiceReader, choice: Json, is_legacy: bool) -> Json:
    message = choice["message"]
    written, other_parts = split_content(message.get("content"))
    reader.has_native_calls = bool(message.get("tool_calls") or message.get("function_call"))
    reader.has_refusal = bool(message.get("refusal"))
    upstream_reason = choice.get("finish_reason")
    reason = reader.finish(upstream_reason, written)

    texts, thoughts, calls = [], [], []
    for piece in reader.pieces:
        if isinstance(piece, Text):
            texts.append(piece.text)
        elif isinstance(piece, Reasoning):
            thoughts.append(piece.text)
        else:
            calls.append(reader.entry(piece))
    content = "".join(texts)
    if content == written and reason == upstream_reason and not calls:
        return choice

    message = message.copy()
    if content != written:
        message["content"] = join_content(content, other_parts)
    if thoughts:
        native, _ = split_content(message.get("reasoning_content"))
        message["reasoning_content"] = native + "".join(thoughts)
    if calls and is_legacy:
        message["function_call"] = calls[0]["function"]
    elif calls:
        given = message.get("tool_calls")
        message["tool_calls"] = given + calls if isinstance(given, list) else calls
    return {**choice, "message": message, "finish_reason": reason}


def split_content(content: object) -> tuple[str, list[object]]:
    """The text, and any other parts. A few servers reply with parts rather than a string."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else "", []
    texts, others = [], []
    for part in content:
        if isinstance(part, dict) and is_text(part) and isinstance(part.get("text"), str):
            texts.append(part["text"])
        else:
            others.append(part)
    return "".join(texts), others


def join_content(text: str, others: list[object]) -> object:
    if not others:
        return text or None
    return [*others, {"type": "text", "text": text}] if text else others
