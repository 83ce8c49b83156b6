//! Muse: a reply is a run of messages, and each one's recipient says what it is.
//!
//! ```text
//!  to=self<|message|>…<|eom|><|start|>assistant to=NAME<|message|><atem:function_calls>
//! <atem:invoke name="NAME"><atem:parameter name="KEY">VALUE</atem:parameter></atem:invoke>
//! </atem:function_calls><|eot|>
//! ```

use super::harmony::{NEXT_HEADER, ROLE};
use super::invoke::VENDOR_INVOKE;
use super::wrappers::VENDOR_SECTION;
use super::{Block, Body, Channel, Effect, Family, Format, Marker};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&TO_TOOL],
    markers: &[
        // Its end token is a stop token, so a block that lacks one was still meant as reasoning.
        &Marker::new(
            &[TO, SELF],
            Effect::Opens(Block { may_end_in_calls: false, ..Block::new(Channel::Reasoning, END) }),
        ),
        &Marker::block(Channel::Content, &[TO, USER], END),
        &Marker::block(Channel::Content, &[All(ROLE), Is("<|message|>")], END),
        &Marker::block(Channel::Aside, &[TO, DEVELOPER], END),
        &Marker::block(Channel::Undeliverable, &[TO, DelimitedName, Is("<|message|>")], END),
    ],
    ..Family::EMPTY
};

const TO: Step = All(&[Maybe(ROLE), Is("to=")]);
const SELF: Step = Is("self<|message|>");
const USER: Step = OneOf(&[&[Is("user<|message|>")], &[Is("commentary<|message|>")]]);
const DEVELOPER: Step = Is("developer<|message|>");
const END: Pattern = &[OneOf(&[&[Is("<|eom|>")], &[Is("<|eot|>")], NEXT_HEADER])];

static TO_TOOL: Format = Format {
    name: "muse",
    open: &[
        TO,
        Not(&[OneOf(&[&[SELF], &[USER], &[DEVELOPER]])]),
        DelimitedName,
        Is("<|message|>"),
        Before(&[Gap, Is("<")]),
    ],
    body: Body::Calls(&[&VENDOR_SECTION, &VENDOR_INVOKE]),
    ..Format::MARKED
};
