"""Notices a reply that is well formed but probably a mistake.

A nudge has the model look at a call again, or drops what it wrote without its calls' results. It
never urges a change, names a tool or quotes a result. A call that the model stands by is delivered.
"""

from .read_only import ReadOnlyTools
from .rules import Nudge, Nudger

__all__ = ["Nudge", "Nudger", "ReadOnlyTools"]
