"""A whole completion as the chunks that would have streamed it."""

from .._json import Json, dicts


def as_chunks(completion: Json, *, with_usage: bool = True) -> list[Json]:
    """For each choice: its reasoning, its text, each call, then its finish reason."""
    envelope = {key: value for key, value in completion.items() if key not in ("choices", "usage")}
    envelope["object"] = "chat.completion.chunk"
    entries = [
        entry
        for position, choice in enumerate(dicts(completion.get("choices")))
        for entry in _entries(choice, choice.get("index", position))
    ]
    chunks = [envelope | {"choices": [entry]} for entry in entries]
    if with_usage and completion.get("usage"):
        chunks.append(envelope | {"choices": [], "usage": completion["usage"]})
    return chunks


def _entries(choice: Json, index: int) -> list[Json]:
    message = choice.get("message")
    rest = {k: v for k, v in message.items() if v} if isinstance(message, dict) else {}
    calls = dicts(rest.pop("tool_calls", None))
    deltas = [{key: rest.pop(key)} for key in ("reasoning_content", "content") if key in rest]
    deltas += [{"tool_calls": [call | {"index": at}]} for at, call in enumerate(calls)]
    deltas[:1] = [{"role": "assistant"} | rest | (deltas[0] if deltas else {})]
    entries = [{"index": index, "delta": delta, "finish_reason": None} for delta in deltas]
    last = {key: value for key, value in choice.items() if key != "message"}
    if logprobs := last.pop("logprobs", None):
        entries[0]["logprobs"] = logprobs
    reason = choice.get("finish_reason") or "stop"
    return [*entries, last | {"index": index, "delta": {}, "finish_reason": reason}]
