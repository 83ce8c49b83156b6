//! A format that is described at run time, and read by the same scanner as the built-in ones.
//!
//! Its shape is one of a few, so [`table`] lists them all like any other family. Only their text is
//! missing: each of their patterns is a [`Slot`], which the [`Learned`] in the view fills with
//! [`parts`]. The scanner thus holds no reference into a learned format, and any number of them can
//! come and go. [`calls`] and [`markers`] compile a [`Description`], and [`leads`] finds where the
//! result may begin.

mod calls;
mod compiled;
mod description;
mod keys;
mod leads;
mod markers;
mod matching;
mod parts;
pub(super) mod table;

pub use compiled::{Arguments, Learned};
pub use description::{Description, Syntax};
pub use keys::{EnvelopeKeys, Role};
pub use parts::Slot;

impl Learned {
    /// `None` if the built-in tables know all that `description` says. An error says why its calls
    /// could not be told from text, or its values from markup.
    pub fn compile(description: &Description) -> Result<Option<Self>, &'static str> {
        description.check_size()?;
        let mut learned = Self::default();
        calls::add(description, &mut learned)?;
        markers::add(description, &mut learned)?;
        Ok((!learned.adds_nothing()).then_some(learned))
    }
}
