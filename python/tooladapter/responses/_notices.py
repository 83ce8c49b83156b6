"""Telling the caller what a translation lost."""

from collections.abc import Callable

from .._core import Notice
from .._observer import LOGGER, Observer

OnNotice = Callable[[Notice], object]

log_notice: OnNotice = Observer(LOGGER).notice


def dropped(path: str, what: str) -> Notice:
    """The notice for a part of a request that chat completions cannot express."""
    return Notice("unsupported", f"{path} was dropped: chat completions cannot carry {what}")
