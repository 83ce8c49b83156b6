"""Rewrites a chat completion."""

from .._core import Reasoning, Text
from .._json import Json
from .._plan import Plan
from .._shapes import join_content, split_content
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
    if isinstance(given := message.get("tool_calls"), list):
        kept = list(filter(reader.admits_native, given))
        if len(kept) < len(given):
            message = message | {"tool_calls": kept or None}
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
    if (
        content == written
        and reason == upstream_reason
        and not calls
        and message is choice["message"]
    ):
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
