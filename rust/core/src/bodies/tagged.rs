//! Arguments written between tags, where nothing is quoted or escaped.
//!
//! A value may hold any tag, so each is judged by what follows it: a closer ends the value only
//! if another parameter or the call's end comes next, and a whole call quoted inside is data.

use std::ops::Range;

use super::{Outcome, Setting, judge_written};
use crate::formats::Tags;
use crate::input::{Wait, is_blank, is_space, trim_end, trim_start};
use crate::json::string;
use crate::pattern::{Captures, Match, Step, View};
use crate::repair::{Repair, Repairs};
use crate::schema::{Hint, Schema, Types, write_raw};

const CDATA_OPEN: &[u8] = b"<![CDATA[";
const CDATA_CLOSE: &[u8] = b"]]>";

pub struct Tagged {
    tags: &'static Tags,
    pos: usize,
    value: Option<OpenValue>,
    /// The keys read so far that the tool declares.
    given: Vec<Range<usize>>,
    json: Vec<u8>,
    repairs: Repairs,
    /// An earlier value had no closer up to the end of the reply. Searching that far for every
    /// later one would be quadratic, so they end at the next call.
    pub impatient: bool,
}

struct OpenValue {
    captures: Captures,
    start: usize,
    /// Where the value ends if its closer never comes.
    fallback_end: Option<usize>,
    /// The value holds a call's opener or a value's closer, so no closer is supplied for it.
    quotes_call: bool,
    quotes_closer: bool,
    /// Parameters opened inside the value and not yet closed.
    nested: usize,
    in_cdata: bool,
    /// Nothing but CDATA sections has been read, up to here.
    cdata_until: Option<usize>,
}

/// Where a value ends, and where reading goes on.
struct End {
    value: usize,
    next: usize,
}

impl Tagged {
    pub fn new(tags: &'static Tags, pos: usize, impatient: bool) -> Self {
        let (given, json, repairs) = Default::default();
        Self { tags, pos, value: None, given, json, repairs, impatient }
    }

    pub fn pos(&self) -> usize {
        self.pos
    }

    pub fn has_begun(&self) -> bool {
        self.value.is_some() || !self.json.is_empty()
    }

    pub fn read(&mut self, view: &View<'_>, setting: &Setting<'_>) -> Wait<Outcome> {
        loop {
            if let Some(mut value) = self.value.take() {
                match self.find_end(view, setting, &mut value) {
                    Ok(Some(end)) => self.write(view, setting, &value, &end),
                    unfinished => {
                        self.value = Some(value);
                        return unfinished.map(|_| Outcome::Broken);
                    }
                }
            }
            view.input.skip(&mut self.pos, is_space)?;
            if let Some(found) = self.parameter(view, setting, self.pos)? {
                self.pos = found.end;
                self.value = Some(OpenValue::new(found));
            } else if setting.has_closer(view, self.pos)? {
                self.json.extend_from_slice(if self.json.is_empty() { b"{}" } else { b"}" });
                return Ok(Outcome::Read(judge_written(view, setting, &self.json, self.repairs)));
            } else {
                return Ok(Outcome::Broken);
            }
        }
    }

    /// The opening tag of a parameter at `pos`.
    fn parameter(&self, view: &View<'_>, setting: &Setting<'_>, pos: usize) -> Wait<Option<Match>> {
        let found = view.find_with(self.tags.open, pos, setting.captures)?;
        Ok(found.filter(|found| {
            let listed = schema(view, setting).filter(|schema| schema.lists_parameters());
            let key = view.text(found.captures.key.clone());
            !self.tags.key_is_tag || listed.is_none_or(|schema| schema.declares(key))
        }))
    }

    fn find_end(
        &mut self,
        view: &View<'_>,
        setting: &Setting<'_>,
        value: &mut OpenValue,
    ) -> Wait<Option<End>> {
        let bytes = view.input.bytes;
        loop {
            let wanted = if value.in_cdata { b']' } else { b'<' };
            let Some(offset) = memchr::memchr(wanted, &bytes[self.pos..]) else {
                self.pos = bytes.len();
                let end = view.input.at_end(value.fallback_end)?;
                self.impatient |= end.is_some();
                return Ok(end.map(|end| End { value: end, next: end }));
            };
            self.pos += offset;
            if !self.cdata(view, value)?
                && let Some(end) = self.tag(view, setting, value)?
            {
                return Ok(Some(end));
            }
            self.pos += 1;
        }
    }

    /// Whether the byte here belongs to a CDATA section that the value is made of.
    fn cdata(&self, view: &View<'_>, value: &mut OpenValue) -> Wait<bool> {
        if value.in_cdata {
            if view.input.has(self.pos, CDATA_CLOSE)? {
                (value.in_cdata, value.cdata_until) = (false, Some(self.pos + CDATA_CLOSE.len()));
            }
            return Ok(true);
        }
        if let Some(from) = value.cdata_until.filter(|_| self.tags.cdata) {
            value.in_cdata = view.input.has(self.pos, CDATA_OPEN)?
                && trim_start(view.text(from..self.pos)).is_empty();
            value.cdata_until = None;
        }
        Ok(value.in_cdata)
    }

