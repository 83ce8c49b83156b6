"""What an endpoint cannot take, how its refusals show that, and how requests then avoid it."""

from collections.abc import Iterator
from enum import Enum
from hashlib import sha256

from .._chat import refusals
from .._json import Json, dicts
from .._plan import Plan
from .._shapes import REASONING_FIELDS

_CALL_KEYS = ("id", "type", "function", "custom")
_SHORT_ID_LENGTH = 9


class Quirk(Enum):
    """Each value says what is so of the endpoint, and what is done about it."""

    NO_TOOLS = "has no working tools of its own, so they go in the prompt"
    NO_TOOL_CHOICE = "refuses tool_choice, so a request that has one uses the prompt"
    NO_TOOLS_WITH_FORMAT = "refuses response_format beside tools, so such a request uses the prompt"
    NO_SYSTEM_MESSAGE = "refuses a system message, so its text joins the first user message"
    NO_RESPONSE_FORMAT = "refuses the response_format of constrain_calls, so that is left out"
    NO_SPECIAL_TOKENS = "refuses skip_special_tokens, so that is left out"
    NO_STREAM_OPTIONS = "refuses stream_options, so a stream may have no usage"
    NO_PAST_REASONING = "refuses the reasoning of past turns, so that is left out"
    NO_CALL_FIELDS = "refuses unknown fields on past calls, so they are left out"
    SHORT_CALL_IDS = "wants call ids of nine characters, so it is sent those"
    PLAIN_REASONING_FIELD = "calls its reasoning `reasoning`, so past reasoning goes by that name"
    BAD_SCHEMA = "cannot compile this request's schemas, so its calls are not constrained"
    BAD_ROLES = "refuses this conversation's order of roles, so it goes in the prompt"


Quirks = frozenset[Quirk]

OF_ONE_REQUEST = frozenset({Quirk.BAD_SCHEMA, Quirk.BAD_ROLES})
"""These say nothing of the next request, and are not remembered."""


def rules_out_native(quirks: Quirks, plan: Plan) -> bool:
    return (
        Quirk.NO_TOOLS in quirks
        or Quirk.BAD_ROLES in quirks
        or (Quirk.NO_TOOL_CHOICE in quirks and plan.request.get("tool_choice") is not None)
        or (Quirk.NO_TOOLS_WITH_FORMAT in quirks and plan.answer_format is not None)
    )


def quirks_shown_by(error: Exception, plan: Plan, sent: Json) -> Iterator[Quirk]:
    """The quirks that would explain why `sent` met `error`, the likeliest first.

    Only what the adapter is free to change is considered, so an explicit option always stands.
    """
    if not (complaint := refusals.complaint_of(error)):
        return
    messages = dicts(sent.get("messages"))
    calls = [call for message in messages for call in dicts(message.get("tool_calls"))]
    is_about_roles = refusals.ROLES.search(complaint)

    if plan.is_native and plan.options.mode == "auto":
        if refusals.TOOLS.search(complaint):
            yield Quirk.NO_TOOLS
        if refusals.TOOL_CHOICE.search(complaint):
            yield Quirk.NO_TOOL_CHOICE
        if refusals.TOOLS_WITH_FORMAT.search(complaint):
            yield Quirk.NO_TOOLS_WITH_FORMAT
        if is_about_roles and calls:
            yield Quirk.BAD_ROLES
    has_system = any(message.get("role") in ("system", "developer") for message in messages)
    may_move_system = plan.options.system_role == "auto" and (plan.is_active or plan.is_translated)
    if has_system and may_move_system:
        # Under a native plan, the roles of a chat are in whatever order the caller gave them.
        is_orderly = plan.is_translated or not plan.is_native or _alternates(messages[1:])
        if refusals.SYSTEM_MESSAGE.search(complaint) or (is_about_roles and is_orderly):
            yield Quirk.NO_SYSTEM_MESSAGE
    if plan.is_constrained and refusals.RESPONSE_FORMAT.search(complaint):
        yield Quirk.NO_RESPONSE_FORMAT
    if plan.is_constrained and refusals.SCHEMA.search(complaint):
        yield Quirk.BAD_SCHEMA
    if calls and refusals.CALL_IDS.search(complaint):
        yield Quirk.SHORT_CALL_IDS

    fields = {
        Quirk.NO_STREAM_OPTIONS: sent.keys() & {"stream_options"} if plan.is_translated else (),
        Quirk.NO_PAST_REASONING: {key for m in messages for key in REASONING_FIELDS if key in m},
        Quirk.NO_CALL_FIELDS: {key for call in calls for key in call if key not in _CALL_KEYS},
    }
    for quirk, names in fields.items():
        if refusals.objects_to(complaint, names):
            yield quirk
    # Nobody asked for this field, so it must not fail a request even where the error is vague.
    is_added = "skip_special_tokens" in sent and "skip_special_tokens" not in plan.request
    if is_added and plan.options.keep_special_tokens is None:
        yield Quirk.NO_SPECIAL_TOKENS


def _alternates(messages: list[Json]) -> bool:
    roles = ("user", "assistant")
    return all(message.get("role") == roles[at % 2] for at, message in enumerate(messages))


def avoiding(quirks: Quirks, plan: Plan, request: Json) -> Json:
    """`request`, which is about to be sent, without the fields that the endpoint refuses."""
    if Quirk.NO_STREAM_OPTIONS in quirks and plan.is_translated:
        request = {key: value for key, value in request.items() if key != "stream_options"}
    if quirks.isdisjoint(_OF_MESSAGES):
        return request
    return request | {"messages": [_message(quirks, message) for message in request["messages"]]}


_OF_MESSAGES = (
    Quirk.NO_PAST_REASONING,
    Quirk.PLAIN_REASONING_FIELD,
    Quirk.NO_CALL_FIELDS,
    Quirk.SHORT_CALL_IDS,
)


def _message(quirks: Quirks, message: object) -> object:
    if not isinstance(message, dict):
        return message
    message = message.copy()
    if Quirk.NO_PAST_REASONING in quirks:
        message = {key: value for key, value in message.items() if key not in REASONING_FIELDS}
    elif Quirk.PLAIN_REASONING_FIELD in quirks and "reasoning_content" in message:
        reasoning = message.pop("reasoning_content")
        message["reasoning"] = message.get("reasoning") or reasoning
    if calls := dicts(message.get("tool_calls")):
        message["tool_calls"] = [_call(quirks, call) for call in calls]
    if Quirk.SHORT_CALL_IDS in quirks and "tool_call_id" in message:
        message["tool_call_id"] = _short_id(message["tool_call_id"])
    return message


def _call(quirks: Quirks, call: Json) -> Json:
    if Quirk.NO_CALL_FIELDS in quirks:
        call = {key: value for key, value in call.items() if key in _CALL_KEYS}
    return call | {"id": _short_id(call.get("id"))} if Quirk.SHORT_CALL_IDS in quirks else call


def _short_id(call_id: object) -> str:
    """The same id always gives the same short one, so the prompt's prefix does not change."""
    text = str(call_id)
    if len(text) == _SHORT_ID_LENGTH and text.isascii() and text.isalnum():
        return text
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:_SHORT_ID_LENGTH]
