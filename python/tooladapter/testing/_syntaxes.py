"""The ways in which formats write the arguments of one call, and what each cannot express."""

import json
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._json import Json

_dumps = partial(json.dumps, ensure_ascii=False)

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


class Syntax:
    """JSON, unless a subclass says otherwise."""

    def write(self, arguments: Json) -> str:
        return _dumps(arguments)

    def can_write(self, key: str, value: Any) -> bool:
        return True


class PythonDict(Syntax):
    def write(self, arguments: Json) -> str:
        return repr(arguments)


class Keywords(Syntax):
    def write(self, arguments: Json) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in arguments.items())

    def can_write(self, key: str, value: Any) -> bool:
        return key.isidentifier()


@dataclass(frozen=True)
class Gemma(Syntax):
    """Keys are bare, and a string has the token `quote` on both sides."""

    quote: str

    def write(self, arguments: Any) -> str:
        match arguments:
            case str():
                return self.quote + arguments + self.quote
            case list():
                return "[" + ",".join(map(self.write, arguments)) + "]"
            case dict():
                pairs = (f"{self._key(k)}:{self.write(v)}" for k, v in arguments.items())
                return "{" + ",".join(pairs) + "}"
        return _dumps(arguments)

    def _key(self, key: str) -> str:
        return key if key.isascii() and key.isidentifier() else self.write(key)

    def can_write(self, key: str, value: Any) -> bool:
        # The token has no escape, and a string that ends in most of one runs into its own.
        return _dumps(self.quote[:-1])[1:-1] not in _dumps({key: value})


@dataclass(frozen=True)
class Tags(Syntax):
    """Strings stand raw between `opener` and `closer`, and other values as JSON."""

    opener: str
    closer: str
    ambiguous: tuple[str, ...] = ()
    """Patterns of a value that reads just as well as markup, besides its own closer."""
    padding: str = ""
    separator: str = "\n"

    def write(self, arguments: Json) -> str:
        return "".join(self._element(key, value) for key, value in arguments.items())

    def _element(self, key: str, value: Any) -> str:
        is_string, kind = _dumps(isinstance(value, str)), _JSON_TYPES[type(value)]
        opener = self.opener.format(key=key, is_string=is_string, type=kind)
        text = self.padding + self.text(value) + self.padding
        return opener + text + self.closer.format(key=key) + self.separator

    def text(self, value: Any) -> str:
        return value if isinstance(value, str) else _dumps(value)

    def can_write(self, key: str, value: Any) -> bool:
        if not re.fullmatch(r"[\w.-]+", key):
            return False
        closer = re.escape(self.closer.format(key=key))
        # Only as a word of a sentence is its own closer sure to be data.
        patterns = [rf"(?<!\S ){closer}|{closer}(?! \w)"]
        # Before a parameter's tag, another such tag reads as a closer that is damaged.
        patterns.append(r"<[^<>]*(param|arg_)[^<>]*>\s*<[^<>]*(param|arg)")
        # Its own opener reads as the next parameter, and its last tag as one that is doubled.
        start, last_tag = self.opener.partition("{key}")[0], self.opener[self.opener.rfind("<") :]
        if start[-1] != "<":
            patterns.append(re.escape(start.removesuffix('"')))  # JSON would escape the quote.
        patterns.append(f"^{re.escape(last_tag)}")
        patterns += [pattern.replace("KEY", re.escape(key)) for pattern in self.ambiguous]
        return not any(re.search(pattern, self.text(value), re.DOTALL) for pattern in patterns)


class Cdata(Tags):
    def text(self, value: Any) -> str:
        return "<![CDATA[" + super().text(value).replace("]]>", "]]]]><![CDATA[>") + "]]>"

    def can_write(self, key: str, value: Any) -> bool:
        # This is what a section looks like that has been opened twice, or run into the next.
        is_damaged = re.search(r"(^|>\s*<[^<>]+>\s*)<!\[CDATA\[", super().text(value))
        return not is_damaged and super().can_write(key, "")


class Elements(Tags):
    """Arrays and objects are nested elements, whose tags are written as a parameter's are."""

    def text(self, value: Any) -> str:
        match value:
            case list():
                return "".join(self._element("item", item) for item in value)
            case dict():
                return self.write(value)
        return super().text(value)

    def can_write(self, key: str, value: Any) -> bool:
        """Only a schema gives the types of leaves, so these must read the same without one."""
        match value:
            case list():
                return all(self._is_plain_leaf("item", item) for item in value)
            case dict():
                return all(k != "item" and self._is_plain_leaf(k, v) for k, v in value.items())
        return super().can_write(key, value)

    def _is_plain_leaf(self, key: str, value: Any) -> bool:
        is_words = isinstance(value, str) and re.match(r"(?!true|false|null)[^\W\d]", value)
        return bool(is_words) and super().can_write(key, value)
