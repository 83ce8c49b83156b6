//! Follows the tags of a call that was not read, so that a call quoted in its values stays data.
//!
//! Such a call may be in an unknown format, have a damaged opener, or follow words on its line. It
//! is known by a tag that opens a value, that names an offered tool or a parameter of one, or that
//! opens an element inside another. Like [`Prose`], this looks at text that is being released.

use super::mention::reads_on;
use super::prose::Prose;
use crate::formats::index::find_value_tag;
use crate::formats::{DRAFTING_TAGS, ValueTag};
use crate::input::Wait;
use crate::pattern::Step::{self, Is, Key, Maybe, OfferedName, OneOf, Until, Word};
use crate::pattern::{Pattern, View};

const TAG_NAME: Step = Key(b"<>/= \t");
const REST_OF_TAG: Step = Step::All(&[Until(b"<>\n"), Is(">")]);
const QUOTE: Step = Maybe(&[OneOf(&[&[Is("\"")], &[Is("'")]])]);

/// `<NAME …>`, or any tag whose first attribute is the tool's name.
const TOOL_TAG: Pattern = &[
    Is("<"),
    Step::Before(&[TAG_NAME]),
    OneOf(&[&[OfferedName], &[Word, Maybe(&[Is(" "), Word]), Is("="), QUOTE, OfferedName]]),
    REST_OF_TAG,
];
const OPENING_TAG: Pattern = &[Is("<"), TAG_NAME, REST_OF_TAG];
/// An unknown special token, and then a tool's name.
const TOOL_TOKEN: Pattern = &[Is("<|"), REST_OF_TAG, Step::Blank, OfferedName];

/// An element that has opened and not yet closed.
#[derive(Clone)]
pub struct OpenElement {
    tags: Tags,
    depth: usize,
}

#[derive(Clone)]
enum Tags {
    Value(&'static ValueTag),
    Named(Vec<u8>),
}

impl OpenElement {
    /// The value that opens at `pos`, and the end of its opening tag.
    pub fn value_at(view: &View<'_>, pos: usize) -> Wait<Option<(Self, usize)>> {
        let found = find_value_tag(view, pos)?;
        Ok(found.map(|(tag, end)| (Self { tags: Tags::Value(tag), depth: 1 }, end)))
    }

    fn named(name: &[u8]) -> Self {
        Self { tags: Tags::Named(name.to_vec()), depth: 1 }
    }

    /// Counts a tag of this element's kind at `pos`, and gives the end of that tag.
    pub fn pass_tag(&mut self, view: &View<'_>, pos: usize) -> Wait<Option<usize>> {
        let find = |is_closer: bool| match &self.tags {
            Tags::Value(tag) => {
                Ok(view.find(if is_closer { tag.close } else { tag.open }, pos)?.map(|tag| tag.end))
            }
            Tags::Named(name) => {
                let start: &[u8] = if is_closer { b"</" } else { b"<" };
                let end = pos + start.len() + name.len();
                let is_named =
                    view.input.has(pos, start)? && view.input.has(pos + start.len(), name)?;
                Ok((is_named && matches!(view.input.get(end)?, Some(b'>' | b' ' | b'=')))
                    .then_some(end))
            }
        };
        let closer: Option<usize> = find(true)?;
        let opener = if closer.is_none() { find(false)? } else { None };
        self.depth = self.depth + usize::from(opener.is_some()) - usize::from(closer.is_some());
        Ok(closer.or(opener))
    }

    pub fn is_closed(&self) -> bool {
        self.depth == 0
    }
}

/// How far the text is known to be inside a call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Certainty {
    /// The tag is any other. Calls directly inside it count, since it may only be a wrapper.
    Unknown,
    /// One tag suggests it, and may only be a placeholder or some XML.
    Possible,
    /// That tag names a tool, so a parameter's tag inside it will settle the matter.
    NamesTool,
    Sure,
}

/// What is known of the calls that were not read.
#[derive(Clone, Default)]
pub struct Enclosure {
    element: Option<(OpenElement, Certainty)>,
    /// The unknown element that is open, whose children may be a call's values.
    parent: Option<OpenElement>,
    /// A call has failed that has no closer and no brackets, so nothing shows where it ends.
    pub is_endless: bool,
    /// A call has failed. Its end was a guess, so any later text may still be inside it.
    pub follows_broken_call: bool,
    /// A call has been taken for an example, so a later one that is set off is another.
    pub follows_example: bool,
    /// That call was marked and not quoted, so it may as well be a step that later calls rely on.
    pub follows_doubted_step: bool,
    /// A call has been found inside the open element, and has had its notice.
    pub has_reported: bool,
}

