"""Servers that render prompts and complete raw ones, with the habits of the real ones."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from chatting import chunks, completion, event, sse

from tooladapter._dialect.template import ChatTemplate

TOKENS = ("<|bos|>", "<|turn|>", "<|over|>", "<|tool_call|>")
TEMPLATE = """\
{%- if tools %}<|turn|>tools
{{ tools | tojson }}<|over|>{% endif %}
{%- for message in messages %}<|turn|>{{ message.role }}
{% if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{% endif %}
{{- message.content or "" }}
{%- for call in message.tool_calls or [] %}<|tool_call|>\
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
{%- endfor %}<|over|>{% endfor %}
{%- if add_generation_prompt %}<|turn|>assistant
{% if enable_thinking %}<think>
{% endif %}{% endif %}"""
DROPS_CALLS = TEMPLATE.replace("message.tool_calls or []", "[]")
UNMARKED = "{% for message in messages %}{{ message.content }}\n{% endfor %}"
CONTEXT = 4000
_PIECE = re.compile("|".join([*map(re.escape, TOKENS), "."]), re.DOTALL)
_FIRST_SPECIAL = 0x110000


def own_call(name, /, **arguments):
    return f"<|tool_call|>{json.dumps({'name': name, 'arguments': arguments})}"


def encode(text):
    pieces = _PIECE.findall(text)
    return [_FIRST_SPECIAL + TOKENS.index(it) if it in TOKENS else ord(it) for it in pieces]


def decode(ids):
    return "".join(TOKENS[it - _FIRST_SPECIAL] if it >= _FIRST_SPECIAL else chr(it) for it in ids)


def error(status, message):
    return status, {"error": {"message": message, "code": status}}


class Hosted:
    """It has chat, whose template drops the tools, and `/completions`. A token is a character.

    `replies` are the model's texts in turn, and the last is repeated. `overrides` has answers to
    give instead, by path, as functions of the request that may return None.
    """

    owner, has_tools, default_limit = "acme", False, 16

    def __init__(self, *replies, template=TEMPLATE, overrides=None):
        self.replies, self.source, self.overrides = list(replies), template, overrides or {}
        self._template = ChatTemplate(template)
        self.seen = []
        """Every request, with its method, path, query, headers and body."""
        self.prompts, self.chats = [], []
        """The text of each raw prompt, and each chat request that was not a check."""

    def bodies(self, path):
        return [request.body for request in self.seen if request.path == path]

    def render(self, body):
        return self._template.render(body)

    def card(self):
        return {"id": "m", "owned_by": self.owner}

    def routes(self):
        return {
            "GET /v1/models": lambda _: {"data": [self.card()]},
            "POST /v1/chat/completions": self.chat,
            "POST /v1/completions": self.complete,
        }

    def chat(self, body):
        shown = body if self.has_tools else body | {"tools": None}
        count = len(self.render(shown | {"messages": list(map(_as_text, body["messages"]))}))
        is_check = body.get("max_tokens") == 1
        text = "." if is_check else self._next_reply()
        self.chats += [] if is_check else [body]
        if body.get("stream"):
            return sse(chunks(text))
        return completion(text) | {"usage": {"prompt_tokens": count}}

    def _next_reply(self):
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]

    def kept_tokens(self, body):
        return TOKENS

    def generate(self, prompt, limit, kept, stops=()):
        """The pieces of the reply, its finish reason, and the tokens read and written."""
        ids = [_FIRST_SPECIAL, *encode(prompt)] if isinstance(prompt, str) else prompt
        self.prompts.append(decode(ids))
        pieces = _PIECE.findall(f"{self._next_reply()}<|over|>")
        reason, pieces = "length" if len(pieces) > limit else "stop", pieces[:limit]
        shown = [it for it in pieces if (it in kept or it not in TOKENS) and it not in stops]
        return shown, reason, len(ids), len(pieces)

    def complete(self, body):
        limit = body.get("max_tokens") or self.default_limit
        arguments = body["prompt"], limit, self.kept_tokens(body), body.get("stop", ())
        replies = [self.generate(*arguments) for _ in range(body.get("n", 1))]
        read, written = replies[0][2], sum(reply[3] for reply in replies)
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        envelope = {"id": "cmpl-1", "object": "text_completion", "created": 1, "model": "m"}

        def entry(index, text, reason=None):
            return {"index": index, "text": text, "logprobs": None, "finish_reason": reason}

        if not body.get("stream"):
            choices = [entry(at, "".join(it[0]), it[1]) for at, it in enumerate(replies)]
            return envelope | {"choices": choices, "usage": usage}
        entries = [entry(at, piece) for at, it in enumerate(replies) for piece in it[0]]
        entries += [entry(at, "", it[1]) for at, it in enumerate(replies)]
        return sse(self.with_usage([envelope | {"choices": [it]} for it in entries], usage, body))

    def with_usage(self, stream, usage, body):
        is_wanted = body.get("stream_options", {}).get("include_usage")
        return [*stream, stream[-1] | {"choices": [], "usage": usage}] if is_wanted else stream

    @contextmanager
    def running(self, prefix=""):
        """`prefix` is the path under which a gateway has mounted the server."""
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.model, server.prefix = self, prefix
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
            try:
                yield SimpleNamespace(base_url=f"http://127.0.0.1:{server.server_port}{prefix}/v1")
            finally:
                server.shutdown()


class LlamaServer(Hosted):
    """It strips the special tokens that it is not told to keep, and always reports usage."""

    owner, has_tools, default_limit = "llamacpp", True, CONTEXT

    def card(self):
        return super().card() | {"id": "m.gguf", "meta": {"n_ctx": CONTEXT, "n_params": 8 * 10**9}}

    def routes(self):
        props = {"chat_template": self.source, "bos_token": "<|bos|>", "eos_token": "<|over|>"}
        return super().routes() | {
            "GET /props": lambda _: props,
            "POST /apply-template": self.apply,
        }

    def apply(self, body):
        if body["messages"][-1].get("tool_calls"):
            return error(400, "Cannot continue an assistant message that contains tool calls.")
        return {"prompt": self.render(body)}

    def kept_tokens(self, body):
        return body.get("preserved_tokens", ())

    def with_usage(self, stream, usage, body):
        return [*stream[:-1], stream[-1] | {"usage": usage}]


class Vllm(Hosted):
    """It was started without a parser, so its chat route refuses tools."""

    owner = "vllm"

    def card(self):
        return super().card() | {"max_model_len": CONTEXT}

    def routes(self):
        return super().routes() | {
            "POST /tokenize": self.tokenize,
            "POST /detokenize": lambda body: {"prompt": decode(body["tokens"])},
        }

    def tokenize(self, body):
        if body["model"] != "m":
            return error(404, f"The model `{body['model']}` does not exist.")
        return {"tokens": encode("<|bos|>" + (body.get("prompt") or self.render(body)))}

    def chat(self, body):
        refused = error(400, '"auto" tool choice requires --enable-auto-tool-choice')
        return refused if "tools" in body else super().chat(body)

    def kept_tokens(self, body):
        return () if body.get("skip_special_tokens", True) else set(TOKENS) - {"<|over|>"}

    def complete(self, body):
        if len(body["prompt"]) + body.get("max_tokens", 0) >= CONTEXT:
            return error(400, f"This model's maximum context length is {CONTEXT} tokens.")
        return super().complete(body)


class Sglang(Vllm):
    owner = "sglang"

    def routes(self):
        return Hosted.routes(self) | {
            "POST /v1/tokenize": self.tokenize,
            "POST /v1/detokenize": self.detokenize,
        }

    def detokenize(self, body):
        is_skipping = body.get("skip_special_tokens", True)
        ids = [it for it in body["tokens"] if it < _FIRST_SPECIAL or not is_skipping]
        return {"text": decode(ids)}


class Ollama(Hosted):
    """Unless it is told not to, it cuts a long conversation short."""

    owner, has_tools = "library", True

    def routes(self):
        info = {"general.parameter_count": 8 * 10**9, "llama.context_length": 131072}
        return super().routes() | {
            "GET /api/version": lambda _: {"version": "0.24.0"},
            "GET /api/ps": lambda _: {"models": [{"name": "m:latest", "context_length": CONTEXT}]},
            "POST /api/show": lambda _: {"template": "{{ .Prompt }}", "model_info": info},
            "POST /api/chat": self.render_only,
            "POST /api/generate": self.generate_raw,
            "POST /v1/completions": lambda _: error(400, "This would apply the template again."),
        }

    def render_only(self, body):
        assert (body["_debug_render_only"], body["truncate"]) == (True, False)
        calls = [call for it in body["messages"] for call in it.get("tool_calls", ())]
        if not all(isinstance(call["function"]["arguments"], dict) for call in calls):
            return 400, {"error": "cannot unmarshal string into tool call arguments"}
        return {"_debug_info": {"rendered_template": self.render(body)}}

    def generate_raw(self, body):
        assert (body["raw"], body["truncate"], body["shift"]) == (True, False, False)
        if len(body["prompt"]) > CONTEXT:
            return 400, {"error": "the input length exceeds the context length"}
        limit = body["options"].get("num_predict", CONTEXT)
        pieces, reason, read, written = self.generate(body["prompt"], limit, TOKENS, ["<|over|>"])
        last = {
            "done": True,
            "done_reason": reason,
            "prompt_eval_count": read,
            "eval_count": written,
        }
        if not body.get("stream", True):
            return last | {"response": "".join(pieces)}
        return lines(*({"response": it, "done": False} for it in pieces), last | {"response": ""})


SERVERS = [LlamaServer, Vllm, Sglang, Ollama]


def lines(*objects):
    return [event(it).removeprefix(b"data: ")[:-1] for it in objects]


def _as_text(message):
    is_parts = isinstance(message.get("content"), list)
    return message | {"content": str(message["content"])} if is_parts else message


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        model, length = self.server.model, int(self.headers.get("content-length", 0))
        path, _, query = self.path.partition("?")
        assert path.startswith(self.server.prefix)
        path, body = (
            path.removeprefix(self.server.prefix),
            json.loads(self.rfile.read(length) or "0"),
        )
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = SimpleNamespace(
            method=self.command, path=path, query=query, headers=headers, body=body
        )
        model.seen.append(request)
        route = model.routes().get(f"{self.command} {path}", lambda _: error(404, "Not Found"))
        answer = model.overrides.get(path, lambda _: None)(request) or route(body)
        self._send(*answer) if isinstance(answer, tuple) else self._send(200, answer)

    def do_POST(self):
        self.do_GET()

    def _send(self, status, answer, headers=None):
        if isinstance(answer, dict):
            kind, content = "application/json", json.dumps(answer).encode()
        else:
            content = b"".join(answer)
            kind = "application/x-ndjson" if content.startswith(b"{") else "text/event-stream"
        self.send_response(status)
        for name, value in ({"content-type": kind} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        """Tests have no use for an access log."""
