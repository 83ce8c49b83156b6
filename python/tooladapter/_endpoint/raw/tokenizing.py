"""vLLM and SGLang, which render a chat as token ids. Sent back as ids, they get no second BOS."""

from collections.abc import Sequence
from typing import ClassVar

from ..._errors import UpstreamError
from ..._json import Json
from .driver import (
    Driver,
    Fetch,
    Prompt,
    member,
    required,
    texts,
    to_render,
    with_effort_as_variables,
)


class _Tokenizing(Driver):
    path = "/v1/completions"
    tokenize_path: ClassVar[str]
    whole_text: ClassVar[Json]
    """The fields that ask for the model's text as it wrote it."""

    async def render(self, fetch: Fetch, request: Json) -> Prompt:
        return required(await fetch(self.tokenize_path, to_render(request)), "tokens", list)

    async def encode(self, fetch: Fetch, text: str) -> Prompt:
        body = {"model": self.model, "prompt": text}
        return required(await fetch(self.tokenize_path, body), "tokens", list)

    def completion(self, request: Json, prompt: Prompt, kept_tokens: Sequence[str]) -> Json:
        return self.whole_text | super().completion(request, prompt, kept_tokens)

    def default_limit(self, prompt: Prompt) -> int | None:
        if (context := self.facts.context_length) is None:
            return super().default_limit(prompt)
        # SGLang keeps one token back. A prompt that leaves no room is the server's to refuse.
        return max(context - len(prompt) - 1, 1)


class Vllm(_Tokenizing):
    name, tokenize_path = "vLLM", "/tokenize"
    whole_text: ClassVar[Json] = {
        "skip_special_tokens": False,
        "spaces_between_special_tokens": False,
    }

    async def describe(self, fetch: Fetch) -> None:
        try:
            info = await fetch("/tokenizer_info")
        except UpstreamError as error:
            if error.status_code in (401, 429, 503):
                raise
            return  # The route is off by default, and only adds to the tokens.
        self.source = member(info, "chat_template", str, "")
        self.end_tokens, self.other_tokens = map(texts, map(info.get, ("eos_token", "bos_token")))

    async def render(self, fetch: Fetch, request: Json) -> Prompt:
        return await super().render(fetch, with_effort_as_variables(request))

    async def decode(self, fetch: Fetch, prompt: Prompt) -> str:
        body = {"model": self.model, "tokens": prompt}
        return required(await fetch("/detokenize", body), "prompt", str)


class Sglang(_Tokenizing):
    name, tokenize_path = "SGLang", "/v1/tokenize"
    whole_text: ClassVar[Json] = {"skip_special_tokens": False}

    async def decode(self, fetch: Fetch, prompt: Prompt) -> str:
        body = {"model": self.model, "tokens": prompt} | self.whole_text
        return required(await fetch("/v1/detokenize", body), "text", str)
