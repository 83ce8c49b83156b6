"""An error inside a reply whose status was 200: an error event, or a body that holds only that.

Within the chain it is an exception like any other. If no hook catches it, it leaves as it came.
"""

from .._errors import UpstreamError
from .._json import Json, dump_bytes
from .._streams import Stage

_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "tool_choice_error": 422,
    "output_format_error": 422,
    "rate_limit_error": 429,
}


class ReportedError(UpstreamError):
    def __init__(self, report: Json) -> None:
        headers = {"content-type": "application/json"}
        super().__init__(_status(report["error"]), headers, dump_bytes(report))
        self.report = report

    def __str__(self) -> str:
        return f"the reply holds an error, which stands for status {self.status_code}"


def _status(error: object) -> int:
    if not isinstance(error, dict):
        return 502
    code = str(error.get("code"))
    if len(code) == 3 and code.isdecimal() and code[0] in "45":
        return int(code)
    return _STATUSES.get(str(error.get("type")), 502)


class Raise(Stage[Json, Json]):
    def feed(self, chunk: Json) -> list[Json]:
        if not chunk.get("error"):
            return [chunk]
        self.is_done, self.error = True, ReportedError(chunk)
        return []


class Report(Stage[Json, Json]):
    def fail(self, error: Exception) -> list[Json]:
        return [error.report] if isinstance(error, ReportedError) else super().fail(error)
