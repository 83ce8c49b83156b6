"""Strategies for strings: awkward ones, and those with a format, a pattern or a length."""

import re
from base64 import b64encode, urlsafe_b64encode
from datetime import datetime, timedelta, timezone
from functools import cache

from .._errors import InvalidRequestError
from .._json import Json
from ._hypothesis import st
from ._markers import MARKERS

# A few members of each Unicode class, for patterns in a dialect that has `\p{L}`. Python's has not.
_SOME_OF_CLASS = {"L": "a-zA-Zéя中", "Ll": "a-zéя", "Lu": "A-ZÉЯ", "N": "0-9", "Nd": "0-9"}
_PATTERN_TOKEN = re.compile(r"\\p\{(\w+)\}|\\.|\(\?<(?=\w)|[][]", re.DOTALL)


def soup(max_size: int) -> st.SearchStrategy[str]:
    piece = st.sampled_from(MARKERS) | st.text(max_size=3)
    return st.lists(piece, max_size=max_size).map("".join)


AWKWARD = soup(6)


def strings(schema: Json, field: str) -> st.SearchStrategy[str]:
    """Strings that are likely to fit. Where keywords are combined, the caller must check them."""
    options = []
    if "format" in schema and schema["format"] in _formats():
        options.append(_formats()[schema["format"]])
    if "pattern" in schema:
        options.append(_resized(_matches(schema["pattern"], f"{field}.pattern"), schema))
    return st.one_of(options) if options else _resized(AWKWARD, schema)


def _resized(texts: st.SearchStrategy[str], schema: Json) -> st.SearchStrategy[str]:
    """Cuts a text or repeats one of its characters, since few have the right length by chance."""
    if not schema.keys() & {"minLength", "maxLength"}:
        return texts
    least = int(schema.get("minLength", 0))

    def resize(text: str, place: int) -> str:
        text = text[: int(schema.get("maxLength", len(text)))]
        place %= len(text) or 1
        return text[:place] + (text[place : place + 1] or "a") * (least - len(text)) + text[place:]

    return st.builds(resize, texts, st.integers(0, 255))


def _matches(pattern: str, field: str) -> st.SearchStrategy[str]:
    try:
        # In JSON Schema, `\d` and `\w` are ASCII.
        compiled = re.compile(_in_pythons_dialect(pattern), re.ASCII)
    except re.error as error:
        raise InvalidRequestError(field, f"cannot be used to generate text: {error}") from None
    alphabet = st.characters(codec="utf-8")
    whole = st.from_regex(compiled, fullmatch=True, alphabet=alphabet)
    return whole if pattern.endswith("$") else whole | st.from_regex(compiled, alphabet=alphabet)


def _in_pythons_dialect(pattern: str) -> str:
    is_in_brackets = False

    def translate(token: re.Match[str]) -> str:
        nonlocal is_in_brackets
        if token[0] in ("[", "]"):
            is_in_brackets = token[0] == "["
        elif members := _SOME_OF_CLASS.get(token[1]):
            return members if is_in_brackets else f"[{members}]"
        return "(?P<" if token[0] == "(?<" and not is_in_brackets else token[0]

    return _PATTERN_TOKEN.sub(translate, pattern)


@cache
def _formats() -> dict[str, st.SearchStrategy[str]]:
    """JSON Schema's formats, and pydantic's. Every host name is one that is kept for examples."""
    zones = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
    moments = st.datetimes(datetime(1950, 1, 1), datetime(2100, 1, 1), timezones=zones)
    word = st.text("abcdefghijklmnopqrstuvwxyz0123456789", min_size=1, max_size=8)
    host = word.map("{}.example.com".format)
    email = st.builds("{}{}@{}".format, word, st.sampled_from(("", ".x", "+tag", "'s")), host)
    uri = st.builds(
        "https://{}/{}".format, host, st.just("") | word | word.map("a%20b?q={}".format)
    )
    amount = st.integers(0, 400)
    encoded = st.text().map(str.encode)
    formats = {
        "date-time": moments.map(datetime.isoformat),
        "date": moments.map(lambda moment: moment.date().isoformat()),
        "time": moments.map(lambda moment: moment.timetz().isoformat()),
        "duration": st.builds("P{}D".format, amount)
        | st.builds("PT{}H{}M{}S".format, amount, amount, amount),
        "name-email": st.builds("{} <{}>".format, word, email),
        "uuid": st.uuids().map(str),
        "base64": encoded.map(lambda data: b64encode(data).decode()),
        "base64url": encoded.map(lambda data: urlsafe_b64encode(data).decode()),
        "json-pointer": word.map("/{}".format),
        "regex": word,
        **dict.fromkeys(("email", "idn-email"), email),
        **dict.fromkeys(("hostname", "idn-hostname"), host),
        **dict.fromkeys(("uri", "uri-reference", "iri", "iri-reference", "url"), uri),
        **{f"uuid{version}": st.uuids(version=version).map(str) for version in (1, 3, 4, 5)},
    }
    for suffix, after in (("", ""), ("network", "/{}"), ("interface", "/{}")):
        four = st.ip_addresses(v=4).map(("{}" + after.format(32)).format)
        six = st.ip_addresses(v=6).map(("{}" + after.format(128)).format)
        formats |= {f"ipv4{suffix}": four, f"ipv6{suffix}": six}
        formats[f"ipvany{suffix or 'address'}"] = four | six
    return formats
