//! What a tool's JSON Schema means for a call: the types of its values, and whether they fit.

mod compile;
mod conform;
mod echo;
mod effort;
mod raw;
mod reference;
mod strict;

pub use conform::{Conformed, conform};
pub use effort::{can_compile, can_validate};
pub use raw::{Hint, write_raw};
pub use reference::References;
pub use strict::Validator;

use std::borrow::Cow;

use crate::input::find_sorted;
use crate::json::{Kind, Value};

/// A set of JSON Schema types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    const NONE: Self = Self(0);
    const NULL: Self = Self(1);
    const BOOLEAN: Self = Self(2);
    const INTEGER: Self = Self(4);
    const FRACTION: Self = Self(8);
    const NUMBER: Self = Self(4 | 8);
    const STRING: Self = Self(16);
    const ARRAY: Self = Self(32);
    const OBJECT: Self = Self(64);
    pub const ANY: Self = Self(127);

    const NAMES: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    /// A name that JSON Schema does not have rules nothing out.
    fn named(name: Value<'_>) -> Self {
        Self::NAMES.iter().find(|entry| name.is_text(entry.0)).map_or(Self::ANY, |entry| entry.1)
    }

    fn of(value: Value<'_>) -> Self {
        match value.kind() {
            Kind::Null => Self::NULL,
            Kind::Bool => Self::BOOLEAN,
            Kind::Number => Self::of_number(value.token()),
            Kind::String => Self::STRING,
            Kind::Array => Self::ARRAY,
            Kind::Object => Self::OBJECT,
        }
    }

    fn of_number(token: &[u8]) -> Self {
        let whole = token.iter().all(|byte| !b".eE".contains(byte))
            || as_float(token).is_some_and(|number| number.fract() == 0.0);
        if whole { Self::INTEGER } else { Self::FRACTION }
    }

    fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    fn allow(self, other: Self) -> bool {
        self.and(other) == other
    }

    fn describe(self) -> String {
        let listed = |types: Self| {
            self.allow(types) && !(types == Self::INTEGER && self.allow(Self::NUMBER))
        };
        let names: Vec<_> = Self::NAMES.iter().filter(|e| listed(e.1)).map(|e| e.0).collect();
        if names.is_empty() { "left out".to_owned() } else { names.join(" or ") }
    }
}

fn as_float(token: &[u8]) -> Option<f64> {
    std::str::from_utf8(token).ok()?.parse().ok()
}

/// A scalar, in a form that is equal wherever JSON Schema takes two to be.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Literal<'a> {
    String(Cow<'a, [u8]>),
    /// The bits of its value as a float.
    Number(u64),
    Bool(bool),
    Other,
}

impl<'a> Literal<'a> {
    fn of(value: Value<'a>) -> Self {
        value.text().map_or_else(|| Self::of_word(value.token()), Self::String)
    }

    fn of_word(token: &[u8]) -> Self {
        match token {
            b"true" | b"false" => Self::Bool(token == b"true"),
            // Adding zero makes the two zeros one.
            _ => {
                as_float(token).map_or(Self::Other, |number| Self::Number((number + 0.0).to_bits()))
            }
        }
    }

    fn into_owned(self) -> Literal<'static> {
        match self {
            Self::String(text) => Literal::String(text.into_owned().into()),
            Self::Number(bits) => Literal::Number(bits),
            Self::Bool(value) => Literal::Bool(value),
            Self::Other => Literal::Other,
        }
    }
}

/// Identifies a subschema within its [`Schema`].
pub type Id = usize;

/// One way to satisfy a subschema, with `$ref`, `allOf` and `anyOf` worked out.
#[derive(Debug, Clone)]
struct Shape {
    types: Types,
    /// Those of `enum` or `const`. This and the next two are sorted.
    values: Option<Vec<Literal<'static>>>,
    properties: Option<Vec<(Vec<u8>, Id)>>,
    required: Vec<Vec<u8>>,
    /// For keys that `properties` does not name.
    others: Id,
    first_items: Vec<Id>,
    items: Id,
}

impl Shape {
    const ANY: Self = Self {
        types: Types::ANY,
        values: None,
        properties: None,
        required: Vec::new(),
        others: Schema::ANY,
        first_items: Vec::new(),
        items: Schema::ANY,
    };

    fn property(&self, key: &[u8]) -> Option<Id> {
        find_sorted(self.properties.as_ref()?, |entry| &entry.0, key).map(|entry| entry.1)
    }

    fn member(&self, key: &[u8]) -> Id {
        self.property(key).unwrap_or(self.others)
    }

    fn requires(&self, key: &[u8]) -> bool {
        find_sorted(&self.required, |required| required, key).is_some()
    }
}

/// A compiled schema: for each subschema, the shapes that it allows.
#[derive(Debug, Clone)]
pub struct Schema {
    subschemas: Vec<Vec<Shape>>,
    root: Id,
}

impl Schema {
    const ANY: Id = 0;
    const NOTHING: Id = 1;

    fn shapes(&self, id: Id) -> &[Shape] {
        &self.subschemas[id]
    }

    fn types(&self, id: Id) -> Types {
        self.shapes(id).iter().fold(Types::NONE, |types, shape| types.or(shape.types))
    }

    /// Whether the tool says which parameters it has.
    pub fn lists_parameters(&self) -> bool {
        self.shapes(self.root).iter().any(|shape| shape.properties.is_some())
    }

    pub fn declares(&self, key: &[u8]) -> bool {
        self.shapes(self.root).iter().any(|shape| shape.property(key).is_some())
    }

    pub fn parameters(&self) -> impl Iterator<Item = &[u8]> {
        let properties = self.shapes(self.root).iter().flat_map(|shape| &shape.properties);
        properties.flatten().map(|entry| entry.0.as_slice())
    }

    /// The types that the parameter `key` may have. An unknown one may have any.
    pub fn parameter_types(&self, key: &[u8]) -> Types {
        let shapes = self.shapes(self.root).iter();
        let declared = self.declares(key);
        let ids = shapes.filter_map(|s| if declared { s.property(key) } else { Some(s.others) });
        match ids.fold(Types::NONE, |types, id| types.or(self.types(id))) {
            Types::NONE => Types::ANY,
            types => types,
        }
    }
}
