"""`tooladapter serve`: the proxy's flags, and the checks that are made before it listens."""

import argparse
import logging
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._errors import ToolAdapterError
from .._extras import require
from .._settings.checks import FLAG
from .flags import (
    OPTION_NAMES,
    add_options,
    given_options,
    key_from,
    unknown_variables,
    variable,
)

if TYPE_CHECKING:
    from ..server._routing import Target

_LEVELS = ("debug", "info", "warning", "error")

_logger = logging.getLogger("tooladapter.server")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "server options", "Each is also an environment variable, such as TOOLADAPTER_UPSTREAM."
    )
    names = ["allow_origin"]

    def add(name: str, read: Callable[[str], object], looks: str, default: str, does: str) -> None:
        names.append(name)
        group.add_argument(
            f"--{name}",
            type=_expecting(looks, read),
            metavar=looks,
            default=os.environ.get(variable(name)) or default or None,
            help=f"{does} (default: {default})" if default else does,
        )

    seconds = "SECONDS|none"
    add("upstream", str, "URL", "", "the endpoint's base URL, such as http://localhost:8080/v1")
    add("config", str, "FILE.toml", "", "a file with an endpoint and settings for each model")
    add("api-key-env", str, "VARIABLE", "", "the variable that holds a key that callers must send")
    group.add_argument(
        "--allow-origin",
        action="append",
        metavar="ORIGIN",
        help="a web page's origin that may call, such as https://app.example; can be repeated",
    )
    add("host", str, "HOST", "127.0.0.1", "the address to listen on")
    add("port", _within(0, 65535), "0-65535", "8787", "the port to listen on; 0 takes a free one")
    add("workers", _within(1, 1024), "1-1024", "1", "how many processes serve requests")
    add("timeout", read_seconds, seconds, "600", "how long the endpoint may be silent")
    add("request-timeout", read_seconds, seconds, "30", "how long a half-sent request may stall")
    add("drain-timeout", read_seconds, seconds, "none", "how long SIGTERM waits for open requests")
    add("max-body-bytes", int, "N", str(64 << 20), "the largest request body")
    add("adapt-tools", FLAG.read, FLAG.form, "true", "false leaves tools to the endpoint")
    add("log-level", _level, "|".join(_LEVELS), "warning", "info logs each request")
    add_options(parser)
    parser.set_defaults(variables=[variable(name) for name in (*names, *OPTION_NAMES)])


def run(arguments: argparse.Namespace) -> int:
    require("uvicorn", extra="serve")
    from ..server import _process, create_app
    from ..server._routing import table_name
    from .config import Config, read_config
    from .migration import without_idle_options

    config = read_config(arguments.config) if arguments.config else Config({}, [])
    # A variable that holds a key may have any name.
    known = [*arguments.variables, *config.key_variables, arguments.api_key_env or ""]
    warnings = unknown_variables(known)
    if not (arguments.upstream or config.models):
        raise ToolAdapterError("give --upstream URL, or --config FILE.toml with a [models] table")
    settings = _settings(arguments)
    settings["models"] = {
        pattern: without_idle_options(table_name(pattern), table, settings)
        for pattern, table in config.models.items()
    }
    # A bad option is reported once, and before anything listens.
    router = create_app(**settings).state.router
    for pattern, earlier in router.unreachable():
        warnings.append(f"the table for {pattern!r} is never used, since {earlier!r} comes first")
    if arguments.api_key_env is None:
        _check_exposure(arguments.host, router.targets)

    _process.set_up_logging(arguments.log_level)
    with _process.listen(arguments.host, arguments.port) as listener:
        host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
        print(f"Serving http://{host}:{listener.getsockname()[1]}/v1", file=sys.stderr, flush=True)
        for warning in warnings:
            _logger.warning("%s", warning)
        how = {name: getattr(arguments, name) for name in ("workers", "drain_timeout", "log_level")}
        _process.serve(listener, settings, **how)
    return 0


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `create_app` that the flags give."""

    names = ("upstream", "timeout", "request_timeout", "max_body_bytes", "adapt_tools")
    settings = {name: getattr(arguments, name) for name in names} | given_options(arguments)
    origins = arguments.allow_origin or [os.environ.get(variable("allow_origin"), "")]
    settings["allow_origins"] = ",".join(origins).replace(",", " ").split()
    if arguments.api_key_env is not None:
        settings["api_key"] = key_from(arguments.api_key_env, "--api-key-env")
    return settings


def _check_exposure(host: str, targets: "list[Target]") -> None:
    """Refuses to let other machines spend a key that the proxy holds."""
    from ..server._access import is_loopback

    for target in targets:
        if target.upstream.keys and not is_loopback(host):
            raise ToolAdapterError(
                f"anyone who can reach {host or 'this machine'} could spend the key for "
                f"{target.upstream.name}: give --api-key-env, so that callers need a key too, "
                "or listen on 127.0.0.1"
            )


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


def read_seconds(text: str) -> float | None:
    if text.lower() == "none":
        return None
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def _level(text: str) -> str:
    return _LEVELS[_LEVELS.index(text.lower())]
