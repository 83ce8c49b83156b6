"""The adapter's options as flags, each with an environment variable that it overrides."""

import argparse
import os
import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from .._errors import InvalidRequestError, ToolAdapterError
from .._http.credentials import checked_key
from .._settings.checks import FLAG, NAMES
from .._settings.options import OPTIONS, read_option

_PREFIX = "TOOLADAPTER_"

OPTION_NAMES = tuple(name for name, option in OPTIONS.items() if option.check.form)


class _AddNames(argparse.Action):
    """A flag that is repeated adds to its list. The first replaces the environment's."""

    def __call__(self, _: object, given: argparse.Namespace, names: Any, flag: Any = None) -> None:
        earlier = getattr(given, self.dest)
        setattr(given, self.dest, names if earlier is self.default else f"{earlier},{names}")


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Adds the named options, or all of them."""
    group = parser.add_argument_group(
        "adapter options", "Each is also an environment variable, such as TOOLADAPTER_MAX_CALLS."
    )
    for name in names or OPTION_NAMES:
        option = OPTIONS[name]
        is_switch = option.check.form.startswith(FLAG.form)
        more: dict[str, Any] = {"nargs": "?", "const": "true"} if is_switch else {}
        if NAMES.form in option.check.form:
            more["action"] = _AddNames
        group.add_argument(
            f"--{name.replace('_', '-')}",
            default=os.environ.get(variable(name)) or None,
            metavar=option.check.form,
            help=option.help.replace("`", "") + _described_default(option.default),
            **more,
        )


def _described_default(value: object) -> str:
    if value is None or value == ():
        return ""
    return f" (default: {str(getattr(value, 'value', value)).lower()})"


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were set, as keywords for `Adapter`."""
    given = ((name, getattr(arguments, name, None)) for name in OPTION_NAMES)
    return {name: read_option(name, text) for name, text in given if text is not None}


def names_a_file(name: str) -> bool:
    return name in OPTIONS and OPTIONS[name].check.form == "FILE"


def variable(name: str) -> str:
    """The environment variable for a flag or an option."""
    return _PREFIX + name.upper().replace("-", "_")


def unknown_variables(known: Collection[str]) -> list[str]:
    """A warning for each variable of ours that nothing reads. One that is misspelt is an error.

    The others cannot be errors, since Kubernetes sets some for any service of this name.
    """
    endings = [name.removeprefix(_PREFIX) for name in known if name.startswith(_PREFIX)]
    unknown = sorted(name for name in os.environ if name.startswith(_PREFIX) and name not in known)
    for name in unknown:
        if meant := get_close_matches(name.removeprefix(_PREFIX).upper(), endings, 1, cutoff=0.75):
            raise ToolAdapterError(f"{name} is not a setting; did you mean {_PREFIX}{meant[0]}?")
    return [f"the environment variable {name} is not a setting, and is ignored" for name in unknown]


def key_from(name: object, field: str) -> str:
    """The key in an environment variable. `field` is where the variable was named."""
    # The value is not quoted unless it looks like a name, since it may be the key itself.
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_]\w*", name)):
        raise InvalidRequestError(field, "must be the name of an environment variable, not a key")
    if not os.environ.get(name):
        called = name if name.isupper() or len(name) < 24 else "that it names"
        raise InvalidRequestError(field, f"the environment variable {called} is not set, or empty")
    return checked_key(os.environ[name], name)
