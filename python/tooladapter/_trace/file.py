"""Where a trace's lines go."""

import io
import os
import stat
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._errors import InvalidRequestError
from .._json import Json, dump_bytes

Sink = Callable[[Json], object]
"""Takes each line of a trace."""

# Only its owner may read a new file, since it holds conversations.
_PERMISSIONS = 0o600


def sink_for(trace: "str | os.PathLike[str] | Sink") -> Sink:
    """The sink for the option `trace`. A file is created now, to show that it can be written."""
    if callable(trace):
        return trace
    try:
        return _TraceFile(Path(trace).expanduser().absolute())
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InvalidRequestError("trace", f"cannot write {trace}: {reason}") from None


class _TraceFile:
    """Appends whole lines to a file or a pipe that other threads and processes may share.

    It is opened for each line, so a file can be moved or removed while it is in use.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, _PERMISSIONS)
        if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            # A pipe's reader stops as soon as there is no writer.
            weakref.finalize(self, os.close, descriptor)
        else:
            os.close(descriptor)

    def __call__(self, line: Json) -> None:
        data = dump_bytes(line) + b"\n"
        with _locked(self._path) as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            rest = memoryview(b"\n" + data if size and self._ends_inside_a_line() else data)
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError:
                with suppress(OSError):  # A full disk takes a part of the line.
                    file.truncate(size)
                raise

    def _ends_inside_a_line(self) -> bool:
        """A writer that was killed leaves the file so."""
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) != b"\n"
        return False


@contextmanager
def _locked(path: Path) -> Iterator[io.FileIO]:
    """The file, open to append. Without the lock, a pipe would mix lines of over 4 KiB."""
    if sys.platform == "win32":
        with io.FileIO(path, "a") as file:
            yield file
        return
    import fcntl

    def open_at_once(name: str, flags: int) -> int:
        """A pipe whose reader has gone is an error, where a plain open would wait for ever."""
        return os.open(name, flags | os.O_NONBLOCK, _PERMISSIONS)

    with io.FileIO(path, "a", opener=open_at_once) as file:
        os.set_blocking(file.fileno(), True)
        with suppress(OSError):  # Some file systems have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield file
        finally:
            with suppress(OSError):  # Closing would not release it if the process has forked.
                fcntl.flock(file, fcntl.LOCK_UN)
