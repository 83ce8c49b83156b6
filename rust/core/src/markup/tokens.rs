//! Recognises the markup of chat templates, and tags with given names.

use std::ops::RangeInclusive;

use super::Kind;
use crate::block::{Block, Found};

/// No built-in token has more bytes than this.
pub const LONGEST_TOKEN: usize = 280;

/// The bytes of `first` that may start a token or a tag, given the byte after each.
#[inline(always)]
pub fn may_start_token(first: Block, second: Block) -> Found {
    let bracket = first.equal_to(b'<') | first.equal_to(b'[');
    let minimax = first.equal_to(b']') & (second.equal_to(b'~') | second.equal_to(b'<'));
    let switch = first.equal_to(b'/') & (second.equal_to(b't') | second.equal_to(b'n'));
    // The other first characters begin with one of these, as do the kana but not their next byte.
    let symbol = first.equal_to(0xE2) | first.equal_to(0xE3) & second.equal_to(0x80);
    bracket | minimax | switch | symbol
}

/// Whether a token or a tag can start with this byte.
pub fn is_first_byte(byte: u8) -> bool {
    matches!(byte, b'<' | b'[' | b']' | b'/' | 0xE2 | 0xE3)
}

/// The kind of the built-in token that `text` starts with, if it starts with one.
#[inline(always)]
pub fn token_at(text: &[u8]) -> Option<Kind> {
    let is_token = match text {
        [b'<', rest @ ..] if is_angle_token(Rest(rest)) => true,
        [b'<', b'/', name @ ..] | [b'<', name @ ..] => return plain_tag(Rest(name)),
        // Templates obey these switches, and delete them, even from the middle of a path.
        [b'/', rest @ ..] => {
            return Rest(rest).any_of(&["think", "no_think", "nothink"]).map(|_| Kind::Reasoning);
        }
        [b'[', rest @ ..] => is_bracket_token(Rest(rest)),
        [b']', rest @ ..] => is_minimax_token(Rest(rest)),
        // Laguna: 〈|EOS|〉, with either of the two characters that look like that.
        [0xE3, 0x80, 0x88, rest @ ..] | [0xE2, 0x8C, 0xA9, rest @ ..] => {
            Rest(rest).barred_word().is_some()
        }
        // Kimi-VL: ◁think▷
        [0xE2, 0x97, 0x81, rest @ ..] => Rest(rest).any_of(&["think▷", "/think▷"]).is_some(),
        _ => false,
    };
    is_token.then_some(Kind::Control)
}

/// The kind of a tag that is named for a part of a conversation: a speaker, the reasoning, or a
/// tool's call or result. `name` follows its `<` or `</`.
///
/// A speaker's tag is all in one case and has no attributes, which spares `List<User>` in code and
/// `<user id="7">` in data.
#[inline]
fn plain_tag(name: Rest) -> Option<Kind> {
    const SPEAKERS: &[&str] = &["system", "developer", "user", "human", "assistant", "role"];
    let is_letter = |byte: &&u8| byte.is_ascii_alphabetic() || **byte == b'_';
    let length = name.0.iter().take(24).take_while(is_letter).count();
    let (word, after) = (&name.0[..length], Rest(&name.0[length..]));
    if length < 4 || !matches!(after.0, [b'>' | b' ', ..]) {
        return None;
    }
    let is = |known: &str| word.eq_ignore_ascii_case(known.as_bytes());
    let starts = |stem: &str| {
        word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem.as_bytes()))
    };
    let has_one_case =
        || !(word.iter().any(u8::is_ascii_lowercase) && word.iter().any(u8::is_ascii_uppercase));
    if starts("tool_") || starts("function_result") {
        Some(Kind::Wrapper)
    } else if !closes(Some(after)) || !has_one_case() {
        None
    } else if is("think") {
        Some(Kind::Reasoning)
    } else {
        SPEAKERS.iter().any(|speaker| is(speaker)).then_some(Kind::Speaker)
    }
}

/// The text from a tag's name on, given what follows its `<`.
#[inline]
pub fn tag_name(rest: &[u8]) -> &[u8] {
    Rest(rest).skip(8, |next| next == '/' || is_space(next)).0.0
}

/// Whether a tag's name ends where `rest` begins.
pub fn ends_tag_name(rest: &[u8]) -> bool {
    Rest(rest).first().is_some_and(|next| matches!(next, '>' | '/' | '=') || is_space(next))
}

/// Whether a template token goes on like this after its `<`.
#[inline]
fn is_angle_token(rest: Rest) -> bool {
    // A closing tag is a token only where its name is matched from `name`.
    let name = rest.after("/").unwrap_or(rest);
    match name.first() {
        Some('|' | '｜') => is_barred_token(rest, name),
        Some(first) if is_word(first) => is_named_token(rest, name) || is_vendors_tag(name),
        _ => false,
    }
}