    /// Judges the `<` here. Nothing is changed until every question about it has its answer.
    fn tag(
        &self,
        view: &View<'_>,
        setting: &Setting<'_>,
        value: &mut OpenValue,
    ) -> Wait<Option<End>> {
        let here = self.pos;
        let without_closer = |end| Some(End { value: end, next: end });
        if let Some(closer) = view.find_with(self.tags.close, here, &value.captures)? {
            if value.nested > 0 {
                value.nested -= 1;
                return Ok(None);
            }
            let next = view.find(&[Step::Gap], closer.end)?.map_or(closer.end, |gap| gap.end);
            if setting.has_closer(view, next)? || self.parameter(view, setting, next)?.is_some() {
                return Ok(Some(End { value: here, next }));
            }
            (value.quotes_closer, value.fallback_end) = (true, None);
        } else if view.find_with(self.tags.quoted_call, here, setting.captures)?.is_some() {
            value.quotes_call = true;
            return Ok(value.fallback_end.filter(|_| self.impatient).and_then(without_closer));
        } else if let Some(opener) = view.find(self.tags.open, here)? {
            let key = view.text(opener.captures.key);
            if self.tags.key_is_tag {
                if key == view.text(value.captures.key.clone()) {
                    value.nested += 1;
                } else if self.could_follow(view, setting, value, key) {
                    value.fallback_end.get_or_insert(here);
                }
            } else if value.quotes_call {
                value.nested += 1;
            } else if self.could_follow(view, setting, value, key) {
                return Ok(without_closer(here));
            }
        } else if !value.quotes_call && !value.quotes_closer && setting.has_closer(view, here)? {
            let after = memchr::memchr(b'>', view.text(here..view.input.bytes.len()));
            let after = view.input.run(after.map_or(here, |at| here + at + 1), 64, is_blank)?;
            if matches!(view.input.get(after)?, None | Some(b'\n' | b'<')) {
                value.fallback_end.get_or_insert(here);
            }
        }
        Ok(None)
    }

    /// Whether the tag here is the next parameter, after a value that lacks its closer.
    fn could_follow(
        &self,
        view: &View<'_>,
        setting: &Setting<'_>,
        value: &OpenValue,
        key: &[u8],
    ) -> bool {
        let so_far = view.text(value.start..self.pos);
        let begins_line = so_far.iter().rev().find(|&&byte| !is_blank(byte)) == Some(&b'\n');
        let mut given = self.given.iter().chain([&value.captures.key]);
        let plausible = match schema(view, setting).filter(|schema| schema.lists_parameters()) {
            Some(schema) => schema.declares(key) && (begins_line || !so_far.starts_with(b"\n")),
            None => begins_line && !self.tags.key_is_tag,
        };
        plausible
            && !value.quotes_call
            && !value.quotes_closer
            && given.all(|earlier| view.text(earlier.clone()) != key)
    }

    /// Adds the finished value to the JSON.
    fn write(&mut self, view: &View<'_>, setting: &Setting<'_>, value: &OpenValue, end: &End) {
        let mut raw = view.text(value.start..end.value);
        let mut newline: &[u8] = b"\n";
        if self.tags.padded {
            newline = if raw.starts_with(b"\r\n") { b"\r\n" } else { newline };
            raw = raw.strip_prefix(newline).unwrap_or(raw);
        }
        let unclosed = end.next == end.value;
        if unclosed {
            self.repairs.add(Repair::ValueCloser);
            let indent = raw.iter().rev().take_while(|&&byte| matches!(byte, b' ' | b'\t')).count();
            raw = raw[..raw.len() - indent].strip_suffix(newline).unwrap_or(raw);
        } else if self.tags.padded {
            raw = raw.strip_suffix(newline).unwrap_or(raw);
        }

        let written = view.text(value.captures.key.clone());
        let unescaped = self.tags.escaped_keys.then(|| unescape_attribute(written));
        let key = unescaped.as_deref().unwrap_or(written);
        let schema = schema(view, setting);
        let types = schema.map_or(Types::ANY, |schema| schema.parameter_types(key));
        if schema.is_some_and(|schema| schema.declares(key))
            && self.given.iter().all(|earlier| view.text(earlier.clone()) != written)
        {
            self.given.push(value.captures.key.clone());
        }
        self.json.extend_from_slice(if self.json.is_empty() { b"{" } else { b", " });
        string::write(key, &mut self.json);
        self.json.extend_from_slice(b": ");
        let cdata = if self.tags.cdata { cdata_contents(raw) } else { None };
        let hint = if cdata.is_some() { Hint::String } else { value.captures.hint };
        write_raw(cdata.as_deref().unwrap_or(raw), hint, types, &mut self.repairs, &mut self.json);
        self.pos = end.next;
    }
}

impl OpenValue {
    fn new(opener: Match) -> Self {
        Self {
            captures: opener.captures,
            start: opener.end,
            fallback_end: None,
            quotes_call: false,
            quotes_closer: false,
            nested: 0,
            in_cdata: false,
            cdata_until: Some(opener.end),
        }
    }
}

fn schema<'a>(view: &View<'a>, setting: &Setting<'_>) -> Option<&'a Schema> {
    Some(view.toolset().find(setting.name(view))?.schema())
}

/// The contents of a value that is CDATA sections and nothing else.
fn cdata_contents(raw: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut contents) = (trim_start(trim_end(raw)), Vec::new());
    loop {
        let inside = rest.strip_prefix(CDATA_OPEN)?;
        let length = memchr::memmem::find(inside, CDATA_CLOSE)?;
        contents.extend_from_slice(&inside[..length]);
        rest = &inside[length + CDATA_CLOSE.len()..];
        if rest.is_empty() {
            return Some(contents);
        }
    }
}

fn unescape_attribute(key: &[u8]) -> Vec<u8> {
    match std::str::from_utf8(key) {
        Ok(key) => key.replace("&quot;", "\"").replace("&amp;", "&").into_bytes(),
        Err(_) => key.to_vec(),
    }
}
