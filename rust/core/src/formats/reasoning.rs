//! The tags for reasoning that many families share, and the wrappers round the answer after it.
//!
//! ```text
//! <think>…</think><answer>…</answer>
//! <seed:think>…</seed:think>
//! ```

use super::syntax::{VENDOR_PREFIX, VENDOR_SUFFIX};
use super::{Channel, ChannelBlock, Effect, Family, Marker};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    markers: &[
        &Marker::block(Channel::Reasoning, &[Is("<think>")], THINK_CLOSER),
        &Marker::new(THINK_CLOSER, Effect::ClosesThought),
        &Marker::block(Channel::Reasoning, &[Is("<"), VENDOR_THINK], VENDOR_THINK_CLOSER),
        &Marker::new(VENDOR_THINK_CLOSER, Effect::ClosesThought),
        &prompted(&[Is("<"), THINKING], &[Is("</"), THINKING]),
        &Marker::new(&[Is("</"), THINKING], Effect::ClosesPromptedThought),
        &prompted(&[Is("<"), THOUGHT], &[Is("</"), THOUGHT]),
        &Marker::new(&[Is("</"), THOUGHT], Effect::ClosesPromptedThought),
        // Sky-T1 and OpenThinker.
        &Marker::block(Channel::Reasoning, &[Is("<|begin_of_thought|>")], END_OF_THOUGHT),
        &Marker::new(END_OF_THOUGHT, Effect::ClosesThought),
        &Marker::new(&[Is("<|begin_of_solution|>")], Effect::Nothing),
        &Marker::new(&[Is("<|end_of_solution|>")], Effect::Nothing),
        // Hunyuan A13B writes the first wrapper, and ERNIE 4.5 the second.
        &Marker::new(&[Is("<answer>"), NO_XML], Effect::WrapsAnswer(&[Is("</answer>")])),
        &Marker::new(&[Is("</answer>")], Effect::ClosesWrapper),
        &Marker::new(&[Is("<response>"), NO_XML], Effect::WrapsAnswer(&[Is("</response>")])),
        &Marker::new(&[Is("</response>")], Effect::ClosesWrapper),
        &Marker::block(Channel::Answer, &[Is("<final_answer>")], &[Is("</final_answer>")]),
    ],
    ..Family::EMPTY
};

/// The block that a template has opened before the reply begins. Since its opener is unknown, any
/// marker with the effect [`Effect::ClosesThought`] closes it.
pub static PREOPENED_THOUGHT: ChannelBlock = ChannelBlock::new(Channel::Reasoning, &[]);

const THINK_CLOSER: Pattern = &[Is("</think>")];
const END_OF_THOUGHT: Pattern = &[Is("<|end_of_thought|>")];
const THINKING: Step = OneOf(&[&[Is("thinking>")], &[Is("Thinking>")]]);
const THOUGHT: Step = OneOf(&[&[Is("thought>")], &[Is("Thought>")]]);

/// The names of other elements in which prompts ask a model to think. Callers often read these
/// from the content, so they stay there, but a call inside one may be a draft.
pub const DRAFTING_TAGS: &[&str] = &[
    "think",
    "thinking",
    "thought",
    "thoughts",
    "reason",
    "reasoning",
    "reflection",
    "analysis",
    "scratchpad",
    "scratch_pad",
    "inner_monologue",
    "plan",
    "draft",
    "example",
];

/// Seed, ERNIE 5.5, MiniMax M3, K2 Horizon and LongCat have a prefix, and Hunyuan has a suffix.
const VENDOR_THINK: Step = OneOf(&[
    &[Is("think"), VENDOR_SUFFIX, Is(">")],
    &[VENDOR_PREFIX, Is("think"), Maybe(&[Is("_fast"), Maybe(&[Is("er")])]), Is(">")],
]);
const VENDOR_THINK_CLOSER: Pattern = &[Is("</"), VENDOR_THINK];

/// An element that holds other elements is the root of an answer in XML, and stays.
const NO_XML: Step = Not(&[Gap, Is("<"), Not(&[Is("tool_call")]), Word]);

const fn prompted(open: Pattern, close: Pattern) -> Marker {
    let block = ChannelBlock { is_prompted: true, ..ChannelBlock::new(Channel::Reasoning, close) };
    Marker::new(open, Effect::Opens(block))
}