fn is_barred_token(rest: Rest, name: Rest) -> bool {
    let is_bar = |next| next == '|' || next == '｜';
    let starts_name = |next| is_word(next) || next == '▁';
    let goes_on = |next| starts_name(next) || is_bar(next) || ":.-".contains(next);
    // <|im_end|>, <|turn>, and the same with wide bars
    let usual = || rest.run(1..=1, is_bar)?.run(1..=1, starts_name)?.run(0..=63, goes_on);
    // DeepSeek, GigaChat
    let markup = || name.run(1..=2, is_bar)?.any_of(&["DSML", "GCML"])?.run(1..=1, is_bar);
    // Gemma 4's quotation mark, which may be inside a JSON string
    let quote = rest.any_of(&[r#"|"|"#, r#"|\"|"#]);
    closes(usual()) || closes(quote) || markup().is_some()
}

fn is_named_token(rest: Rest, name: Rest) -> bool {
    let word = |stems| rest.any_of(stems)?.run(1..=24, is_word);
    let number = |stems| rest.any_of(stems)?.run(1..=6, char::is_numeric);
    closes(rest.run(1..=32, is_word).and_then(|rest| rest.after("|"))) // Gemma 4: <turn|>
        || closes(name.after("s"))
        || closes(rest.any_of(&["eos", "bos", "eot", "sop", "eop", "sep", "escape"]))
        || closes(number(&["SPECIAL_", "extra_id_", "unused"])) // Nemotron, Gemma
        || closes(word(&["start_of_", "begin_of_", "beginning_of_", "end_of_"])) // Gemma, MiniMax
        || closes(word(&["start_function_", "end_function_"])) // FunctionGemma
}

/// A tag with a vendor's prefix or suffix: `<mm:think>`, `<ifm|arg_key>`, `<think:opensource>`.
fn is_vendors_tag(name: Rest) -> bool {
    const PREFIXES: &[&str] = &[
        "mm:", "ernie:", "minimax:", "atem:", "rfl:", "steptml:", "ifm|", "longcat_", "iquest_",
        "zyphra_", "dots_",
    ];
    let tool_tag = || name.any_of(&["tool_", "arg_"])?.run(1..=16, is_word);
    let stem = name.any_of(&["seed", "think"]).or_else(tool_tag);
    name.any_of(PREFIXES).is_some_and(|rest| rest.first().is_some_and(is_word))
        || closes(stem.and_then(|rest| rest.after(":")?.run(1..=32, is_word)))
}

fn closes(rest: Option<Rest>) -> bool {
    rest.is_some_and(|rest| rest.0.starts_with(b">"))
}

/// Whether a template token goes on like this after its `[`.
#[inline(always)]
fn is_bracket_token(rest: Rest) -> bool {
    const NAMES: &[&str] = &[
        "INST]",
        "SYSTEM_PROMPT]",
        "AVAILABLE_TOOLS]",
        "TOOL_CALLS]",
        "TOOL_RESULTS]",
        "TOOL_CONTENT]",
        "gMASK]",
        "THINK]",
    ];
    // Mistral, Apriel
    const NEVER_CLOSED: &[&str] =
        &["ARGS]", "CALL_ID]", "BEGIN FINAL RESPONSE]", "END FINAL RESPONSE]"];
    let found = match rest.0 {
        [b'|', ..] => rest.barred_word().and_then(|rest| rest.after("]")), // EXAONE: [|endofturn|]
        [b'e', ..] => rest.after("e~["),                                   // MiniMax
        [b'/', name @ ..] | name @ [b'A'..=b'Z' | b'g', ..] => {
            Rest(name).any_of(NAMES).or_else(|| rest.any_of(NEVER_CLOSED))
        }
        _ => None,
    };
    found.is_some()
}

/// Whether MiniMax's `]~b]`, `]~!b[` or `]<]minimax[` goes on like this after its `]`.
fn is_minimax_token(rest: Rest) -> bool {
    let named = rest.after("<]").and_then(|rest| rest.run(1..=16, is_word)?.after("["));
    named.or_else(|| rest.any_of(&["~b]", "~b[", "~!b]", "~!b["])).is_some()
}

fn is_word(character: char) -> bool {
    character == '_' || character.is_alphanumeric()
}

fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1C'..='\x1F').contains(&character)
}

/// The text after a match so far. Each method matches one more piece.
#[derive(Clone, Copy)]
struct Rest<'a>(&'a [u8]);

impl Rest<'_> {
    #[inline(always)]
    fn after(self, literal: &str) -> Option<Self> {
        self.0.strip_prefix(literal.as_bytes()).map(Self)
    }

    #[inline(always)]
    fn any_of(self, literals: &[&str]) -> Option<Self> {
        literals.iter().find_map(|literal| self.after(literal))
    }

    /// A word between bars: `|name|`.
    fn barred_word(self) -> Option<Self> {
        self.after("|")?.run(1..=32, is_word)?.after("|")
    }

    /// As many characters as `accepts` and `count` allow.
    #[inline(always)]
    fn run(self, count: RangeInclusive<usize>, accepts: impl Fn(char) -> bool) -> Option<Self> {
        let (rest, skipped) = self.skip(*count.end(), accepts);
        count.contains(&skipped).then_some(rest)
    }

    #[inline(always)]
    fn skip(mut self, most: usize, accepts: impl Fn(char) -> bool) -> (Self, usize) {
        let mut count = 0;
        while count < most
            && let Some(next) = self.first().filter(|&next| accepts(next))
        {
            (self.0, count) = (&self.0[next.len_utf8()..], count + 1);
        }
        (self, count)
    }

    /// The next character. A lone surrogate is none.
    #[inline(always)]
    fn first(self) -> Option<char> {
        match self.0 {
            [byte @ ..0x80, ..] => Some((*byte).into()),
            text => text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next(),
        }
    }
}
