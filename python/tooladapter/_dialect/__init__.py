"""How a model writes calls: a `Dialect` is the record of that, and a chat template shows it.

`learn` finds the `TemplateFacts` in any renderings of `PROBES`. A `ChatTemplate` makes its own.
The modules that do so are slow to import, so they are not imported here.
"""

from .facts import TemplateFacts
from .protocol import Protocol
from .record import Dialect
from .shipped import DIALECTS

__all__ = ["DIALECTS", "Dialect", "Protocol", "TemplateFacts"]
