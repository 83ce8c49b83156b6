//! What follows a model's calls: the token that ends its turn, or a result that it invents.
//!
//! ```text
//! …</tool_call><|im_end|>
//! …</tool_call><tool_response>…
//! ```

use super::{Effect, Family, Marker, ResultSign};
use crate::pattern::Pattern;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    markers: &[
        &Marker::new(STOP_TOKEN, Effect::EndsCall),
        &Marker::new(RESULT_TAG, Effect::InventsResult(ResultSign::Certain)),
        &Marker::new(NEXT_TURN, Effect::InventsResult(ResultSign::AfterCall)),
        &Marker::new(RESULT_LABEL, Effect::InventsResult(ResultSign::Label)),
    ],
    ..Family::EMPTY
};

const STOP_TOKEN: Pattern = &[OneOf(&[
    &[Is("<|call|>")],
    &[Is("<|calls|>")],
    &[Is("<|end|>")],
    &[Is("<|return|>")],
    &[Is("<|im_end|>")],
    &[Is("<|endoftext|>")],
    &[Is("<|eom_id|>")],
    &[Is("<|eot_id|>")],
    &[Is("<|eom|>")],
    &[Is("<|eot|>")],
    &[Is("<｜end▁of▁sentence｜>")],
    &[Is("<end_of_turn>")],
    &[Is("<turn|>")],
    &[Is("<seed:eos>")],
    &[Is("</s>")],
])];

const RESULT_TAG: Pattern = &[OneOf(&[
    &[
        Is("<"),
        OneOf(&[&[Is("tool_")], &[Is("function_")]]),
        OneOf(&[&[Is("response")], &[Is("result")], &[Is("output")]]),
        Maybe(&[Is("s")]),
        OneOf(&[&[Is(">")], &[Is(" ")]]),
    ],
    &[Is("<|tool_response>")],
    &[Is("<start_function_response>")],
    &[Is("<｜tool▁output")],
    &[Is("[TOOL_RESULTS]")],
])];

const NEXT_TURN: Pattern = &[OneOf(&[
    &[Is("<observation>")],
    &[Is("<|observation|>")],
    &[Is("<|start|>functions.")],
    &[Is("<|start_header_id|>ipython")],
    &[Is("<|im_start|>"), OneOf(&[&[Is("user")], &[Is("tool")]])],
])];

const RESULT_LABEL: Pattern = &[OneOf(&[
    &[Is("Observation:")],
    &[Is("**Observation"), OneOf(&[&[Is(":**")], &[Is("**:")]])],
    &[
        Is("Tool "),
        OneOf(&[&[Caseless("result:")], &[Caseless("response:")], &[Caseless("output:")]]),
    ],
    &[Ticks(3), OneOf(&[&[Is("tool_output")], &[Is("tool_result")], &[Is("tool_response")]])],
])];
