"""Asks an endpoint a few short questions, to find the settings that suit it."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from .._chat import refusals
from .._core import ToolCall
from .._errors import ToolAdapterError, UpstreamError
from .._io.runtime import Send
from .._json import Json, dicts, loads
from .._plan import EndpointFacts
from .._shapes import TOKEN_LIMIT_REASONS, split_content
from .discovery import Ask, Discovery, discover
from .native_check import (
    LEAST_RISE_FOR_LONG_TEXT,
    LONG_TEXT,
    QUESTION,
    Finding,
    NativeCheck,
    Support,
    compared,
    message_of,
)

_SHORT_REPLY = 32
_THOUGHTFUL_REPLY = 512
_LONGEST_QUOTE = 160

_EXAMPLE = ToolCall("call00001", "save_note", '{"text": "Hello"}')
_SUM = {"role": "user", "content": "What is 2 + 2? Reply with only the number."}
_OPENER = re.compile(r"\s*(<(?:\w+:)?(?:think|thinking|thought)>|\[THINK\])")
_CLOSER = re.compile(r"</(?:\w+:)?think>")

# Nothing in the prompt hints at this answer, so only a grammar can produce it.
_FORCED_ANSWER = {"bird": "wren"}
_FORCED_SCHEMA = {
    "type": "object",
    "properties": {"bird": {"type": "string", "enum": ["wren"]}},
    "required": ["bird"],
    "additionalProperties": False,
}

# The markers with which Qwen, Mistral, Gemma 4 and Llama 3 begin a call.
_MARKERS = ("<tool_call>", "[TOOL_CALLS]", "<|tool_call>", "<|python_tag|>")
_ECHO = {"role": "user", "content": f"Repeat this line exactly: {' '.join(_MARKERS)}"}
_TOKEN = re.compile(r"<[^<>\s]{1,40}>|\[[A-Z_]{3,40}\]")


class Result(NamedTuple):
    """What one question showed."""

    verdict: str
    explanation: str
    options: Json = {}  # noqa: RUF012
    """The adapter's options that follow from it."""


