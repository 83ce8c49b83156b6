"""`tooladapter serve`: the proxy, under uvicorn."""

import argparse
import gc
import inspect
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from .._errors import ToolAdapterError
from .._extras import require
from .flags import add_options, given_options, read_flag

_LEVELS = ("debug", "info", "warning", "error")
# Longer than load balancers keep an idle connection, so that they are the ones to close it.
_IDLE_SECONDS = 75
# A worker that is unresponsive for this long is replaced, and its streams are lost.
_HUNG_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "server options", "Each can also be set in the environment, as TOOLADAPTER_UPSTREAM is."
    )

    def add(name: str, read: Callable[[str], object], looks: str, default: str, does: str) -> None:
        given = os.environ.get(f"TOOLADAPTER_{name.upper().replace('-', '_')}") or default
        group.add_argument(
            f"--{name}",
            type=_expecting(looks, read),
            metavar=looks,
            default=given,
            required=not given,
            help=f"{does} (default: {default})" if default else does,
        )

    add("upstream", str, "URL", "", "the endpoint's base URL, such as http://localhost:8080/v1")
    add("host", str, "HOST", "127.0.0.1", "the address to listen on")
    add("port", _within(0, 65535), "0-65535", "8787", "the port to listen on; 0 takes a free one")
    add("workers", _within(1, 1024), "1-1024", "1", "processes")
    add("timeout", _seconds, "SECONDS|none", "600", "how long upstream may be silent")
    add("drain-timeout", _seconds, "SECONDS|none", "none", "how long SIGTERM waits for streams")
    add("max-body-bytes", int, "N", str(64 << 20), "the largest request body")
    add("adapt-tools", read_flag, "true|false", "true", "false for a model with native tools")
    add("log-level", _level, "|".join(_LEVELS), "warning", "info logs each request")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..server import create_app

    uvicorn = require("uvicorn", extra="serve")
    names = ("upstream", "timeout", "max_body_bytes", "adapt_tools")
    settings = {name: getattr(arguments, name) for name in names} | given_options(arguments)
    create_app(**settings)  # A bad option is reported once, and before anything listens.
    listener = _listener(arguments.host, arguments.port)
    _set_up_logging(arguments.log_level)
    config = uvicorn.Config(
        partial(_worker_app, arguments.log_level, settings),
        factory=True,
        workers=arguments.workers,
        log_config=None,
        ws="none",
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_worker_healthcheck=_HUNG_SECONDS,
        timeout_graceful_shutdown=arguments.drain_timeout,
    )
    _allow_many_sockets()
    # uvicorn raises the signal again once it has drained, which would look like a failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with listener:
        host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
        print(f"Serving http://{host}:{listener.getsockname()[1]}/v1", file=sys.stderr, flush=True)
        if arguments.workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            _run_workers(config, listener)
    return 0


def _worker_app(log_level: str, settings: dict[str, Any]) -> Any:
    from ..server import create_app

    _set_up_logging(log_level)
    app = create_app(**settings)
    gc.freeze()  # A full collection stops every stream, and most of it would go on modules.
    return app


def _set_up_logging(level: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for name in ("tooladapter", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())


def _run_workers(config: Any, listener: socket.socket) -> None:
    from uvicorn import Server
    from uvicorn.supervisors import Multiprocess

    from ..server._metrics import SHARED_DIRECTORY

    class Workers(Multiprocess):
        def terminate_all(self) -> None:
            # Left open, it would take connections that nobody serves while streams drain.
            listener.close()
            super().terminate_all()

    is_older = "target" in inspect.signature(Multiprocess).parameters
    target: dict[str, Any] = {"target": Server(config).run} if is_older else {}
    with TemporaryDirectory(prefix="tooladapter-metrics-") as directory:
        os.environ[SHARED_DIRECTORY] = directory
        Workers(config, sockets=[listener], **target).run()


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ToolAdapterError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Connections inherit this. Without it, a token could wait for the last one's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_many_sockets() -> None:
    """A stream takes two, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 16)), hard))


def _expecting(looks: str, read: Callable[[str], object]) -> Callable[[str], object]:
    def checked(text: str) -> object:
        try:
            return read(text)
        except (KeyError, ValueError):
            raise argparse.ArgumentTypeError(f"expected {looks}, not {text!r}") from None

    return checked


def _within(lowest: int, highest: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not lowest <= int(text) <= highest:
            raise ValueError(text)
        return int(text)

    return read


def _seconds(text: str) -> float | None:
    if text.lower() == "none":
        return None
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def _level(text: str) -> str:
    return _LEVELS[_LEVELS.index(text.lower())]
