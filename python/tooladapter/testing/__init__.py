"""For testing your own service: a scripted endpoint, and hypothesis `strategies`."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from ._endpoint import Reply, ScriptedEndpoint

__all__ = ["Reply", "ScriptedEndpoint"]


def __getattr__(name: str) -> _ModuleType:
    # Only the strategies need hypothesis, so they load when first used.
    if name == "strategies":
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
