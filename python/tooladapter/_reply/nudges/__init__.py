"""Notices when a weak model is going off track, and says what to ask of it instead.

A nudge is a re-ask of a reply that is well formed but probably a mistake. It only advises: no call
is written or changed for the model, and if the retry is no better the first reply is delivered.
"""

from .rules import Nudge, Nudger

__all__ = ["Nudge", "Nudger"]
