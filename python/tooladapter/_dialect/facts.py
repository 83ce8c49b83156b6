"""What is known of a chat template, from its renderings of the probes."""

from dataclasses import dataclass, replace

from .record import Dialect


@dataclass(frozen=True, kw_only=True)
class TemplateFacts:
    dialect: Dialect | None
    problem: str
    """Why there is no dialect, in words that follow "because"."""
    control_tokens: tuple[str, ...]
    lone_symbols: tuple[str, ...]
    """Markers of turns that are one character. Escaping parts a token, so it cannot break these."""
    has_known_turns: bool
    """The text between any two turns holds one of `control_tokens` or `lone_symbols`."""
    stop: tuple[str, ...]
    """What ends the model's whole reply."""
    reasoning: str
    """The thinking block round its `{text}`, or "" if the template shows none."""
    starts_in_reasoning: bool
    """The generation prompt opens that block, unless a request's variables say otherwise."""
    always_starts_so: bool
    """`starts_in_reasoning` holds after a tool's result as it does after a question."""
    has_system_role: bool
    lists_tools: bool
    displaced_opener: str
    """The token that opens a call, if a system message displaces the instructions that name it."""
    shows_calls: bool
    shows_parallel_calls: bool
    drops_parallel_calls: bool
    """It writes only one call of a turn, where others refuse a second."""
    shows_results: bool
    open_beginnings: tuple[str, ...]
    """The rests of tokens whose beginnings the template writes just before a result."""
    open_endings: tuple[str, ...]
    """The beginnings of tokens whose ends it writes just after one."""

    @property
    def is_escapable(self) -> bool:
        """Turns are marked by tokens that escaping can break, so outside text can forge none."""
        return self.has_known_turns and not self.lone_symbols

    def reasoning_opener(self, prompt: str) -> str:
        """The text with which `prompt` ends by opening the thinking block, or "" if it does not."""
        return opened_reasoning(self.reasoning, prompt)

    def without_token(self, token: str) -> "TemplateFacts":
        """The facts as they are if `token` only stood in for one that is not known."""
        tokens = tuple(other for other in self.control_tokens if other != token)
        stop = tuple(other for other in self.stop if other != token)
        dialect = self.dialect and replace(self.dialect, control_tokens=tokens, stop=stop)
        return replace(self, dialect=dialect, control_tokens=tokens, stop=stop)


def opened_reasoning(reasoning: str, prompt: str) -> str:
    opener = reasoning.partition("{text}")[0]
    is_open = opener and prompt.rstrip().endswith(opener)
    return prompt[prompt.rindex(opener) :] if is_open else ""
