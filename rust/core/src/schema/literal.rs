//! JSON values in a form that is equal wherever JSON Schema takes two to be, and that sorts.

use std::borrow::Cow;

use super::decimal::Decimal;
use crate::json::{Kind, Value};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Literal<'a> {
    Null,
    Bool(bool),
    Number(Decimal),
    String(Cow<'a, [u8]>),
    Array(Vec<Self>),
    /// The members are sorted by key.
    Object(Vec<(Vec<u8>, Self)>),
}

impl<'a> Literal<'a> {
    pub fn of(value: Value<'a>) -> Self {
        Self::read(value, |text| text)
    }

    /// `word` is a JSON number or boolean.
    pub fn of_word(word: &[u8]) -> Self {
        match word {
            b"true" | b"false" => Self::Bool(word == b"true"),
            number => Self::Number(Decimal::parse(number)),
        }
    }

    /// As [`Self::of`], with copies of the strings.
    pub fn copy_of(value: Value<'_>) -> Self {
        Self::read(value, |text| text.into_owned().into())
    }

    fn read<'v>(value: Value<'v>, keep: fn(Cow<'v, [u8]>) -> Cow<'a, [u8]>) -> Self {
        match value.kind() {
            Kind::Null => Self::Null,
            Kind::Bool | Kind::Number => Self::of_word(value.token()),
            Kind::String => Self::String(keep(value.text().unwrap_or_default())),
            Kind::Array => Self::Array(value.items().map(|item| Self::read(item, keep)).collect()),
            Kind::Object => {
                let read = |(key, member): (&[u8], _)| (key.to_vec(), Self::read(member, keep));
                let mut members: Vec<_> = value.members().map(read).collect();
                members.sort_unstable();
                Self::Object(members)
            }
        }
    }

    pub fn is_among(&self, sorted: &[Self]) -> bool {
        sorted.binary_search(self).is_ok()
    }
}
