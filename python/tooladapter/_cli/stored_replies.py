"""Finds the model's text in a stored record, such as a line of a log, a batch or a data set."""

from typing import Any, NamedTuple

from .._json import Json, dicts
from .._shapes import REASONING_FIELDS, is_cut_off

# Where APIs and data sets keep the text, or an object that holds it.
_REPLY_FIELDS = (
    *("choices", "message", "messages", "content", "text", "completion", "generated_text"),
    *("output", "outputs", "reply", "response", "result", "body"),
)
_FINISH_FIELDS = ("finish_reason", "finishReason", "stop_reason", "done_reason")
_TEXT_PARTS = ("text", "output_text")
_MOST_LEVELS = 8


class StoredReply(NamedTuple):
    text: str
    is_cut_off: bool = False
    reasoning: str | None = None
    """What the server had already taken out of the text."""
    message: int | None = None
    """Its index, in a conversation that has several replies."""
    is_last: bool = True
    """What a record says of its reply is about the last in a conversation."""


def replies_in(record: Any, path: str | None) -> list[StoredReply]:
    """One for each choice. `path` is keys and indexes, joined by dots.

    Raises `ValueError` if there is no reply, or more than one place where it could be.
    """
    if not path:
        return _replies(record, [], 0)
    is_one_key = isinstance(record, dict) and path in record
    return _replies(record, [path] if is_one_key else path.split("."), 0)


def _replies(value: Any, steps: list[str], level: int) -> list[StoredReply]:
    if level > _MOST_LEVELS:
        raise ValueError("it is nested too deeply")
    if steps:
        found = _replies(_member(value, steps[0]), steps[1:], level)
    elif isinstance(value, str):
        return [StoredReply(value)]
    elif isinstance(value, list) and value:
        return _in_list(value, level + 1)
    elif isinstance(value, dict):
        found = _in_object(value, level + 1)
    else:
        raise ValueError("it holds no text")
    return [_with_facts(reply, value) for reply in found] if isinstance(value, dict) else found


def _member(value: Any, step: str) -> Any:
    try:
        return value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"it has no field {step!r}") from None


def _in_object(record: Json, level: int) -> list[StoredReply]:
    if record.get("role", "assistant") != "assistant":
        raise ValueError("its message is not the assistant's")
    if _has_native_calls(record):
        raise ValueError("the server has already read its calls")
    # A response of the Responses API has a `text` that holds settings.
    fields = ["output"] if record.get("object") == "response" else _REPLY_FIELDS
    present = [key for key in fields if isinstance(record.get(key), str | list | dict)]
    if not present:
        if "role" in record and "content" in record:
            return [StoredReply("")]
        if record.get("error"):
            raise ValueError("it holds an error, and no reply")
        if empty := [key for key in fields if key in record]:
            raise ValueError(f"its field {empty[0]!r} holds no text")
        raise ValueError("no field is known to hold the reply; name one with --field")
    if any(record[key] != record[present[0]] for key in present):
        raise ValueError(f"the reply could be {' or '.join(present)}; choose with --field")
    return _replies(record[present[0]], [], level)


def _in_list(items: list[Any], level: int) -> list[StoredReply]:
    """The parts of one reply, a conversation, or several choices."""
    if all("type" in item for item in dicts(items)) and dicts(items) == items:
        return [_joined(items, level)]
    if any("role" in item for item in dicts(items)):
        return _in_conversation(items, level)
    if level == 1 and any("id" in item for item in dicts(items)):
        raise ValueError("it is a list of records; jq -c '.[]' turns a list into lines")
    return [reply for item in items for reply in _replies(item, [], level)]


def _in_conversation(messages: list[Any], level: int) -> list[StoredReply]:
    """Each of the assistant's messages, but for earlier ones that have nothing left to read."""
    last = len(messages) - 1
    indexes = [
        index
        for index, message in enumerate(messages)
        if isinstance(message, dict)
        and message.get("role") == "assistant"
        and (index == last or (message.get("content") and not _has_native_calls(message)))
    ] or [last]
    return [
        reply._replace(message=None if indexes == [last] else index, is_last=index == indexes[-1])
        for index in indexes
        for reply in _replies(messages[index], [], level)
    ]


def _has_native_calls(message: Json) -> bool:
    is_among_parts = any(part.get("type") == "tool_use" for part in dicts(message.get("content")))
    return is_among_parts or bool(message.get("tool_calls") or message.get("function_call"))


def _joined(parts: list[Json], level: int) -> StoredReply:
    texts, thoughts = [], []
    for part in parts:
        if part["type"] in _TEXT_PARTS or part["type"] == "message":
            texts += [reply.text for reply in _replies(part, [], level)]
        elif part["type"] == "thinking":
            thoughts.append(str(part.get("thinking", "")))
        elif part["type"] == "reasoning":
            inner = dicts(part.get("content") or part.get("summary"))
            thoughts += [str(each.get("text", "")) for each in inner]
        else:
            raise ValueError(f"it has a part of type {str(part['type'])[:40]!r}, which is not text")
    return StoredReply("".join(texts), reasoning="".join(thoughts) or None)


def _with_facts(reply: StoredReply, holder: Json) -> StoredReply:
    """Adds what an object round the text says of its end, and of the reasoning before it."""
    if not reply.is_last:
        return reply
    # SGLang and TGI keep these facts in an object of their own.
    places = dicts([holder, holder.get("meta_info"), holder.get("details")])
    thoughts = (holder.get(key) for key in (*REASONING_FIELDS, "thinking"))
    return reply._replace(
        is_cut_off=reply.is_cut_off or any(map(_says_cut_off, places)),
        reasoning=reply.reasoning or next((one for one in thoughts if isinstance(one, str)), None),
    )


def _says_cut_off(facts: Json) -> bool:
    given = (facts.get(key) for key in _FINISH_FIELDS)
    reasons = (one.get("type") if isinstance(one, dict) else one for one in given)
    # Only the first counts, since vLLM has a `stop_reason` too, which is the stop string itself.
    reason = next((one for one in reasons if isinstance(one, str)), None)
    return (
        is_cut_off(reason)
        or facts.get("status") == "incomplete"
        or facts.get("stop_type") == "limit"
        or any(facts.get(key) in (True, "true", "True") for key in ("truncated", "stopped_limit"))
    )
