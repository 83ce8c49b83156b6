//! Follows `$ref` within one schema.

use std::collections::BTreeMap;

use crate::json::{Kind, Value};

pub struct References<'a> {
    root: Value<'a>,
    /// The members of each object that has been looked in, since `$defs` may be long.
    objects: BTreeMap<u32, BTreeMap<&'a [u8], Value<'a>>>,
}

impl<'a> References<'a> {
    pub fn new(root: Value<'a>) -> Self {
        Self { root, objects: BTreeMap::new() }
    }

    /// The subschema that a local `$ref` such as `#/$defs/Address` points at.
    pub fn resolve(&mut self, reference: Value<'_>) -> Option<Value<'a>> {
        let reference = reference.text()?;
        let pointer = std::str::from_utf8(reference.strip_prefix(b"#")?).ok()?;
        let mut steps = pointer.split('/');
        steps.next().filter(|anchor| anchor.is_empty())?;
        steps.try_fold(self.root, |value, step| match value.kind() {
            Kind::Array => value.items().nth(step.parse().ok()?),
            _ => self.member(value, step.replace("~1", "/").replace("~0", "~").as_bytes()),
        })
    }

    pub fn member(&mut self, object: Value<'a>, key: &[u8]) -> Option<Value<'a>> {
        self.objects
            .entry(object.id())
            .or_insert_with(|| object.members().collect())
            .get(key)
            .copied()
    }
}
