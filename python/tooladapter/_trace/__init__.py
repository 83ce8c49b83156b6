"""The trace: a line of JSON for each try, with what was sent and what became of the reply."""

from .call import FORMAT_VERSION, observer_factory, trace_of
from .hooks import TracedStep, traced_call, traced_tries
from .notices import NoticeList

__all__ = [
    "FORMAT_VERSION",
    "NoticeList",
    "TracedStep",
    "observer_factory",
    "trace_of",
    "traced_call",
    "traced_tries",
]