impl Enclosure {
    /// Whether the text here is surely a value, in which nothing is a call.
    pub fn is_sure(&self) -> bool {
        self.is_endless || matches!(self.element, Some((_, Certainty::Sure)))
    }

    /// Whether a call here may be part of a value or a draft.
    pub fn is_possible(&self) -> bool {
        self.follows_broken_call || self.element.is_some()
    }

    /// Whether the text here is inside some element.
    pub fn is_in_element(&self) -> bool {
        self.parent.is_some() || self.is_in_nested_element()
    }

    /// Whether the outermost such element has this `name`.
    pub fn is_directly_in(&self, name: &[u8]) -> bool {
        matches!(&self.parent, Some(OpenElement { tags: Tags::Named(ours), .. }) if ours == name)
    }

    /// Whether that element is inside another, or may be part of a call.
    pub fn is_in_nested_element(&self) -> bool {
        self.element.is_some()
    }

    /// Takes note of the tag at the start of `view`, which opens no call and is no marker.
    pub fn pass(&mut self, prose: &Prose, view: &View<'_>) -> Wait<()> {
        let certainty = self.element.as_ref().map(|(_, certainty)| *certainty);
        if let Some((element, _)) = &mut self.element
            && element.pass_tag(view, 0)?.is_some()
        {
            if element.is_closed() {
                self.follows_broken_call |= self.is_sure();
                (self.element, self.has_reported) = (None, false);
            }
            return Ok(());
        } else if self.is_sure() || prose.is_cited() {
            return Ok(());
        } else if prose.in_fence() {
            // A fence inside a quoted call's value looks like the end of the fence round that call.
            if self.element.is_none()
                && prose.begins_line()
                && let Some(tag) = view.find(TOOL_TAG, 0)?
            {
                let element = OpenElement::named(view.text(tag.captures.key));
                self.element = (!view.text(0..tag.end).ends_with(b"/>"))
                    .then_some((element, Certainty::Possible));
            }
            return Ok(());
        }
        let (opening, names_tool) = (opening(prose, view)?, view.has(TOOL_TOKEN, 0)?);
        if let Some(parent) = &mut self.parent
            && parent.pass_tag(view, 0)?.is_some()
        {
            self.parent.take_if(|parent| parent.is_closed());
            return Ok(());
        }
        self.follows_broken_call |= names_tool;
        let Some((element, found)) = opening else { return Ok(()) };
        match (&mut self.element, certainty, found) {
            (_, None, Certainty::Unknown) if self.parent.is_none() => self.parent = Some(element),
            (_, None, Certainty::Unknown) => self.element = Some((element, Certainty::Possible)),
            (
                Some((_, certainty)),
                Some(Certainty::NamesTool),
                Certainty::Possible | Certainty::Sure,
            ) => {
                *certainty = Certainty::Sure;
            }
            (_, None, _) | (_, _, Certainty::Sure) => self.element = Some((element, found)),
            _ => {}
        }
        Ok(())
    }
}

/// The element that opens at the start of `view`, if it may be part of a call.
fn opening(prose: &Prose, view: &View<'_>) -> Wait<Option<(OpenElement, Certainty)>> {
    let is_mention = |end: usize| Ok(prose.is_mid_sentence() && reads_on(view, end)?);
    if let Some((value, end)) = OpenElement::value_at(view, 0)? {
        let certainty = if prose.is_mid_sentence() { Certainty::Possible } else { Certainty::Sure };
        return Ok((!is_mention(end)?).then_some((value, certainty)));
    } else if view.input.bytes[0] != b'<'
        || !view.input.get(1)?.is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    {
        return Ok(None);
    }
    if let Some(tag) = view.find(TOOL_TAG, 0)? {
        let is_open = !view.text(0..tag.end).ends_with(b"/>") && !reads_on(view, tag.end)?;
        let element = OpenElement::named(view.text(tag.captures.key));
        return Ok(is_open.then_some((element, Certainty::NamesTool)));
    } else if prose.is_mid_sentence() {
        return Ok(None);
    }
    let Some(tag) = view.find(OPENING_TAG, 0)? else { return Ok(None) };
    let (name, whole) = (view.text(tag.captures.key), view.text(0..tag.end));
    let suggests_call = whole.len() == name.len() + 2
        && (view.toolset().has_parameter(name)
            || DRAFTING_TAGS.iter().any(|tag| tag.as_bytes().eq_ignore_ascii_case(name)));
    let certainty = if suggests_call { Certainty::Possible } else { Certainty::Unknown };
    // In a sentence, an unknown tag is more often a type's parameter or a placeholder.
    let counts = suggests_call || prose.begins_line() || prose.follows_tag();
    Ok((counts && !whole.ends_with(b"/>")).then(|| (OpenElement::named(name), certainty)))
}