class Probe:
    def __init__(self, send: Send, ask: Ask, request: Json) -> None:
        """`request` supplies the model, and any fields that the endpoint needs."""
        self._check, self._ask_route, self._request = NativeCheck(send, request), ask, request
        self._has_tools = self._is_native = self._reasons = False
        self._can_go_raw = False
        self.facts = EndpointFacts()
        """What the endpoint said of itself, once `run` has asked."""

    async def run(self, report: Callable[[str, Result], object]) -> Json:
        """Reports each result under its subject, and gives the options that suit the endpoint.

        The first request is as plain as any can be, so its failure is raised.
        """
        await self._check.prompt_tokens([QUESTION])
        for subject, result in await self._described():
            report(subject, result)
        questions: dict[str, Callable[[], Awaitable[Result]]] = {
            "Native tools": self._tools,
            "Past calls": self._history,
            "System message": self._system_message,
            "Reasoning": self._reasoning,
            "response_format": self._response_format,
            "Special tokens": self._special_tokens,
        }
        options: Json = {"mode": "prompt"}
        for subject, question in questions.items():
            try:
                result = await question()
            except UpstreamError as error:
                if not refusals.complaint_of(error):
                    raise
                status = error.status_code
                result = Result(
                    "unknown", f"The request failed with {status}: {quoted(message_of(error))}."
                )
            report(subject, result)
            options |= result.options
        # On that route the adapter sees each prompt, and needs to be told nothing of it.
        return {"mode": "template"} if self._can_go_raw and not self._is_native else options

    async def _described(self) -> list[tuple[str, Result]]:
        """What the endpoint says of itself. Many say nothing."""
        try:
            found = await discover(self._ask_route, self._request)
        except ToolAdapterError as error:
            return [("Server", Result("unknown", f"Asking for a description failed: {error}."))]
        server, length, size = self.facts = found.facts
        results = [("Server", Result(server, "It has a route for raw prompts."))] if server else []
        if length:
            explanation = "One request's prompt and reply must fit in this together."
            results.append(("Context", Result(f"{length:,} tokens", explanation)))
        if size:
            explanation = f"The model has {size:,} parameters."
            results.append(("Size", Result(f"{size / 1e9:.1f}B", explanation)))
        return [*results, *self._template(found)] if server else results

    def _template(self, found: Discovery) -> list[tuple[str, Result]]:
        facts, problem = found.template, found.template_problem()
        if facts is None or problem:
            explanation = f"mode='template' cannot be used, since {quoted(problem)}."
            return [("Chat template", Result("unusable", explanation))]
        self._can_go_raw = facts.lists_tools
        parts = {
            "tools": facts.lists_tools,
            "calls": facts.shows_calls,
            "results": facts.shows_results,
        }
        dropped = " and ".join(name for name, is_shown in parts.items() if not is_shown)
        opens = "opens" if facts.starts_in_reasoning else "does not open"
        explanation = (
            f"It has {len(facts.control_tokens)} control tokens, and {opens} the model's reasoning."
        )
        verdict = f"drops {dropped}" if dropped else "shows tools, calls and results"
        results = [("Chat template", Result(verdict, explanation))]
        if facts.dialect is not None:
            example = quoted(facts.dialect.render_calls([_EXAMPLE]))
            results.append(("Dialect", Result("learned", f"A call is written {example}.")))
        return results

    async def _tools(self) -> Result:
        finding = await self._check.tools()
        self._has_tools = finding.support is Support.SHOWN
        if self._has_tools:
            return _result(finding, "The model sees the tools of a request.")
        return _result(finding, "The adapter must put the tools in the prompt.")

    async def _history(self) -> Result:
        if not self._has_tools:
            return Result("not tried", "The adapter writes past calls into the prompt as well.")
        finding = await self._check.history()
        self._is_native = finding.support is Support.SHOWN
        if not self._is_native:
            route = "template" if self._can_go_raw else "prompt"
            return _result(finding, f"A tool loop would lose its history, so use the {route}.")
        advice = "Its own tools work, and the adapter can check the calls and rescue stray ones."
        return _result(finding, advice, mode="native")

    async def _system_message(self) -> Result:
        # Two are compared, since a template may have a long one of its own for when there is none.
        try:
            short, long = [
                await self._check.prompt_tokens([{"role": "system", "content": text}, QUESTION])
                for text in ("Be brief.", LONG_TEXT)
            ]
        except UpstreamError as error:
            complaint = refusals.complaint_of(error)
            if not refusals.SYSTEM_MESSAGE_OR_ROLES.search(complaint):
                raise
            finding = Finding(Support.REFUSED, message_of(error))
        else:
            finding = compared(short, long, LEAST_RISE_FOR_LONG_TEXT, "a longer one")
        if finding.support in (Support.REFUSED, Support.DROPPED):
            return _result(finding, "Its text must join the first user message.", system_role=False)
        return _result(finding, "Instructions can go there.")

    async def _reasoning(self) -> Result:
        # A reply that began inside the thinking block shows it only when the block ends.
        for most_tokens in (_SHORT_REPLY, _THOUGHTFUL_REPLY):
            reply = await self._ask(_SUM, most_tokens)
            self._reasons = True
            if reply.has_reasoning_field:
                return Result("split off", "The server sends it in a field of its own.")
            if opener := _OPENER.match(reply.text):
                return Result("opened by the model", f"The reply begins with {opener[1]}.")
            if closer := _CLOSER.search(reply.text):
                explanation = (
                    f"The reply has {closer[0]} and no opening tag. "
                    "A stream can be read rightly only if the adapter is told so."
                )
                return Result("opened by the template", explanation, {"starts_in_reasoning": True})
            if not reply.is_cut:
                self._reasons = False
                return Result("none", "The reply has no thinking block.")
        return Result("unknown", f"The reply had not ended after {_THOUGHTFUL_REPLY} tokens.")

    async def _response_format(self) -> Result:
        described = {"name": "answer", "strict": True, "schema": _FORCED_SCHEMA}
        try:
            reply = await self._ask(
                _SUM, self._room, response_format={"type": "json_schema", "json_schema": described}
            )
        except UpstreamError as error:
            complaint = refusals.complaint_of(error)
            if not (
                refusals.RESPONSE_FORMAT.search(complaint) or refusals.SCHEMA.search(complaint)
            ):
                raise
            return _result(
                Finding(Support.REFUSED, message_of(error)), "Leave constrain_calls off."
            )
        with suppress(ValueError):
            if loads(_CLOSER.split(reply.text)[-1]) == _FORCED_ANSWER:
                explanation = "The reply follows a schema that the prompt does not mention."
                if self._is_native:
                    return Result("enforced", explanation)
                advice = "The server can therefore make a required call well formed."
                return Result("enforced", f"{explanation} {advice}", {"constrain_calls": True})
        if reply.is_cut and self._reasons:
            return Result("unknown", "The model was still thinking at the token limit.")
        if reply.is_cut and reply.text.strip()[:1] in ("", "{"):
            return Result("unknown", "The reply was cut off before it could be judged.")
        return Result("ignored", f"The reply does not follow the schema: {quoted(reply.text)}.")

    async def _special_tokens(self) -> Result:
        usual = await self._ask(_ECHO, self._room)
        try:
            whole = await self._ask(_ECHO, self._room, skip_special_tokens=False)
        except UpstreamError as error:
            if "skip_special_tokens" not in refusals.complaint_of(error):
                raise
            return Result("no switch", "The endpoint refuses skip_special_tokens.")
        if stripped := sorted(set(_TOKEN.findall(whole.text)) - set(_TOKEN.findall(usual.text))):
            explanation = (
                f"The reply has {quoted(stripped[0])} only with skip_special_tokens: false. "
                "Without that, a call in the model's own format would lose its markers."
            )
            options = {} if self._is_native else {"keep_special_tokens": True}
            return Result("stripped", explanation, options)
        kept = sum(marker in usual.text for marker in _MARKERS)
        explanation = (
            f"The model repeated {kept} of {len(_MARKERS)} call markers, "
            "and skip_special_tokens: false reveals no more."
        )
        return Result("no loss seen" if kept else "unknown", explanation)

    @property
    def _room(self) -> int:
        return _THOUGHTFUL_REPLY if self._reasons else _SHORT_REPLY

    async def _ask(self, question: Json, most_tokens: int, **fields: object) -> "_Reply":
        completion = await self._check.complete([question], most_tokens, temperature=0, **fields)
        choices = dicts(completion.get("choices"))
        if not (choices and isinstance(message := choices[0].get("message"), dict)):
            raise ToolAdapterError("the endpoint's reply is not a chat completion")
        return _Reply(
            split_content(message.get("content"))[0],
            bool(message.get("reasoning_content") or message.get("reasoning")),
            choices[0].get("finish_reason") in TOKEN_LIMIT_REASONS,
        )


class _Reply(NamedTuple):
    text: str
    has_reasoning_field: bool
    is_cut: bool


_VERDICTS = {
    Support.SHOWN: "yes",
    Support.DROPPED: "dropped in silence",
    Support.REFUSED: "refused",
    Support.UNCOUNTED: "accepted, but perhaps dropped",
}


def _result(finding: Finding, consequence: str, **options: object) -> Result:
    evidence = finding.evidence
    if finding.support is Support.REFUSED:
        evidence = f"the endpoint said {quoted(evidence)}"
    explanation = f"{evidence[0].upper()}{evidence[1:]}. {consequence}"
    return Result(_VERDICTS[finding.support], explanation, options)


def quoted(text: str) -> str:
    """The start of an endpoint's words, with control characters escaped for a terminal."""
    text = " ".join(text.split())
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…")
