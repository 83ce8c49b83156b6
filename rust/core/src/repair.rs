//! The slips that have exactly one reading, and so are mended. Each yields a notice.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repair {
    Quotes,
    BareKey,
    PythonWord,
    TrailingComma,
    RawControl,
    WindowsPath,
    ArgumentsAsString,
    OuterBrace,
    ValueCloser,
    PropertiesWrapper,
    NullDropped,
    Unquoted,
    Filled,
    ExtraKeys,
    Opener,
    Closer,
    DamagedCloser,
    StrayCloser,
    ExtraBrace,
    InvalidEscape,
    BareWord,
    WrappedTwice,
    ContainerAsString,
    MissingComma,
    OpeningQuote,
    Backticks,
    EmptyValue,
    WholeNumber,
    Name,
    NullArguments,
}

const MESSAGES: &[(Repair, &str)] = &[
    (Repair::Quotes, "replaced single quotes with double quotes"),
    (Repair::BareKey, "quoted a bare key"),
    (Repair::PythonWord, "read True, False or None as JSON"),
    (Repair::TrailingComma, "removed a trailing comma"),
    (Repair::RawControl, "escaped a raw newline, tab or control character in a string"),
    (Repair::WindowsPath, "kept the backslashes of a Windows path as they were written"),
    (Repair::ArgumentsAsString, "read arguments that were given as a JSON string"),
    (Repair::OuterBrace, "supplied the call's missing outer brace"),
    (Repair::ValueCloser, "supplied a value's missing closing tag"),
    (Repair::PropertiesWrapper, "unwrapped values given under \"properties\""),
    (Repair::NullDropped, "dropped null given for an optional parameter that is not nullable"),
    (Repair::Unquoted, "unquoted a number or boolean where the schema allows no string"),
    (Repair::Filled, "gave a strict tool's missing or null parameter its default, or null"),
    (Repair::ExtraKeys, "ignored keys beside the call's name and arguments"),
    (Repair::Opener, "read a marker that was slightly wrong or partly missing"),
    (Repair::Closer, "supplied a call's missing closing marker"),
    (Repair::DamagedCloser, "read a closing tag that was slightly wrong or doubled"),
    (Repair::StrayCloser, "dropped a closing marker that closes nothing"),
    (Repair::ExtraBrace, "dropped an extra closing brace"),
    (Repair::InvalidEscape, "read an escape that JSON does not have"),
    (Repair::BareWord, "read a value that has no quotes as a string"),
    (Repair::WrappedTwice, "unwrapped arguments that were wrapped twice"),
    (Repair::ContainerAsString, "read an array or object that was given as a JSON string"),
    (Repair::MissingComma, "supplied a missing comma between arguments"),
    (Repair::OpeningQuote, "supplied a string's missing opening quote"),
    (Repair::Backticks, "read backticks as quotes"),
    (Repair::EmptyValue, "left out an empty value where the schema allows no string"),
    (Repair::WholeNumber, "wrote a whole number as the integer that the schema asks for"),
    (Repair::Name, "read a tool's name that lacked its namespace, or had markup round it"),
    (Repair::NullArguments, "read null as no arguments"),
];

/// A set of repairs.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Repairs(u32);

impl Repairs {
    pub fn add(&mut self, repair: Repair) {
        self.0 |= 1 << repair as u32;
    }

    pub fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn has(self, repair: Repair) -> bool {
        self.0 & (1 << repair as u32) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn messages(self) -> impl Iterator<Item = &'static str> {
        MESSAGES.iter().filter(move |entry| self.has(entry.0)).map(|entry| entry.1)
    }
}
