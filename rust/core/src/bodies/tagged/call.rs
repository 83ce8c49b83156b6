//! What the tags of a call mean, given its tool and the parameters that it has had so far.

use std::ops::Range;

use super::raw;
use crate::bodies::context::BodyContext;
use crate::formats::{SIBLING_CALL_CLOSER, Tags};
use crate::input::{Wait, trim_end, trim_start};
use crate::pattern::Step::{Is, Maybe, Until};
use crate::pattern::{Captures, Match, Pattern, View};
use crate::schema::Schema;

/// Any closing tag, even one that lacks its bracket.
const CLOSING_TAG: Pattern = &[Is("</"), Until(b"<>\n"), Maybe(&[Is(">")])];

/// A call that is being read. `given` has the keys so far that its tool declares.
pub struct OpenCall<'c, 'a> {
    pub view: &'c View<'a>,
    pub context: &'c BodyContext<'c>,
    pub tags: &'static Tags,
    pub given: &'c [Range<usize>],
}

impl<'a> OpenCall<'_, 'a> {
    pub fn schema(&self) -> Option<&'a Schema> {
        Some(self.view.toolset().find(self.context.name(self.view))?.schema())
    }

    /// The tool's schema, if it says which parameters there are.
    pub fn listing(&self) -> Option<&'a Schema> {
        self.schema().filter(|schema| schema.lists_parameters())
    }

    pub fn key(&self, opener: &Captures) -> &'a [u8] {
        trim_start(trim_end(self.view.text(opener.key.clone())))
    }

    pub fn was_given(&self, key: &[u8]) -> bool {
        self.given.iter().any(|given| trim_start(trim_end(self.view.text(given.clone()))) == key)
    }

    /// Whether the tool has the parameter `key`, and the call has not given it yet.
    pub fn awaits(&self, key: &[u8]) -> bool {
        self.schema().is_some_and(|schema| schema.declares(key)) && !self.was_given(key)
    }

    /// The first awaited key that a tag within `span` names, in any dialect or none.
    pub fn awaited_key_in_tags(&self, span: Range<usize>) -> Option<Range<usize>> {
        let text = self.view.text(span.clone());
        memchr::memchr_iter(b'<', text).find_map(|at| {
            let key =
                raw::words_of_tag(&text[at..]).find(|key| self.awaits(&text[at..][key.clone()]))?;
            Some(span.start + at + key.start..span.start + at + key.end)
        })
    }

    /// The opening tag of a parameter at `pos`, in the call's own dialect or a sibling of it.
    pub fn parameter(&self, pos: usize) -> Wait<Option<(&'static Tags, Match)>> {
        let inherited = self.context.captures.inherited();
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
    pub fn wrong_closer(&self, pos: usize) -> Wait<Option<usize>> {
        if let Some(closer) = self.view.find(SIBLING_CALL_CLOSER, pos)? {
            return Ok(Some(closer.end));
        }
        let Some(closer) = self.view.find(CLOSING_TAG, pos)? else { return Ok(None) };
        let next = self.view.after_gap(closer.end)?;
        let ends_call = self.view.input.get(next)?.is_none()
            || self.context.has_closer(self.view, next)?
            || self.opens_call(self.tags, next)?;
        Ok(ends_call.then_some(closer.end))
    }

    pub fn opens_call(&self, tags: &Tags, pos: usize) -> Wait<bool> {
        Ok(self.view.find_with(tags.quoted_call, pos, self.context.captures)?.is_some())
    }
}
