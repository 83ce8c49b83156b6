//! The slips that have exactly one reading, and so are mended. Each yields a notice.

/// Defines [`Repair`], and the message of each in `MESSAGES`.
macro_rules! repairs {
    ($($name:ident: $message:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Repair { $($name,)* }

        const MESSAGES: &[(Repair, &str)] = &[$((Repair::$name, $message),)*];
    };
}

repairs! {
    Quotes: "replaced single quotes with double quotes",
    BareKey: "quoted a bare key",
    PythonWord: "read True, False or None as JSON",
    TrailingComma: "removed a trailing comma",
    RawControl: "escaped a raw newline, tab or control character in a string",
    WindowsPath: "kept the backslashes of a Windows path as they were written",
    ArgumentsAsString: "read arguments that were given as a JSON string",
    OuterBrace: "supplied the call's missing outer brace",
    ValueCloser: "supplied a value's missing closing tag",
    PropertiesWrapper: "unwrapped values given under \"properties\"",
    NullDropped: "dropped null given for an optional parameter that is not nullable",
    Unquoted: "unquoted a number or boolean where the schema allows no string",
    Filled: "gave a strict tool's missing or null parameter its default, or null",
    ExtraKeys: "ignored keys beside the call's name and arguments",
    Opener: "read a marker that was slightly wrong or partly missing",
    Closer: "supplied a call's missing closing marker",
    DamagedCloser: "read a closing tag that was slightly wrong or doubled",
    StrayCloser: "dropped a closing marker that closes nothing",
    ExtraBrace: "dropped an extra closing brace",
    InvalidEscape: "read an escape that JSON does not have",
    BareWord: "read a value that has no quotes as a string",
    WrappedTwice: "unwrapped arguments that were wrapped twice",
    ContainerAsString: "read an array or object that was given as a JSON string",
    MissingComma: "supplied a missing comma between arguments",
    OpeningQuote: "supplied a string's missing opening quote",
    Backticks: "read backticks as quotes",
    EmptyValue: "left out an empty value where the schema allows no string",
    WholeNumber: "wrote a whole number as the integer that the schema asks for",
    Name: "read a tool's name that lacked its namespace, or had markup round it",
    NullArguments: "read null as no arguments",
}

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
