"""Asks an endpoint which server it is, and for its model's template, context length and size.

Nothing is posted until a GET has shown which server this is, so an endpoint that knows only chat
completions sees no request with a body.
"""

import math
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from .._chat.refusals import complaint_of
from .._dialect import TemplateFacts
from .._dialect.probes import PROBES
from .._errors import UpstreamError
from .._json import Json, dicts
from .._plan import EndpointFacts
from .raw.driver import Driver, Fetch, member
from .raw.llama_server import LlamaServer
from .raw.ollama import Ollama
from .raw.tokenizing import Sglang, Vllm

Ask = Callable[[str, Json | None, float], Awaitable[Json]]
"""`Routes.ask` for one call."""

_BY_OWNER: dict[str, type[Driver]] = {"llamacpp": LlamaServer, "vllm": Vllm, "sglang": Sglang}
# A server of another kind may never answer a route that it does not have.
_SECONDS_FOR_A_GUESS = 10.0
_NO_SUCH_ROUTE = (404, 405, 410, 501)
# These may be due to the caller's key. Some gateways give them for any route that they lack.
_DENIED = (400, 401, 402, 403, 422)
# A template refuses a conversation by raising, which servers report with any of these.
_REFUSED = (400, 422, 500)
_OF_THE_MODEL = re.compile(r"\bmodel\b", re.IGNORECASE)
_NO_RENDERING = (
    "this endpoint does not render prompts, as llama-server, vLLM, SGLang and Ollama do. "
    "If it has a /completions route, give the model's template as chat_template"
)


class Discovery(NamedTuple):
    driver: Driver
    template: TemplateFacts | None = None
    """What the server's renderings have shown, if it was asked for any and gave them."""
    is_for_all: bool = True
    """If not, another key might be told more."""
    denial: UpstreamError | None = None
    """The endpoint's answer, if it would not even list its models for this key."""
    has_failed: bool = False
    """The endpoint did not answer, so it is not known whether its `/completions` is raw."""

    @property
    def facts(self) -> EndpointFacts:
        return self.driver.facts

    def template_problem(
        self, given: TemplateFacts | None = None, has_protocol: bool = False
    ) -> str:
        """Why no request can take the template route, or "" if one can.

        `given` are the facts of the user's own template. `has_protocol` says that they named one.
        """
        facts = given or self.template
        if facts is None or self.has_failed:
            return _NO_RENDERING
        if not facts.is_escapable:
            return (
                "the template's control tokens are not known, so a tool result could forge a turn"
            )
        if facts.shows_calls and facts.dialect is None and not has_protocol:
            return f"the template's format for calls could not be learned, because {facts.problem}"
        return ""


async def discover(ask: Ask, request: Json, *, learns_template: bool = True) -> Discovery:
    """An error that may pass, such as a 429 or a lost connection, is raised.

    Of `request`, only the model and the variables of its template are used.
    """
    model, denials = request.get("model"), list[UpstreamError]()

    async def fetch(path: str, body: Json | None = None) -> Json:
        return await ask(path, body, math.inf)

    async def guess(path: str, body: Json | None = None) -> Json:
        try:
            return await ask(path, body, _SECONDS_FOR_A_GUESS)
        except UpstreamError as error:
            if error.status_code in _DENIED:
                denials.append(error)
            elif not _is_absent(error):
                raise
            return {}

    cards = dicts((await guess("models")).get("data"))
    denial = denials[0] if denials else None
    owners = (_BY_OWNER.get(member(card, "owned_by", str, "")) for card in cards)
    kind = next(filter(None, owners), None) or await _kind_by_routes(guess)
    card = next(
        (it for it in cards if model in (it.get("id"), *member(it, "aliases", list, []))), {}
    )
    if kind is LlamaServer and len(cards) == 1:  # It answers to any name.
        card = cards[0]
    driver = kind(model, card)
    try:
        await driver.describe(fetch)
    except UpstreamError as error:
        if not _is_absent(error) or _is_unknown_model(error):
            raise
        driver = Driver(model, card)
    if not driver.name:
        return Discovery(driver, is_for_all=not denials, denial=denial)
    template = await _learn(driver, fetch, request) if learns_template else None
    await driver.describe_loaded(guess)
    return Discovery(driver, template)


async def _kind_by_routes(guess: Callable[[str], Awaitable[Json]]) -> type[Driver]:
    if isinstance((await guess("/props")).get("chat_template"), str):
        return LlamaServer
    # Ollama's list of models names their publishers, and not itself.
    return Ollama if (await guess("/api/version")).keys() == {"version"} else Driver


async def _learn(driver: Driver, fetch: Fetch, request: Json) -> TemplateFacts | None:
    """The server renders made-up conversations, so what is learned is what it really does."""
    from .._dialect.learn import learn  # It is slow to import.

    own = {key: request[key] for key in ("model", "chat_template_kwargs") if key in request}
    # Servers take a conversation that ends with the assistant's message as one to continue.
    probes = {name: probe | own for name, probe in PROBES.items() if probe["add_generation_prompt"]}
    try:
        renderings = {name: await _rendered(driver, fetch, it) for name, it in probes.items()}
        if not any(renderings.values()):  # It refuses tools, but may show its turns without them.
            for name, probe in probes.items():
                without = {key: value for key, value in probe.items() if key != "tools"}
                renderings[name] = await _rendered(driver, fetch, without)
    except UpstreamError as error:
        if not _is_absent(error) or _is_unknown_model(error):
            raise
        return None
    tokens = (*driver.end_tokens, *driver.other_tokens)
    return learn(renderings, source=driver.source, tokens=tokens)


async def _rendered(driver: Driver, fetch: Fetch, probe: Json) -> str | None:
    try:
        return await driver.decode(fetch, await driver.render(fetch, probe))
    except UpstreamError as error:
        if error.status_code not in _REFUSED:
            raise
        return None


def _is_absent(error: UpstreamError) -> bool:
    """The route is not there: it is missing, or redirects, or answers with something else."""
    is_junk = error.status_code == 502 and b'"upstream_malformed"' in error.body
    return is_junk or error.status_code in _NO_SUCH_ROUTE or error.status_code < 400


def _is_unknown_model(error: UpstreamError) -> bool:
    """It may be installed a moment later, so this is not remembered."""
    return error.status_code == 404 and bool(_OF_THE_MODEL.search(complaint_of(error)))
