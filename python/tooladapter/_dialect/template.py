"""`ChatTemplate`: a model's Jinja template, compiled, with what can be learned from it."""

import json
import os
import time
from functools import cached_property, lru_cache
from typing import Any

from .._core import Jinja
from .._errors import InvalidRequestError
from .._json import Json, as_dict
from .facts import TemplateFacts
from .files import Source, read_source
from .probes import PROBES
from .shapes import Shape, find_shape, for_strict_template, in_shape

# Stands for an `eos_token` that was not given, so that its use can be told from the prompt.
_UNKNOWN_END = "<|eos_token_was_not_given|>"
_OF_THE_REQUEST = ("messages", "tools", "add_generation_prompt")


class OutOfStepsError(InvalidRequestError):
    """A rendering used all its steps. No other is tried, since each could cost as much."""


class ChatTemplate:
    """Renders chat requests as transformers' `apply_chat_template` does.

    `variables` are given to every rendering: `bos_token`, `eos_token`, `enable_thinking` and such.
    """

    def __init__(
        self, source: "str | os.PathLike[str] | ChatTemplate", /, **variables: Any
    ) -> None:
        read = source.source if isinstance(source, ChatTemplate) else read_source(source)
        given = {name: value for name, value in variables.items() if value is not None}
        self.source: Source = read._replace(variables=read.variables | _checked(given))
        self._jinja = _compiled(read.text)
        self._jinja_without_tools = _compiled(read.text_without_tools or read.text)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.source,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ChatTemplate) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.source.text)

    def __repr__(self) -> str:
        return f"<chat template of {len(self.source.text)} characters>"

    def render(self, request: Json, *, add_generation_prompt: bool = True) -> str:
        """The prompt for a request's `messages`, `tools` and `chat_template_kwargs`."""
        prompt = self._render(request, add_generation_prompt)
        if _UNKNOWN_END in prompt and _UNKNOWN_END not in json.dumps(request["messages"]):
            problem = "writes the model's eos_token, so give that in chat_template_kwargs"
            raise InvalidRequestError("chat_template", problem)
        return prompt

    @cached_property
    def facts(self) -> TemplateFacts:
        """They are learned when first asked for, and once for equal templates."""
        return _learned(self)

    def _learn(self) -> TemplateFacts:
        from .learn import learn  # Only this needs its many regular expressions.

        renderings = {
            name: self._render_probe(probe, self._shape) for name, probe in PROBES.items()
        }
        variables = self.source.variables
        tokens = [v for k, v in variables.items() if k.endswith("_token") and isinstance(v, str)]
        facts = learn(renderings, source=self.source.text, tokens=tokens)
        return facts.without_token(_UNKNOWN_END)

    @cached_property
    def _shape(self) -> Shape:
        return find_shape(self._render_probe)

    def _render(self, request: Json, add_generation_prompt: bool) -> str:
        messages = [as_dict(m, f"messages[{at}]") for at, m in enumerate(request["messages"])]
        request = request | {"messages": messages, "add_generation_prompt": add_generation_prompt}
        # A template that drops a role which it does not know raises no error.
        if "developer" not in self.source.text:
            request["messages"] = [
                message | {"role": "system"} if message.get("role") == "developer" else message
                for message in messages
            ]
        try:
            return self._render_in(request, self._shape)
        except OutOfStepsError:
            raise
        except InvalidRequestError as refusal:
            mended = request | {"messages": for_strict_template(request["messages"])}
            try:
                return self._render_in(mended, self._shape._replace(reasoning_field=""))
            except InvalidRequestError:
                raise refusal from None

    def _render_probe(self, probe: Json, shape: Shape) -> str:
        try:
            return self._render_in(probe, shape)
        except OutOfStepsError:
            raise
        except InvalidRequestError:
            return ""

    def _render_in(self, request: Json, shape: Shape) -> str:
        tools = request.get("tools") or None
        variables = {"bos_token": "", "eos_token": _UNKNOWN_END, "documents": None}
        if shape.takes_functions:
            listing = json.dumps(tools or [], ensure_ascii=False)
            variables |= {"functions": listing, "datetime": time.strftime("%Y-%m-%d")}
        own = as_dict(request.get("chat_template_kwargs") or {}, "chat_template_kwargs")
        conversation = {
            "messages": [in_shape(message, shape) for message in request["messages"]],
            "tools": tools,
            "add_generation_prompt": request["add_generation_prompt"],
        }
        jinja = self._jinja if tools else self._jinja_without_tools
        return jinja.render(variables | self.source.variables | _checked(own) | conversation)


def _checked(variables: Json) -> Json:
    for name in (*_OF_THE_REQUEST, "chat_template"):
        if name in variables:
            raise InvalidRequestError("chat_template_kwargs", f"cannot set {name}")
    return variables


@lru_cache(16)
def _compiled(text: str) -> Jinja:
    try:
        return Jinja(text)
    except UnicodeEncodeError:
        raise InvalidRequestError("chat_template", "holds a lone surrogate") from None


_learned = lru_cache(16)(ChatTemplate._learn)


def _restored(source: Source) -> ChatTemplate:
    templates = [{"name": "tool_use", "template": source.text}]
    templates.append({"name": "default", "template": source.text_without_tools or source.text})
    return ChatTemplate(json.dumps({"chat_template": templates}), **source.variables)
