"""For testing your own service: a scripted endpoint, and hypothesis strategies."""

from ._endpoint import Reply, ScriptedEndpoint

__all__ = ["Reply", "ScriptedEndpoint"]
