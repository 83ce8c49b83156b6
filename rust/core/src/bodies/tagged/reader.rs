//! Reads from one parameter to the next, and judges the call at its end.

use std::ops::Range;

use super::call::OpenCall;
use super::doubts::Doubts;
use super::raw;
use super::value::{End, OpenValue};
use super::writer::{ObjectWriter, RawValue};
use crate::bodies::context::{BodyContext, Outcome};
use crate::bodies::fault::Fault;
use crate::bodies::verdict::Verdict;
use crate::formats::Tags;
use crate::input::{Wait, is_space};
use crate::pattern::View;
use crate::repair::{Repair, Repairs};
use crate::schema::Cursor;

pub struct Tagged {
    pub(super) tags: &'static Tags,
    start: usize,
    pos: usize,
    pub(super) value: Option<OpenValue>,
    /// The keys read so far that the tool declares.
    given: Vec<Range<usize>>,
    pub(super) doubts: Doubts,
    pub(super) json: ObjectWriter,
    repairs: Repairs,
    /// An earlier value had no closer up to the end of the reply. Searching that far for every
    /// later one would be quadratic, so they end at the next call or parameter.
    pub has_searched_to_end: bool,
}

impl Tagged {
    pub fn new(tags: &'static Tags, pos: usize, has_searched_to_end: bool) -> Self {
        let (value, given, doubts, json, repairs) = Default::default();
        let start = pos;
        Self { tags, start, pos, value, given, doubts, json, repairs, has_searched_to_end }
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

    pub fn read(&mut self, view: &View<'_>, context: &BodyContext<'_>) -> Wait<Outcome> {
        loop {
            let call = OpenCall { view, context, tags: self.tags, given: &self.given };
            if let Some(value) = &mut self.value {
                let Some(end) = value.find_end(&call, &mut self.has_searched_to_end)? else {
                    return Ok(Outcome::Broken);
                };
                let value = self.value.take().expect("a value is open");
                self.add(view, context, &value, end);
                continue;
            }
            view.input.skip(&mut self.pos, is_space)?;
            if context.has_closer(view, self.pos)? {
                return self.finish(view, context);
            } else if let Some((tags, opener)) = call.parameter(self.pos)? {
                self.pos = opener.end;
                let value = OpenValue::new(tags, opener);
                match value.opener.is_self_closing {
                    true => self.add(view, context, &value, End::closed(self.pos, self.pos)),
                    false => self.value = Some(value),
                }
            } else if let Some(end) = call.wrong_closer(self.pos)?.filter(|_| self.has_begun()) {
                self.pos = end;
                self.repairs.add(Repair::DamagedCloser);
                return self.finish(view, context);
            } else {
                return Ok(Outcome::Broken);
            }
        }
    }

    /// Adds a value that has ended to the JSON, or records why it cannot be trusted.
    fn add(&mut self, view: &View<'_>, context: &BodyContext<'_>, value: &OpenValue, end: End) {
        let call = OpenCall { view, context, tags: self.tags, given: &self.given };
        let (schema, written) = (call.schema(), view.text(value.opener.key.clone()));
        let declares = |key: &[u8]| schema.is_some_and(|schema| schema.declares(key));
        let trimmed = call.key(&value.opener);
        let key =
            if trimmed.len() < written.len() && declares(written) { written } else { trimmed };
        let unescaped = value.tags.escaped_keys.then(|| raw::unescape_attribute(key));
        let key = unescaped.as_deref().unwrap_or(key);
        let is_declared = declares(key);
        let fault = |problem| Fault::new(problem, end.value).in_key(key);

        if value.opener.is_slip {
            self.repairs.add(Repair::Opener);
        }
        let cursor = schema.map_or(Cursor::ANY, |schema| schema.cursor().member(key));
        let text =
            value.text(&call, end, cursor.may_be_string(), &mut self.doubts, &mut self.repairs);
        let added = text.and_then(|text| {
            // A tag that has lost its bracket runs on into the value.
            let runs_on = || written.iter().any(|byte| b" \t\"'=/".contains(byte));
            if !is_declared && (runs_on() || value.opener.is_slip) && call.listing().is_some() {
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

    fn finish(&mut self, view: &View<'_>, context: &BodyContext<'_>) -> Wait<Outcome> {
        if let Some(padding) = self.doubts.padding.for_second_reading() {
            *self = Self::new(self.tags, self.start, self.has_searched_to_end);
            self.doubts.padding = padding;
            return self.read(view, context);
        }
        let call = OpenCall { view, context, tags: self.tags, given: &self.given };
        Ok(Outcome::Read(match std::mem::take(&mut self.doubts).weigh(&call, self.start) {
            Some(fault) => Verdict::Broken(fault),
            None => context.judge_written(view, self.json.finish(), self.repairs),
        }))
    }
}
