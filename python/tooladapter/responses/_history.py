"""Input items as chat messages.

Responses lists reasoning, text, calls and outputs side by side. Chat wants one assistant message
for all that the model wrote at a time, with the results of its calls straight after it. So items
are gathered into turns, and the turns are laid out at the end.
"""

from .._errors import InvalidRequestError
from .._json import Json, dumps
from .._shapes import custom_arguments, text_part
from .._translation.fields import Fields, OnNotice, dropped
from .._translation.turns import Turn, add_aside, chat_messages, unknown_call_fields, with_status
from .._translation.unavailable import as_record, quoted
from ._content import read_parts
from ._items import Input
from ._tools import TOOL_SEARCH, Toolbox


def to_messages(input: Input, toolbox: Toolbox, on_notice: OnNotice) -> list[Json]:
    """The chat messages that say what `input` says."""
    if input.types[-1:] == ["compaction_trigger"]:
        problem = "the server cannot compact; ask for a summary in an ordinary message"
        raise InvalidRequestError(input.items[-1].path, problem)
    history = _History(toolbox, on_notice)
    for item_type, item in zip(input.types, input.items, strict=True):
        history.add(item_type, item)
    return chat_messages(history.turns)


class _History:
    def __init__(self, toolbox: Toolbox, on_notice: OnNotice) -> None:
        self.turns: list[Turn] = []
        self._toolbox = toolbox
        self._on_notice = on_notice
        self._unanswered: dict[str, tuple[Turn, int]] = {}
        """For each id, the latest turn to use it, and how many calls there await its results."""

    def add(self, item_type: str, item: Fields) -> None:
        match item_type:
            case "message":
                self._add_message(item)
            case "agent_message":
                self._add_agent_message(item)
            case "reasoning":
                self._add_reasoning(item)
            case "function_call":
                arguments = item.require("arguments", str) or "{}"
                self._add_call(item, self._toolbox.name_in("function", item), arguments)
            case "custom_tool_call":
                arguments = custom_arguments(item.require("input", str))
                self._add_call(item, self._toolbox.name_in("custom", item), arguments)
            case "function_call_output" | "custom_tool_call_output":
                output = item.data.get("output")
                if type(output) is not str:
                    output = read_parts(item, "output", self._on_notice)
                if "status" in item.data:
                    output = with_status(output, item.get("status", str))
                self._add_result(item, output)
            case "tool_search_call" if _is_run_by_client(item):
                self._add_call(item, self._toolbox.name_of(TOOL_SEARCH), _search_arguments(item))
            case "tool_search_output" if _is_run_by_client(item):
                found = ", ".join(self._toolbox.names_in(item))
                text = f"These tools can now be called: {found}" if found else "No tools found."
                self._add_result(item, text)
            case "additional_tools" | "tool_search_output" | "configuration_update":
                pass  # These change the tools and settings, and say nothing.
            case "item_reference":
                problem = "no items are stored; send the item itself in place of its id"
                raise InvalidRequestError(item.path, problem)
            case _:
                add_aside(self.turns, [as_record(item, self._on_notice)])

    def _add_agent_message(self, item: Fields) -> None:
        author, recipient = (quoted(item.get(key, str) or "") for key in ("author", "recipient"))
        heading = text_part(f"Message from the agent {author} to {recipient}:")
        add_aside(self.turns, [heading, *read_parts(item, "content", self._on_notice)])

    def _add_message(self, item: Fields) -> None:
        role = item.one_of("role", ("user", "assistant", "system", "developer"))
        if item.data.get("tool_calls"):
            raise item.error("tool_calls", "is chat's field; send function_call items instead")
        parts = read_parts(item, "content", self._on_notice)
        if role == "assistant":
            self._assistant_turn().parts += parts
        else:
            # Few endpoints know the developer role.
            self.turns.append(Turn("user" if role == "user" else "system"))
            self.turns[-1].parts = parts

    def _add_reasoning(self, item: Fields) -> None:
        parts = item.children("content") or item.children("summary")
        if texts := [text for part in parts if (text := part.require("text", str))]:
            self._assistant_turn().reasoning += texts
        elif item.data.get("encrypted_content"):
            self._on_notice(dropped(item.path, "encrypted reasoning"))

    def _add_call(self, item: Fields, name: str, arguments: str) -> None:
        call_id = item.name("call_id")
        function = {"name": name, "arguments": arguments}
        turn = self._assistant_turn()
        latest, count = self._unanswered.get(call_id, (None, 0))
        self._unanswered[call_id] = turn, count + 1 if latest is turn else 1
        call = {"id": call_id, "type": "function", "function": function}
        if unknown := unknown_call_fields(item.data):
            call |= unknown
        turn.calls.append(call)

    def _add_result(self, item: Fields, content: str | list[Json]) -> None:
        if "name" in item.data and item.has("name") and not item.has("call_id"):
            call_id = ""
            result = {"role": "tool", "name": item.name(), "content": content}
        else:
            call_id = item.name("call_id")
            result = {"role": "tool", "tool_call_id": call_id, "content": content}
        turn, count = self._unanswered.pop(call_id, (None, 0))
        if turn is None:  # It answers no open call, and so stays where it is.
            self.turns.append(turn := Turn("tool"))
        elif count > 1:
            self._unanswered[call_id] = turn, count - 1
        turn.results.append(result)

    def _assistant_turn(self) -> Turn:
        turn = self.turns[-1] if self.turns else None
        if turn is None or turn.results or turn.role != "assistant":
            self.turns.append(turn := Turn("assistant"))
        return turn


def _is_run_by_client(search: Fields) -> bool:
    return search.get("execution", str) != "server" and search.has("call_id")


def _search_arguments(call: Fields) -> str:
    arguments = call.data.get("arguments")
    return arguments if isinstance(arguments, str) else dumps(call.child("arguments").data)
