//! Tells the text of a tagged value from the markup at its edges: attributes, damaged closers and
//! CDATA.

use std::ops::Range;

use memchr::memmem;

use crate::formats::{CDATA_CLOSE, CDATA_OPEN, CLOSING_WORDS, Tags, is_special_token};
use crate::input::{is_blank, is_space, trim_end, trim_start};
use crate::pattern::View;
use crate::tools::is_name_byte;

/// No tag that is taken for a closer is longer than this.
pub const MAX_TAG: usize = 96;

/// The value of a parameter whose tag goes on with `attributes` after the key, and then holds
/// `body`. `None` if there is doubt whether an attribute was meant as the value.
pub fn value_of<'a>(mut attributes: &'a [u8], body: &'a [u8]) -> Option<&'a [u8]> {
    let mut value = body;
    while let Some(equals) = attributes.iter().position(|&byte| byte == b'=') {
        let name =
            trim_end(&attributes[..equals]).rsplit(|byte| !byte.is_ascii_alphabetic()).next()?;
        let [quote @ (b'"' | b'\''), rest @ ..] = trim_start(&attributes[equals + 1..]) else {
            return None;
        };
        let given;
        (given, attributes) = rest.split_at(rest.iter().position(|byte| byte == quote)?);
        match name {
            b"string" | b"type" => {}
            // An `&` may or may not begin an entity.
            b"value" if value.is_empty() && !given.contains(&b'&') => value = given,
            _ if name == b"value" || body.is_empty() => return None,
            _ => {}
        }
    }
    Some(value)
}

pub fn unescape_attribute(key: &[u8]) -> Vec<u8> {
    match std::str::from_utf8(key) {
        Ok(key) => key.replace("&quot;", "\"").replace("&amp;", "&").into_bytes(),
        Err(_) => key.to_vec(),
    }
}

/// The line break that `text` starts with.
pub fn line_break(text: &[u8]) -> Option<&'static [u8]> {
    [&b"\n"[..], b"\r\n"].into_iter().find(|line_break| text.starts_with(line_break))
}

/// Whether what comes after `text` begins a line, but for any indent.
pub fn ends_in_line_break(text: &[u8]) -> bool {
    indent_at_end(text).is_some()
}

/// How far what comes after `text` is indented, if it begins a line.
pub fn indent_at_end(text: &[u8]) -> Option<usize> {
    let last = text.iter().rposition(|&byte| !is_blank(byte))?;
    (text[last] == b'\n').then(|| text.len() - last - 1)
}

/// `text` without its last `line_break` and the indent after that, if it ends so.
pub fn without_last_line<'a>(text: &'a [u8], line_break: &[u8]) -> Option<&'a [u8]> {
    let indent = text.iter().rev().take_while(|&&byte| matches!(byte, b' ' | b'\t')).count();
    let text = &text[..text.len() - indent];
    text.strip_suffix(line_break).or(text.strip_suffix(b"\n"))
}

/// Where the tag begins that `text` ends in, if it resembles the closer of a value or of `key`.
pub fn closer_lookalike(text: &[u8], key: &[u8]) -> Option<usize> {
    // Most values end in neither a bracket nor a word of a tag, and this spares them the search.
    let window = text.len().saturating_sub(MAX_TAG);
    let start = window + memchr::memrchr(b'<', &text[window..])?;
    let tag = &text[start + 1..];
    let inside = &tag[..tag.len() - tag.iter().rev().take_while(|&&byte| byte == b'>').count()];
    let name = trim_start(inside);
    // In a vendor's tag, the slash may have moved into the prefix.
    let in_token = || Some(name).filter(|name| is_special_token(name) && name.contains(&b'/'));
    let Some(name) = name.strip_prefix(b"/").or(name.strip_prefix(b"\\")).or_else(in_token) else {
        // With its slash missing or misplaced, only the exact word will do.
        let name = name.strip_suffix(b"/").unwrap_or(name);
        let is_exact = name == key || CLOSING_WORDS.iter().any(|word| word.as_bytes() == name);
        return (is_exact && tag.ends_with(b">")).then_some(start);
    };
    let name = trim_start(name);
    let is_prose = !tag.ends_with(b">") && name.iter().any(|&byte| is_space(byte));
    if is_prose || name.iter().any(|byte| b">\n".contains(byte)) {
        return None;
    }
    let mut words = name.split(|&byte| !(byte.is_ascii_alphabetic() || byte == b'_'));
    let is_closing_word = |found: &[u8]| {
        let words = CLOSING_WORDS.iter().map(|word| word.as_bytes());
        words
            .into_iter()
            .any(|word| resembles(found, word) || found.ends_with(word) && word.contains(&b'_'))
    };
    let bare = trim_end(name.strip_suffix(b"/").unwrap_or(name));
    let undigited =
        &bare[..bare.len() - bare.iter().rev().take_while(|b| b.is_ascii_digit()).count()];
    (resembles(bare, key) || undigited == key || words.any(is_closing_word)).then_some(start)
}

