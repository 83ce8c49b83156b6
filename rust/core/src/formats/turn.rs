//! What follows a model's reply: the token that ends its turn, or a result or a turn that it invents.
//!
//! ```text
//! …</tool_call><|im_end|>
//! …</tool_call><tool_response>…
//! Shall I?<|im_end|><|im_start|>user…
//! ```

use super::{Effect, Family, Marker, ResultSign};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    markers: &[
        &Marker::new(CHANGE_OF_SPEAKER, Effect::ShowsTurns),
        &Marker::new(LAST_TOKEN, Effect::EndsTurn),
        &Marker::new(&[END_OF_TURN, Gap, AFTER_TURN], Effect::InventsTurn),
        &Marker::new(&[STOP_TOKEN], Effect::EndsCall),
        &Marker::new(RESULT_TAG, Effect::InventsResult(ResultSign::Certain)),
        &Marker::new(&[OTHERS_HEADER], Effect::InventsTurn),
        &Marker::new(RESULT_HEADER, Effect::InventsResult(ResultSign::AfterCall)),
        &Marker::new(RESULT_LABEL, Effect::InventsResult(ResultSign::Label)),
    ],
    ..Family::EMPTY
};

/// No message of the model's own follows these.
const END_OF_TURN: Step = OneOf(&[
    &[Is("<|im_end|>")],
    &[Is("<|endoftext|>")],
    &[Is("<|end_of_text|>")],
    &[Is("<|eot_id|>")],
    &[Is("<|role_end|>")],
    &[Is("<|assistant_end|>")],
    &[Is("<｜end▁of▁sentence｜>")],
    &[Is("<end_of_turn>")],
    &[Is("<turn|>")],
    &[Is("<seed:eos>")],
    &[Is("[|endofturn|]")],
    &[Is("[e~[")],
    &[Is("</s>")],
    &[Is("</assistant>")],
]);

const STOP_TOKEN: Step = OneOf(&[
    &[END_OF_TURN],
    &[Is("<|call|>")],
    &[Is("<|calls|>")],
    &[Is("<|end|>")],
    &[Is("<|return|>")],
    &[Is("<|eom_id|>")],
    &[Is("<|eom|>")],
    &[Is("<|eot|>")],
]);

const LAST_TOKEN: Pattern = &[STOP_TOKEN, Gap, Maybe(&[STOP_TOKEN, Gap]), End];

/// After the end of a turn, any template's token begins another.
pub const AFTER_TURN: Step = OneOf(&[
    &[Is("<|")],
    &[Is("<｜")],
    &[Is("<s>")],
    &[OTHERS_HEADER],
    &[Maybe(&[Is("<")]), OTHER_SPEAKER, OneOf(&[&[Is(">")], &[Is(":")]])],
]);

pub const OTHER_SPEAKER: Step = OneOf(&[
    &[Caseless("user")],
    &[Caseless("human")],
    &[Caseless("system")],
    &[Caseless("developer")],
]);

/// The start of a turn that is not the model's. The speaker follows a token, or is part of one.
const OTHERS_HEADER: Step = OneOf(&[
    &[HEADER_TOKEN, Blank, OTHER_SPEAKER],
    &[
        OneOf(&[&[Is("<|")], &[Is("<｜")], &[Is("[|")]]),
        Maybe(&[OneOf(&[&[Is("im_")], &[Is("hy_")], &[Is("message_")]])]),
        OTHER_SPEAKER,
        Maybe(&[OneOf(&[&[Is("_start")], &[Is("_TOKEN")]])]),
        OneOf(&[&[Is("|>")], &[Is("｜>")], &[Is("|]")]]),
    ],
    &[Is("<|START_OF_TURN_TOKEN|><|"), OTHER_SPEAKER],
    &[Is("<role>"), OneOf(&[&[Is("HUMAN")], &[Is("SYSTEM")]]), Is("</role>")],
    &[Is("[INST]")],
]);

const CHANGE_OF_SPEAKER: Pattern =
    &[OneOf(&[&[Is("</user>"), Gap, Is("<assistant>")], &[Is("</assistant>"), Gap, Is("<user>")]])];

/// The words that label a turn in plain text, in any letter case.
pub const OTHER_LABELS: &[&str] = &["user", "human"];
pub const OWN_LABELS: &[&str] = &["assistant", "ai"];

const HEADER_TOKEN: Step = OneOf(&[
    &[Is("<|im_start|>")],
    &[Is("<|start|>")],
    &[Is("<|begin|>")],
    &[Is("<|start_header_id|>")],
    &[Is("<|header_start|>")],
    &[Is("<|start_of_role|>")],
    &[Is("<|turn>")],
    &[Is("<|open|>message role=\"")],
    &[Is("<start_of_turn>")],
    &[Is("<beginning_of_sentence>")],
    &[Is("<seed:bos>")],
    &[Is("<SPECIAL_11>")],
    &[Is("<extra_id_1>")],
    &[Is("]~b]")],
]);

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
    &[Is("<|observation|>")],
    &[HEADER_TOKEN, OneOf(&[&[Is("tool")], &[Is("ipython")]])],
])];

const RESULT_HEADER: Pattern = &[OneOf(&[&[Is("<observation>")], &[Is("<|start|>functions.")]])];

const RESULT_LABEL: Pattern = &[OneOf(&[
    &[Is("Observation:")],
    &[Is("<result>")],
    &[Is("**Observation"), OneOf(&[&[Is(":**")], &[Is("**:")]])],
    &[
        Is("Tool "),
        OneOf(&[&[Caseless("result:")], &[Caseless("response:")], &[Caseless("output:")]]),
    ],
    &[Ticks(3), OneOf(&[&[Is("tool_output")], &[Is("tool_result")], &[Is("tool_response")]])],
])];
