//! The patterns of a learned format, which own their text, and how they are made from a description's.

use crate::pattern::Pattern;
use crate::pattern::Step::{BeforeByte, Gap, Is, OneOf, Says, Word};
use crate::schema::Hint;

/// A pattern that a learned format supplies. One that it leaves out matches nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    SectionOpener,
    SectionCloser,
    /// Between two calls of a section.
    Separator,
    CallOpener,
    CallCloser,
    /// The call's closer or, if it has none, what may follow a call.
    CallEnd,
    /// The start of the call's opener, which shows that a call was meant.
    CallMarker,
    /// What a call begins and ends with, where a value quotes it.
    QuotedOpener,
    QuotedCloser,
    ArgumentOpener,
    ArgumentCloser,
    /// What ends a value that another follows, and what ends the last.
    ValueEnd,
    LastValueEnd,
    /// As a [`ValueTag`](crate::formats::ValueTag) has them.
    ValueOpener,
    ValueCloser,
    ThoughtOpener,
    ThoughtCloser,
    Stop,
    /// A stop string that ends the reply, and one that another turn follows.
    LastStop,
    StopBeforeTurn,
    OthersHeader,
    ResultTag,
    ResultLabel,
    StrayCloser,
}

pub const SLOTS: usize = Slot::StrayCloser as usize + 1;

#[derive(Debug, Clone)]
pub enum Part {
    Text(Box<str>),
    Gap,
    /// The tool's name. `ending` begins the text after it, and is made of the same bytes as names.
    Name {
        ending: Box<str>,
        is_offered: bool,
    },
    SameName,
    /// A word up to the text `until`, which is either a key or a label such as the call's id.
    Word {
        until: Box<str>,
        is_key: bool,
        has_spaces: bool,
    },
    SameKey,
    Steps(Pattern),
    Slot(Slot),
    /// Matches without taking the text.
    At(Slot),
    /// As `At`, after any whitespace.
    Before(Slot),
}

pub type Parts = Vec<Part>;

const SPACE: Pattern = &[BeforeByte(b" \t\r\n"), Gap];
const TYPE: Pattern =
    &[OneOf(&[&[Is("string"), Says(Hint::String)], &[Word, Says(Hint::NotString)]])];
const IS_STRING: Pattern =
    &[OneOf(&[&[Is("true"), Says(Hint::String)], &[Is("false"), Says(Hint::NotString)]])];
const PLACES: [&str; 7] =
    ["{name}", "{key}", "{id}", "{index}", "{number}", "{type}", "{is_string}"];

/// The parts of `pattern`, in which any whitespace stands for any other. An opener gives the name
/// or the key, and a closer can only repeat it.
pub fn parts_of(pattern: &str, gives: Option<&str>) -> Parts {
    let is_wordy = |token: &str, edge: Option<char>| {
        PLACES.contains(&token) || edge.is_some_and(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    let (tokens, mut gives, mut parts) = (tokens(pattern), gives, Vec::new());
    for (at, &token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1).copied().unwrap_or_default();
        let until = if PLACES.contains(&next) { "" } else { next.trim_ascii() };
        let word = |is_key| {
            let has_spaces = is_key && at > 0 && !until.is_empty();
            Part::Word { until: until.into(), is_key, has_spaces }
        };
        let is_given = gives.take_if(|it| *it == token).is_some();
        parts.push(match token {
            "{name}" if is_given => {
                let is_in_name = |it: char| it.is_ascii() && crate::tools::is_name_byte(it as u8);
                let ending = until.split(|it| !is_in_name(it)).next().unwrap_or_default();
                Part::Name { ending: ending.into(), is_offered: false }
            }
            "{name}" => Part::SameName,
            "{key}" if is_given => word(true),
            "{key}" => Part::SameKey,
            "{type}" => Part::Steps(TYPE),
            "{is_string}" => Part::Steps(IS_STRING),
            "{id}" | "{index}" | "{number}" => word(false),
            // Two words would otherwise run together.
            " " if is_wordy(tokens[at - 1], tokens[at - 1].chars().next_back())
                && is_wordy(next, next.chars().next()) =>
            {
                Part::Steps(SPACE)
            }
            " " => Part::Gap,
            text => Part::Text(text.into()),
        });
    }
    parts
}

/// The places and literals of `pattern`, with one space wherever whitespace may stand between two.
fn tokens(pattern: &str) -> Vec<&str> {
    let is_json = pattern.contains("\":");
    let is_punctuation = |text: &str| is_json && text.starts_with(['{', '}', ':', ',']);
    let place = |text: &str| PLACES.into_iter().find(|place| text.starts_with(place));
    let mut tokens = Vec::new();
    for mut word in pattern.split_ascii_whitespace() {
        tokens.push(" ");
        while !word.is_empty() {
            let ends_text =
                |at: &usize| place(&word[*at..]).is_some() || is_punctuation(&word[*at..]);
            let end = word.char_indices().map(|(at, _)| at).find(ends_text).unwrap_or(word.len());
            let token;
            (token, word) = word.split_at(place(word).map_or(end.max(1), str::len));
            match token.len() == 1 && is_punctuation(token) {
                true => tokens.extend([" ", token, " "]),
                false => tokens.push(token),
            }
        }
    }
    tokens.dedup_by(|later, earlier| *later == " " && *earlier == " ");
    tokens.pop_if(|last| *last == " ");
    tokens.into_iter().skip(1).collect()
}

/// `pattern` up to its first place.
pub fn literal_start(pattern: &str) -> &str {
    let end = PLACES.iter().filter_map(|place| pattern.find(place)).min();
    pattern[..end.unwrap_or(pattern.len())].trim_ascii()
}

/// Whether `lead`, a literal, says by itself what follows. A bracket of any script does not.
pub fn is_token(lead: &str) -> bool {
    is_distinct(lead) && lead.chars().count() >= 3
}

/// Whether prose, code or data is unlikely to hold `pattern` by chance. It is so if it has several
/// symbols, a rare one, or a word in capitals. Markdown's fences and JSON's punctuation do not count.
pub fn is_distinct(pattern: &str) -> bool {
    let text = PLACES.iter().fold(pattern.to_owned(), |text, place| text.replace(place, "x"));
    let is_symbol =
        |it: &char| !(it.is_alphanumeric() || it.is_whitespace() || "`~{}\"',".contains(*it));
    let mut symbols = text.chars().filter(is_symbol);
    let length = text.chars().filter(|it| !it.is_whitespace()).count();
    symbols.clone().count() >= 2 && length >= 3
        || symbols.any(|it| !it.is_ascii())
        || text.split(|it: char| !it.is_ascii_uppercase()).any(|word| word.len() >= 4)
}
