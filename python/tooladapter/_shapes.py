"""Facts about chat messages and errors that several layers need."""

from ._json import Json

REASONING_KEYS = ("reasoning_content", "reasoning")
"""The names that endpoints give a message's reasoning."""

TOKEN_LIMIT_REASONS = ("length", "max_tokens", "model_length")
FAILURE_REASONS = ("error", "abort")
CUT_OFF_REASONS = (*TOKEN_LIMIT_REASONS, "content_filter", *FAILURE_REASONS)
"""The finish reasons of a reply that the model did not end itself."""


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def is_text(part: Json) -> bool:
    return part.get("type") == "text"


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
    return [*others, text_part(text)] if text else others


def call_name(call: object) -> str:
    """The name in an entry of `tool_calls`, or in a delta of one. It is empty if there is none."""
    body = call.get("function") or call.get("custom") if isinstance(call, dict) else None
    name = body.get("name") if isinstance(body, dict) else None
    return name if isinstance(name, str) else ""


def error_body(message: str, kind: str, code: str | None = None, param: str | None = None) -> Json:
    """An error as the OpenAI API writes one."""
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}
