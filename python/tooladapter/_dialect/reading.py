"""Compiles a protocol for the scanner, so that whatever is taught is read.

The built-in tables mend more slips than a compiled format can, so a format is compiled only if
they fail to read its made-up calls. It is then accepted only if those calls come back exactly.
"""

import logging
from collections.abc import Sequence

from .._core import CompiledDialect, ToolCall, Toolset, parse
from .._errors import InvalidRequestError
from .._json import Json, dumps, loads
from .protocol import Protocol, trial_calls
from .record import Dialect
from .shipped import DIALECTS

_Call = tuple[str, Json]

_PLAIN: list[_Call] = [("find_city", {"near": "Oslo", "kind": "port"})]
_SEVERAL: list[_Call] = [*_PLAIN, ("get_time", {}), *_PLAIN]
_AWKWARD: list[_Call] = [
    (
        "save_note",
        {"text": ' a "b" \\n\nc, {é}\n', "count": -1.5, "tags": [{"k": [True, None]}, "d"]},
    )
]
_TYPES = {"near": "string", "kind": "string", "text": "string", "count": "number", "tags": "array"}
_TOOLS = Toolset(
    {"name": name, "parameters": {"properties": {key: {"type": _TYPES[key]} for key in arguments}}}
    for name, arguments in dict([*_SEVERAL, *_AWKWARD]).items()
)


def compiled(protocol: object) -> CompiledDialect:
    """What the scanner needs to read the calls of `protocol`, which is a `Protocol` or a name.

    It is worked out once and kept on the protocol, where the core looks for it first.
    """
    protocol = DIALECTS.get(protocol) if isinstance(protocol, str) else protocol
    if not isinstance(protocol, Protocol):
        names = ", ".join(map(repr, DIALECTS))
        raise InvalidRequestError("protocol", f"must be a Dialect, a Protocol or one of {names}")
    found = vars(protocol).get("_compiled")
    if found is None:
        compile = _compile_dialect if isinstance(protocol, Dialect) else _compile_subclass
        found = vars(protocol)["_compiled"] = compile(protocol)  # type: ignore[arg-type]
    return found


def _compile_dialect(dialect: Dialect) -> CompiledDialect:
    known = CompiledDialect(dialect, has_known_markup=True)
    if _reads_back(dialect, known, [_SEVERAL, _AWKWARD]):
        return known
    try:
        learned = CompiledDialect(dialect)
        if _reads_back(dialect, learned, [_SEVERAL, _AWKWARD]):
            return learned
        raise InvalidRequestError("protocol", "writes calls that cannot be read back exactly")
    except InvalidRequestError:
        if _reads_back(dialect, known, [_PLAIN, _AWKWARD], is_strict=False):
            return known
        raise


def _compile_subclass(protocol: Protocol) -> CompiledDialect:
    """Its code may write awkward values in a way of its own, so only plain calls are tried."""
    built_in = CompiledDialect()
    if _reads_back(protocol, built_in, [_PLAIN]):
        return built_in
    from .derive import dialect_of  # It is slow to import.

    problem = "writes calls that cannot be read back; describe its format as a Dialect"
    shows_arguments = "Oslo" in trial_calls(protocol, _as_calls(_PLAIN))
    try:
        dialect = dialect_of(protocol) if shows_arguments else None
        if dialect and _reads_back(protocol, compiled(dialect), [_PLAIN], is_strict=False):
            vars(protocol)["_derived"] = dialect
            return compiled(dialect)
    except InvalidRequestError as error:
        problem = error.problem
    if _reads_back(protocol, built_in, [_PLAIN], is_strict=False):
        return built_in
    # Past calls need not be in the format that is taught: they may be a summary, for one.
    taught = parse(protocol.render_instructions(""), starts_in_reasoning=False)
    if shows_arguments and not (taught.tool_calls or taught.notices):
        raise InvalidRequestError("protocol", problem)
    message = "%s shows no call that can be read back, so only the built-in formats are read"
    logging.getLogger("tooladapter").warning(message, type(protocol).__name__)
    return built_in


def derived_dialect(protocol: Protocol) -> Dialect | None:
    """The dialect by which a subclass's calls are read, unless the built-in tables read them."""
    compiled(protocol)
    return vars(protocol).get("_derived")


def _as_calls(calls: list[_Call]) -> list[ToolCall]:
    return [ToolCall("call00001", name, dumps(arguments)) for name, arguments in calls]


def _reads_back(
    protocol: Protocol,
    reading: CompiledDialect,
    turns: Sequence[list[_Call]],
    *,
    is_strict: bool = True,
) -> bool:
    """Whether each turn's calls are read as they were written. If `is_strict`, nothing else is."""
    for calls in turns:
        text = trial_calls(protocol, _as_calls(calls))
        turn = parse(text, _TOOLS, protocol=reading, starts_in_reasoning=False)
        read = [(call.name, loads(call.arguments)) for call in turn.tool_calls]
        if read != calls or (is_strict and (turn.content or turn.notices)):
            return False
    return True
