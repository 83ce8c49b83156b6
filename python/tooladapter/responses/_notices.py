"""Telling the caller what a translation lost."""

import logging
from collections.abc import Callable

from .._core import Notice

OnNotice = Callable[[Notice], object]

_logger = logging.getLogger("tooladapter")


def log_notice(notice: Notice) -> None:
    """The default listener. It leaves out `raw`, which may hold what a user or a model wrote."""
    _logger.warning("%s: %s", notice.kind, notice.message)


def dropped(path: str, what: str) -> Notice:
    """The notice for a part of a request that chat completions cannot express."""
    return Notice("unsupported", f"{path} was dropped: chat completions cannot carry {what}")
