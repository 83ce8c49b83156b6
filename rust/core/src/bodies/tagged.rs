//! Arguments written between tags, where nothing is quoted or escaped.
//!
//! A value may hold any tag, so each is judged by what follows it: a closer ends the value only
//! if another parameter or the call's end comes next, and a whole call quoted inside is data.

use std::ops::Range;

use super::raw::{
    CDATA_CLOSE, CDATA_OPEN, cdata_contents, ends_in_own_tag, unescape_attribute, value_of,
};
use super::{Outcome, Setting, Verdict, judge_written};
use crate::formats::Tags;
use crate::input::{Wait, is_blank, is_space, trim_start};
use crate::json::string;
use crate::pattern::{Captures, Match, Step, View};
use crate::repair::{Repair, Repairs};
use crate::schema::{Hint, Schema, Types, write_raw};

pub struct Tagged {
    tags: &'static Tags,
    pos: usize,
    value: Option<OpenValue>,
    /// The keys read so far that the tool declares.
    given: Vec<Range<usize>>,
    /// A key whose tag was taken for part of a value, though it may have been the next parameter.
    swallowed: Option<Range<usize>>,
    /// A value's end is in doubt.
    has_two_readings: bool,
    json: Vec<u8>,
    repairs: Repairs,
    /// An earlier value had no closer up to the end of the reply. Searching that far for every
    /// later one would be quadratic, so they end at the next call.
    pub impatient: bool,
}

struct OpenValue {
    captures: Captures,
    start: usize,
    /// Where the value ends if no better end comes.
    fallback: Option<End>,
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
#[derive(Clone, Copy)]
struct End {
    value: usize,
    next: usize,
}

impl End {
    fn without_closer(at: usize) -> Self {
        Self { value: at, next: at }
    }

    fn has_closer(self) -> bool {
        self.next > self.value
    }
}

impl Tagged {
    pub fn new(tags: &'static Tags, pos: usize, impatient: bool) -> Self {
        let (value, given, swallowed, has_two_readings, json, repairs) = Default::default();
        Self { tags, pos, value, given, swallowed, has_two_readings, json, repairs, impatient }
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
                if found.captures.is_slip {
                    self.repairs.add(Repair::Opener);
                }
                if closes_itself(view, &found) {
                    self.add(view, setting, &found.captures, found.end, b"");
                } else {
                    self.value = Some(OpenValue::new(found));
                }
            } else if setting.has_closer(view, self.pos)? {
                let never_given = |key| !self.was_given(view, view.text(key));
                if self.has_two_readings || self.swallowed.clone().is_some_and(never_given) {
                    return Ok(Outcome::Read(Verdict::two_readings()));
                }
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
            let listed = || schema(view, setting).filter(|schema| schema.lists_parameters());
            let key = view.text(found.captures.key.clone());
            !self.tags.key_is_tag || listed().is_none_or(|schema| schema.declares(key))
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
                let end = view.input.at_end(value.fallback)?;
                self.impatient |= end.is_some();
                return Ok(end);
            };
            self.pos += offset;
            // In source code, most are comparisons.
            let may_be_tag = bytes.get(self.pos + 1) != Some(&b' ');
            if !self.cdata(view, value)?
                && may_be_tag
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
        &mut self,
        view: &View<'_>,
        setting: &Setting<'_>,
        value: &mut OpenValue,
    ) -> Wait<Option<End>> {
        let here = self.pos;
        if let Some(closer) = view.find_with(self.tags.close, here, &value.captures)? {
            if value.nested > 0 {
                value.nested -= 1;
                return Ok(None);
            }
            let end = End { value: here, next: after_gap(view, closer.end)? };
            let ends_call = setting.has_closer(view, end.next)?;
            if ends_call && !goes_on_in_wrapper(view, setting, end.next)?
                || !ends_call && self.begins_parameter(view, setting, end.next)?
            {
                return Ok(Some(end));
            }
            let earlier = value.fallback.filter(|end| end.has_closer());
            (value.quotes_closer, value.fallback) = (true, earlier.or(ends_call.then_some(end)));
        } else if view.find_with(self.tags.quoted_call, here, setting.captures)?.is_some() {
            value.quotes_call = true;
            return Ok(value.fallback.filter(|end| self.impatient || end.has_closer()));
        } else if let Some(opener) = view.find(self.tags.open, here)? {
            let key = view.text(opener.captures.key.clone());
            if closes_itself(view, &opener) {
                // It neither opens anything nor shows that this value has ended.
            } else if self.tags.key_is_tag {
                if key == view.text(value.captures.key.clone()) {
                    value.nested += 1;
                } else if self.could_follow(view, setting, value, key) {
                    value.fallback.get_or_insert(End::without_closer(here));
                }
            } else if value.quotes_call {
                value.nested += 1;
            } else if self.could_follow(view, setting, value, key) {
                return Ok(Some(End::without_closer(here)));
            } else if value.quotes_closer
                && self.swallowed.is_none()
                && !self.was_given(view, key)
                && schema(view, setting).is_some_and(|schema| schema.declares(key))
            {
                self.swallowed = Some(opener.captures.key);
            }
        } else if !value.quotes_call && !value.quotes_closer && setting.has_closer(view, here)? {
            let after = memchr::memchr(b'>', view.text(here..view.input.bytes.len()));
            let after = view.input.run(after.map_or(here, |at| here + at + 1), 64, is_blank)?;
            if matches!(view.input.get(after)?, None | Some(b'\n' | b'<')) {
                value.fallback.get_or_insert(End::without_closer(here));
            }
        }
        Ok(None)
    }

