"""A call's notices as JSON, within a bound."""

from .._core import Notice
from .._json import Json
from .._observer import Listener

_MOST_NOTICES = 100
_LONGEST_RAW = 2000


class NoticeList(Listener):
    def __init__(self) -> None:
        self._entries: list[Json] = []
        self._count = 0

    def __bool__(self) -> bool:
        return bool(self._entries)

    def on_notice(self, notice: Notice) -> None:
        self._count += 1
        if self._count > _MOST_NOTICES + 1:
            return
        if self._count > _MOST_NOTICES:
            notice = Notice(
                "limit", f"there are over {_MOST_NOTICES} notices; the rest are left out"
            )
        raw = notice.raw if len(notice.raw) <= _LONGEST_RAW else notice.raw[:_LONGEST_RAW] + "…"
        self._entries.append({"kind": notice.kind, "message": notice.message, "raw": raw})

    def take(self) -> list[Json]:
        """The notices since the last time."""
        entries, self._entries = self._entries, []
        return entries
