//! Arguments written between tags, where nothing is quoted or escaped.
//!
//! This file reads from one parameter to the next. [`value`] finds where a value ends, [`raw`]
//! takes the last of the markup off its text, and [`writer`] gives it a type. [`settled`] follows
//! all three for a call whose arguments are streamed.

mod padding;
mod raw;
mod settled;
mod value;
mod writer;

use std::ops::Range;

use self::padding::PaddingSeen;
pub use self::settled::SettledText;
use self::value::{End, OpenValue};
use self::writer::{ObjectWriter, RawValue};
use super::{Fault, Outcome, Setting, Verdict, judge_written};
use crate::formats::{SIBLING_CALL_CLOSER, Tags};
use crate::input::{Wait, is_space, trim_end, trim_start};
use crate::pattern::Step::{Is, Maybe, Until};
use crate::pattern::{Captures, Match, Pattern, View};
use crate::repair::{Repair, Repairs};
use crate::schema::{Cursor, Schema};

/// Any closing tag, even one that lacks its bracket.
const CLOSING_TAG: Pattern = &[Is("</"), Until(b"<>\n"), Maybe(&[Is(">")])];
const MIXED_PADDING: &str = "line breaks round only some of its values, where all need them";

pub struct Tagged {
    tags: &'static Tags,
    start: usize,
    pos: usize,
    value: Option<OpenValue>,
    /// The keys read so far that the tool declares.
    given: Vec<Range<usize>>,
    doubts: Doubts,
    json: ObjectWriter,
    repairs: Repairs,
    /// Each parameter has begun a line or a message, and each finished value has been padded.
    is_laid_out: bool,
    /// An earlier value had no closer up to the end of the reply. Searching that far for every
    /// later one would be quadratic, so they end at the next call or parameter.
    pub impatient: bool,
}

/// The signs that a value may hold markup, which are weighed when the whole call has been read.
#[derive(Default)]
struct Doubts {
    /// The first that is reason enough to reject the call.
    fault: Option<Fault>,
    /// A key whose tag was taken for part of a value, though it may have been the next parameter.
    swallowed: Option<Range<usize>>,
    /// A value holds its own closer where markup would stand, so a parameter may have followed.
    stray_closer: Option<Fault>,
    /// A closer was dropped as a repeat, or kept as data.
    surplus_closer: Option<Fault>,
    /// A tag was missing or had no partner. A surplus closer may then have been its partner.
    is_unbalanced: bool,
    padding: PaddingSeen,
}

/// What the questions about a tag need to know of the call that it is in.
struct Call<'c, 'a> {
    view: &'c View<'a>,
    setting: &'c Setting<'c>,
    tags: &'static Tags,
    given: &'c [Range<usize>],
}

