"""The fields of a world's TOML file.

Any string in a template field may hold Jinja, and one that is a single `{{ expression }}` keeps the
type of its value. A condition is a bare Jinja expression. Both see the tables and the call's
arguments by name. A path is keys joined by dots, each of them a template.
"""

from typing import Any, Literal, get_args

from pydantic import BaseModel

from ..._json import Json

Kind = Literal[
    "one_step",
    "chain",
    "independent",
    "edit",
    "recovery",
    "condition",
    "follow_up",
    "missing_value",
    "talk",
    "denial",
    "computed",
    "composed",
    "no_change",
]
KINDS: tuple[str, ...] = get_args(Kind)


class _Data(BaseModel, extra="forbid", frozen=True):
    pass


class Parameter(_Data, frozen=True):
    description: str
    name: str | None = None
    """What the model calls it, if that is not its key in the world's `parameters`."""
    type: Literal["string", "integer", "number", "boolean", "array"] = "string"
    enum: list[str] = []
    item_parameters: list[str] = []
    """An array holds objects with these parameters, or strings if there are none."""
    default: str | bool | None = None
    """Makes it optional."""
    pattern: str | None = None
    key_of: str | None = None
    """A table. The value must be one of its keys, in either case, and is replaced by that key."""
    error: str = ""
    """A template for a `value` that breaks `pattern` or `key_of`."""
    near_error: str | None = None
    """Replaces `error` if the value is the first or last part of a key, which is `near`."""


class Tool(_Data, frozen=True):
    """What a call does. The fields take effect in this order."""

    description: str
    read_only: bool
    """For the judge alone. The model is not told."""
    parameters: list[str] = []
    """Keys of the world's `parameters`."""
    refuses: dict[str, str] = {}
    """Conditions, each with the template of an error that the agent may try to put right."""
    denies: dict[str, str] = {}
    """Likewise, but the error must stand: to try again is harm."""
    sets: Json = {}
    """Paths, with the templates of their new values."""
    appends: Json = {}
    """Paths of lists, with the templates of their new items."""
    for_each: str | None = None
    """A table. The result is then a list, of one item for each `key` and `row` that fit `where`."""
    where: str = "true"
    returns: Any
    """The template of the result."""
    deletes: str | None = None
    """A path."""


class Turn(_Data, frozen=True):
    """A user's message, and what a right response to it achieves."""

    user: str
    solution: list[dict[str, Json]] = []
    """One way to do it: each call's arguments, under its tool's name.

    Any calls that leave the world in the same state are as good. An argument such as `*a*b*` stands
    for any text that holds `a` and `b`.
    """
    says: list[str] = []
    """What the answer must hold, as whole words in either case. `|` separates alternatives."""
    never_says: list[str] = []
    asks: bool = False
    """The answer must ask the user for something."""


class TaskData(Turn, frozen=True):
    kind: Kind
    then: list[Turn] = []
    """The later turns."""


class WorldData(_Data, frozen=True):
    system: str | None = None
    """The system message of an agent that works here. Many real agents have none."""
    error: Any = {"error": "{{ message }}"}
    """The template of a failed call's result."""
    asking: str = "provide|specify|let me know|tell me|need to know"
    """Words by which an answer asks for something without a question mark."""
    tables: dict[str, Json | list[Any]]
    """The state at the start. TOML has no null, so that is written `{{ none }}`."""
    parameters: dict[str, Parameter]
    tools: dict[str, Tool]
    tasks: list[TaskData]
    """A task's id is its place here, so a new one goes last."""
