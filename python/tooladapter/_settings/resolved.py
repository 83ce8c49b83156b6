"""Options and a profile, resolved into the settings that a request runs with."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from .._core import CallRule, Markup, ReplyScanner, ToolCall, Toolset, parse
from .._dialect import DIALECTS, Dialect, Protocol, TemplateFacts
from .._dialect.protocol import trial_calls
from .._errors import InvalidRequestError
from .._observer import LOGGER, Observer
from .markup import markup_of
from .options import Options, ToolPolicy, template_of
from .profiles import Profile, find_profile, for_size

# Model names come from callers, so both their number and their length are bounded.
_MOST_MODELS = 256
LONGEST_MODEL_NAME = 512

_THINK = "<think>{text}</think>"
_EXAMPLE_CALL = ToolCall("", "example", '{"key": "value"}')


@dataclass(frozen=True, kw_only=True, slots=True)
class Settings:
    """What applies to one model. Values that no profile can change are read from `options`."""

    options: Options
    named_profile: Profile
    """The profile that the model's name chose."""
    profile: Profile
    """That one, in the light of what else is known of the model."""
    protocol: Protocol
    prompt_template: str | None
    after_results: str
    tool_style: Literal["lines", "schema"]
    system_role: bool | Literal["existing"]
    worked_example: bool
    nudges: frozenset[str]
    markup: Markup
    most_held: float
    """`max_buffer_bytes`, or infinity if there is no limit."""
    template: TemplateFacts | None = None
    """What is known of the model's chat template, if it was given or the endpoint has shown it."""

    def for_endpoint(self, template: TemplateFacts | None, size: int | None) -> "Settings":
        """These settings in the light of what an endpoint has shown, which outranks a name.

        `size` is the number of the model's parameters.
        """
        return _resolve(self.options, self.named_profile, template or self.template, size)

    @property
    def lists_tools_by_template(self) -> bool:
        """A template that drops past calls is incomplete, and gives way to chosen wording."""
        facts = self.template
        return bool(facts and facts.lists_tools and (facts.shows_calls or not self.prompt_template))

    @property
    def starts_in_reasoning(self) -> bool | None:
        """Whether the reply to `build_prompt` begins inside its thinking block, if known."""
        given, facts = self.options.starts_in_reasoning, self.template
        if given is not None or not (facts and facts.reasoning and facts.always_starts_so):
            return given
        # A thought whose end the scanner could not see would swallow the whole reply.
        is_read = facts.reasoning in (_THINK, getattr(self.protocol, "reasoning", ""))
        return facts.starts_in_reasoning if is_read else None

    @property
    def dialect_opens_reasoning(self) -> bool:
        """The user's `Dialect` says that replies begin in a thought, and no template is known."""
        protocol = self.protocol
        return not self.template and isinstance(protocol, Dialect) and protocol.starts_in_reasoning

    @property
    def acts_on_calls_early(self) -> bool:
        """The options are of no use unless a call is acted on before the reply has ended."""
        stops = (ToolPolicy.STOP_ON_FIRST, ToolPolicy.COLLECT_THEN_STOP)
        return self.options.stream_arguments or self.options.policy in stops

    def new_scanner(
        self,
        tools: Toolset | None,
        rule: CallRule | None,
        *,
        starts_in_reasoning: bool | None,
        expects_reasoning: bool = False,
        was_taught: bool,
        was_escaped: bool = True,
        reads_calls: bool = True,
        answer_schema: bytes | None = None,
    ) -> ReplyScanner:
        """`was_taught` says that the prompt asked for the protocol, so it can be insisted on.

        `was_escaped` says that the adapter wrote the prompt, so the reply must be unescaped.
        """
        options = self.options
        is_strict = options.strict_format and was_taught
        example = _example_in(self.protocol) if is_strict else None
        if example == "":
            problem = "needs a protocol that can write a call to any tool"
            raise InvalidRequestError("strict_format", problem)
        return ReplyScanner(
            self.markup.unescaping(tools) if was_escaped else tools,
            rule,
            starts_in_reasoning,
            options.blocked_tools,
            options.drop_rejected,
            options.dedupe_calls,
            options.max_buffer_bytes,
            example,
            self.protocol.wraps_answer,
            options.stream_arguments,
            expects_reasoning,
            self.acts_on_calls_early,
            reads_calls=reads_calls,
            protocol=self.protocol,
            answer_schema=answer_schema,
        )


