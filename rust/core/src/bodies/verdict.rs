//! Decides what a name and its arguments amount to. Every format ends here.

use crate::event::quoted;
use crate::json::{Kind, Value};
use crate::repair::Repairs;
use crate::schema::{Conformed, conform};
use crate::tools::{Toolset, without_prefix};

#[derive(Debug)]
pub enum Verdict {
    Call(Accepted),
    /// It was meant as a call, and cannot be delivered.
    Rejected {
        name: Option<Vec<u8>>,
        reason: String,
    },
    /// It is something else, unless a marker says that it was meant as a call.
    Data,
    /// Stray text inside a section.
    Noise,
    /// The reply was cut off inside it.
    Cut,
}

impl Verdict {
    pub fn malformed() -> Self {
        Self::Rejected { name: None, reason: "a call is malformed or unfinished".to_owned() }
    }

    pub fn two_readings() -> Self {
        Self::Rejected { name: None, reason: "the call can be read in two ways".to_owned() }
    }
}

#[derive(Debug)]
pub struct Accepted {
    pub name: Vec<u8>,
    pub arguments: Conformed,
    pub is_strict: bool,
    /// The model gave a name alone, so whatever follows may have been meant as the arguments.
    pub is_only_a_name: bool,
}

impl Accepted {
    pub fn fits(&self) -> bool {
        self.arguments.fits_as_written
    }
}

pub fn judge(tools: &Toolset, name: &[u8], arguments: Value<'_>, repairs: Repairs) -> Verdict {
    let rejected = |reason: &str| Verdict::Rejected {
        name: Some(without_prefix(name).to_vec()),
        reason: format!("{} {reason}", quoted(name)),
    };
    let Some(tool) = tools.find(name) else { return rejected("is not an offered tool") };
    if arguments.kind() != Kind::Object {
        return rejected("was given arguments that are not an object");
    } else if arguments.repeats_a_key() {
        return rejected("was given the same key twice");
    }
    let Ok(mut conformed) = conform(arguments, tool.schema()) else {
        return rejected("was given its own schema instead of values");
    };
    conformed.repairs.merge(repairs);
    Verdict::Call(Accepted {
        name: tool.name.to_vec(),
        arguments: conformed,
        is_strict: tool.is_strict(),
        is_only_a_name: false,
    })
}
