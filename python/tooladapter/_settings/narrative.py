"""Turns "I will read a.py", said instead of done, into a read-only shell call.

This is the one place that makes a call the model did not make, so the whole reply must match a
narrow grammar, the commands are a fixed list, and what the model named is only ever quoted data.
"""

import re
import shlex
from dataclasses import dataclass
from typing import Literal

from .._core import ToolCall, new_call_id
from .._errors import InvalidRequestError
from .._json import dumps

_LONGEST_REPLY = 400

_COMMANDS = {
    "posix": {
        "read": "cat -- {path}",
        "list": "ls -la -- {path}",
        "search": "grep -rnF -e {query} -- {path}",
    },
    "powershell": {
        "read": "Get-Content -LiteralPath {path}",
        "list": "Get-ChildItem -Force -LiteralPath {path}",
        "search": "Get-ChildItem -Recurse -File -LiteralPath {path}"
        " | Select-String -SimpleMatch -Pattern {query}",
    },
}

_QUOTED = r"""`[^`]+`|"[^"]+"|'[^']+'"""
_BARE = r"[\w./\\:@+-]*[\w/\\]|\.\.?"
_HERE = r"(?:the|this) (?:current |working )*(?:directory|folder|project|repository|repo|codebase)"
_FOLDER = (
    rf"(?:(?P<here>{_HERE})|(?:the )?(?P<noun>(?:directory|folder) )?"
    rf"(?P<path>{_QUOTED}|{_BARE})(?P<noun_after> (?:directory|folder|file))?)"
)
_FILLER = r"(?:(?:sure|ok|okay|alright|first|now|next|of course|to start)[,.!]? )*"
_INTENT = (
    r"(?:I will|I['’]ll|I am going to|I['’]m going to|I need to|let me|let['’]s)(?: now| first)?"
)
_PURPOSE = (
    r"(?: now| first| next)?(?: to (?:see|check|understand|find|learn)(?P<purpose>[\w '’-]*))?"
)
_QUERY = rf"(?P<query>{_QUOTED}|[\w.-]*\w)"
_ACTIONS = (
    (
        "read",
        r"(?:read|open|view|inspect|examine|(?:take a )?look at|check(?= the contents? of))"
        r" (?:the )?(?:contents? of (?:the )?)?"
        rf"(?P<noun>file )?(?P<path>{_QUOTED}|{_BARE})(?P<noun_after> file)?",
    ),
    ("list", rf"list (?P<within>(?:all )?(?:the )?(?:files|contents) (?:in|of|under) )?{_FOLDER}"),
    ("search", rf"(?:search|grep) for {_QUERY} (?P<within>in|under) {_FOLDER}"),
    ("search", rf"(?:search|grep) (?:in |through )?{_FOLDER} for {_QUERY}"),
)
# Words that stand where a name could, and name nothing.
_VAGUE = re.compile(
    r"(?i)an?|the|this|that|these|those|your|my|our|its?|them|each|every|some|any|(?:some|any)thing"
    r"|same|(?:an)?other|whole|entire|right|correct|relevant|next|first|last|parent|root|home|main"
    r"|current|working|project|now|again|later|soon|too|here|there|instead|above|below|myself"
    r"|contents?|structure|tree|\w{3,}ly"
)
# Names that need no dot or slash to be known for a file's, or after "in" for a folder's.
_FILE = re.compile(r"[A-Z][a-z]+file|README|LICEN[CS]E|CHANGELOG")
_FOLDER_NAME = re.compile(
    r"src|source|libs?|apps?|bin|pkg|cmd|dist|build|public|static|data|config|assets|vendor"
    r"|(?:test|doc|script|example|package|crate|util|component|template|log)s?|[a-z]+_\w+"
)
_HEDGE = r"\b(?:not|never|if|unless|when|once|after|before|later|and|or|but|then|only)\b|n['’]t"


@dataclass(frozen=True)
class NarrativeRepair:
    """Turns a reply such as "I will read a.py" into a read-only call to your shell tool.

        Adapter(narrative_repair=NarrativeRepair("shell"))

    The reply must do nothing but announce reading a file, listing a folder or searching one. `tool`
    is the shell tool's name, `argument` is its parameter for the command line, and `shell` says
    which commands to write.
    """

    tool: str
    argument: str = "command"
    shell: Literal["posix", "powershell"] = "posix"

    def __post_init__(self) -> None:
        for name in ("tool", "argument"):
            if not (isinstance(getattr(self, name), str) and getattr(self, name)):
                raise InvalidRequestError(f"narrative_repair.{name}", "must be a name")
        if self.shell not in ("posix", "powershell"):
            raise InvalidRequestError("narrative_repair.shell", "must be 'posix' or 'powershell'")


class Narration:
    """Listens to a reply's content, for as long as it is short enough to be an announcement."""

    def __init__(self, repair: NarrativeRepair) -> None:
        self._repair = repair
        self.text = ""

    def hear(self, text: str) -> None:
        if len(self.text) <= _LONGEST_REPLY:
            self.text += text[: _LONGEST_REPLY + 1]

    def call(self) -> ToolCall | None:
        sentence = self.text.strip()
        if len(self.text) > _LONGEST_REPLY or not sentence.isprintable():
            return None
        for action, words in _ACTIONS:
            found = re.fullmatch(
                rf"(?i){_FILLER}{_INTENT} {words}{_PURPOSE}(?:[.:!…]|\.{{3}})?", sentence
            )
            if found and (command := self._command(action, found.groupdict())):
                arguments = dumps({self._repair.argument: command})
                return ToolCall(new_call_id(), self._repair.tool, arguments)
        return None

    def _command(self, action: str, found: dict[str, str | None]) -> str | None:
        written = found["path"] or "."
        path = _unquote(written)
        if path == written and not re.search(r"[./\\]", path) and not _is_name(path, found):
            return None
        if _VAGUE.fullmatch(found.get("query") or ""):
            return None
        # Quoting would change what these mean, or they reach beyond this machine's files.
        if re.search(r"^~|^[\\/]{2}|^/dev/|^\w{2,}:|[*?]", path):
            return None
        if re.search(_HEDGE, found["purpose"] or "", re.IGNORECASE):
            return None
        quote = shlex.quote if self._repair.shell == "posix" else _powershell_quote
        return _COMMANDS[self._repair.shell][action].format(
            path=quote(f"./{path}" if path.startswith("-") else path),
            query=quote(_unquote(found.get("query") or "")),
        )


def _is_name(word: str, found: dict[str, str | None]) -> bool:
    """A bare word, as in "I will read carefully", is a path only if something says so."""
    if _FILE.fullmatch(word) or (found.get("within") and _FOLDER_NAME.fullmatch(word)):
        return True
    if found["noun_after"] == " file" and word.islower():
        return False  # "The config file" says what it is for, and not what it is called.
    return bool(found["noun"] or found["noun_after"]) and not _VAGUE.fullmatch(word)


def _unquote(text: str) -> str:
    return text[1:-1] if text[:1] in ("`", '"', "'") else text


def _powershell_quote(text: str) -> str:
    # PowerShell takes typographic single quotes for the plain one.
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", text) + "'"