    /// Whether a parameter begins at `pos`, even one that is malformed and so breaks the call.
    fn begins_parameter(&self, view: &View<'_>, setting: &Setting<'_>, pos: usize) -> Wait<bool> {
        match self.tags.key_is_tag {
            true => Ok(self.parameter(view, setting, pos)?.is_some()),
            false => view.has(&self.tags.open[..1], pos),
        }
    }

    fn was_given(&self, view: &View<'_>, key: &[u8]) -> bool {
        self.given.iter().any(|earlier| view.text(earlier.clone()) == key)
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
        let plausible = match schema(view, setting).filter(|schema| schema.lists_parameters()) {
            Some(schema) => schema.declares(key) && (begins_line || !so_far.starts_with(b"\n")),
            None => begins_line && !self.tags.key_is_tag,
        };
        plausible
            && !value.quotes_call
            && !value.quotes_closer
            && key != view.text(value.captures.key.clone())
            && !self.was_given(view, key)
    }

    /// Adds the finished value to the JSON.
    fn write(&mut self, view: &View<'_>, setting: &Setting<'_>, value: &OpenValue, end: &End) {
        let mut raw = view.text(value.start..end.value);
        let mut newline: &[u8] = b"\n";
        if self.tags.padded {
            newline = if raw.starts_with(b"\r\n") { b"\r\n" } else { newline };
            raw = raw.strip_prefix(newline).unwrap_or(raw);
        }
        if !end.has_closer() {
            self.repairs.add(Repair::ValueCloser);
            let indent = raw.iter().rev().take_while(|&&byte| matches!(byte, b' ' | b'\t')).count();
            raw = raw[..raw.len() - indent].strip_suffix(newline).unwrap_or(raw);
            self.has_two_readings |= ends_in_own_tag(raw, view.text(value.captures.key.clone()));
        } else if self.tags.padded {
            raw = raw.strip_suffix(newline).or(raw.strip_suffix(b"\n")).unwrap_or(raw);
        }
        self.add(view, setting, &value.captures, value.start, raw);
        self.pos = end.next;
    }

    fn add(
        &mut self,
        view: &View<'_>,
        setting: &Setting<'_>,
        opener: &Captures,
        opener_end: usize,
        body: &[u8],
    ) {
        let raw = value_of(view.text(opener.key.end..opener_end), body).unwrap_or_else(|| {
            self.has_two_readings = true;
            body
        });
        if raw.len() > body.len() {
            self.repairs.add(Repair::Opener);
        }
        let written = view.text(opener.key.clone());
        let unescaped = self.tags.escaped_keys.then(|| unescape_attribute(written));
        let key = unescaped.as_deref().unwrap_or(written);
        let schema = schema(view, setting);
        let types = schema.map_or(Types::ANY, |schema| schema.parameter_types(key));
        if schema.is_some_and(|schema| schema.declares(key)) && !self.was_given(view, written) {
            self.given.push(opener.key.clone());
        }
        // Enough for the usual call, and for a long value's escapes.
        self.json.reserve(raw.len() + raw.len() / 8 + if self.json.is_empty() { 128 } else { 0 });
        self.json.extend_from_slice(if self.json.is_empty() { b"{" } else { b", " });
        string::write(key, &mut self.json);
        self.json.extend_from_slice(b": ");
        let cdata = if self.tags.cdata { cdata_contents(raw) } else { None };
        let hint = if cdata.is_some() { Hint::String } else { opener.hint };
        write_raw(cdata.as_deref().unwrap_or(raw), hint, types, &mut self.repairs, &mut self.json);
    }
}

impl OpenValue {
    fn new(opener: Match) -> Self {
        Self {
            captures: opener.captures,
            start: opener.end,
            fallback: None,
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

fn after_gap(view: &View<'_>, pos: usize) -> Wait<usize> {
    Ok(view.find(&[Step::Gap], pos)?.map_or(pos, |gap| gap.end))
}

fn closes_itself(view: &View<'_>, opener: &Match) -> bool {
    view.text(opener.captures.key.end..opener.end).ends_with(b"/>")
}

/// Whether text follows the call's closer at `pos`, where its wrapper allows only more markup.
fn goes_on_in_wrapper(view: &View<'_>, setting: &Setting<'_>, pos: usize) -> Wait<bool> {
    let [own, outer] = setting.closers;
    match view.find_with(own, pos, setting.captures)?.filter(|_| !outer.is_empty()) {
        Some(closer) => {
            let next = view.input.get(after_gap(view, closer.end)?)?;
            Ok(next.is_some_and(|byte| !b"<`".contains(&byte)))
        }
        None => Ok(false),
    }
}
