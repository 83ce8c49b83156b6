//! Inkling: a reply is a run of blocks. The prompt writes the first `<|message_model|>`.
//!
//! ```text
//! <|content_thinking|>…<|end_message|>
//! <|message_model|>NAME<|content_invoke_tool_json|>{"name": "NAME", "args": {…}}<|end_message|>
//! ```

use super::envelope::OBJECT;
use super::{Body, Channel, Effect, Family, Format, Marker};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&CALL],
    markers: &[
        &Marker::block(Channel::Reasoning, &[Is("<|content_thinking|>")], END),
        &Marker::block(Channel::Content, &[Is("<|content_text|>")], END),
        &Marker::new(&[OneOf(&[&[MESSAGE], &[END_OF_TURN]])], Effect::Nothing),
        &Marker::new(&[END_OF_BLOCK], Effect::ClosesCall),
    ],
    ..Family::EMPTY
};

const MESSAGE: Step = Is("<|message_model|>");
const INVOKE: Step = Is("<|content_invoke_tool_json|>");
const END_OF_BLOCK: Step = Is("<|end_message|>");
const END_OF_TURN: Step = Is("<|content_model_end_sampling|>");
const END: Pattern = &[OneOf(&[&[END_OF_BLOCK], &[END_OF_TURN], &[Before(&[MESSAGE])]])];

const BLOCK: Format =
    Format { name: "inkling", body: Body::Calls(&[&OBJECT]), close: END, ..Format::MARKED };

static CALL: Format = Format { open: &[Maybe(&[MESSAGE, Maybe(&[Name])]), INVOKE], ..BLOCK };

/// A reply that begins with a call begins with the tool's name.
pub static FIRST_CALL: Format = Format { open: &[OfferedName, INVOKE], ..BLOCK };
