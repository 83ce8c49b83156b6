//! Recognises a call in a format that is not known, so that it is not passed off as an answer.
//!
//! Every format has an offered tool's name and, within a few words, one of its parameters as a key.
//! So has some prose, so the two must also stand in markup:
//!
//! ```text
//! [Calling tool: NAME with arguments: {"KEY": …}]     in a bracket or tag that begins a sentence
//! <NAME KEY="…"/>                                     in one tag
//! >>>NAME {"KEY": …}                                  an object, after a name that is in no sentence
//! ```
//!
//! A known format in a fence is not read either, and is recognised by the tool's name alone.

use std::ops::Range;

use crate::input::{floor_char_boundary, is_blank, trim_end, trim_start};
use crate::pattern::View;
use crate::tools::{Offered, is_name_byte};

/// Why a bracket in the content may begin a call that was not read.
#[derive(Clone, Copy)]
pub enum Suspect {
    UnknownFormat,
    /// It opens call markup in a fence.
    Fenced,
}

impl Suspect {
    pub fn message(self) -> &'static str {
        match self {
            Self::UnknownFormat => {
                "the reply names a tool and its arguments in a format that cannot be read, so no \
                 call was made"
            }
            Self::Fenced => {
                "a call stands in a code fence, so it was taken for an example and not made; if \
                 it was meant, write it outside any fence"
            }
        }
    }

    /// The start of the call at `at`, if there is one.
    pub fn call_at<'a>(self, view: &View<'a>, at: usize) -> Option<&'a [u8]> {
        let Self::Fenced = self else { return call_at(view, at) };
        let text = view.text(at..view.input.bytes.len().min(at + AFTER));
        let name = words(text, 0).find(|word| tool_named(view, &text[word.clone()]).is_some())?;
        Some(&text[..name.end])
    }
}

/// How many bytes on each side of a bracket are looked at.
const BEFORE: usize = 128;
pub const AFTER: usize = 256;
/// Stands in the text where markup was removed. Nothing beyond it is looked at.
pub const BREAK: u8 = 0;
const MOST_WORDS_BEFORE_NAME: usize = 5;
const MOST_WORDS_BEFORE_KEY: usize = 3;

/// The start of the call whose markup or arguments begin with the bracket at `at`, if there is one.
#[inline(always)]
pub fn call_at<'a>(view: &View<'a>, at: usize) -> Option<&'a [u8]> {
    let all = view.input.bytes;
    let may_begin = match all[at] {
        b'{' => matches!(trim_start(&after(all, at)[1..]), [b'"' | b'\'' | b'}', ..]),
        b'[' | b'<' => ends_sentence(before(all, at)),
        _ => false,
    };
    if may_begin { call_around(view, at) } else { None }
}

#[inline(always)]
fn before(text: &[u8], at: usize) -> &[u8] {
    &text[at.saturating_sub(BEFORE)..at]
}

#[inline(always)]
fn after(text: &[u8], at: usize) -> &[u8] {
    &text[at..text.len().min(at + AFTER)]
}

#[inline(always)]
fn ends_sentence(text: &[u8]) -> bool {
    matches!(
        text.iter().rfind(|&&byte| !is_blank(byte)),
        None | Some(&(BREAK | b'\n' | b'.' | b'!' | b'?' | b':' | 0x80..))
    )
}

fn ends_in_table_cell(text: &[u8]) -> bool {
    let line = &text[memchr::memrchr2(b'\n', BREAK, text).map_or(0, |found| found + 1)..];
    matches!(trim_start(line), [b'|', .., b'|' | b' ']) && !line.contains(&b'>')
}

/// Looks for a tool's name round the object, or the bracket that begins a sentence, at `at`.
#[inline(never)]
fn call_around<'a>(view: &View<'a>, at: usize) -> Option<&'a [u8]> {
    let all = view.input.bytes;
    let (before, after) = (before(all, at), after(all, at));
    if ends_in_table_cell(before) {
        return None;
    }
    let start = at - before.len() + memchr::memrchr(BREAK, before).map_or(0, |found| found + 1);
    let end = at + memchr::memchr(BREAK, after).unwrap_or(after.len());
    let (text, at) = (&all[start..end], at - start);
    let from = match (after[0] == b'{').then(|| name_before(view, text, at)).flatten() {
        Some(name) => name,
        None => (ends_sentence(before) && wraps_call(view, &text[at..])).then_some(at)?,
    };
    // The window may end inside a character, and a stream may not have the byte that shows it.
    let end = floor_char_boundary(all, end.checked_sub(1)?);
    all.get(start + from..end)
}

/// The words of `text` from `pos` on, which may be tools' or parameters' names.
fn words(text: &[u8], mut pos: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = pos + text[pos..].iter().position(u8::is_ascii_alphanumeric)?;
        pos = start + text[start..].iter().take_while(|&&byte| is_name_byte(byte)).count();
        Some(start..pos)
    })
}

