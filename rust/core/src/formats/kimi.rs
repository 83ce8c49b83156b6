//! Kimi: special tokens round JSON (K2), elements made of `<|open|>` and `<|sep|>` (K3), and the
//! reasoning of Kimi-VL.
//!
//! ```text
//! <|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{…}<|tool_call_end|>
//! <|open|>call tool="NAME"<|sep|><|open|>argument key="KEY"<|sep|>VALUE<|close|>argument<|sep|>…
//! ◁think▷…◁/think▷
//! ```

use super::{Body, Channel, Effect, Family, Format, Marker, Tags, ValueTag};
use crate::json::Dialect;
use crate::pattern::Pattern;
use crate::pattern::Step::{self, *};
use crate::schema::Hint;

pub static FAMILY: Family = Family {
    formats: &[&SECTION, &CALL, &K3_SECTION, &K3_JSON_CALL, &K3_CALL],
    markers: &[
        &Marker::block(Channel::Reasoning, &[Is("◁think▷")], VL_THOUGHT_CLOSER),
        &Marker::new(VL_THOUGHT_CLOSER, Effect::ClosesThought),
        &Marker::block(Channel::Reasoning, &[Is("<|open|>think<|sep|>")], K3_THOUGHT_CLOSER),
        &Marker::new(K3_THOUGHT_CLOSER, Effect::ClosesThought),
        &Marker::new(&[Is("<|open|>response<|sep|>")], Effect::BeginsAnswer),
        &Marker::new(&[Is("<|close|>response<|sep|>")], Effect::Nothing),
        &Marker::new(&[Is("<|close|>message<|sep|>")], Effect::Nothing),
        &Marker::new(SECTION.close, Effect::ClosesCall),
        &Marker::new(K3_SECTION.close, Effect::ClosesCall),
        &Marker::new(K3_CALL.close, Effect::ClosesCall),
    ],
    value_tags: &[&ValueTag { open: &[K3_ARGUMENT], close: K3_ARGUMENT_CLOSER }],
};

static SECTION: Format = Format {
    name: "kimi",
    open: &[Is("<|tool_calls_section_begin|>")],
    body: Body::Calls(&[&CALL, &NOISE]),
    close: &[Is("<|tool_calls_section_end|>")],
    section: true,
    ..Format::MARKED
};

static CALL: Format = Format {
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

/// Stray words before a call. A quote would show them to be the start of a string that holds it.
static NOISE: Format =
    Format { open: &[Key(b"<\""), Gap, Before(CALL.open)], body: Body::Noise, ..Format::UNMARKED };

/// It begins the only markup that begins outside ASCII.
pub const SYMBOL: &[u8] = "◁".as_bytes();

const VL_THOUGHT_CLOSER: Pattern = &[Is("◁/think▷")];
const K3_THOUGHT_CLOSER: Pattern = &[Is("<|close|>think<|sep|>")];
const K3_ARGUMENT: Step = Is("<|open|>argument key=\"");
const K3_ARGUMENT_CLOSER: Pattern = &[Is("<|close|>argument<|sep|>")];
const K3_CALL_OPENER: Pattern =
    &[Is("<|open|>call tool=\""), DelimitedName, Is("\""), Until(b"<\n"), Is("<|sep|>")];

static K3_SECTION: Format = Format {
    name: "kimi_k3",
    open: &[Is("<|open|>tools<|sep|>")],
    body: Body::Calls(&[&K3_JSON_CALL, &K3_CALL]),
    close: &[Is("<|close|>tools<|sep|>")],
    section: true,
    ..Format::MARKED
};

static K3_JSON_CALL: Format = Format {
    name: "kimi_k3",
    open: &[All(K3_CALL_OPENER), Gap, Is("<|open|>json"), Until(b"<\n"), Is("<|sep|>")],
    body: Body::Literal(Dialect::Json),
    close: &[Maybe(&[Is("<|close|>json<|sep|>"), Gap]), Is("<|close|>call<|sep|>")],
    ..Format::MARKED
};

static K3_CALL: Format = Format {
    name: "kimi_k3",
    open: K3_CALL_OPENER,
    body: Body::Tagged(&Tags {
        open: &[
            K3_ARGUMENT,
            Key(b"\""),
            Is("\""),
            Maybe(&[
                Is(" type=\""),
                OneOf(&[&[Is("string"), Says(Hint::String)], &[Word, Says(Hint::NotString)]]),
                Is("\""),
            ]),
            Is("<|sep|>"),
        ],
        start: &[K3_ARGUMENT],
        close: K3_ARGUMENT_CLOSER,
        quoted_call: K3_CALL_OPENER,
        escaped_keys: true,
        ..Tags::PLAIN
    }),
    close: &[Is("<|close|>call<|sep|>")],
    ..Format::MARKED
};
