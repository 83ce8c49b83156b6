"""Endpoints that behave as real ones do, each with the faults that it is given."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

from chatting import chunk, completion, sse

from tooladapter.testing import Reply, ScriptedEndpoint


def refusal(status, message, **fields):
    return Reply(status=status, body={"error": {"message": message, **fields}})


def raw_refusal(status, body):
    headers = {"content-type": "application/json"}
    return Reply(status=status, headers=headers, body=[json.dumps(body).encode()])


def native_call(name, arguments, id="c1", **fields):
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = {"name": name, "arguments": arguments}
    return {"id": id, "type": "function", "function": function, **fields}


def has_system(request):
    return any(message["role"] == "system" for message in request["messages"])


@dataclass
class Server:
    """Counts the words that its template shows, and gives `replies` in turn, repeating the last.

    A reply is text, the fields of a message, or a function of the request that gives either.
    `refuses` gives the error that a request earns, if any. `drops` names what the template ignores.
    """

    replies: list = field(default_factory=lambda: ["Hello."])
    refuses: object = lambda request: None
    drops: tuple = ()
    counts_tokens: bool = True
    asked: list = field(default_factory=list)
    """The requests for more than one token, whether or not they were refused."""
    checks: list = field(default_factory=list)
    _answered: int = 0

    def __call__(self, request):
        is_check = request.get("max_tokens", request.get("max_completion_tokens")) == 1
        (self.checks if is_check else self.asked).append(request)
        if refused := self.refuses(request):
            return refused
        reply = "." if is_check else self.replies[min(self._answered, len(self.replies) - 1)]
        self._answered += not is_check
        reply = reply(request) if callable(reply) else reply
        message = {"content": reply} if isinstance(reply, str) else dict(reply)
        reason = message.pop("reason", "tool_calls" if "tool_calls" in message else "stop")
        if request.get("stream"):
            return Reply(
                body=sse([chunk(role="assistant"), *_deltas(message), chunk(reason=reason)])
            )
        usage = {"prompt_tokens": self._count(request)} if self.counts_tokens else None
        body = completion(message.pop("content", None), reason=reason, **message)
        return Reply(body=body | {"usage": usage})

    def _count(self, request):
        shown = [] if "tools" in self.drops else [json.dumps(request.get("tools", ""))]
        for message in request["messages"]:
            shown.append("<start> role <end>")
            if message["role"] not in self.drops:
                shown.append(str(message.get("content")))
            if "calls" not in self.drops:
                shown += [call["function"]["arguments"] for call in message.get("tool_calls", ())]
        return len(" ".join(shown).split())

    @contextmanager
    def running(self):
        with ScriptedEndpoint(self, refuse_tools=False) as endpoint:
            yield endpoint


def _deltas(message):
    if "reasoning" in message:
        yield chunk(reasoning=message["reasoning"])
    yield from map(chunk, message.get("content") or "")
    for index, call in enumerate(message.get("tool_calls", ())):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        yield chunk(tool_calls=[call | {"index": index, "function": {"name": name}}])
        for piece in arguments:
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
