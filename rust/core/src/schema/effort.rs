//! Keeps full validation linear.
//!
//! A validator tries every alternative on every value, which a recursive `anyOf` makes exponential
//! in the depth of the arguments. So the work is counted first, generously, and too much is refused.

use std::collections::HashSet;

use super::References;
use crate::json::{Kind, Value};

const MAX_SCHEMA_VALUES: usize = 50_000;
/// The validator recurses as it follows them.
const MAX_TARGETS: usize = 256;
const FREE_STEPS: usize = 200_000;
const STEPS_A_VALUE: usize = 200;

pub fn can_compile(schema: Value<'_>) -> bool {
    let targets = schema.descendants().filter_map(|inner| inner.get("$ref")).map(Value::token);
    schema.size() <= MAX_SCHEMA_VALUES && targets.collect::<HashSet<_>>().len() <= MAX_TARGETS
}

pub fn can_validate(root: Value<'_>, arguments: Value<'_>) -> bool {
    let budget = FREE_STEPS + STEPS_A_VALUE * arguments.size();
    let (mut references, mut pending, mut steps) =
        (References::new(root), vec![(root, arguments)], 0);
    while let Some((schema, value)) = pending.pop() {
        for (keyword, part) in schema.members() {
            let before = pending.len();
            let children = || value.items().chain(value.members().map(|(_, member)| member));
            match keyword {
                b"$ref" | b"$dynamicRef" | b"$recursiveRef" => match references.resolve(part) {
                    Some(target) => pending.push((target, value)),
                    // It names an anchor, and any of them will do for a count.
                    None => {
                        pending.extend(anchors(root).map(|target| (target, value)));
                        steps += root.size() / 8;
                    }
                },
                b"allOf" | b"anyOf" | b"oneOf" => {
                    pending.extend(part.items().map(|one| (one, value)))
                }
                b"not" | b"if" | b"then" | b"else" => pending.push((part, value)),
                b"dependentSchemas" | b"dependencies" => {
                    pending.extend(part.members().map(|(_, one)| (one, value)));
                }
                b"properties" => {
                    let named = |(key, member)| Some((references.member(part, key)?, member));
                    pending.extend(value.members().filter_map(named));
                    steps += value.members().count();
                }
                b"patternProperties" => {
                    let pairs = |(_, one)| children().map(move |child| (one, child));
                    pending.extend(part.members().flat_map(pairs).take(budget));
                }
                b"items" | b"prefixItems" if part.kind() == Kind::Array => {
                    pending.extend(part.items().zip(value.items()));
                }
                b"items"
                | b"additionalItems"
                | b"unevaluatedItems"
                | b"contains"
                | b"additionalProperties"
                | b"unevaluatedProperties"
                    if part.kind() == Kind::Object =>
                {
                    pending.extend(children().map(|child| (part, child)));
                }
                // A list of strings is looked up, and any other is searched.
                b"enum" if value.kind() != Kind::String => steps += part.size() / 8,
                b"required" => steps += part.size() / 8,
                _ => {}
            }
            steps += 1 + pending.len() - before;
            if steps > budget {
                return false;
            }
        }
    }
    true
}

fn anchors(root: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let names =
        |key: &[u8]| matches!(key, b"$id" | b"$anchor" | b"$dynamicAnchor" | b"$recursiveAnchor");
    root.descendants().filter(move |inner| inner.members().any(|(key, _)| names(key)))
}
