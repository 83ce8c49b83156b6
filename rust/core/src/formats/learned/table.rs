//! Every shape that a learned format can have, with slots in place of its text.

use super::parts::Slot::*;
use crate::formats::{
    Body, Channel, Effect, Family, Format, Marker, MissingClose, ResultSign, ValueTag,
};
use crate::pattern::Step::Learned;

/// It stands first among the families, so its entries are the first of each index.
pub static FAMILY: Family = Family {
    formats: &[
        &SECTIONS[0],
        &SECTIONS[1],
        &SECTIONS[2],
        &SECTIONS[3],
        &CALLS[0],
        &CALLS[1],
        &CALLS[2],
        &CALLS[3],
        &WRAPPERS[0],
        &WRAPPERS[1],
        &WRAPPERS[2],
        &WRAPPERS[3],
        &BROKEN_CALLS[0],
        &BROKEN_CALLS[1],
    ],
    markers: &[
        &Marker::block(Channel::Reasoning, &[Learned(ThoughtOpener)], &[Learned(ThoughtCloser)]),
        &Marker::new(&[Learned(ThoughtCloser)], Effect::ClosesThought),
        &Marker::new(&[Learned(StrayCloser)], Effect::ClosesCall),
        &Marker::new(&[Learned(LastStop)], Effect::EndsTurn),
        &Marker::new(&[Learned(StopBeforeTurn)], Effect::InventsTurn),
        &Marker::new(&[Learned(ResultTag)], Effect::InventsResult(ResultSign::Certain)),
        &Marker::new(&[Learned(Stop)], Effect::EndsCall),
        &Marker::new(&[Learned(OthersHeader)], Effect::InventsTurn),
        &Marker::new(&[Learned(ResultLabel)], Effect::InventsResult(ResultSign::Label)),
    ],
    value_tags: &[&ValueTag { open: &[Learned(ValueOpener)], close: &[Learned(ValueCloser)] }],
};

/// One format when it is marked and when it is not, each with its closer and with none.
pub type Shapes = [Format; 4];

pub fn shape(shapes: &'static Shapes, is_marked: bool, has_closer: bool) -> &'static Format {
    &shapes[2 * usize::from(!is_marked) + usize::from(!has_closer)]
}

const fn shapes(marked: Format) -> Shapes {
    let Format { place, evidence, .. } = Format::UNMARKED;
    let unmarked = Format { place, evidence, missing_close: MissingClose::RepairedAtEnd, ..marked };
    [marked, without_closer(marked), unmarked, without_closer(unmarked)]
}

const fn without_closer(format: Format) -> Format {
    Format { close: &[], section: false, missing_close: MissingClose::Repaired, ..format }
}

/// Nothing is known of what else its markup may hold, so a call that lacks its closer counts only
/// where nothing could follow.
const CALL: Format = Format {
    name: "learned",
    open: &[Learned(CallOpener)],
    body: Body::LearnedArguments,
    close: &[Learned(CallCloser)],
    missing_close: MissingClose::RepairedAtEnd,
    ..Format::MARKED
};

const WRAPPER: Format = Format { body: Body::Calls(crate::formats::envelope::JSON), ..CALL };

/// The opener gives the name.
pub static CALLS: Shapes = shapes(CALL);

/// The name and the arguments are in a JSON envelope.
pub static WRAPPERS: Shapes = shapes(WRAPPER);

/// An opener that begins as it should, and goes on in some other way.
pub static BROKEN_CALLS: Shapes = shapes(Format { open: &[Learned(CallMarker)], ..WRAPPER });

pub static SECTIONS: Shapes = shapes(Format {
    name: "learned_section",
    open: &[Learned(SectionOpener)],
    body: Body::LearnedCalls,
    close: &[Learned(SectionCloser)],
    section: true,
    ..Format::MARKED
});
