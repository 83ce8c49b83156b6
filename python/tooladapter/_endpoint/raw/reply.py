"""Turns the reply to a raw prompt into the chat reply that the layers above expect."""

import secrets
import time

from ..._chat.decode import error_in
from ..._core import MAX_CHOICES
from ..._json import Json, dicts
from .driver import Driver, member


class AsChat:
    """Converts one reply. Anything that is not a text completion, such as an error, is left."""

    def __init__(self, driver: Driver, request: Json, opener: str) -> None:
        """`opener` is the tag with which the prompt opened the model's reasoning, if it did.

        It is put in front of each choice's text, which then reads the same without the prompt.
        """
        self._as_completion, self.streams_lines = driver.as_completion, driver.streams_lines
        self._opener = opener
        self._wants_usage = bool(member(request, "stream_options", dict, {}).get("include_usage"))
        self._envelope = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": request.get("model"),
        }
        self._started: set[object] = set()
        self._opened: set[object] = set()

    def whole(self, data: Json) -> Json:
        data = self._as_completion(data)
        if error_in(data) or "choices" not in data:
            return data
        choices = [self._choice(*it, "message") for it in enumerate(dicts(data["choices"]))]
        return self._envelope | data | {"object": "chat.completion", "choices": choices}

    def chunks(self, data: Json) -> list[Json]:
        """Usage gets a chunk of its own, and only if it was asked for, as in a chat stream."""
        data = self._as_completion(data)
        if error_in(data) or "choices" not in data:
            return [data]
        chunk = self._envelope | data | {"object": "chat.completion.chunk"}
        usage, entries = chunk.pop("usage", None), dicts(data["choices"])
        choices = [self._choice(entry.get("index") or 0, entry, "delta") for entry in entries]
        chunks = [chunk | {"choices": choices}] if choices else []
        if usage and self._wants_usage:
            chunks.append(chunk | {"choices": [], "usage": usage})
        return chunks

    def _choice(self, index: object, entry: Json, key: str) -> Json:
        if "text" not in entry and entry.keys() & {"message", "delta"}:
            return entry
        # The decoder rejects a choice with any other index.
        index = index if type(index) is int and 0 <= index < MAX_CHOICES else None
        choice = {"index": index, "finish_reason": None} | entry
        text, reasoning = choice.pop("text", ""), choice.pop("reasoning", None)
        message: Json = {} if index in self._started else {"role": "assistant"}
        self._started.add(index)
        if reasoning:  # The server has found the reasoning itself.
            message["reasoning"] = reasoning
            self._opened.add(index)
        if text and isinstance(text, str) and index not in self._opened:
            text = self._opener + text
            self._opened.add(index)
        return choice | {key: message | {"content": text}}
