//! Gemma 4 and FunctionGemma: bare keys, and a special token on both sides of a string.
//!
//! ```text
//! <|channel>thought…<channel|><|tool_call>call:NAME{KEY:<|"|>VALUE<|"|>,KEY:1}<tool_call|>
//! <start_function_call>call:NAME{KEY:<escape>VALUE<escape>}<end_function_call>
//! ```

use super::{Body, Channel, Effect, Family, Format, Marker, ValueTag};
use crate::json::{Dialect, Quote};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&TOOL_CALL, &UNOPENED_CALL, &FUNCTION_CALL],
    markers: &[
        &Marker::block(
            Channel::Reasoning,
            &[Is("<|channel>"), Maybe(&[Is("thought")])],
            THOUGHT_CLOSER,
        ),
        &Marker::new(THOUGHT_CLOSER, Effect::ClosesThought),
        &Marker::new(TOOL_CALL.close, Effect::ClosesCall),
        &Marker::new(FUNCTION_CALL.close, Effect::ClosesCall),
    ],
    value_tags: &[
        &ValueTag { open: &[Is(QUOTE)], close: &[Is(QUOTE)] },
        &ValueTag { open: &[Is(ESCAPE)], close: &[Is(ESCAPE)] },
    ],
};

const QUOTE: &str = "<|\"|>";
const ESCAPE: &str = "<escape>";
const THOUGHT_CLOSER: Pattern = &[Is("<channel|>")];

/// Some checkpoints leave the word `call` out, and some drift into parentheses.
const CALL_OPENER: Pattern = &[Maybe(&[Is("call")]), Is(":"), DelimitedName, ARGUMENTS];
const ARGUMENTS: Step = OneOf(&[&[BeforeByte(b"{")], &[BeforeByte(b"("), Slip]]);

const fn call(quote: &str) -> Format {
    let body = Body::Literal(Dialect::Gemma { quote: Quote::new(quote).unwrap() });
    Format { name: "gemma", open: CALL_OPENER, body, ..Format::UNMARKED }
}

static TOOL_CALL: Format = Format {
    name: "gemma",
    open: &[Is("<|tool_call>")],
    body: Body::Calls(&[&call(QUOTE)]),
    close: &[Is("<tool_call|>")],
    ..Format::MARKED
};

/// A call that has lost its first token, or all of them to a server that removes special tokens.
static UNOPENED_CALL: Format = Format {
    open: &[Is("call:"), OfferedName, ARGUMENTS, Slip],
    close: TOOL_CALL.close,
    ..call(QUOTE)
};

static FUNCTION_CALL: Format = Format {
    name: "functiongemma",
    open: &[Is("<start_function_call>")],
    body: Body::Calls(&[&call(ESCAPE)]),
    close: &[Is("<end_function_call>")],
    ..Format::MARKED
};
