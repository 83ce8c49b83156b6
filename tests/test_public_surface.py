"""Programs are written against the names, flags and routes that the manual shows, so none may go.

After adding one on purpose, run this file as a script to write `public_surface.txt` again.
"""

import argparse
import enum
import importlib
import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import pydantic

from tooladapter._cli import build_parser
from tooladapter.server import create_app

ROOT = Path(__file__).parents[1]
PINNED = Path(__file__).with_name("public_surface.txt")
MODULES = ["", ".messages", ".metrics", ".middleware", ".responses", ".server"]
MODULES += [".testing", ".types", ".testing.strategies"]


def exported():
    for name in MODULES:
        module = importlib.import_module(f"tooladapter{name}")
        for member in sorted(module.__all__):
            yield f"{module.__name__}.{member}", getattr(module, member)


def own_names(kind):
    """What a class defines, itself or in a private base of ours."""
    others = [value for _, value in exported() if value is not kind]
    ours = (base for base in kind.__mro__ if base.__module__.startswith("tooladapter"))
    return {name for base in ours if base not in others for name in vars(base)}


def own_members(kind):
    return sorted(name for name in own_names(kind) if not name.startswith(("_", "model_")))


def is_method(member):
    """As opposed to an option whose default is a function, such as `clock`."""
    return inspect.isroutine(member) and getattr(member, "__module__", None) != "time"


def signature(function):
    """Without annotations, which Python versions print differently, or long defaults."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ""
    shown = []
    for one in parameters:
        is_plain = isinstance(one.default, (int, float, str, tuple, type(None)))
        default = one.default if is_plain or one.default is one.empty else ...
        default = default.value if isinstance(default, enum.Enum) else default
        shown.append(one.replace(annotation=one.empty, default=default))
    return str(inspect.Signature(shown))


def describe(name, value):
    if not inspect.isclass(value):
        yield name + signature(value) if inspect.isroutine(value) else name
    elif issubclass(value, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value!r}" for member in value)
    elif issubclass(value, pydantic.BaseModel):
        yield f"{name}: {', '.join(value.model_fields)}"
    else:
        is_built = (
            own_names(value) & {"__init__", "__new__"} and typing.Protocol not in value.__mro__
        )
        yield name + signature(value) if is_built else name
        for member in own_members(value):
            found = getattr(value, member)
            yield f"{name}.{member}{signature(found) if is_method(found) else ''}"


def dotted_name(line):
    return re.match(r"[\w.]+", line)[0]


def surface():
    """What the manual's pages name, and what they once named and have left to the API reference."""
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    shown = {word for page in pages for word in re.findall(r"\w+", page.read_text("utf-8"))}
    pinned = set(map(dotted_name, PINNED.read_text(encoding="utf-8").splitlines()))
    for line in everything():
        name = dotted_name(line)
        if name in pinned or name.rpartition(".")[2] in shown:
            yield line


def everything():
    for name, value in exported():
        yield from describe(name, value)
    actions = build_parser()._actions
    (commands,) = (action for action in actions if isinstance(action, argparse._SubParsersAction))
    for command, parser in commands.choices.items():
        for action in parser._actions:
            yield f"tooladapter {command} {' '.join(action.option_strings) or action.dest}"
    for route in create_app("http://127.0.0.1:1/v1").routes:
        yield f"{' '.join(sorted(route.methods))} {route.path}"


def test_the_surface_is_as_pinned():
    assert list(surface()) == PINNED.read_text(encoding="utf-8").splitlines()


def test_every_public_name_has_a_docstring():
    bare = []
    for name, value in exported():
        if (inspect.isclass(value) or inspect.isroutine(value)) and not value.__doc__:
            bare.append(name)
        for member in own_members(value) if inspect.isclass(value) else ():
            found = getattr(value, member)
            is_code = is_method(found) or isinstance(found, property)
            if is_code and not inspect.getdoc(found):
                bare.append(f"{name}.{member}")
    assert bare == []


def test_importing_the_package_needs_no_extra():
    code = (
        "import sys, tooladapter, tooladapter._cli, tooladapter.metrics, tooladapter.middleware, "
        "tooladapter.messages, tooladapter.responses, tooladapter.testing, tooladapter.types; "
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    extras = {
        "anthropic",
        "openai",
        "httpx",
        "httpx2",
        "starlette",
        "aiohttp",
        "hypothesis",
        "tqdm",
    }
    assert not loaded & (extras | {"prometheus_client", "opentelemetry"})


if __name__ == "__main__":
    PINNED.write_text("\n".join([*surface(), ""]), encoding="utf-8")
