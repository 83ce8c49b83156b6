"""Takes out of a request, or alters, what the endpoint refuses."""

from typing import Any

from .._dialect.shapes import short_id
from .._json import Json, dicts, plain
from .._shapes import PREFILL_FIELDS, is_text, text_part
from .._try import Change, Try

CALL_KEYS = ("id", "type", "function", "custom")

# Front doors add these. In a chat request they are the caller's own, and stay.
_OF_TRANSLATIONS = ("stream_options", "chat_template_kwargs", *PREFILL_FIELDS)
_OF_MESSAGES = {
    *(Change.DROP_REASONING, Change.RENAME_REASONING),
    *(Change.DROP_CALL_FIELD, Change.SHORTEN_IDS),
}
_NO_ATTACHMENT = "[An attachment was here, which this model cannot be shown.]"


def added_fields(attempt: Try, sent: Json) -> list[str]:
    """The fields of `sent` that neither the caller nor an option asked for."""
    plan = attempt.plan
    names = list(_OF_TRANSLATIONS) if plan.is_translated else []
    if plan.options.keep_special_tokens is None and "skip_special_tokens" not in plan.request:
        names.append("skip_special_tokens")
    return [name for name in names if name in sent]


def worked_around(attempt: Try, request: Json) -> Json:
    """`request`, which is about to be sent, with the try's changes to fields made in place."""
    for name in added_fields(attempt, request):
        if attempt.has(Change.DROP_FIELD, name):
            del request[name]
    effort = request.get("reasoning_effort")
    for change, subject, replacement in attempt.workarounds:
        if change is Change.CHANGE_EFFORT and subject == effort:
            request.pop("reasoning_effort", None)
            request |= {"reasoning_effort": replacement} if replacement else {}
    if any(workaround.change in _OF_MESSAGES for workaround in attempt.workarounds):
        request["messages"] = [_message(attempt, message) for message in request["messages"]]
    return request


def without_stale_prefill(request: Json) -> Json:
    """A correction or a reminder may have come after the text that was to be continued."""
    if any(last.get("role") == "assistant" for last in dicts(request["messages"][-1:])):
        return request
    return {key: value for key, value in request.items() if key not in PREFILL_FIELDS}


def without_old_attachments(messages: list[Any]) -> list[Any]:
    """What the user has just attached stays, since no answer without it would be of use."""
    messages = list(map(plain, messages))
    older = messages[:-1] if _ends_with_new_question(dicts(messages[-2:])) else messages
    return [*map(_without_attachments, older), *messages[len(older) :]]


def _ends_with_new_question(last_two: list[Json]) -> bool:
    """A user's message may instead hold a result's image, or several messages that were joined."""
    roles = [message.get("role") for message in last_two]
    if roles[-1:] != ["user"] or "tool" in roles:
        return False
    return sum(map(is_text, dicts(last_two[-1].get("content")))) <= 1


def _without_attachments(message: object) -> object:
    if not (isinstance(message, dict) and (parts := dicts(message.get("content")))):
        return message
    kept = [part if is_text(part) else text_part(_NO_ATTACHMENT) for part in parts]
    return message | {"content": kept}


def _message(attempt: Try, given: object) -> object:
    if not isinstance(given, dict):
        return given
    message = given.copy()
    if attempt.has(Change.RENAME_REASONING) and "reasoning_content" in message:
        reasoning = message.pop("reasoning_content")
        message["reasoning"] = message.get("reasoning") or reasoning
    if calls := dicts(message.get("tool_calls")):
        message["tool_calls"] = [_call(attempt, call) for call in calls]
    if attempt.has(Change.SHORTEN_IDS) and "tool_call_id" in message:
        message["tool_call_id"] = short_id(message["tool_call_id"])
    return _without(attempt, Change.DROP_REASONING, message)


def _call(attempt: Try, call: Json) -> Json:
    call = _without(attempt, Change.DROP_CALL_FIELD, call)
    return call | {"id": short_id(call.get("id"))} if attempt.has(Change.SHORTEN_IDS) else call


def _without(attempt: Try, change: Change, fields: Json) -> Json:
    return {key: value for key, value in fields.items() if not attempt.has(change, key)}
