"""Derives a dialect's patterns by comparing made-up calls.

Where two things of one kind stand together, the text between them is the first one's closer, a
separator and the second one's opener. The closer is what also follows the last of them, and the
opener is what also comes before the first. That holds for arguments as it does for calls.
"""

import json
import re
from typing import Any, NamedTuple

from .._core import ToolCall
from .._errors import InvalidRequestError
from .._json import loads
from .probes import IDS, KEYS, NAMES, NUMBER, NUMBER_KEY, PLAIN, TYPED, VALUES
from .protocol import Protocol, trial_calls
from .record import Dialect
from .tokens import TOKEN, common_end, common_start, markers_in

_PLACE = re.compile(r"\{(?:name|id|index|number|arguments)\}")
_DIGIT = re.compile(r"(?<![0-9A-Za-z])[012](?![0-9A-Za-z])")
_WORDS = dict(zip(("k1", "k2", "v1", "v2"), (*KEYS, *VALUES), strict=True))

# The syntaxes in which the arguments are one value, or one list.
_JSON = re.compile(
    r"""\{\s*(["'])%(k1)s\1\s*:\s*\1%(v1)s\1\s*,\s*\1%(k2)s\1\s*:\s*\1%(v2)s\1\s*\}""" % _WORDS  # noqa: UP031
)
_JSON_STRING = re.compile(r'"\{[^{}]{0,200}\}"')
_QUOTED = re.compile(r"\{%(k1)s: ?(\S{1,40})%(v1)s\1, ?%(k2)s: ?\1%(v2)s\1\}" % _WORDS)  # noqa: UP031
_PYTHON = re.compile(r"""(?<=\()%(k1)s=(["'])%(v1)s\1(, ?)%(k2)s=\1%(v2)s\1(?=\))""" % _WORDS)  # noqa: UP031


class NotLearnedError(Exception):
    """Its text says why no dialect could be learned."""


class Derived(NamedTuple):
    dialect: Dialect
    ending: str
    """The pattern of what the model writes after its last value."""


def derive(call: str, typed_call: str, two_calls: str) -> Derived:
    """Each text begins where the model does, and may go on a little past where it ends.

    They write `PLAIN`, `TYPED`, and `PLAIN` twice. The last may show only one call.
    """
    call, typed_call, two_calls = _with_places(call, typed_call, two_calls)
    written, fields = _arguments(call, typed_call)
    call, two_calls = (text.replace(written, "{arguments}") for text in (call, two_calls))
    before, core, after = _split_at_core(call)
    if two_calls.count("{arguments}") == 2 and two_calls.count(core) == 2:
        opener, closer, separator = _round_each(before, two_calls.split(core)[1], after)
        section_opener = before.removesuffix(opener)
        section_closer = _closer_of(section_opener, after[len(closer) :])
    else:
        opener, closer, separator = before, _closer_of(before + core + written, after), "\n"
        section_opener = section_closer = ""
    inner = f"{opener}{core}{closer}"
    # Whitespace at the ends of a call belongs to what surrounds it.
    lead, trail = inner[: len(inner) - len(inner.lstrip())], inner[len(inner.rstrip()) :]
    if not section_opener and lead == " ":
        lead = ""
    try:
        dialect = Dialect(
            call=inner[len(lead) :].rstrip(),
            separator=f"{trail}{separator}{lead}",
            section=f"{section_opener}{lead}{{calls}}{trail}{section_closer}".strip(),
            **fields,
        )
    except InvalidRequestError as error:
        raise NotLearnedError(f"its {error.field} {error.problem}") from None
    whole = f"{core}{closer}{section_closer}".replace("{arguments}", written).rstrip()
    return Derived(dialect, whole.rpartition(VALUES[1])[2])


def _with_places(call: str, typed_call: str, two_calls: str) -> list[str]:
    """The texts with places for the made-up names and ids, and for any count of the calls."""
    first, both = set(_DIGIT.findall(call)), set(_DIGIT.findall(two_calls))
    counts = {"{index}": ("0", "1"), "{number}": ("1", "2")}
    counted = next((p for p, (a, b) in counts.items() if a in first and b in both - first), "")

    def with_places(text: str) -> str:
        if counted:
            text = _DIGIT.sub(lambda it: counted if it[0] in counts[counted] else it[0], text)
        return re.sub("|".join(IDS), "{id}", re.sub("|".join(NAMES), "{name}", text))

    return [with_places(text) for text in (call, typed_call, two_calls)]


