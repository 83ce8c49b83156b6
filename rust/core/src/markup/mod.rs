//! Finds a prompt's markup in outside text, and escapes it reversibly.
//!
//! Servers turn a chat template's tokens into control tokens wherever they find them, so a tool's
//! output could otherwise end its turn and begin a system message. A token is escaped by one
//! [`MARK`] after its first character: `<|im_end|>` becomes `<¤|im_end|>`. Unescaping removes one
//! mark from that place, and from no other. A model that leaves the mark out has also written the
//! original.
//!
//! Both directions look for tokens in the [plain] form of the text, which has no marks. So they
//! find the same tokens, however those overlap and whatever marks the text already had.

mod plain;
mod tokens;
mod unescape;

pub use unescape::Unescaper;

use self::plain::{Piece, pieces, plain};
use self::tokens::{
    LONGEST_TOKEN, ends_tag_name, is_first_byte, may_start_token, tag_name, token_at,
};
use crate::block::{Block, Found, any_selected};
use crate::input::ceil_char_boundary;

/// The generic currency sign. It is visible and rare, and needs no escape in JSON or XML.
const MARK: &[u8] = "¤".as_bytes();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A template's special token.
    Control,
    /// A tag that opens or closes a turn, such as `<user>`.
    Speaker,
    /// `<think>`, at which templates cut a message, or a switch such as `/no_think`.
    Reasoning,
    /// A tag in which the protocol writes calls.
    Call,
    /// What stands round a result or the list of tools.
    Wrapper,
}

/// Which markup to escape in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    /// What could end a turn or begin one.
    Turns,
    /// What could make a call look like another.
    Calls,
    /// Only markup that looks escaped already, which unescaping would otherwise change.
    Marked,
    /// Speakers' tags that have no mark, in a text that has been through another scope.
    Speakers,
}

impl Scope {
    fn covers(self, kind: Kind, has_mark: bool) -> bool {
        match self {
            Self::All => true,
            Self::Turns => has_mark || matches!(kind, Kind::Control | Kind::Speaker),
            Self::Calls => has_mark || matches!(kind, Kind::Call | Kind::Reasoning),
            Self::Marked => has_mark,
            Self::Speakers => !has_mark && kind == Kind::Speaker,
        }
    }
}

/// The markup of one kind of prompt: the tokens of known templates, and those that are given.
#[derive(Debug)]
pub struct Markup {
    wrapper_tags: Vec<String>,
    call_tags: Vec<String>,
    /// Each as it was given, and in its plain form.
    literals: Vec<(Vec<u8>, Kind)>,
    /// How much plain text shows that no token starts at a place.
    lookahead: usize,
}

impl Markup {
    /// Tags are names, such as `tool_response`, and match opening or closing. Those of wrappers
    /// match in any case. `closers` end a wrapper that is no tag, and `tokens` are a template's own.
    pub fn new(
        wrapper_tags: Vec<String>,
        call_tags: Vec<String>,
        closers: &[String],
        tokens: &[String],
    ) -> Self {
        let tokens = tokens.iter().map(|token| (token.as_bytes(), Kind::Control));
        let closers = closers.iter().map(|closer| (closer.as_bytes(), Kind::Wrapper));
        let forms = |(text, kind): (&[u8], _)| [(text.to_vec(), kind), (plain(text), kind)];
        let mut literals: Vec<_> = tokens.chain(closers).flat_map(forms).collect();
        literals.retain(|(literal, _)| !literal.is_empty());
        literals.dedup();
        let longest_tag = wrapper_tags.iter().chain(&call_tags).map(String::len).max();
        let lookahead = LONGEST_TOKEN + longest_tag.unwrap_or(0);
        Self { wrapper_tags, call_tags, literals, lookahead }
    }

