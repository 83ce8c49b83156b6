"""How a model writes calls: a `Dialect` is the record of that, and a chat template shows it."""

from .protocol import Protocol
from .record import Dialect
from .shipped import DIALECTS

__all__ = ["DIALECTS", "Dialect", "Protocol"]
