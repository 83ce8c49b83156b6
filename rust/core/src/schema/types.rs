//! The seven types of JSON Schema.

use super::decimal::Decimal;
use crate::json::{Kind, Value, is_spelt_as_integer};

/// A set of JSON Schema types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub(super) const NONE: Self = Self(0);
    pub(super) const NULL: Self = Self(1);
    pub(super) const BOOLEAN: Self = Self(2);
    pub(super) const INTEGER: Self = Self(4);
    const FRACTION: Self = Self(8);
    pub(super) const NUMBER: Self = Self(4 | 8);
    pub(super) const STRING: Self = Self(16);
    pub(super) const ARRAY: Self = Self(32);
    pub(super) const OBJECT: Self = Self(64);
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
    pub(super) fn named(name: Value<'_>) -> Self {
        Self::NAMES.iter().find(|entry| name.is_text(entry.0)).map_or(Self::ANY, |entry| entry.1)
    }

    /// As [`Self::named`], for a schema's `type`. Gemini's are in capitals, and some are Python's.
    pub(super) fn declared(name: Value<'_>) -> Self {
        const IN_PYTHON: [&str; 7] = ["str", "float", "int", "bool", "list", "dict", "none"];
        let name = name.text().unwrap_or_default();
        let is = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        let mut names = Self::NAMES.iter().zip(IN_PYTHON);
        names
            .find(|(entry, other)| is(entry.0) || is(other))
            .map_or(Self::ANY, |(entry, _)| entry.1)
    }

    pub(super) fn of(value: Value<'_>) -> Self {
        match value.kind() {
            Kind::Null => Self::NULL,
            Kind::Bool => Self::BOOLEAN,
            Kind::Number => Self::of_number(value.token()),
            Kind::String => Self::STRING,
            Kind::Array => Self::ARRAY,
            Kind::Object => Self::OBJECT,
        }
    }

    pub(super) fn of_number(token: &[u8]) -> Self {
        let whole = is_spelt_as_integer(token) || Decimal::parse(token).is_integer();
        if whole { Self::INTEGER } else { Self::FRACTION }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) fn allow(self, other: Self) -> bool {
        self.and(other) == other
    }

    pub(super) fn describe(self) -> String {
        let listed = |types: Self| {
            self.allow(types) && !(types == Self::INTEGER && self.allow(Self::NUMBER))
        };
        let names: Vec<_> = Self::NAMES.iter().filter(|e| listed(e.1)).map(|e| e.0).collect();
        if names.is_empty() { "left out".to_owned() } else { names.join(" or ") }
    }
}
