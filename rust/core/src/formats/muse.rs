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
use super::{Body, Channel, ChannelBlock, Effect, Family, Format, Marker};
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&TO_TOOL],
    markers: &[
        &message(Channel::Reasoning, &[TO, SELF]),
        &message(Channel::Content, &[TO, USER]),
        &message(Channel::Content, &[All(ROLE), Is("<|message|>")]),
        &message(Channel::Aside, &[TO, DEVELOPER]),
        &message(Channel::Undeliverable, &[TO, RECIPIENT]),
    ],
    ..Family::EMPTY
};

const TO: Step = All(&[Maybe(ROLE), Is("to=")]);
const SELF: Step = Is("self<|message|>");
const USER: Step = OneOf(&[&[Is("user<|message|>")], &[Is("commentary<|message|>")]]);
const DEVELOPER: Step = Is("developer<|message|>");
const RECIPIENT: Step = All(&[DelimitedName, Is("<|message|>")]);
/// The next header may come with neither an end token nor a role before it.
const END: Pattern = &[OneOf(&[
    &[Is("<|eom|>")],
    &[Is("<|eot|>")],
    NEXT_HEADER,
    &[Before(&[Is("to="), RECIPIENT])],
])];

/// Its end token is a stop token, so reasoning that lacks one was still meant as reasoning.
const fn message(channel: Channel, header: Pattern) -> Marker {
    let block = ChannelBlock {
        may_end_in_calls: false,
        closer_initial: Some(b't'),
        ..ChannelBlock::new(channel, END)
    };
    Marker::new(header, Effect::Opens(block))
}

static TO_TOOL: Format = Format {
    name: "muse",
    open: &[
        TO,
        Not(&[OneOf(&[&[SELF], &[USER], &[DEVELOPER]])]),
        RECIPIENT,
        Before(&[Gap, Is("<")]),
    ],
    body: Body::Calls(&[&VENDOR_SECTION, &VENDOR_INVOKE]),
    ..Format::MARKED
};