class SettingsTable:
    """The settings of each model, under one set of options."""

    def __init__(self, options: Options) -> None:
        self.options = options
        template = template_of(options)
        self._template = template.facts if template else None
        self._for_name = lru_cache(_MOST_MODELS)(self._resolve_name)
        # The core checks that each protocol can be read back.
        for profile in (Profile(), *options.profiles.values()):
            _resolve(options, profile, self._template).new_scanner(
                None, None, starts_in_reasoning=options.starts_in_reasoning, was_taught=True
            )

    def new_observer(self) -> Observer:
        """The observer of one call."""
        return Observer(self.options.logger or LOGGER, self.options.on_metric)

    def for_model(self, model: object) -> Settings:
        """Anything but a string is an unknown model."""
        return self._for_name(model[-LONGEST_MODEL_NAME:] if isinstance(model, str) else "")

    def _resolve_name(self, model: str) -> Settings:
        return _resolve(self.options, find_profile(model, self.options.profiles), self._template)


def _example_in(protocol: Protocol) -> str:
    return trial_calls(protocol, [_EXAMPLE_CALL])


def _with_reasoning(dialect: Dialect, reasoning: str) -> Dialect:
    """A dialect that is taught to a model with another one, whose thoughts must still be read."""
    if dialect.reasoning or reasoning == _THINK:
        return dialect
    thinking = replace(dialect, reasoning=reasoning)
    try:
        parse("", protocol=thinking)
    except InvalidRequestError:
        return dialect
    return thinking


def _resolve(
    options: Options, named: Profile, facts: TemplateFacts | None, size: int | None = None
) -> Settings:
    profile = named
    if size and not any(named is own for own in options.profiles.values()):
        profile = for_size(named, size, knows_tools=facts is None or facts.lists_tools)
    template, after_results = options.prompt_template, options.after_results
    chosen = profile.protocol if options.protocol == "auto" else options.protocol
    protocol = DIALECTS[chosen] if isinstance(chosen, str) else chosen
    is_profiles = chosen == profile.protocol
    if options.protocol == "auto" and facts and facts.dialect:
        # Wording that was chosen for a format is kept if the template has that very format.
        is_profiles = _example_in(protocol) == _example_in(facts.dialect)
        wording = protocol.template if is_profiles else ""
        protocol = replace(facts.dialect, template=wording) if wording else facts.dialect
    elif facts and facts.reasoning and isinstance(protocol, Dialect):
        protocol = _with_reasoning(protocol, facts.reasoning)
    if is_profiles:
        template = profile.prompt_template if template is None else template
        after_results = profile.after_results if after_results is None else after_results
    if facts:
        profile = replace(profile, starts_in_reasoning=facts.starts_in_reasoning)
    elif isinstance(protocol, Dialect) and protocol.starts_in_reasoning:
        profile = replace(profile, starts_in_reasoning=True)
    if isinstance(protocol, Dialect) and protocol.stop:
        # It is a model's own format, whose markers may be special tokens.
        profile = replace(profile, keep_special_tokens=True)
    nudges = profile.nudges if options.nudges == "auto" else options.nudges
    if options.nudges == "auto" and options.stream_arguments:
        nudges = ()  # A call that has begun to go out cannot be asked for again.
    system_role = profile.system_role if not facts or facts.has_system_role else False
    has_example = options.worked_example
    return Settings(
        options=options,
        named_profile=named,
        profile=profile,
        protocol=protocol,
        prompt_template=template,
        after_results=protocol.after_results if after_results is None else after_results,
        tool_style=profile.tool_style if options.tool_style == "auto" else options.tool_style,
        system_role=system_role if options.system_role == "auto" else options.system_role,
        worked_example=profile.worked_example if has_example == "auto" else has_example,
        nudges=frozenset(nudges if options.max_reasks else ()),
        markup=markup_of(protocol, facts.control_tokens if facts else ()),
        most_held=options.max_buffer_bytes or math.inf,
        template=facts,
    )