def _split_at_core(call: str) -> tuple[str, str, str]:
    """The core runs from the first place to the last that is still the call's own."""
    places = list(_PLACE.finditer(call))
    first_seen = {place[0]: place.end() for place in reversed(places)}
    if "{name}" not in first_seen:
        raise NotLearnedError("it writes a call without the tool's name")
    # A name or an id that comes again may be the result's, if a token stands before it.
    end = max(first_seen["{name}"], first_seen["{arguments}"])
    for place in places:
        if place.end() > end and not TOKEN.search(call, end, place.start()):
            end = place.end()
    return call[: places[0].start()], call[places[0].start() : end], call[end:]


def _round_each(before: str, between: str, after: str) -> tuple[str, str, str]:
    """The opener, the closer and the separator, given the text round two things of one kind."""
    closer = common_start(between, after)
    opener = common_end(before, between[len(closer) :])
    return opener, closer, between[len(closer) : len(between) - len(opener)]


def _closer_of(opener: str, following: str) -> str:
    """The start of `following` that can close `opener`: it has no more markers than that."""
    if not opener.strip():
        return ""
    markers, end = markers_in(following), 0
    most = len(markers_in(opener))
    for marker in markers[:most]:
        end = following.index(marker, end) + len(marker)
    end = following.index(markers[most], end) if len(markers) > most else len(following)
    return following[:end].rstrip("[({ \n")


def _arguments(call: str, typed_call: str) -> tuple[str, dict[str, Any]]:
    """The part of `call` that is its arguments, and the dialect's fields that describe it."""
    if found := _JSON.search(call):
        return found[0], {}
    for found in _JSON_STRING.finditer(call):
        if _holds_plain_arguments(found[0]):
            return found[0], {"syntax": "json_string"}
    if found := _PYTHON.search(call):
        return found[0], {"syntax": "python", "argument_separator": found[2]}
    if (found := _QUOTED.search(call)) and found[1] not in "\"'":
        return found[0], {"syntax": "quoted", "quote": found[1]}
    return _arguments_by_pattern(call, typed_call)


def _holds_plain_arguments(string: str) -> bool:
    try:
        return bool(loads(loads(string)) == PLAIN)
    except ValueError:
        return False


def _arguments_by_pattern(call: str, typed_call: str) -> tuple[str, dict[str, Any]]:
    keyed = re.sub("|".join(KEYS), "{key}", call)
    found = re.search(rf"\{{key\}}(.*?){VALUES[0]}(.*)\{{key\}}\1{VALUES[1]}", keyed, re.DOTALL)
    if not found:
        raise NotLearnedError("it does not write each argument as a key and then a value")
    before, after = keyed[: found.start()], keyed[found.end() :]
    opener, closer, separator = _round_each(before, found[2], after)
    argument = f"{opener}{{key}}{found[1]}{{value}}{closer}"
    pairs = (argument.replace("{key}", key).replace("{value}", PLAIN[key]) for key in KEYS)
    written = separator.join(pairs)

    syntax, typed_call = "tags", typed_call.replace(NUMBER_KEY, KEYS[0])
    if "<![CDATA[{value}]]>" in argument:
        syntax, argument = "cdata", argument.replace("<![CDATA[{value}]]>", "{value}")
    elif '"{value}"' in argument and f'"{NUMBER}"' not in typed_call:
        syntax, argument = "json_values", argument.replace('"{value}"', "{value}")
    for word, place in (("string", "{type}"), ("true", "{is_string}")):
        if typed_call and typed_call.count(word) < call.count(word):
            argument = argument.replace(word, place, 1)
    return written, {"syntax": syntax, "argument": argument, "argument_separator": separator}


def made_up_calls(*arguments: dict[str, Any]) -> list[ToolCall]:
    texts = (json.dumps(one, ensure_ascii=False) for one in arguments)
    return [ToolCall(*fields) for fields in zip(IDS, NAMES, texts, strict=False)]


def dialect_of(protocol: Protocol) -> Dialect | None:
    """The dialect in which a protocol writes calls, or None if no dialect can describe that."""
    if isinstance(protocol, Dialect):
        return protocol
    samples = (made_up_calls(PLAIN), made_up_calls(TYPED), made_up_calls(PLAIN, PLAIN))
    try:
        return derive(*(trial_calls(protocol, calls) for calls in samples)).dialect
    except NotLearnedError:
        return None
