"""The results file: a line of JSON for each result, written at once so that a run can resume."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from json import JSONDecodeError
from pathlib import Path

from pydantic import ValidationError

from .. import _json
from .._errors import ToolAdapterError
from .results import FORMAT_VERSION, Result

_LINE_START = b'{"key":"'


def read_results(path: Path) -> list[Result]:
    try:
        lines = path.read_bytes().removeprefix(BOM_UTF8).splitlines(keepends=True)
    except OSError as error:
        raise ToolAdapterError(f"cannot read {path}: {error.strerror}") from error
    if lines and lines[0].startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        # A run appends to the file, so reading another encoding would not be enough.
        raise ToolAdapterError(f"{path} has been saved as UTF-16; save it as UTF-8")
    if lines and _is_torn(lines[-1]):
        lines.pop()
    results = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                results.append(_read_result(_json.loads(line), path))
        except ValueError as error:
            problem = f"line {number} {_fault(error)}"
            if not any(other.startswith(_LINE_START) for other in lines) and not results:
                problem = f"{path} is not a results file of tooladapter eval: {problem}"
                raise ToolAdapterError(problem) from None
            advice = "Mend or delete that line; eval runs a missing item again"
            raise ToolAdapterError(f"{path}, {problem}. {advice}.") from None
    return results


def _read_result(line: object, path: Path) -> Result:
    version = line.get("version") if isinstance(line, dict) and "key" in line else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ToolAdapterError(f"{path} was written by a later release of tooladapter")
    return Result.model_validate(line)


def _fault(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return f"is not a result ({'.'.join(map(str, fault['loc'])) or 'it'}: {fault['msg']})"
    if isinstance(error, JSONDecodeError):
        return f"is not one whole JSON object (column {error.colno}: {error.msg})"
    return "is not UTF-8" if isinstance(error, UnicodeError) else f"cannot be read ({error})"


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        earlier = read_results(path) if path.exists() else []
        # A refusal says nothing about the model, and its cause may have been put right since.
        self._reusable = {result.key: result for result in earlier if not result.answer.refusal}
        # Appending nothing shows that the file can be written before any request is paid for.
        self._append(b"")
        self._end_last_line()

    def find(self, key: str) -> Result | None:
        return self._reusable.get(key)

    def add(self, result: Result) -> None:
        self._append(_json.dump_bytes(result.model_dump()) + b"\n")

    def _append(self, data: bytes) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(data)
        except OSError as error:
            raise ToolAdapterError(f"cannot write {self.path}: {error.strerror}") from error

    def _end_last_line(self) -> None:
        """Drops a torn last line, or ends a whole one that an editor left without its newline."""
        with self.path.open("r+b") as file:
            *_, last = b"", *file.read().removeprefix(BOM_UTF8).splitlines(keepends=True)
            if _is_torn(last):
                file.truncate(file.tell() - len(last))
            elif last and not last.endswith(b"\n"):
                file.write(b"\n")


def _is_torn(line: bytes) -> bool:
    """Whether this is a result whose writing was cut short, rather than some other file's text."""
    if line.endswith(b"\n") or not _LINE_START.startswith(line[: len(_LINE_START)]):
        return False
    try:
        _json.loads(line)
    except ValueError:
        return True
    return False
