"""Where a trace's lines go."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .._errors import InvalidRequestError
from .._json import Json, dump_bytes

Sink = Callable[[Json], object]
"""Takes each line of a trace."""


def sink_for(trace: "str | os.PathLike[str] | Sink") -> Sink:
    """The sink for the option `trace`. A file is created now, to show that it can be written."""
    if callable(trace):
        return trace
    try:
        path = Path(trace).expanduser().absolute()
        _append(path, b"")
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InvalidRequestError("trace", f"cannot write {trace}: {reason}") from None
    return partial(_append_line, path)


def _append_line(path: Path, line: Json) -> None:
    _append(path, dump_bytes(line) + b"\n")


def _append(path: Path, data: bytes) -> None:
    """One write to the end of the file, so that threads and processes cannot mix their lines.

    The file is opened each time, so it can be moved or removed while it is in use. Only its owner
    may read a new one, since it holds conversations.
    """
    with open(path, "ab", opener=partial(os.open, mode=0o600)) as file:
        file.write(data)
