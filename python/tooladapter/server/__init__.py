"""The proxy as an ASGI app, for clients in any language. It needs the extra `serve`."""

from .._extras import require as _require

for _module in ("starlette", "aiohttp", "prometheus_client"):
    _require(_module, extra="serve")

from ._app import create_app  # noqa: E402

__all__ = ["create_app"]
