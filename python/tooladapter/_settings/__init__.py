"""From what a user configures to what one request runs with.

`Options` are what the user gave. A `Profile` holds what suits one family of models. `Settings` are
the two together, and a `SettingsTable` finds them by a request's model name.
"""

from .options import Options, ToolPolicy
from .profiles import PROFILES, Profile
from .resolved import Settings, SettingsTable

__all__ = ["PROFILES", "Options", "Profile", "Settings", "SettingsTable", "ToolPolicy"]
