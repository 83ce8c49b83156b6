//! The JSON envelope, bare or in the containers that hold several.
//!
//! ```text
//! {"name": "NAME", "arguments": {…}}
//! {"tool_calls": [{"name": "NAME", "arguments": {…}}]}
//! ```

use super::syntax::QUOTE;
use super::{Body, Evidence, Family, Format, MissingClose, Place};
use crate::json::Dialect;
use crate::pattern::Step::{self, *};

pub static FAMILY: Family = Family { formats: JSON, ..Family::EMPTY };

pub const JSON: &[&Format] = &[&KEYED, &OBJECT, &ARRAY];

pub static OBJECT: Format = Format {
    name: "envelope",
    open: &[BeforeByte(b"{")],
    body: Body::Envelope(Dialect::Json),
    place: Place::OwnLineOrAfterColon,
    evidence: Evidence::None,
    ..Format::UNMARKED
};

/// A JSON array of calls, but for what its items are.
pub const LIST: Format = Format {
    name: "array",
    open: &[Is("["), Gap, BeforeByte(b"{]")],
    close: &[Is("]")],
    missing_close: MissingClose::RepairedAtEnd,
    place: Place::OwnLineOrAfterColon,
    evidence: Evidence::None,
    section: true,
    ..Format::UNMARKED
};

pub static ARRAY: Format = Format { body: Body::Calls(&[&OBJECT]), ..LIST };

const PLURAL: Step = Maybe(&[Is("s")]);

/// `{"tool_calls": […]}` and `{"tool_call": {…}}`.
pub static KEYED: Format = Format {
    name: "keyed",
    open: &[
        Is("{"),
        Gap,
        OneOf(&[
            &[Is("\"tool_call"), PLURAL, Is("\"")],
            &[Is("'tool_call"), PLURAL, Maybe(&[Is("'")]), Slip],
            &[Is("tool_call"), PLURAL, Maybe(&[Is("'")]), Slip],
        ]),
        Gap,
        Is(":"),
    ],
    body: Body::Calls(&[&ARRAY, &OBJECT]),
    close: &[Is("}")],
    missing_close: MissingClose::RepairedAtEnd,
    place: Place::OwnLineOrAfterColon,
    ..Format::UNMARKED
};

/// `NAME {…}`, which counts only inside a wrapper.
pub static NAME_JSON: Format = Format {
    name: "name_json",
    open: &[Name, Gap, BeforeByte(b"{")],
    body: Body::Literal(Dialect::Json),
    ..Format::UNMARKED
};

/// `{"function=NAME", "arguments": {…}}` inside a wrapper, where Qwen's two formats have merged.
pub static NAME_IN_KEY: Format = Format {
    name: "envelope",
    open: &[
        Is("{"),
        Gap,
        Maybe(&[QUOTE]),
        OneOf(&[&[Is("function=")], &[Is("name=")]]),
        Maybe(&[QUOTE]),
        DelimitedName,
        Maybe(&[Is(">")]),
        Maybe(&[QUOTE]),
        Gap,
        OneOf(&[
            &[BeforeByte(b"}")],
            &[Is(","), Gap, QUOTE, ARGUMENTS_KEY, QUOTE, Gap, Is(":"), Gap, BeforeByte(b"{")],
        ]),
        Slip,
    ],
    body: Body::Literal(Dialect::Json),
    close: &[Is("}")],
    missing_close: MissingClose::RepairedAtEnd,
    ..Format::UNMARKED
};

pub const ARGUMENTS_KEY: Step = OneOf(&[&[Is("arguments")], &[Is("args")], &[Is("parameters")]]);

/// `{{…}}` inside a wrapper, which one of Qwen 2.5's templates taught by mistake.
pub static DOUBLED: Format = Format {
    name: "envelope",
    open: &[Is("{"), Before(&[Is("{\"")]), Slip],
    body: Body::Calls(&[&OBJECT]),
    close: &[Is("}")],
    missing_close: MissingClose::RepairedAtEnd,
    ..Format::UNMARKED
};
