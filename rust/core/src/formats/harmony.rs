//! Harmony (gpt-oss): a reply is a run of messages, each with a header that names its channel.

use super::{Block, Body, Channel, Effect, Format, Marker};
use crate::json::Dialect;
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};

/// The template writes the first message's role; the model writes the others'.
const ROLE: Step = Maybe(&[Is("<|start|>assistant")]);

/// The recipient comes before or after the channel.
const ADDRESS: Step = OneOf(&[
    &[ROLE, Is("<|channel|>"), Word, Blank, Is("to="), Name, CHANNEL_AGAIN],
    &[Maybe(&[ROLE_THEN_BLANK]), Is("to="), Name, Blank, Is("<|channel|>"), Word],
]);
const CHANNEL_AGAIN: Step = Maybe(&[Blank, Is("<|channel|>"), Word, Slip]);
const ROLE_THEN_BLANK: Step = OneOf(&[&[Is("<|start|>assistant"), Blank]]);

/// An optional content type, then the end of the header.
const MESSAGE: Step =
    OneOf(&[&[Blank, Maybe(&[Is("<|constrain|>")]), Blank, Maybe(&[Word]), Is("<|message|>")]]);

/// A message whose end token is missing stops here.
const NEXT_HEADER: Pattern =
    &[Before(&[ROLE_THEN_BLANK, OneOf(&[&[Is("<|channel|>")], &[Is("to=")]])])];
const END: Pattern =
    &[OneOf(&[&[Is("<|end|>")], &[Is("<|return|>")], &[Is("<|call|>")], NEXT_HEADER])];

/// `<|call|>` is a stop token, so only the JSON shows where the call ends.
pub static CALL: Format = Format {
    name: "harmony",
    open: &[ADDRESS, MESSAGE, Gap, Before(&[Is("{")])],
    body: Body::Literal(Dialect::Json),
    ..Format::MARKED
};

pub static EMPTY_CALL: Format =
    Format { name: "harmony", open: &[ADDRESS, MESSAGE, Gap, Is("<|call|>")], ..Format::MARKED };

pub static ANALYSIS: Marker = Marker {
    open: &[ROLE, Is("<|channel|>analysis"), MESSAGE],
    effect: Effect::Opens(Block {
        channel: Channel::Reasoning,
        close: &[OneOf(&[&[Is("<|end|>")], NEXT_HEADER])],
    }),
};

pub static ANSWER: Marker = Marker {
    open: &[ROLE, Is("<|channel|>"), OneOf(&[&[Is("final")], &[Is("commentary")]]), MESSAGE],
    effect: Effect::Opens(Block { channel: Channel::Content, close: END }),
};

/// Code for `python` or `browser`, which the model was trained to have.
pub static BUILT_IN_TOOL: Marker = Marker {
    open: &[ADDRESS, MESSAGE],
    effect: Effect::Opens(Block { channel: Channel::Undeliverable, close: END }),
};