#[inline]
fn tool_named<'a>(view: &View<'a>, word: &[u8]) -> Option<Offered<'a>> {
    let tools = view.toolset();
    if !tools.has_name_within(word.len()) || tools.takes_any_name() {
        return None;
    }
    let get = |name: &[u8]| {
        name.first().filter(|&&it| tools.has_initial(it)).and_then(|_| tools.get(name))
    };
    get(word).or_else(|| get(&word[word.iter().rposition(|&byte| byte == b'.')? + 1..]))
}

/// Whether the arguments of `tool` begin within `most_words` of `pos`.
fn has_arguments(tool: Offered<'_>, text: &[u8], pos: usize, most_words: usize) -> bool {
    let is_key = |word: Range<usize>| {
        let rest = &text[word.end..];
        let rest = rest.strip_prefix(b"\"").or(rest.strip_prefix(b"'")).unwrap_or(rest);
        (matches!(rest, [b':' | b'=' | b'>', ..]) || rest.starts_with(b"</"))
            && tool.schema().parameters().any(|name| *name == text[word.clone()])
    };
    let near = words(text, pos).nth(most_words).map_or(text.len(), |word| word.start);
    words(text, pos).take(most_words + 1).any(is_key)
        || tool.schema().parameters().next().is_none() && text[pos..near].contains(&b'{')
}

/// Whether the bracket that `text` begins with holds a tool's name, which its arguments follow.
fn wraps_call(view: &View<'_>, text: &[u8]) -> bool {
    let is_object = text[0] == b'{';
    let is_array = text[0] == b'[' && matches!(trim_start(&text[1..]), [b'{' | b'"' | b'\'', ..]);
    // The name must come before the bracket closes.
    let head =
        if text[0] == b'[' { memchr::memchr(b']', text) } else { None }.unwrap_or(text.len());
    if is_array || text[head..].starts_with(b"](") {
        return false;
    }
    let most_words = if is_object { 2 } else { MOST_WORDS_BEFORE_NAME + 1 };
    words(&text[..head], 0).take(most_words).any(|word| {
        let (before, rest) = (&text[..word.start], &text[word.end..]);
        if before.ends_with(b"<") && names_call_in_tag(view, text, word.clone()) {
            return true;
        }
        // A name that is an element's, a section's or a key's is that of some data.
        let is_data = before.ends_with(b"<")
            || before.ends_with(b"</")
            || word.start == 1 && rest.starts_with(b"]\n")
            || is_object && (rest.starts_with(b"\":") || !rest.contains(&b'{'));
        // In an element's text, only a name that stands alone is no word of a sentence.
        let in_element =
            text[0] == b'<' && before.iter().rfind(|it| b"<>".contains(it)) == Some(&b'>');
        (!is_data && (!in_element || trim_end(before).ends_with(b">")))
            && tool_named(view, &text[word.clone()])
                .is_some_and(|tool| has_arguments(tool, text, word.end, MOST_WORDS_BEFORE_KEY))
    })
}

/// Whether the `word` that begins a tag is a tool's name, and the same tag goes on to its arguments.
fn names_call_in_tag(view: &View<'_>, text: &[u8], word: Range<usize>) -> bool {
    tool_named(view, &text[word.clone()]).is_some_and(|tool| {
        let length = memchr::memchr(b'>', &text[word.end..]).unwrap_or(text.len() - word.end);
        has_arguments(tool, &text[..word.end + length], word.end, 0)
    })
}

/// Whether the last line of `text` is the start of a command, such as `@@call` or `/tool`.
fn is_command(text: &[u8]) -> bool {
    let line = trim_start(text.rsplit(|&byte| byte == b'\n').next().unwrap_or_default());
    let last_word = trim_end(line).rsplit(|&byte| is_blank(byte)).next().unwrap_or_default();
    let has_sigil = |text: &[u8]| text.first().is_some_and(|byte| b"@%!/\\^".contains(byte));
    has_sigil(last_word) || has_sigil(line) && words(line, 0).count() <= 2
}

/// Where the name begins of the tool whose arguments are the object at `at`.
fn name_before(view: &View<'_>, text: &[u8], at: usize) -> Option<usize> {
    let mut end = at;
    for _ in 0..=MOST_WORDS_BEFORE_KEY {
        end = text[..end].iter().rposition(u8::is_ascii_alphanumeric)? + 1;
        let start = end - text[..end].iter().rev().take_while(|&&byte| is_name_byte(byte)).count();
        let is_in_sentence = || {
            let previous = text[..start].iter().rfind(|&&byte| !is_blank(byte));
            previous.is_some_and(|it| it.is_ascii_lowercase() || b"`\"',*#".contains(it))
        };
        if tool_named(view, &text[start..end]).is_some_and(|it| has_arguments(it, text, at, 0))
            && (!is_in_sentence() || is_command(&text[..start]))
        {
            return Some(start);
        }
        end = start;
    }
    None
}
