"""Patterns: text with named places, such as `{name}`, in which every other brace is literal."""

import re
from collections.abc import Callable


def filler(pattern: str, *places: str) -> Callable[..., str]:
    """A function that fills `pattern`, given a value for each of `places` in that order."""
    parts = re.split(rf"\{{({'|'.join(places)})\}}", pattern)
    parts[::2] = [text.replace("{", "{{").replace("}", "}}") for text in parts[::2]]
    parts[1::2] = [f"{{{places.index(place)}}}" for place in parts[1::2]]
    return "".join(parts).format
