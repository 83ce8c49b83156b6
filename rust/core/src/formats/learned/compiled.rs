//! A learned format, as the scanner uses it.

use super::description::Syntax;
use super::keys::EnvelopeKeys;
use super::leads::Leads;
use super::parts::{Part, Parts, SLOTS, Slot};
use super::table::FAMILY;
use crate::formats::{Format, Marker};
use crate::json::Dialect;
use crate::pattern::{Pattern, Step};

/// The bits of a [`Leads`] below this are formats of the [`FAMILY`], and the others are its markers.
const FIRST_MARKER: usize = 32;

/// What a [`Description`](super::Description) adds to the built-in tables.
#[derive(Debug, Default)]
pub struct Learned {
    /// For each slot, the patterns that it tries in turn.
    slots: [Vec<Parts>; SLOTS],
    /// The format of one call, unless the built-in tables read it.
    pub call: Option<&'static Format>,
    /// How its arguments are written, if they are one literal.
    pub literal: Option<Dialect>,
    pub arguments: Arguments,
    pub keys: EnvelopeKeys,
    /// The arguments are a JSON string as a rule, so that is no slip.
    pub has_json_strings: bool,
    /// How its formats and markers begin, and the bits of those that begin with a tool's name.
    openers: Leads,
    opened_by_name: u64,
    /// Those of the openers that prose does not stop at anyway.
    pub unusual_openers: Leads,
    /// How any of its markup begins, closers too.
    pub markup: Leads,
}

/// How arguments are written that each have a pattern of their own round them.
#[derive(Debug, Default)]
pub struct Arguments {
    pub syntax: Syntax,
    /// The whitespace before a value, after one that another follows, and after the last.
    pub padding: [String; 3],
    /// How the markup begins that matters inside a value.
    pub leads: Leads,
    /// An opener begins with its key, so it is found by the text after that.
    pub opens_with_key: bool,
    pub closer_has_key: bool,
    pub call_closer_has_name: bool,
    /// The closer is more than a bracket or a quote, so that text seldom holds it.
    pub closer_is_tag: bool,
}

impl Learned {
    pub(super) fn adds_nothing(&self) -> bool {
        self.slots.iter().all(Vec::is_empty) && self.keys.is_empty() && !self.has_json_strings
    }

    pub(super) fn choices(&self, slot: Slot) -> &[Parts] {
        &self.slots[slot as usize]
    }

    /// Gives `slot` one more pattern to try, unless it is empty.
    pub(super) fn fill(&mut self, slot: Slot, parts: Parts) {
        if let Some(Part::Text(lead)) = parts.first() {
            self.markup.add(lead.as_bytes(), 1);
        }
        self.slots[slot as usize].extend((!parts.is_empty()).then_some(parts));
    }

    /// The literals that `slot` may begin with. An empty one stands for anything else.
    pub(super) fn leads_of(&self, slot: Slot) -> Vec<Box<str>> {
        let leads = self.choices(slot).iter().flat_map(|parts| match &parts[0] {
            Part::Text(lead) => vec![lead.clone()],
            Part::Slot(inner) | Part::At(inner) | Part::Before(inner) => self.leads_of(*inner),
            _ => vec![Box::default()],
        });
        leads.collect()
    }

    /// Makes the scanner look for `format`, which is one of the family's, in text.
    pub(super) fn look_for(&mut self, format: &Format) {
        let entry = FAMILY.formats.iter().position(|&it| std::ptr::eq(it, format));
        self.add_entry(format.open, entry.expect("it is one of the family"));
    }

    /// Makes the scanner look for the markers and value tags whose slots have been filled.
    pub(super) fn look_for_markers(&mut self) {
        for (entry, Marker { open, .. }) in FAMILY.markers.iter().enumerate() {
            self.add_entry(open, FIRST_MARKER + entry);
        }
        for slot in [Slot::ValueOpener, Slot::ValueCloser] {
            self.leads_of(slot).iter().for_each(|lead| self.stop_prose_at(lead));
        }
    }

    fn add_entry(&mut self, open: Pattern, entry: usize) {
        let &[Step::Learned(slot)] = open else { unreachable!("the family's openers are slots") };
        for lead in self.leads_of(slot) {
            self.openers.add(lead.as_bytes(), 1 << entry);
            self.opened_by_name |= u64::from(lead.is_empty()) << entry;
            self.stop_prose_at(if lead.is_empty() { "\n" } else { &lead });
        }
    }

    fn stop_prose_at(&mut self, lead: &str) {
        if !lead.starts_with(['<', '[']) {
            self.unusual_openers.add(lead.as_bytes(), 1);
        }
    }

    /// Whether any line may begin a call, since nothing stands before the tool's name.
    #[inline]
    pub fn opens_with_name(&self) -> bool {
        self.opened_by_name != 0
    }

    /// The formats and the markers of the family that `text` may begin with, with a bit for each.
    #[inline]
    pub fn entries(&self, text: &[u8]) -> (u64, u64) {
        let bits = self.openers.agreeing(text) | self.opened_by_name;
        (bits & ((1 << FIRST_MARKER) - 1), bits >> FIRST_MARKER)
    }
}
