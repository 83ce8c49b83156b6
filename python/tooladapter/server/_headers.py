"""Which headers cross the proxy. All do, but for those named here."""

from collections.abc import Iterable, Iterator, Mapping

from .._http.messages import Headers, without

_OF_ONE_CONNECTION = b"""
    connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer
    transfer-encoding upgrade content-encoding content-length
"""
# Cookies belong to the origin that the caller sees, which may be an app that mounts this one.
_NOT_SENT = frozenset((_OF_ONE_CONNECTION + b"accept-encoding cookie expect host origin").split())
_NOT_RETURNED = frozenset((_OF_ONE_CONNECTION + b"alt-svc date server set-cookie").split())


class ReplyHeaders(Mapping[str, str]):
    """Upstream's headers, which are looked up without regard to case. `raw` has their bytes."""

    def __init__(self, raw: Headers) -> None:
        self.raw = raw
        self._values: dict[str, list[str]] = {}
        for name, value in as_text(raw):
            self._values.setdefault(name.lower(), []).append(value)

    def __getitem__(self, name: str) -> str:
        return ", ".join(self._values[name.lower()])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def as_text(headers: Headers) -> list[tuple[str, str]]:
    try:
        return [(name.decode(), value.decode()) for name, value in headers]
    except UnicodeDecodeError:
        return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def for_upstream(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return _without(_NOT_SENT, headers)


def for_caller(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    # The proxy alone decides which web pages may read its answers.
    kept = _without(_NOT_RETURNED, headers)
    return [(name, value) for name, value in kept if not name.startswith(b"access-control-")]


def _without(names: frozenset[bytes], headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    lowered = [(name.lower(), value) for name, value in headers]
    listed = b",".join(value for name, value in lowered if name == b"connection")
    return without(names.union(name.strip().lower() for name in listed.split(b",")), lowered)
