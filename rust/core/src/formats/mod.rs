//! Every way that a model writes a call or marks its reasoning, as tables.
//!
//! [`table`] is the vocabulary and [`index`] finds what begins at a byte, by each pattern's [`start`]. [`syntax`] and
//! [`parameters`] hold the pieces that many formats share. Each other file is one [`Family`], and
//! may use only the families that stand above it in [`FAMILIES`]. To add a format, describe it in
//! a file here and list that file's family. [`learned`] reads one that is described at run time.

pub mod index;
mod learned;
mod parameters;
mod start;
mod syntax;
mod table;

mod apertus;
mod apriel;
mod arrow;
mod beam;
mod cohere;
mod deepseek;
mod envelope;
mod functools;
mod gemma;
mod gigachat;
mod glm;
mod granite;
mod harmony;
mod inkling;
mod internlm;
mod invoke;
mod kimi;
mod llama;
mod markdown;
mod minicpm;
mod minimax;
mod mistral;
mod muse;
mod name_tag;
mod plamo;
mod pythonic;
mod qwen;
mod react;
mod reasoning;
mod solar;
mod step;
mod turn;
mod wrappers;

pub use envelope::KEYED;
pub use kimi::SYMBOL;
pub use learned::{Arguments, Description, EnvelopeKeys, Learned, Role, Slot, Syntax};
pub use markdown::{AFTER_TICKS, CLOSING_FENCE};
pub use parameters::{CDATA_CLOSE, CDATA_OPEN, CLOSING_WORDS, SIBLING_CALL_CLOSER};
pub use reasoning::{DRAFTING_TAGS, PREOPENED_THOUGHT};
pub use start::Start;
pub use table::*;
pub use turn::{OTHER_LABELS, OWN_LABELS};

/// What is looked for in text. Of the formats or markers that match at one place, the first wins.
static FAMILIES: &[&Family] = &[
    &learned::table::FAMILY,
    &parameters::FAMILY,
    &envelope::FAMILY,
    &pythonic::FAMILY,
    &markdown::FAMILY,
    &react::FAMILY,
    &qwen::FAMILY,
    &invoke::FAMILY,
    &minicpm::FAMILY,
    &glm::FAMILY,
    &name_tag::FAMILY,
    &wrappers::FAMILY,
    &reasoning::FAMILY,
    &turn::FAMILY,
    &apertus::FAMILY,
    &apriel::FAMILY,
    &arrow::FAMILY,
    &cohere::FAMILY,
    &deepseek::FAMILY,
    &functools::FAMILY,
    &gemma::FAMILY,
    &gigachat::FAMILY,
    &granite::FAMILY,
    &harmony::FAMILY,
    &beam::FAMILY,
    &inkling::FAMILY,
    &internlm::FAMILY,
    &kimi::FAMILY,
    &llama::FAMILY,
    &minimax::FAMILY,
    &mistral::FAMILY,
    &muse::FAMILY,
    &plamo::FAMILY,
    &solar::FAMILY,
    &step::FAMILY,
];

/// The formats that count only as the first text of a reply, because the prompt wrote their start.
pub static FIRST_IN_REPLY: &[&Format] = &[&inkling::FIRST_CALL];

/// How the openers begin that count in the middle of a line and yet do not begin with one of the
/// bytes that prose stops at. Each runs up to the first such byte, and includes it.
pub const LEAD_INS: [&str; 2] = [functools::LEAD_IN, minimax::LEAD_IN];
