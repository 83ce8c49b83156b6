"""Reads a failed call's exception: ours, or that of the SDK or HTTP client inside a callable."""

from collections.abc import Mapping

from .._chat.refusals import detail_of, status_of


def headers_of(error: Exception) -> dict[str, str]:
    """With their names in lower case."""
    headers = detail_of(error, "headers")
    return {k.lower(): v for k, v in headers.items()} if isinstance(headers, Mapping) else {}


def describe(error: Exception) -> str:
    """Fit for a log: an error's own message may quote the request."""
    status = status_of(error)
    return type(error).__name__ if status is None else f"status {status}"
