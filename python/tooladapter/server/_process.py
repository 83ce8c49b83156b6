"""Runs the proxy under uvicorn, in this process or in several workers."""

import asyncio
import gc
import inspect
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.applications import Starlette
from uvicorn.supervisors import Multiprocess

from .._errors import ToolAdapterError
from ._app import create_app
from ._connection import Connection
from ._metrics import SHARED_DIRECTORY

# Longer than load balancers keep an idle connection, so that they are the ones to close it.
_IDLE_SECONDS = 75
# A worker that is unresponsive for this long is replaced, and its streams are lost.
_HUNG_SECONDS = 60
# How long a worker may outlive its parent, to tell its callers that it is stopping.
_ORPHAN_SECONDS = 5
_KEPT_FREE_BYTES = 32 << 20


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ToolAdapterError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Connections inherit this. Without it, a token could wait for the last one's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # uvicorn raises the signal again once it has drained, which would look like a failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    return listener


def serve(
    listener: socket.socket,
    settings: dict[str, Any],
    *,
    workers: int,
    drain_timeout: Any,
    log_level: str,
) -> None:
    """Serves until SIGTERM or SIGINT. `settings` are the arguments of `create_app`."""
    connection: Any = partial(Connection, settings["request_timeout"], settings["timeout"])
    config = uvicorn.Config(
        partial(_worker_app, log_level, settings),
        factory=True,
        workers=workers,
        log_config=None,
        http=connection,
        ws="none",
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_worker_healthcheck=_HUNG_SECONDS,
        timeout_graceful_shutdown=drain_timeout,
    )
    _allow_many_sockets()
    if workers == 1:
        uvicorn.Server(config).run([listener])
    else:
        _run_workers(config, listener)


def set_up_logging(level: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for name in ("tooladapter", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())
    logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)
    logging.getLogger("uvicorn.access").addFilter(_drop_query)


def _drop_query(record: logging.LogRecord) -> bool:
    """Takes the query out of a line of the access log, since some clients put their key there."""
    if isinstance(record.args, tuple):
        record.args = tuple(a.partition("?")[0] if isinstance(a, str) else a for a in record.args)
    return True


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """uvicorn says how many requests it cancels, and would add a traceback for each."""
    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)


def _worker_app(log_level: str, settings: dict[str, Any]) -> Starlette:
    set_up_logging(log_level)
    app = create_app(**settings)
    if multiprocessing.parent_process() is not None:
        arguments = app, asyncio.get_running_loop()
        threading.Thread(target=_end_with_parent, args=arguments, daemon=True).start()
    gc.freeze()  # A full collection stops every stream, and most of it would go on modules.
    _keep_freed_memory()
    return app


def _keep_freed_memory() -> None:
    """Stops glibc from giving a long request's memory back, only to fault it in for the next.

    It keeps up to twice the largest block that has been freed (see `M_MMAP_THRESHOLD` in mallopt's
    manual). This block's pages are never touched, so it costs nothing with any allocator.
    """
    bytes(_KEPT_FREE_BYTES // 2)


def _end_with_parent(app: Starlette, loop: asyncio.AbstractEventLoop) -> None:
    """A parent that is killed cannot stop its workers, which would keep the port."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    signal.raise_signal(signal.SIGTERM)
    with suppress(RuntimeError):  # The loop has ended already.
        loop.call_soon_threadsafe(app.state.requests.cancel)
    time.sleep(_ORPHAN_SECONDS)
    os._exit(1)


def _run_workers(config: Any, listener: socket.socket) -> None:
    class Workers(Multiprocess):
        def terminate_all(self) -> None:
            # Left open, it would take connections that nobody serves while streams drain.
            listener.close()
            super().terminate_all()

    is_older = "target" in inspect.signature(Multiprocess).parameters
    target: dict[str, Any] = {"target": uvicorn.Server(config).run} if is_older else {}
    with TemporaryDirectory(prefix="tooladapter-metrics-") as directory:
        os.environ[SHARED_DIRECTORY] = directory
        Workers(config, sockets=[listener], **target).run()


def _allow_many_sockets() -> None:
    """A stream takes two, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 16)), hard))
