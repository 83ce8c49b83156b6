"""Gives the API reference the docstrings of the classes that are written in Rust.

Griffe reads those classes from `_core.pyi`, which has their types but no docstrings.
"""

import pkgutil

import griffe


class RustDocstrings(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        if cls.module.path != "tooladapter._core":
            return
        cls.members.pop("__match_args__", None)
        constructor = cls.members.pop("__new__", None)
        for documented in (cls, *cls.members.values()):
            text = pkgutil.resolve_name(documented.path).__doc__
            if text and not documented.name.startswith("_"):
                documented.docstring = griffe.Docstring(text, parent=documented)
        if constructor:
            # Only `__init__` is shown as the signature of its class.
            constructor.name = "__init__"
            cls.set_member("__init__", constructor)
