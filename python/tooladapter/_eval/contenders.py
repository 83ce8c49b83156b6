"""The ways of asking for a call that a run compares: the adapter's settings, and two baselines."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from openai import OpenAI
from pydantic import BaseModel, TypeAdapter

from .. import _json
from .._adapter import Adapter, wrap
from .._errors import ToolAdapterError
from .._json import Json
from ..metrics import MetricEvent, NoticeEvent, Reask
from ..middleware import Middleware
from .endpoint import Endpoint, RefusedError, complete
from .items import Item
from .results import Answer, Call, Reply
from .settings import Settings, parse_settings

# Notices go to the results file; as warnings they would break up the progress bar.
_SILENT = logging.Logger("tooladapter.eval", level=logging.CRITICAL)


@dataclass(frozen=True)
class Contender(ABC):
    name: str
    endpoint: Endpoint

    @abstractmethod
    def upstream_request(self, item: Item) -> Json:
        """The first request that the endpoint gets for the item."""

    @abstractmethod
    def answer(self, client: OpenAI, item: Item) -> Answer:
        """Raises `RefusedError` if the endpoint gave no reply."""


class NativeTools(Contender):
    """The endpoint's own support for `tools`, if it has any."""

    def upstream_request(self, item: Item) -> Json:
        return self.endpoint.request_with_tools(item)

    def answer(self, client: OpenAI, item: Item) -> Answer:
        # OpenRouter answers 404 when no provider of the model supports tools.
        completion = complete(client, self.upstream_request(item), expected=[HTTPStatus.NOT_FOUND])
        return Answer(calls=_calls_of(completion), replies=[_reply_of(completion)])


class PlainJson(Contender):
    """What one would write by hand: a prompt for a JSON array, and a strict JSON reader."""

    class _Envelope(BaseModel):
        name: str
        parameters: Json

    _ARRAY = TypeAdapter(list[_Envelope])

    def upstream_request(self, item: Item) -> Json:
        functions = _json.dumps([tool["function"] for tool in item.tools])
        instructions = (
            f"You can call these functions:\n{functions}\n\n"
            "To call functions, reply with only a JSON array: "
            '[{"name": "function_name", "parameters": {...}}]\n'
            "If no function fits, answer in plain text.\n\n"
        )
        # Not a system message, which some models' templates refuse.
        first, *rest = item.messages
        return self.endpoint.request([{**first, "content": instructions + first["content"]}, *rest])

    def answer(self, client: OpenAI, item: Item) -> Answer:
        reply = _reply_of(complete(client, self.upstream_request(item)))
        try:
            envelopes = self._ARRAY.validate_json(reply.text or "")
        except ValueError:
            envelopes = []
        calls = [Call(name=each.name, arguments=each.parameters) for each in envelopes]
        return Answer(calls=calls, replies=[reply])


@dataclass(frozen=True)
class Adapted(Contender):
    """The wrapped client, under one choice of settings."""

    settings: Settings

    def __post_init__(self) -> None:
        if reserved := self.settings.keys() & {"on_metric", "logger"}:
            raise ToolAdapterError(f"--settings cannot set {min(reserved)}: eval uses it")
        try:
            Adapter(**self.settings)
        except (TypeError, ValueError) as error:
            raise ToolAdapterError(f"--settings {self.name}: {error}") from error

    def upstream_request(self, item: Item) -> Json:
        adapter = Adapter(**self.settings, logger=_SILENT)
        return adapter.transform_request(self.endpoint.request_with_tools(item))

    def answer(self, client: OpenAI, item: Item) -> Answer:
        # A wrapper for each item keeps the events of concurrent items apart.
        recorder = _Recorder()
        wrapped = wrap(
            client, middleware=[recorder], on_metric=recorder.note, logger=_SILENT, **self.settings
        )
        try:
            completion = complete(wrapped, self.endpoint.request_with_tools(item))
            recorder.answer.calls = _calls_of(completion)
        except RefusedError as error:
            if not recorder.endpoint_replied:
                raise
            recorder.answer.error = str(error)
        return recorder.answer


def choose_contenders(
    endpoint: Endpoint, settings: Sequence[Sequence[str]], baselines: Sequence[str]
) -> list[Contender]:
    """One for each distinct list of `NAME=VALUE` words, and then the baselines named."""
    words_by_name = {" ".join(sorted(words)) or "defaults": words for words in settings}
    adapted = [
        Adapted(name, endpoint, parse_settings(words)) for name, words in words_by_name.items()
    ]
    offered = [NativeTools("native", endpoint), PlainJson("plain-json", endpoint)]
    return [*adapted, *(baseline for baseline in offered if baseline.name in baselines)]


class _Recorder(Middleware):
    """Sits inside the adapter, where it sees the model's own text and every re-ask."""

    on_raw_text = True

    def __init__(self) -> None:
        self.answer = Answer()
        self.endpoint_replied = False

    def transform_request(self, request: Json) -> Json:
        self.endpoint_replied = False
        return request

    def transform_response(self, response: Json, request: Json) -> Json:
        if response.get("choices"):
            self.endpoint_replied = True
            self.answer.replies.append(_reply_of(response))
        return response

    def note(self, event: MetricEvent) -> None:
        if isinstance(event, NoticeEvent):
            self.answer.notices.append((event.kind, event.message))
        elif isinstance(event, Reask):
            self.answer.reasks += 1


def _message_of(completion: Json) -> Json:
    return completion["choices"][0].get("message") or {}


def _reply_of(completion: Json) -> Reply:
    content = _message_of(completion).get("content")
    return Reply(
        text=content if isinstance(content, str) else None,
        finish_reason=completion["choices"][0].get("finish_reason"),
        prompt_tokens=(completion.get("usage") or {}).get("prompt_tokens"),
    )


def _calls_of(completion: Json) -> list[Call]:
    calls = _message_of(completion).get("tool_calls") or []
    return [_to_call(call.get("function") or {}) for call in calls]


def _to_call(function: Json) -> Call:
    name = function.get("name") or ""
    try:
        return Call(name=name, arguments=_json.loads(function.get("arguments") or "{}"))
    except (TypeError, ValueError):
        return Call(name=name, arguments=None)
