"""llama.cpp's server, which renders at `/apply-template`."""

from collections.abc import Sequence
from urllib.parse import urlencode

from ..._json import Json
from .driver import Driver, Fetch, Prompt, first_count, member, required, texts, to_render


class LlamaServer(Driver):
    name, path = "llama-server", "/v1/completions"

    async def describe(self, fetch: Fetch) -> None:
        # A router needs the model's name, and a server of one model ignores it.
        query = urlencode({"model": self.model}, errors="replace") if self.model else ""
        props = await fetch(f"/props?{query}".removesuffix("?"))
        template = required(props, "chat_template", str)
        self.source = member(props, "chat_template_tool_use", str, template)
        self.end_tokens, self.other_tokens = map(texts, map(props.get, ("eos_token", "bos_token")))
        length = member(props, "default_generation_settings", dict, {}).get("n_ctx")
        length = first_count(length, self.facts.context_length)
        self.facts = self.facts._replace(context_length=length)

    async def render(self, fetch: Fetch, request: Json) -> Prompt:
        # The text has no BOS, and gets one as a prompt.
        return required(await fetch("/apply-template", to_render(request)), "prompt", str)

    def completion(self, request: Json, prompt: Prompt, kept_tokens: Sequence[str]) -> Json:
        kept = [*kept_tokens, *member(request, "preserved_tokens", list, [])]
        return super().completion(request, prompt, kept_tokens) | {"preserved_tokens": kept}

    def default_limit(self, prompt: Prompt) -> None:
        """The server's own applies, as it does in a chat."""
