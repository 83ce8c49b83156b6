"""Shows type checkers and editors every option in a function that takes `**options`.

The keywords are borrowed from the constructor of a dataclass, so no option is listed twice.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar

from ._settings import Options

_Keywords = ParamSpec("_Keywords")
_Client = TypeVar("_Client")
_Result = TypeVar("_Result")

if TYPE_CHECKING:
    from dataclasses import dataclass, field

    from .middleware import Middleware

    @dataclass(frozen=True, kw_only=True)
    class WrapOptions(Options):
        middleware: Iterable[Middleware] = ()
        adapt_tools: bool = True

    @dataclass(frozen=True, kw_only=True)
    class AppOptions(WrapOptions):
        upstream: str | None = field(default=None, kw_only=False)
        models: Mapping[str, Mapping[str, Any]] | None = None
        api_key: str | None = None
        allow_origins: Collection[str] = ()
        timeout: float | None = 600.0
        request_timeout: float | None = 30.0
        max_body_bytes: int = 64 << 20

else:
    WrapOptions = AppOptions = Options


class _Wrapper(Protocol[_Keywords]):
    def __call__(
        self, client: _Client, *none: _Keywords.args, **options: _Keywords.kwargs
    ) -> _Client: ...


def wraps_with(
    options: Callable[_Keywords, object],
) -> Callable[[Callable[..., Any]], _Wrapper[_Keywords]]:
    """Types a function that returns its first argument wrapped. It changes nothing at run time."""
    return lambda function: function


def takes(
    options: Callable[_Keywords, object],
) -> Callable[[Callable[..., _Result]], Callable[_Keywords, _Result]]:
    """Types a function whose arguments are those of `options`. It changes nothing at run time."""
    return lambda function: function
