//! MiniMax M3: XML in which each tag has a token before it, shown here as `§`. Arrays and objects
//! are nested elements.
//!
//! ```text
//! §<tool_call>
//! §<invoke name="NAME">§<KEY>VALUE§</KEY>§<LIST>§<item>VALUE§</item>§</LIST>§</invoke>
//! §</tool_call>
//! ```

use super::syntax::{MAYBE_EMPTY_TAG_END, NAME_ATTRIBUTE};
use super::{Body, Effect, Family, Format, Marker, Tags, ValueTag};
use crate::pattern::Pattern;
use crate::pattern::Step::*;

pub static FAMILY: Family = Family {
    formats: &[&TOOL_CALL, &INVOKE],
    markers: &[
        &Marker::new(TOOL_CALL.close, Effect::ClosesCall),
        &Marker::new(INVOKE.close, Effect::ClosesCall),
    ],
    // Value tags are looked for at a `<`, so these leave out the token's first byte.
    value_tags: &[&ValueTag {
        open: &[Is("<]minimax[>[<"), Not(&[Is("/")])],
        close: &[Is("<]minimax[>[</")],
    }],
};

const TOKEN: &str = "]<]minimax[>[";
pub const LEAD_IN: &str = "]<";

static TOOL_CALL: Format = Format {
    name: "minimax",
    open: &[Is(TOKEN), Is("<tool_call>")],
    body: Body::Calls(&[&INVOKE]),
    close: &[Is(TOKEN), Is("</tool_call>")],
    section: true,
    ..Format::MARKED
};

const INVOKE_OPENER: Pattern = &[Is(TOKEN), Is("<invoke"), NAME_ATTRIBUTE, MAYBE_EMPTY_TAG_END];

static INVOKE: Format = Format {
    name: "minimax",
    open: INVOKE_OPENER,
    body: Body::Tagged(&Tags {
        open: &[Is(TOKEN), Is("<"), Key(b"<>/"), Maybe(&[Is("/"), SelfClosing]), Is(">")],
        close: &[Is(TOKEN), Is("</"), SameKey, Is(">")],
        quoted_call: INVOKE_OPENER,
        tag_prefix: TOKEN,
        ..Tags::PLAIN
    }),
    close: &[Is(TOKEN), Is("</invoke>")],
    ..Format::MARKED
};
