//! Rewrites a schema in the subset that the grammar compilers of model servers accept.
//!
//! They refuse or crash on much that is valid: most patterns, a property with no type, an anchor, a
//! large count. Whatever is left out only makes the grammar allow more, and each call is still
//! checked against the real schema. The one thing made stricter is that an object which lists its
//! properties allows no others unless it says so, since a model would fill them with anything.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use super::reference::{References, is_reference_keyword};
use crate::json::{Kind, Value, string};

const TYPES: [&str; 7] = ["string", "number", "boolean", "null", "array", "object", "integer"];
const ANY: &[u8] = br#"{"anyOf":[{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"null"},{"type":"array"},{"type":"object","additionalProperties":true}]}"#;
const FORMATS: [&str; 4] = ["date", "time", "date-time", "uuid"];
/// A schema with none of these means the same as what it refers to.
const SHAPING: [&str; 7] = ["properties", "required", "items", "enum", "const", "anyOf", "oneOf"];

/// A grammar spells out each repetition, and compilers refuse a few thousand rules.
const MAX_COUNT: i64 = 100;
const MAX_DEPTH: usize = 32;
/// How many subschemas are merged into one, through `allOf` and references.
const MAX_PARTS: usize = 16;
/// Merging copies, so a short schema could otherwise give an exponentially long one.
const STEPS_A_BYTE: usize = 8;

/// Appends members of a `$defs` object: `parameters` under `name`, and then all that it refers to.
pub fn write_portable(parameters: Value<'_>, name: &str, out: &mut Vec<u8>) {
    let mut writer = Writer {
        references: References::new(parameters),
        name,
        targets: vec![parameters],
        numbers: HashMap::from([(parameters.id(), 0)]),
        steps_left: STEPS_A_BYTE * parameters.token().len(),
        out,
    };
    let mut number = 0;
    while let Some(&target) = writer.targets.get(number) {
        let comma = if number > 0 { "," } else { "" };
        let _ = write!(writer.out, "{comma}\"{}\":", writer.name_of(number));
        let parts = writer.parts_of(target);
        writer.merged(&parts, if number == 0 { &["object"] } else { &[] }, 0, number == 0);
        number += 1;
    }
}

/// Subschemas that all apply to one value. Of each keyword, the first is kept.
struct Parts<'a>(Vec<Value<'a>>);

