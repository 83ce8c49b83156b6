"""Pydantic models of OpenAI's chat requests, for type checking and for validating a request.

They are optional: tooladapter accepts one wherever it accepts a dict, and never converts a dict to
one. They keep unknown fields. Building one raises a `ValidationError` that says what is wrong.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel, SerializeAsAny, model_validator

__all__ = ["AssistantMessage", "ChatRequest", "Message", "Tool", "ToolChoice"]

_Name = Annotated[str, Field(min_length=1)]


class _Shape(BaseModel):
    model_config = ConfigDict(extra="allow")


class _Tagged(_Shape):
    """Its `type` names the field that holds the rest."""

    type: str = "function"

    @model_validator(mode="after")
    def _check_body(self) -> "_Tagged":
        if self.type in type(self).model_fields and getattr(self, self.type) is None:
            raise ValueError(f"type {self.type!r} needs a {self.type!r} field")
        # The wire format needs it even where it was left to its default.
        self.model_fields_set.add("type")
        return self


class _Function(_Shape):
    name: _Name
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class _Custom(_Shape):
    name: _Name
    description: str | None = None
    format: dict[str, Any] | None = None


class Tool(_Tagged):
    """A function tool, or a custom (free-text) one."""

    function: _Function | None = None
    custom: _Custom | None = None


class _AllowedTools(_Shape):
    mode: Literal["auto", "required"]
    tools: list[Tool]


class _NamedChoice(Tool):
    type: Literal["function", "custom", "allowed_tools"] = "function"
    allowed_tools: _AllowedTools | None = None


class ToolChoice(RootModel[Literal["none", "auto", "required"] | _NamedChoice]):
    """A `tool_choice`: `"none"`, `"auto"`, `"required"`, a named tool, or `allowed_tools`."""


class _FunctionCall(_Shape):
    name: _Name
    arguments: str = "{}"


class _CustomCall(_Shape):
    name: _Name
    input: str


class _Call(_Tagged):
    id: str
    type: Literal["function", "custom"] = "function"
    function: _FunctionCall | None = None
    custom: _CustomCall | None = None


class Message(_Shape):
    """A chat message of any role. One with the role `tool` must have a `tool_call_id`."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None
    name: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    function_call: _FunctionCall | None = None

    @model_validator(mode="after")
    def _check_role(self) -> "Message":
        if self.role == "tool" and self.tool_call_id is None:
            raise ValueError("a tool message needs the tool_call_id of the call that it answers")
        if self.role != "assistant" and (self.tool_calls or self.function_call):
            raise ValueError("only an assistant message can hold calls")
        self.model_fields_set.add("role")
        return self


class AssistantMessage(Message):
    """The model's message, such as `Turn.to_openai_message()` gives."""

    role: Literal["assistant"] = "assistant"
    reasoning_content: str | None = None


class ChatRequest(_Shape):
    """A chat completions request. Only `messages` is required."""

    messages: list[SerializeAsAny[Message]]
    model: str | None = None
    tools: list[Tool] | None = None
    tool_choice: ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    functions: list[_Function] | None = None
    function_call: Literal["none", "auto"] | _Function | None = None
    response_format: dict[str, Any] | None = None
    stream: bool | None = None