impl<'a> Call<'_, 'a> {
    fn schema(&self) -> Option<&'a Schema> {
        Some(self.view.toolset().find(self.setting.name(self.view))?.schema())
    }

    /// The tool's schema, if it says which parameters there are.
    fn listing(&self) -> Option<&'a Schema> {
        self.schema().filter(|schema| schema.lists_parameters())
    }

    fn key(&self, opener: &Captures) -> &'a [u8] {
        trim_start(trim_end(self.view.text(opener.key.clone())))
    }

    fn was_given(&self, key: &[u8]) -> bool {
        self.given.iter().any(|given| trim_start(trim_end(self.view.text(given.clone()))) == key)
    }

    /// Whether the tool has the parameter `key`, and the call has not given it yet.
    fn awaits(&self, key: &[u8]) -> bool {
        self.schema().is_some_and(|schema| schema.declares(key)) && !self.was_given(key)
    }

    /// The first awaited key that a tag within `span` names, in any dialect or none.
    fn awaited_key_in_tags(&self, span: Range<usize>) -> Option<Range<usize>> {
        let text = self.view.text(span.clone());
        memchr::memchr_iter(b'<', text).find_map(|at| {
            let key =
                raw::words_of_tag(&text[at..]).find(|key| self.awaits(&text[at..][key.clone()]))?;
            Some(span.start + at + key.start..span.start + at + key.end)
        })
    }

    /// The opening tag of a parameter at `pos`, in the call's own dialect or a sibling of it.
    fn parameter(&self, pos: usize) -> Wait<Option<(&'static Tags, Match)>> {
        let inherited = self.setting.captures.inherited();
        let siblings = self.tags.siblings.iter().filter(|&&tags| !std::ptr::eq(tags, self.tags));
        for &tags in std::iter::once(&self.tags).chain(siblings) {
            let Some(mut found) = self.view.find_with(tags.open, pos, &inherited)? else {
                continue;
            };
            let is_own = std::ptr::eq(tags, self.tags);
            let could_be_data = tags.key_is_tag() && tags.tag_prefix.is_empty();
            let is_parameter = !(could_be_data || found.captures.is_slip)
                || self.listing().map_or(is_own || !could_be_data, |schema| {
                    schema.declares(self.key(&found.captures))
                });
            // An empty element in another dialect is more likely a parameter's definition.
            if is_parameter && (is_own || !found.captures.is_self_closing) {
                found.captures.is_slip |= !is_own;
                return Ok(Some((tags, found)));
            }
        }
        Ok(None)
    }

    /// The end of a damaged or mistaken tag at `pos` that can only be meant to close the call.
    fn wrong_closer(&self, pos: usize) -> Wait<Option<usize>> {
        if let Some(closer) = self.view.find(SIBLING_CALL_CLOSER, pos)? {
            return Ok(Some(closer.end));
        }
        let Some(closer) = self.view.find(CLOSING_TAG, pos)? else { return Ok(None) };
        let next = self.view.after_gap(closer.end)?;
        let ends_call = self.view.input.get(next)?.is_none()
            || self.setting.has_closer(self.view, next)?
            || self.opens_call(self.tags, next)?;
        Ok(ends_call.then_some(closer.end))
    }

    fn opens_call(&self, tags: &Tags, pos: usize) -> Wait<bool> {
        Ok(self.view.find_with(tags.quoted_call, pos, self.setting.captures)?.is_some())
    }
}

impl Tagged {
    pub fn new(tags: &'static Tags, pos: usize, impatient: bool) -> Self {
        let (value, given, doubts, json, repairs) = Default::default();
        let start = pos;
        Self { tags, start, pos, value, given, doubts, json, repairs, is_laid_out: true, impatient }
    }

    pub fn pos(&self) -> usize {
        self.value.as_ref().map_or(self.pos, |value| value.pos)
    }

    pub fn has_begun(&self) -> bool {
        self.value.is_some() || !self.json.is_empty() || self.repairs.has(Repair::EmptyValue)
    }

    /// Why reading broke off.
    pub fn fault(&self, view: &View<'_>) -> Fault {
        match &self.value {
            Some(value) => Fault::new("a value that is never closed", value.start)
                .in_key(view.text(value.opener.key.clone())),
            None if self.pos == view.input.bytes.len() => Fault::new("no closing tag", self.pos),
            None => Fault::new("text that is neither a parameter nor the closing tag", self.pos),
        }
    }

    pub fn read(&mut self, view: &View<'_>, setting: &Setting<'_>) -> Wait<Outcome> {
        loop {
            let call = Call { view, setting, tags: self.tags, given: &self.given };
            if let Some(value) = &mut self.value {
                let Some(end) = value.find_end(&call, &mut self.impatient)? else {
                    return Ok(Outcome::Broken);
                };
                let value = self.value.take().expect("a value is open");
                self.add(view, setting, &value, end);
                continue;
            }
            view.input.skip(&mut self.pos, is_space)?;
            if setting.has_closer(view, self.pos)? {
                return self.finish(view, setting);
            } else if let Some((tags, opener)) = call.parameter(self.pos)? {
                let before = view.text(0..self.pos);
                self.is_laid_out &= raw::ends_in_line_break(before) || before.ends_with(b"|>");
                self.pos = opener.end;
                let value = OpenValue::new(tags, opener);
                match value.opener.is_self_closing {
                    true => self.add(view, setting, &value, End::closed(self.pos, self.pos)),
                    false => self.value = Some(value),
                }
            } else if let Some(end) = call.wrong_closer(self.pos)?.filter(|_| self.has_begun()) {
                self.pos = end;
                self.repairs.add(Repair::DamagedCloser);
                return self.finish(view, setting);
            } else {
                return Ok(Outcome::Broken);
            }
        }
    }

