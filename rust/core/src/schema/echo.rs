//! Weak models copy the tool's schema to where the values belong. This tells the two apart.

use super::Types;
use super::shape::Shape;
use crate::json::{Kind, Value};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "type", "description", "title", "default", "enum", "const", "format", "examples", "nullable",
    "properties", "required", "additionalProperties", "items", "prefixItems", "uniqueItems",
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "pattern",
    "minLength", "maxLength", "minItems", "maxItems", "optional",
    "anyOf", "oneOf", "allOf", "$ref", "$defs", "$schema", "definitions",
];

fn is_keyword(key: &[u8]) -> bool {
    KEYWORDS.iter().any(|keyword| keyword.as_bytes() == key)
}

/// An object of schema keywords and nothing else.
pub fn is_schema(value: Value<'_>) -> bool {
    value.members().next().is_some() && value.members().all(|(key, _)| is_keyword(key))
}

/// Whether `value` is the name of one of `types`, as in `{"days": "integer"}`.
pub fn names(value: Value<'_>, types: Types) -> bool {
    types.allow(Types::named(value))
}

/// Whether `value` has only schema keywords, none of which `shape` declares.
pub fn is_foreign_schema(value: Value<'_>, shape: &Shape) -> bool {
    value.members().all(|(key, _)| shape.property(key).is_none() && is_keyword(key))
}

/// Whether `value` is the schema of an object rather than an object of this `shape`.
pub fn is_object_schema(value: Value<'_>, shape: &Shape) -> bool {
    let describes = |inner: Value<'_>| inner.members().all(|(_, member)| is_schema(member));
    is_foreign_schema(value, shape)
        && value.get("type").is_some_and(|name| name.is_text("object"))
        && value
            .get("properties")
            .is_none_or(|inner| inner.kind() == Kind::Object && describes(inner))
}

/// The values that the model wrapped in `{"properties": …}`, if it did. `value` is
/// [foreign](is_foreign_schema) to `shape`.
pub fn wrapped_values<'a>(value: Value<'a>, shape: &Shape) -> Option<Value<'a>> {
    shape.properties.as_ref()?;
    value.get("properties").filter(|inner| inner.kind() == Kind::Object).filter(|inner| {
        inner.members().next().is_none()
            || inner.members().any(|(key, _)| shape.property(key).is_some())
    })
}
