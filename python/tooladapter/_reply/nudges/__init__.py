"""Notices a call that is well formed but probably a mistake, and has the model look at it again.

A nudge only raises a doubt. It never urges a change, names a tool or quotes a result, and a call
that the model stands by is delivered.
"""

from .read_only import ReadOnlyTools
from .rules import Nudge, Nudger

__all__ = ["Nudge", "Nudger", "ReadOnlyTools"]