    /// Adds a value that has ended to the JSON, or records why it cannot be trusted.
    fn add(&mut self, view: &View<'_>, setting: &Setting<'_>, value: &OpenValue, end: End) {
        let call = Call { view, setting, tags: self.tags, given: &self.given };
        let (schema, written) = (call.schema(), view.text(value.opener.key.clone()));
        let declares = |key: &[u8]| schema.is_some_and(|schema| schema.declares(key));
        let trimmed = call.key(&value.opener);
        let key =
            if trimmed.len() < written.len() && declares(written) { written } else { trimmed };
        let unescaped = value.tags.escaped_keys.then(|| raw::unescape_attribute(key));
        let key = unescaped.as_deref().unwrap_or(key);
        let is_declared = declares(key);
        let fault = |problem| Fault::new(problem, end.value).in_key(key);

        self.is_laid_out &= raw::starts_with_line_break(view.text(value.start..end.value));
        if value.opener.is_slip {
            self.repairs.add(Repair::Opener);
        }
        let cursor = schema.map_or(Cursor::ANY, |schema| schema.cursor().member(key));
        let text =
            value.text(&call, end, cursor.may_be_string(), &mut self.doubts, &mut self.repairs);
        let added = text.and_then(|text| {
            // A tag that has lost its bracket runs on into the value.
            let runs_on = || written.iter().any(|byte| b" \t\"'=/".contains(byte));
            if !is_declared && runs_on() && call.listing().is_some() {
                return Err("a parameter's tag that is damaged");
            }
            let is_flag = cursor.may_be_boolean() && !cursor.may_be_string();
            if is_flag && value.opener.is_self_closing && text.is_empty() {
                return Err("an empty tag that may mean true or nothing");
            }
            let raw = RawValue { text, hint: value.opener.hint, tags: value.tags, depth: 0 };
            self.json.member(key, raw, cursor, &mut self.repairs)
        });
        if let Err(problem) = added {
            self.doubts.fault.get_or_insert_with(|| fault(problem));
        }
        if is_declared && !call.was_given(key) {
            self.given.push(value.opener.key.clone());
        }
        self.pos = end.next;
    }

    fn finish(&mut self, view: &View<'_>, setting: &Setting<'_>) -> Wait<Outcome> {
        if let Some(padding) = self.doubts.padding.for_second_reading() {
            *self = Self::new(self.tags, self.start, self.impatient);
            self.doubts.padding = padding;
            return self.read(view, setting);
        }
        let call = Call { view, setting, tags: self.tags, given: &self.given };
        let Doubts { fault, swallowed, stray_closer, surplus_closer, is_unbalanced, padding } =
            std::mem::take(&mut self.doubts);
        let lacks_a_parameter = || {
            call.listing().is_none_or(|schema| schema.parameters().any(|key| !call.was_given(key)))
        };
        let swallowed = swallowed.filter(|key| call.awaits(view.text(key.clone()))).map(|key| {
            Fault::new("a parameter inside another's value", key.start).in_key(view.text(key))
        });
        let fault = fault
            .or(swallowed)
            .or(stray_closer.filter(|_| lacks_a_parameter()))
            .or(surplus_closer.filter(|_| is_unbalanced))
            .or(padding.is_mixed().then(|| Fault::new(MIXED_PADDING, self.start)));
        Ok(Outcome::Read(match fault {
            Some(fault) => Verdict::Broken(fault),
            None => judge_written(view, setting, self.json.finish(), self.repairs),
        }))
    }
}