    /// `text` with the markup in `scope` escaped, or None if it has none.
    ///
    /// If `text` is JSON, so is the result, and its strings are escaped.
    pub fn escape(&self, text: &[u8], scope: Scope) -> Option<Vec<u8>> {
        let has_work = match scope {
            Scope::Marked => has_mark(text),
            _ => self.has_token_or_mark(text),
        };
        if !has_work {
            return None;
        }
        let plain = plain(text);
        let mut found: Vec<_> = self.literals_in(&plain).collect();
        any_selected(&plain, may_start_token, |start| {
            found.extend(self.tag_or_token_at(&plain[start..]).map(|kind| (start, kind)));
            false
        });
        found.sort_by_key(|&(start, _)| start);
        found.dedup_by_key(|&mut (start, _)| start);

        let mut found = found.into_iter().peekable();
        let (mut out, mut copied, mut plain_start) = (Vec::new(), 0, 0);
        for (source, piece) in pieces(text) {
            let plain_end = plain_start + piece.plain_length();
            while let Some((start, kind)) = found.next_if(|&(start, _)| start < plain_end) {
                let after_first = match piece {
                    Piece::Text(_) => {
                        source.start + ceil_char_boundary(&plain, start + 1) - plain_start
                    }
                    _ => source.end,
                };
                if scope.covers(kind, plain::starts_with_mark(&text[after_first..])) {
                    out.extend_from_slice(&text[copied..after_first]);
                    out.extend_from_slice(MARK);
                    copied = after_first;
                }
            }
            plain_start = plain_end;
        }
        (copied > 0).then(|| [&out, &text[copied..]].concat())
    }

    /// The text that `escape` turned into `text`, or None if that is `text` itself.
    #[inline]
    pub fn unescape(&self, text: &[u8]) -> Option<Vec<u8>> {
        let original = has_mark(text).then(|| Unescaper::default().feed(self, text, true))?;
        (original.len() < text.len()).then_some(original)
    }

    /// Nearly all text has neither, which one pass shows.
    #[inline(always)]
    fn has_token_or_mark(&self, text: &[u8]) -> bool {
        let select = |first, second| may_start_token(first, second) | may_end_mark(first, second);
        any_selected(text, select, |at| {
            ends_mark(text, at) || self.tag_or_token_at(&text[at..]).is_some()
        }) || self.literals_in(text).next().is_some()
    }

    /// Where each literal starts in `text`, even if it overlaps itself.
    fn literals_in(&self, text: &[u8]) -> impl Iterator<Item = (usize, Kind)> {
        self.literals.iter().flat_map(move |(literal, kind)| {
            let starts = memchr::memchr_iter(literal[0], text);
            starts.filter(|&at| text[at..].starts_with(literal)).map(|at| (at, *kind))
        })
    }

    #[inline(always)]
    fn tag_or_token_at(&self, text: &[u8]) -> Option<Kind> {
        let kind = token_at(text);
        let (None | Some(Kind::Reasoning | Kind::Wrapper), [b'<', rest @ ..]) = (kind, text) else {
            return kind;
        };
        let name = tag_name(rest);
        let is_tag = |tag: &String, same: fn(&[u8], &[u8]) -> bool| {
            name.split_at_checked(tag.len())
                .is_some_and(|(found, after)| same(found, tag.as_bytes()) && ends_tag_name(after))
        };
        if self.call_tags.iter().any(|tag| is_tag(tag, <[u8]>::eq)) {
            return Some(Kind::Call);
        }
        let is_wrapper = |tag| is_tag(tag, <[u8]>::eq_ignore_ascii_case);
        kind.or_else(|| self.wrapper_tags.iter().any(is_wrapper).then_some(Kind::Wrapper))
    }

    /// Whether `text`, which is not empty, starts with markup.
    fn starts(&self, text: &[u8]) -> bool {
        self.tag_or_token_at(text).is_some()
            || self.literals.iter().any(|(literal, _)| text.starts_with(literal))
    }

    /// Whether `text`, which is not empty, could start with markup if it were longer.
    fn may_start(&self, text: &[u8]) -> bool {
        text.len() < self.lookahead && is_first_byte(text[0])
            || self.literals.iter().any(|(literal, _)| literal.starts_with(text))
    }
}

/// Whether `text` holds a mark, as itself or as a JSON escape.
#[inline]
fn has_mark(text: &[u8]) -> bool {
    any_selected(text, may_end_mark, |at| ends_mark(text, at))
}

/// Finds the last two bytes of `¤` and of `\u00a4`.
#[inline(always)]
fn may_end_mark(first: Block, second: Block) -> Found {
    first.equal_to(MARK[0]) & second.equal_to(MARK[1])
        | (first.equal_to(b'a') | first.equal_to(b'A')) & second.equal_to(b'4')
}

#[inline(always)]
fn ends_mark(text: &[u8], at: usize) -> bool {
    match text[at] {
        b'a' | b'A' => text[..at].ends_with(b"\\u00"),
        byte => byte == MARK[0],
    }
}
