//! What a caller says of a format.

/// Patterns hold places such as `{name}`, and any other brace is literal. They are those of the
/// Python class `Dialect`, which documents them.
#[derive(Debug, Default, Clone)]
pub struct Description {
    pub call: String,
    pub syntax: Syntax,
    pub argument: String,
    pub argument_separator: String,
    pub quote: String,
    pub separator: String,
    pub section: String,
    pub result: String,
    pub reasoning: String,
    pub control_tokens: Vec<String>,
    pub stop: Vec<String>,
    /// The built-in tables read the markup round its calls, more tolerantly than a learned one can.
    pub has_known_markup: bool,
}

/// How a call's arguments are written.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Json,
    /// A JSON string that holds the object.
    JsonString,
    /// Keyword arguments, without their brackets.
    Python,
    /// Each by the pattern `argument`. A string is raw text, and any other value is JSON.
    Tags,
    /// As `Tags`, with strings in CDATA.
    Cdata,
    /// As `Tags`, with strings as JSON too.
    JsonValues,
    /// An object with bare keys, and `quote` on both sides of a string.
    Quoted,
}

impl Description {
    /// The patterns of what the model itself writes.
    pub(super) fn own_markup(&self) -> [&str; 7] {
        let Self { call, argument, argument_separator, quote, separator, section, .. } = self;
        [call, argument, argument_separator, quote, separator, section, &self.reasoning]
    }

    /// A pattern may be tried at every byte of a reply, so its size bounds the time for each.
    pub(super) fn check_size(&self) -> Result<(), &'static str> {
        const LONGEST_PATTERN: usize = 1024;
        const MOST_TOKENS: usize = 1024;
        let tokens = self.control_tokens.iter().chain(&self.stop).map(String::as_str);
        if tokens.clone().count() > MOST_TOKENS {
            return Err("it has over 1024 control tokens and stop strings");
        }
        let mut all = tokens.chain(self.own_markup()).chain([self.result.as_str()]);
        match all.any(|pattern| pattern.len() > LONGEST_PATTERN) {
            true => Err("it has a pattern of over 1024 bytes"),
            false => Ok(()),
        }
    }
}