/// The first of the tags that `text` is made of.
pub fn first_tag(text: &[u8]) -> &[u8] {
    text.split_inclusive(|&byte| byte == b'>').next().unwrap_or_default()
}

/// Where the tag begins that `text` ends in or stops inside, whatever tag it is.
pub fn last_tag(text: &[u8]) -> Option<usize> {
    let window = text.len().saturating_sub(MAX_TAG);
    let start = window + memchr::memrchr(b'<', &text[window..])?;
    let mut inside = trim_start(&text[start + 1..]).iter().rev().skip_while(|&&byte| byte == b'>');
    (!inside.any(|byte| b">\n".contains(byte))).then_some(start)
}

/// Whether `found` is `word` with a typing mistake or, for a long word, two.
fn resembles(found: &[u8], word: &[u8]) -> bool {
    fn is_within(edits: usize, left: &[u8], right: &[u8]) -> bool {
        let common = left.iter().zip(right).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        let (left, right) = (&left[common..], &right[common..]);
        if left.is_empty() || right.is_empty() || edits == 0 {
            return left.len().max(right.len()) <= edits;
        }
        [(1, 1), (1, 0), (0, 1)].iter().any(|&(a, b)| is_within(edits - 1, &left[a..], &right[b..]))
    }
    is_within((word.len() / 4).min(2), found, word)
}

/// The name in `tag`, if it is a well-formed closing tag.
fn closed_name(tag: &[u8]) -> Option<&[u8]> {
    let name = tag.strip_prefix(b"</")?.strip_suffix(b">")?;
    name.iter().all(|&byte| !is_space(byte) && !b"<>/=".contains(&byte)).then_some(name)
}

/// How many elements that `tag` would close are still open at the end of `before`. `None` if no
/// such element opens there.
pub fn open_elements(before: &[u8], tag: &[u8]) -> Option<usize> {
    let name = closed_name(tag)?;
    let mut open = None;
    for at in memchr::memchr_iter(b'<', before) {
        let rest = &before[at..before.len().min(at + MAX_TAG + name.len())];
        if rest.starts_with(tag) {
            open = open.map(|count: usize| count.saturating_sub(1));
        } else if let Some(after @ [b' ' | b'\n' | b'>' | b'=', ..]) = rest[1..].strip_prefix(name)
        {
            let inside = after.split(|byte| b"<>".contains(byte)).next().unwrap_or_default();
            open = Some(open.unwrap_or(0) + usize::from(!inside.ends_with(b"/")));
        }
    }
    open
}

/// Whether `tag` closes an element that is still open at the end of `before`.
pub fn closes_an_element(before: &[u8], tag: &[u8]) -> bool {
    open_elements(before, tag).is_some_and(|open| open > 0)
}

/// Whether `text` ends in a closing tag, but for whitespace.
pub fn ends_in_element(text: &[u8]) -> bool {
    let text = trim_end(text);
    last_tag(text).is_some_and(|start| closed_name(&text[start..]).is_some())
}

/// Whether `value` begins with the tag that `before` ends in, and never closes that again.
pub fn reopens_last_tag(before: &[u8], value: &[u8]) -> bool {
    last_tag(before).is_some_and(|start| {
        value.starts_with(&before[start..])
            && closes_an_element(value, &[b"</", &before[start + 1..]].concat())
    })
}

