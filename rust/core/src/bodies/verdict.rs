//! Decides what a name and its arguments amount to. Every format ends here.

use super::fault::Fault;
use super::unwrap::{holds_only_parameters, names_another_tool, wrapped_value};
use crate::event::plain_name;
use crate::json::{Dialect, Kind, Reader, Value};
use crate::only;
use crate::repair::{Repair, Repairs};
use crate::schema::{Conformed, conform};
use crate::tools::{Tools, without_prefix};

#[derive(Debug)]
pub enum Verdict {
    Call(Accepted),
    /// It was meant as a call, and cannot be delivered.
    Rejected {
        name: Option<Vec<u8>>,
        reason: String,
    },
    /// It was meant as a call, and its markup cannot be read. Where it ends is then a guess.
    Broken(Fault),
    /// It reads as a call and may be a quotation of one, for this reason. It stays text.
    Doubtful(&'static str),
    /// It is something else, unless a marker says that it was meant as a call.
    Data,
    /// Stray text inside a section.
    Noise,
    /// The reply was cut off inside it.
    Cut,
}

impl Verdict {
    pub fn two_readings() -> Self {
        Self::Rejected {
            name: None,
            reason: "a call has more than one name or set of arguments".to_owned(),
        }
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

pub fn judge(tools: &dyn Tools, name: &[u8], arguments: Value<'_>, repairs: Repairs) -> Verdict {
    let rejected = |reason: &str| Verdict::Rejected {
        name: Some(without_prefix(name).to_vec()),
        reason: format!("{} {reason}", tools.toolset().name_in_message(name)),
    };
    let (toolset, markup) = (tools.toolset(), tools.markup());
    let original_name = markup.and_then(|markup| markup.unescape(name));
    let Some(tool) = toolset.find(original_name.as_deref().unwrap_or(name)) else {
        return rejected("is not an offered tool");
    };
    if arguments.kind() != Kind::Object {
        return rejected("was given arguments that are not an object");
    } else if let Some(key) = arguments.repeated_key() {
        let key = plain_name(key).map(|key| format!(": `{key}`")).unwrap_or_default();
        return rejected(&format!("was given the same key twice{key}"));
    }
    if let Some(inner) = wrapped_value(arguments, tool) {
        let mut repairs = repairs;
        repairs.add(Repair::WrappedTwice);
        let judge = |inner: Value<'_>| {
            holds_only_parameters(inner, tool).then(|| judge(tools, name, inner, repairs))
        };
        if let Some(verdict) = judge(inner).or_else(|| inner.decoded(judge)?) {
            return verdict;
        }
    }
    if names_another_tool(arguments, tool, toolset) {
        return Verdict::two_readings();
    } else if tool.takes_free_text() && !is_free_text(arguments) {
        return rejected("takes its text as one string under `input`, and nothing else");
    }
    let Ok(mut conformed) = conform(arguments, tool.schema()) else {
        return rejected("was given its own schema instead of values");
    };
    conformed.repairs.merge(repairs);
    // The schema describes the original arguments, so they are judged afresh.
    if let Some(original) = markup.and_then(|markup| markup.unescape(&conformed.json))
        && let Some(reader) = Reader::read_all(Dialect::Strict, &original)
    {
        return judge(toolset, tool.name, reader.value(&original), conformed.repairs);
    }
    Verdict::Call(Accepted {
        name: tool.name.to_vec(),
        arguments: conformed,
        is_strict: tool.is_strict(),
        is_only_a_name: false,
    })
}

fn is_free_text(arguments: Value<'_>) -> bool {
    only(arguments.members())
        .is_some_and(|(key, text)| key == b"input" && text.kind() == Kind::String)
}
