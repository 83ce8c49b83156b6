"""Finds the endpoint and the settings that serve a model."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

from .._adapter import Adapter
from .._call.flow import Flow
from .._chat.errors import http_error
from .._errors import InvalidRequestError
from .._json import Json
from .._settings.checks import unknown_name
from ._metrics import Metrics
from ._upstream import Upstream

if TYPE_CHECKING:
    from ..middleware import Middleware

SETTINGS = (
    *("upstream", "model", "api_key", "extra_body", "timeout", "adapt_tools", "middleware"),
    *(option.name for option in fields(Adapter)),
)
"""What can be set for a model."""

# The caller's request decides these, and its reply is read accordingly.
_NOT_IN_EXTRA_BODY = ("model", "messages", "stream", "tools")
_LONGEST_QUOTED_NAME = 200
_ANY_UPSTREAM: Json = {"upstream": "http://localhost"}


class Target(NamedTuple):
    """Where the models that match `pattern` are sent, and what is done to their calls."""

    pattern: str
    upstream: Upstream
    flow: Flow
    is_renamed: bool
    """The endpoint is sent a name of its own in place of the caller's."""

    def matches(self, model: str) -> bool:
        """Case is ignored, as it is for profiles. A name such as `model[1m]` matches itself."""
        return model == self.pattern or fnmatchcase(model.lower(), self.pattern.lower())

    @property
    def is_one_name(self) -> bool:
        return not any(wildcard in self.pattern for wildcard in "*?[")


class Router:
    def __init__(
        self,
        given: Json,
        options: Json,
        models: Mapping[str, Any],
        metrics: Metrics,
        key: str | None,
    ) -> None:
        """Each of `models` holds any of `SETTINGS`. `given` and `options` are their defaults.

        `key` is the proxy's own.
        """
        Adapter(**options)  # They may not hold what only a table can.
        defaults = given | options
        if not (isinstance(models, Mapping) and all(isinstance(name, str) for name in models)):
            raise InvalidRequestError("models", "must map patterns of model names to settings")
        self._metrics = metrics
        self.has_tables = bool(models)
        has_default = defaults["upstream"] is not None or not models
        # The defaults are checked first, so that a fault in them is not put down to a table.
        default = self._target("*", **defaults | ({} if has_default else _ANY_UPSTREAM))
        self.targets = [self._table(pattern, defaults, table) for pattern, table in models.items()]
        if has_default and "*" not in models:
            self.targets.append(default)
        held = {one for target in self.targets for one in target.upstream.keys}
        has_several = len({target.upstream.identity for target in self.targets}) > 1
        for upstream in (target.upstream for target in self.targets):
            upstream.conceal(held | {key} if key else held)
            # A caller's key is for the only endpoint, or else for one that has none in its URL.
            upstream.has_key |= has_several and bool(upstream.keys)

    def find(self, model: object) -> Target:
        """The first target that matches. Raises the 404 to answer with if there is none."""
        name = model if isinstance(model, str) else ""
        if target := self.match(name):
            return target
        patterns = ", ".join(target.pattern for target in self.targets)
        message = f"The model {name[:_LONGEST_QUOTED_NAME]!r} matches none of these: {patterns}."
        raise http_error(404, message, "model_not_found")

    def match(self, model: str) -> Target | None:
        return next((target for target in self.targets if target.matches(model)), None)

    def unreachable(self) -> list[tuple[str, str]]:
        """Each pattern that can never match, with the earlier one that takes all its models."""
        pairs = ((target, self.match(target.pattern)) for target in self.targets)
        return [
            (target.pattern, first.pattern)
            for target, first in pairs
            if first and first is not target and (target.is_one_name or "?" not in first.pattern)
        ]

    def _table(self, pattern: str, defaults: Json, table: object) -> Target:
        where = table_name(pattern)
        if not isinstance(table, Mapping):
            raise InvalidRequestError(where, "must be a table of settings")
        try:
            for name in table:
                if name not in SETTINGS:
                    raise unknown_name(str(name), SETTINGS)
            if (defaults | dict(table))["upstream"] is None:
                raise InvalidRequestError("upstream", "must be given, since there is no default")
            return self._target(pattern, **defaults | dict(table))
        except InvalidRequestError as error:
            raise InvalidRequestError(f"{where}.{error.field}", error.problem) from None

    def _target(
        self,
        pattern: str,
        *,
        upstream: str,
        timeout: float | None,
        adapt_tools: bool,
        middleware: "Iterable[Middleware]",
        model: str | None = None,
        api_key: str | None = None,
        extra_body: Json | None = None,
        **options: Any,
    ) -> Target:
        check_seconds("timeout", timeout)
        endpoint, adapter = Upstream(upstream, timeout, api_key), Adapter(**options)
        adapter = replace(adapter, on_metric=self._metrics.on_metric(adapter.on_metric))
        overrides = _overrides(model, {} if extra_body is None else extra_body)
        flow = Flow(
            adapter, middleware, adapt_tools=adapt_tools, is_remote=True, overrides=overrides
        )
        return Target(pattern, endpoint, flow, is_renamed=model is not None)


def table_name(pattern: str) -> str:
    return f'models."{pattern}"'


def check_seconds(field: str, value: object) -> None:
    is_number = isinstance(value, (int, float)) and not isinstance(value, bool)
    if value is not None and not (is_number and 0 < value < math.inf):  # type: ignore[operator]
        raise InvalidRequestError(
            field, 'must be a positive number of seconds, or None ("none" in text)'
        )


def _overrides(model: object, extra_body: object) -> Json:
    if model is not None and not (isinstance(model, str) and model):
        raise InvalidRequestError("model", "must be the name to send upstream")
    if not isinstance(extra_body, Mapping):
        raise InvalidRequestError("extra_body", "must be a table of fields for each request")
    for name in _NOT_IN_EXTRA_BODY:
        if name in extra_body:
            raise InvalidRequestError(f"extra_body.{name}", "cannot be set here")
    try:
        overrides: Json = json.loads(json.dumps(dict(extra_body), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InvalidRequestError("extra_body", f"must hold only JSON values: {error}") from None
    return overrides if model is None else overrides | {"model": model}