/// Whether `text`, which has no closer, ends in what may be the remains of one.
pub fn may_end_in_markup(text: &[u8]) -> bool {
    let text = trim_end(text);
    let window = &text[text.len().saturating_sub(MAX_TAG)..];
    let last_word = window.rsplit(|&byte| is_space(byte)).next().unwrap_or_default();
    let tag = memchr::memrchr(b'<', text).map(|start| text.split_at(start));
    let is_whole = tag.is_some_and(|(before, tag)| closes_an_element(before, tag))
        || opens_cdata(text) && text.ends_with(CDATA_CLOSE.as_bytes());
    let is_slashed =
        |word: &&str| text.strip_suffix(word.as_bytes()).is_some_and(|rest| rest.ends_with(b"/"));
    !is_whole
        && (text.ends_with(b">")
            || last_word.contains(&b'<')
            || CLOSING_WORDS.iter().any(is_slashed))
}

/// The spans of the words in the tag that `text` begins with, or after it if it is a key's.
/// One of them is the key if the tag opens a parameter, whatever its dialect.
pub fn words_of_tag(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let text = &text[..text.len().min(MAX_TAG)];
    let tag = text[1..].split(|byte| b"<\n".contains(byte)).next().unwrap_or_default();
    let end = match tag.iter().position(|&byte| byte == b'>') {
        Some(end) if tag[..end].ends_with(b"key") => tag.len(),
        end => end.unwrap_or(tag.len()),
    };
    tag[..end].split(|&byte| !is_name_byte(byte)).scan(1, |start, word| {
        let span = *start..*start + word.len();
        *start = span.end + 1;
        Some(span)
    })
}

pub fn opens_cdata(text: &[u8]) -> bool {
    trim_start(text).starts_with(CDATA_OPEN.as_bytes())
}

/// The contents of `text` if it is CDATA sections, `None` if it is not, or else what is wrong.
pub fn cdata_contents(text: &[u8]) -> Result<Option<Vec<u8>>, &'static str> {
    let (open, close) = (CDATA_OPEN.as_bytes(), CDATA_CLOSE.as_bytes());
    let (mut rest, mut contents) = (trim_start(trim_end(text)), Vec::new());
    if !rest.starts_with(open) {
        return if rest.ends_with(close) {
            Err("a CDATA section that is not opened")
        } else {
            Ok(None)
        };
    }
    while let Some(inside) = rest.strip_prefix(open) {
        let length = memmem::find(inside, close).ok_or("a CDATA section that is not closed")?;
        contents.extend_from_slice(&inside[..length]);
        rest = &inside[length + close.len()..];
    }
    if contents.starts_with(open) && memmem::find(&contents, close).is_none() {
        return Err("a CDATA section that is opened twice");
    }
    // More brackets are a repeat of the closer, unless the contents open a section of their own.
    let is_repeat =
        || rest.iter().all(|byte| close.contains(byte)) && memmem::find(&contents, open).is_none();
    if rest.is_empty() || is_repeat() {
        Ok(Some(contents))
    } else {
        Err("text after a CDATA section")
    }
}

/// Whether the last CDATA section of `text` has lost its closer and taken in the next parameter,
/// up to the end of that parameter's own section.
pub fn runs_into_next_section(view: &View<'_>, text: &[u8], tags: &Tags) -> bool {
    let (open, close) = (CDATA_OPEN.as_bytes(), CDATA_CLOSE.as_bytes());
    let sections =
        trim_start(trim_end(text)).strip_prefix(open).and_then(|text| text.strip_suffix(close));
    let Some(sections) = sections else { return false };
    let last = memmem::rfind(sections, close).map_or(sections, |at| {
        &sections[at + close.len() + open.len().min(sections.len() - at - close.len())..]
    });
    let Some(inner) = memmem::rfind(last, open) else { return false };
    // The inner section directly follows an opening tag, which directly follows a closing one.
    let before = trim_end(&last[..inner]);
    let opener = memchr::memrchr(b'<', before).filter(|&at| {
        let view = view.over(before);
        let dialects = std::iter::once(&tags).chain(tags.siblings);
        dialects.into_iter().any(
            |tags| matches!(view.find(tags.open, at), Ok(Some(found)) if found.end == before.len()),
        )
    });
    opener.is_some_and(|at| {
        let before = trim_end(&before[..at]);
        memchr::memrchr(b'<', before).is_some_and(|at| closed_name(&before[at..]).is_some())
    })
}