impl<'a> Parts<'a> {
    fn all(&self, keyword: &'static str) -> impl Iterator<Item = Value<'a>> {
        self.0.iter().filter_map(move |part| part.get(keyword))
    }

    fn get(&self, keyword: &'static str) -> Option<Value<'a>> {
        self.all(keyword).next()
    }

    fn list(&self, keyword: &'static str) -> Option<Value<'a>> {
        self.all(keyword).find(|list| list.items().next().is_some())
    }

    fn alternatives(&self) -> Option<Value<'a>> {
        self.list("anyOf").or_else(|| self.list("oneOf"))
    }

    fn integer(&self, keyword: &'static str) -> Option<i64> {
        std::str::from_utf8(self.get(keyword)?.token()).ok()?.parse().ok()
    }

    /// The types that are declared, or else those that the keywords imply.
    fn types(&self, inherited: &[&'static str]) -> Vec<&'static str> {
        let is_declared = |name: &&str| {
            self.get("type")
                .is_some_and(|it| it.is_text(name) || it.items().any(|t| t.is_text(name)))
        };
        let mut types: Vec<_> = TYPES.into_iter().filter(is_declared).collect();
        if types.is_empty() && self.get("properties").is_some() {
            types.push("object");
        } else if types.is_empty() && self.get("items").is_some() {
            types.push("array");
        } else if types.is_empty() {
            types.extend(inherited);
        }
        if !types.is_empty() && self.get("nullable").is_some_and(Value::is_true) {
            types.push("null");
        }
        types
    }
}

struct Writer<'a, 'o> {
    references: References<'a>,
    name: &'o str,
    /// The subschemas that get a definition, and the position here of each one's id.
    targets: Vec<Value<'a>>,
    numbers: HashMap<u32, usize>,
    steps_left: usize,
    out: &'o mut Vec<u8>,
}

impl<'a> Writer<'a, '_> {
    fn name_of(&self, number: usize) -> String {
        if number == 0 { self.name.to_owned() } else { format!("{}_{number}", self.name) }
    }

    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.out.extend_from_slice(text.as_ref());
    }

    fn put_string(&mut self, text: &[u8]) {
        string::write(text, self.out);
    }

    fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    /// `schema`, and all that it takes in by `allOf` or by reference.
    fn parts_of(&mut self, schema: Value<'a>) -> Parts<'a> {
        let (mut parts, mut next) = (vec![schema], 0);
        while let Some(&part) = parts.get(next).filter(|_| self.steps_left > 0) {
            let cost = |(keyword, value): (&[u8], Value<'_>)| {
                if keyword == b"type" || is_reference_keyword(keyword) {
                    value.token().len()
                } else {
                    1
                }
            };
            self.spend(1 + part.members().map(cost).sum::<usize>());
            let reference = part.members().find(|(keyword, _)| is_reference_keyword(keyword));
            let target = reference.and_then(|(_, reference)| self.references.resolve(reference));
            let joined = part.get("allOf").into_iter().flat_map(Value::items).take(MAX_PARTS);
            for other in target.into_iter().chain(joined) {
                if parts.len() < MAX_PARTS && parts.iter().all(|part| part.id() != other.id()) {
                    parts.push(other);
                }
            }
            next += 1;
        }
        Parts(parts)
    }

    fn subschema(&mut self, schema: Value<'a>, inherited: &[&'static str], depth: usize) {
        if depth > MAX_DEPTH || self.steps_left == 0 {
            return self.put(ANY);
        }
        let parts = self.parts_of(schema);
        let is_shaping = |part: &&Value<'_>| SHAPING.iter().any(|key| part.get(key).is_some());
        match crate::only(parts.0.iter().filter(is_shaping)) {
            Some(&target) if target.id() != schema.id() => self.reference(target),
            _ => self.merged(&parts, inherited, depth, false),
        }
    }

    fn reference(&mut self, target: Value<'a>) {
        let number = *self.numbers.entry(target.id()).or_insert(self.targets.len());
        if number == self.targets.len() {
            self.targets.push(target);
        }
        self.put(format!(r##"{{"$ref":"#/$defs/{}"}}"##, self.name_of(number)));
    }

    fn merged(
        &mut self,
        parts: &Parts<'a>,
        inherited: &[&'static str],
        depth: usize,
        is_root: bool,
    ) {
        let types = parts.types(inherited);
        if let Some(constant) = parts.get("const") {
            self.values(&[b"[", constant.token(), b"]"].concat(), &types);
        } else if let Some(values) = parts.list("enum") {
            // In OpenAI's strict mode, an optional enum has null among its types alone.
            let lacks_null = values.items().all(|value| value.kind() != Kind::Null);
            let more: &[u8] = if lacks_null && types.contains(&"null") { b",null]" } else { b"]" };
            self.values(&[&values.token()[..values.token().len() - 1], more].concat(), &types);
        } else if let (Some(list), None) = (parts.alternatives(), parts.get("properties")) {
            let alternatives: Vec<_> = list.items().collect();
            self.spend(alternatives.len());
            self.any_of(&alternatives, |writer, one| writer.subschema(one, &types, depth + 1));
        } else if types.is_empty() {
            self.put(ANY);
        } else {
            self.any_of(&types, |writer, name| writer.typed(parts, name, depth, is_root));
        }
    }

    fn values(&mut self, list: &[u8], types: &[&str]) {
        self.spend(list.len());
        self.put("{");
        if let [name] = types {
            self.put(format!(r#""type":"{name}","#));
        }
        self.put([br#""enum":"#, list, b"}"].concat());
    }

    fn any_of<T: Copy>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, T)) {
        if let [only] = items {
            return write(self, *only);
        }
        self.put(r#"{"anyOf":["#);
        self.separated(items, write);
        self.put("]}");
    }

    fn separated<T: Copy>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, T)) {
        for (position, &item) in items.iter().enumerate() {
            self.put(if position > 0 { "," } else { "" });
            write(self, item);
        }
    }

    fn typed(&mut self, parts: &Parts<'a>, name: &str, depth: usize, is_root: bool) {
        self.put(format!(r#"{{"type":"{name}""#));
        match name {
            "object" => self.properties(parts, depth, is_root),
            "integer" => {
                self.bounds(parts, ["minimum", "maximum"], i32::MIN.into(), i32::MAX.into())
            }
            "array" => {
                self.bounds(parts, ["minItems", "maxItems"], 0, MAX_COUNT);
                // `items` does not apply to a tuple's own positions.
                let items = parts.get("items").filter(|_| parts.get("prefixItems").is_none());
                if let Some(items) = items.filter(|items| items.kind() == Kind::Object) {
                    self.put(r#","items":"#);
                    self.subschema(items, &[], depth + 1);
                }
            }
            "string" => {
                let is_given = |name: &&str| parts.get("format").is_some_and(|it| it.is_text(name));
                match FORMATS.into_iter().find(is_given) {
                    Some(format) => self.put(format!(r#","format":"{format}""#)),
                    None => self.bounds(parts, ["minLength", "maxLength"], 0, MAX_COUNT),
                }
            }
            _ => {}
        }
        self.put("}");
    }

    /// Keeps a lower and an upper bound, each if it lies from `least` to `most`.
    fn bounds(
        &mut self,
        parts: &Parts<'a>,
        keywords: [&'static str; 2],
        mut least: i64,
        most: i64,
    ) {
        for keyword in keywords {
            if let Some(bound) = parts.integer(keyword).filter(|it| (least..=most).contains(it)) {
                self.put(format!(r#","{keyword}":{bound}"#));
                least = bound;
            }
        }
    }

    fn properties(&mut self, parts: &Parts<'a>, depth: usize, is_root: bool) {
        let mut seen = HashSet::new();
        let mut listed: Vec<_> = parts.all("properties").flat_map(Value::members).collect();
        let mut required: Vec<_> =
            parts.all("required").flat_map(Value::items).filter_map(Value::text).collect();
        self.spend(listed.iter().map(|(key, _)| 1 + key.len()).sum());
        self.spend(required.iter().map(|key| 1 + key.len()).sum());
        let is_free_form = listed.is_empty() && !is_root;
        listed.retain(|&(key, schema)| schema.token() != b"false" && seen.insert(key));
        let mut seen_required = HashSet::new();
        required.retain(|key| seen_required.insert(key.clone()));
        let unlisted = required.iter().filter(|key| !seen.contains(&key[..]));
        let properties = listed.iter().map(|&(key, schema)| (key, Some(schema)));
        let properties: Vec<_> = properties.chain(unlisted.map(|key| (&key[..], None))).collect();

        self.put(r#","properties":{"#);
        self.separated(&properties, |writer, (key, schema)| {
            writer.put_string(key);
            writer.put(":");
            match schema {
                Some(schema) => writer.subschema(schema, &[], depth + 1),
                None => writer.put(ANY),
            }
        });
        self.put(r#"},"required":["#);
        let required: Vec<&[u8]> = required.iter().map(|key| &key[..]).collect();
        self.separated(&required, |writer, key| writer.put_string(key));
        self.put(r#"],"additionalProperties":"#);

        // These keywords are left out, but they may name keys of their own.
        let alternatives = parts.alternatives().into_iter().flat_map(Value::items);
        self.spend(alternatives.clone().map(|one| 1 + one.members().count()).sum());
        let has_other_keys = ["patternProperties", "dependentSchemas", "then", "else"]
            .into_iter()
            .any(|keyword| parts.get(keyword).is_some())
            || alternatives.flat_map(Value::members).any(|(keyword, _)| keyword != b"required");
        match parts.get("additionalProperties").filter(|_| !has_other_keys) {
            Some(others) if others.members().next().is_some() => {
                self.subschema(others, &[], depth + 1)
            }
            Some(others) => self.put(if others.token() == b"false" { "false" } else { "true" }),
            None => self.put(if has_other_keys || is_free_form { "true" } else { "false" }),
        }
    }
}
