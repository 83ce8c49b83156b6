//! What a tool's JSON Schema means for a call: the types of its values, and whether they fit.
//!
//! A schema is read once, into [rules](rule). Two things are built on them. [Shapes](shape) are a
//! summary with the references and alternatives worked out, by which values are typed and mended.
//! The [validator](validate) applies the rules themselves, and has the last word.
//!
//! Schemas come from third parties, and a short one can describe an exponential amount of work. So
//! whatever can outgrow its input draws on a [budget](budget::Budget). That is why the validator
//! and its regular expressions are not a library's: those cannot be told when to stop.

mod answer;
mod budget;
mod compile;
mod conform;
mod cursor;
mod decimal;
mod echo;
mod format;
mod idna;
mod literal;
mod portable;
mod problem;
mod raw;
mod reference;
mod regex;
mod rule;
mod shape;
mod types;
mod validate;

pub use answer::AnswerSchema;
pub use conform::{Conformed, conform};
pub use cursor::Cursor;
pub use portable::write_portable;
pub use raw::{Hint, is_surely_string, write_raw};
pub use reference::{References, is_reference_keyword, name_in};
pub use types::Types;
pub use validate::Validity;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use crate::json::{Dialect, Reader, Value};
use rule::{Id, Name, Rule, Subschema};
use shape::{Shape, Shapes};

/// A tool's compiled parameters.
#[derive(Debug)]
pub struct Schema {
    /// This and `shapes` are indexed by [`Id`].
    subschemas: Vec<Subschema>,
    shapes: Vec<Shapes>,
    root: Id,
    is_strict: bool,
    /// The shapes leave something out, so arguments that fit them may still be invalid.
    needs_validation: bool,
    /// The schema has `unevaluatedProperties` or `unevaluatedItems`.
    tracks_evaluated: bool,
    /// The names of its properties at any depth, which are seldom needed.
    keys: OnceLock<HashSet<Name>>,
}

impl Schema {
    const ANY: Id = 0;
    const NOTHING: Id = 1;

    /// A strict schema enforces `format`, and supplies the defaults of required parameters.
    pub fn compile(source: Option<Value<'_>>, is_strict: bool) -> Self {
        let (subschemas, root) = compile::compile(source, is_strict);
        let shapes = shape::summarise(&subschemas, source.map_or(0, |text| text.token().len()));
        let rules = || subschemas.iter().flat_map(|subschema| &subschema.rules);
        let needs_validation = is_strict || !rules().all(shape::covers);
        let tracks_evaluated = rules().any(|rule| matches!(rule, Rule::Unevaluated(..)));
        let keys = OnceLock::new();
        Self { subschemas, shapes, root, is_strict, needs_validation, tracks_evaluated, keys }
    }

    fn shapes(&self, id: Id) -> &[Shape] {
        &self.shapes[id].alternatives
    }

    fn types(&self, id: Id) -> Types {
        self.shapes[id].types
    }

    fn names_key(&self, key: &[u8]) -> bool {
        let all = || {
            let rules = self.subschemas.iter().flat_map(|subschema| &subschema.rules);
            let lists = rules.filter_map(|rule| match rule {
                Rule::Members(members) => members.named.as_deref(),
                _ => None,
            });
            lists.flatten().map(|(name, _)| name.clone()).collect()
        };
        self.keys.get_or_init(all).contains(key)
    }

    /// Checks `json` as it stands, with no repair. A problem's path starts from `name`.
    pub fn validate_text(&self, json: &[u8], name: &str) -> Validity {
        let Some(reader) = Reader::read_all(Dialect::Strict, json) else {
            return Validity::Invalid(format!("{name} is not JSON"));
        };
        match validate::validate(reader.value(json), self) {
            Validity::Invalid(problem) => Validity::Invalid(problem.replacen("arguments", name, 1)),
            validity => validity,
        }
    }

    /// Whether no keyword is malformed or unsupported. Validation may still pass a limit.
    pub fn is_checkable(&self) -> bool {
        self.subschemas.iter().flat_map(|subschema| &subschema.rules).all(|rule| match rule {
            Rule::Unsupported(_) => false,
            Rule::Pattern(pattern) => regex::is_supported(pattern),
            Rule::Members(members) => members.patterns.iter().all(|it| regex::is_supported(&it.0)),
            _ => true,
        })
    }

    /// Whether the tool says which parameters it has.
    pub fn lists_parameters(&self) -> bool {
        self.shapes(self.root).iter().any(|shape| shape.properties.is_some())
    }

    pub fn declares(&self, key: &[u8]) -> bool {
        self.shapes(self.root).iter().any(|shape| shape.property(key).is_some())
    }

    pub fn parameters(&self) -> impl Iterator<Item = &[u8]> {
        // Many alternatives may share one list.
        let mut seen = HashSet::new();
        let lists = self.shapes(self.root).iter().flat_map(|shape| &shape.properties);
        let distinct = lists.filter(move |list| seen.insert(Arc::as_ptr(list)));
        distinct.flat_map(|list| list.iter()).map(|entry| &*entry.0)
    }
}
