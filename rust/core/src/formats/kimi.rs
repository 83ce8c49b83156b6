//! Kimi: special tokens round JSON (K2), and elements made of `<|open|>` and `<|sep|>` (K3).

use super::{Block, Body, Channel, Effect, Format, Marker, Tags};
use crate::json::Dialect;
use crate::pattern::Pattern;
use crate::pattern::Step::*;
use crate::schema::Hint;

pub static SECTION: Format = Format {
    name: "kimi",
    open: &[Is("<|tool_calls_section_begin|>")],
    body: Body::Calls(&[&CALL, &NOISE]),
    close: &[Is("<|tool_calls_section_end|>")],
    section: true,
    ..Format::MARKED
};

pub static CALL: Format = Format {
    name: "kimi",
    open: &[
        Is("<|tool_call_begin|>"),
        Gap,
        Name,
        Maybe(&[Is(":"), Word]),
        Gap,
        Is("<|tool_call_argument_begin|>"),
    ],
    body: Body::Literal(Dialect::Json),
    close: &[Is("<|tool_call_end|>")],
    ..Format::MARKED
};

static NOISE: Format =
    Format { open: &[Key(b"<"), Gap, Before(CALL.open)], body: Body::Noise, ..Format::UNMARKED };

pub static K3_SECTION: Format = Format {
    name: "kimi_k3",
    open: &[Is("<|open|>tools<|sep|>")],
    body: Body::Calls(&[&K3_CALL]),
    close: &[Is("<|close|>tools<|sep|>")],
    section: true,
    ..Format::MARKED
};

const K3_CALL_OPEN: Pattern =
    &[Is("<|open|>call tool=\""), Name, Is("\""), Until(b"<\n"), Is("<|sep|>")];

pub static K3_CALL: Format = Format {
    name: "kimi_k3",
    open: K3_CALL_OPEN,
    body: Body::Tagged(&Tags {
        open: &[
            Is("<|open|>argument key=\""),
            Key(b"\""),
            Is("\""),
            Maybe(&[
                Is(" type=\""),
                OneOf(&[&[Is("string"), Says(Hint::String)], &[Word, Says(Hint::NotString)]]),
                Is("\""),
            ]),
            Is("<|sep|>"),
        ],
        close: &[Is("<|close|>argument<|sep|>")],
        quoted_call: K3_CALL_OPEN,
        escaped_keys: true,
        ..Tags::PLAIN
    }),
    close: &[Is("<|close|>call<|sep|>")],
    ..Format::MARKED
};

pub static K3_THINK: Marker = Marker {
    open: &[Is("<|open|>think<|sep|>")],
    effect: Effect::Opens(Block {
        channel: Channel::Reasoning,
        close: &[Is("<|close|>think<|sep|>")],
    }),
};

pub static K3_FRAME: Marker = Marker {
    open: &[OneOf(&[
        &[Is("<|open|>response<|sep|>")],
        &[Is("<|close|>response<|sep|>")],
        &[Is("<|close|>message<|sep|>")],
    ])],
    effect: Effect::Nothing,
};
