//! Harmony (gpt-oss): a reply is a run of messages, each with a header that names its channel.
//! LLM-jp writes the same with a space after each token.
//!
//! ```text
//! <|channel|>analysis<|message|>…<|end|>
//! <|start|>assistant<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>{…}<|call|>
//! ```

use super::{Body, Channel, Family, Format, Marker};
use crate::json::Dialect;
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family {
    formats: &[&CALL, &EMPTY_CALL, &EMPTY_HEADER],
    markers: &[
        &Marker::block(
            Channel::Reasoning,
            &[Maybe(ROLE), CHANNEL, Is("analysis"), STUTTER, MESSAGE],
            &[OneOf(&[&[Is("<|end|>")], NEXT_HEADER])],
        ),
        &Marker::block(Channel::Content, ANSWER, END),
        // Code for `python` or `browser`, which the model was trained to have.
        &Marker::block(Channel::Undeliverable, &[ADDRESS, MESSAGE], END),
    ],
    ..Family::EMPTY
};

/// The template writes the first message's role; the model writes the others'.
pub const ROLE: Pattern = &[Is("<|start|>"), Blank, Is("assistant"), Blank];
const CHANNEL: Step = All(&[Is("<|channel|>"), Blank]);

/// The recipient comes before or after the channel.
pub const ADDRESS: Step = OneOf(&[
    &[Maybe(ROLE), CHANNEL, ANY_CHANNEL, Is("to="), DelimitedName, CHANNEL_AGAIN],
    &[Maybe(ROLE), Is("to="), DelimitedName, Blank, CHANNEL, Word, STUTTER],
]);
const CHANNEL_AGAIN: Step = Maybe(&[Blank, CHANNEL, Word, STUTTER, Slip]);

/// Stray punctuation after a channel's name, and whatever is joined to it, as in `final?final`.
const STUTTER: Step = Maybe(&[BeforeByte(b"?!.,;:"), Until(b"<= \n"), Slip]);
const STRAY_WORD: Step = Maybe(&[Not(&[Is("to=")]), Until(b"< \n"), Blank]);
/// Before a recipient, the channel says nothing, so a few words of any kind may stand for it.
const ANY_CHANNEL: Step =
    OneOf(&[&[Word, Blank, Before(&[Is("to=")])], &[STRAY_WORD, STRAY_WORD, STRAY_WORD, Slip]]);

/// An optional content type, then the end of the header.
pub const MESSAGE: Step =
    All(&[Blank, Maybe(&[Is("<|constrain|>")]), Blank, Maybe(&[Word]), Is("<|message|>")]);

const TO_USER: Step = All(&[OneOf(&[&[Is("final")], &[Is("commentary")]]), STUTTER]);
const ANSWER: Pattern = &[
    Maybe(ROLE),
    Is("<|channel|>"),
    OneOf(&[&[TO_USER, MESSAGE], &[Is(" "), TO_USER, MESSAGE, Maybe(&[Is(" ")])]]),
];

/// A message whose end token is missing stops here.
pub const NEXT_HEADER: Pattern =
    &[Before(&[All(ROLE), OneOf(&[&[Is("<|channel|>")], &[Is("to=")]])])];
pub const END: Pattern =
    &[OneOf(&[&[Is("<|end|>")], &[Is("<|return|>")], &[Is("<|call|>")], NEXT_HEADER])];

/// `<|call|>` is a stop token, so only the JSON shows where the call ends.
static CALL: Format = Format {
    name: "harmony",
    open: &[ADDRESS, MESSAGE, Gap, BeforeByte(b"{")],
    body: Body::Literal(Dialect::Json),
    ..Format::MARKED
};

static EMPTY_CALL: Format =
    Format { name: "harmony", open: &[ADDRESS, MESSAGE, Gap, Is("<|call|>")], ..Format::MARKED };

/// A header that ends with no message. After `final`, its text may be the answer.
static EMPTY_HEADER: Format = Format {
    name: "harmony",
    open: &[
        Maybe(ROLE),
        CHANNEL,
        Not(&[Is("final")]),
        Until(b"<{"),
        Maybe(&[CHANNEL, Until(b"<{")]),
        OneOf(&[&[Is("<|end|>")], NEXT_HEADER]),
    ],
    body: Body::Noise,
    ..Format::MARKED
};
