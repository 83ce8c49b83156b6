//! Writes tools out for a prompt, as JSON Schema or as plain lines.
//!
//! Plain lines drop only what tells a model nothing. Every keyword without a spelling of its own is
//! written as it stands, and a shared definition is written once. Where the lines would still be far
//! longer than the schema, as with deep indentation, the schema itself is written instead.

use std::borrow::Cow;
use std::collections::HashMap;

use super::Offered;
use super::escape::{
    copy_until_control, is_line_break, write_escaped, write_json, write_name, write_string,
};
use crate::json::{Kind, MAX_DEPTH, Value};
use crate::schema::{References, is_reference_keyword, name_in};

/// The lines for a tool's parameters may be this many times as long as their schema, and a bit more.
const MAX_GROWTH: usize = 8;
const FREE_BYTES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// One JSON object a tool.
    Schema,
    /// One line a parameter: `city (string, required): The city's name`.
    Lines,
}

impl<'a> Offered<'a> {
    /// Appends this tool's entry, which ends in a newline.
    pub fn describe(self, style: Style, out: &mut Vec<u8>) {
        let description = self.description();
        if style == Style::Schema {
            out.extend_from_slice(b"{\"name\": ");
            write_string(self.name, out);
            if let Some(description) = description {
                out.extend_from_slice(b", \"description\": ");
                write_string(&description, out);
            }
            if let Some(parameters) = self.parameters() {
                out.extend_from_slice(b", \"parameters\": ");
                write_json(parameters.token(), out);
            }
            return out.extend_from_slice(b"}\n");
        }
        write_name(self.name, out);
        let references = References::new(self.parameters().unwrap_or(self.root));
        let mut lines = Lines { references, out, written: None, depth: 0, limit: usize::MAX };
        lines.end_line(description.as_deref(), 0);
        if let Some(parameters) = self.parameters() {
            lines.parameters(parameters);
        }
    }

    /// The caller's description, with a custom tool's grammar added.
    pub(super) fn description(self) -> Option<Cow<'a, [u8]>> {
        let written = self.tool.description.and_then(|id| self.root.with_id(id).text());
        let format = self.tool.format.filter(|_| self.tool.custom).map(|id| self.root.with_id(id));
        let grammar = format.map(|format| format.get("grammar").unwrap_or(format));
        let Some(definition) = grammar.and_then(|g| g.get("definition")?.text()) else {
            return written.filter(|text| !text.is_empty());
        };
        let syntax = grammar.and_then(|g| g.get("syntax")?.text()).unwrap_or(b"formal".into());
        let gap: &[u8] = if written.is_some() { b"\n\n" } else { b"" };
        let (lead, tail) = (b"The input must match this ", b" grammar:\n");
        Some([&*written.unwrap_or_default(), gap, lead, &syntax, tail, &definition].concat().into())
    }
}

/// The keywords of one subschema that have a spelling of their own.
#[derive(Default)]
struct Keywords<'a> {
    types: Option<Value<'a>>,
    values: Option<Value<'a>>,
    constant: Option<Value<'a>>,
    items: Option<Value<'a>>,
    reference: Option<Value<'a>>,
    either: Option<Value<'a>>,
    all: Option<Value<'a>>,
    properties: Option<Value<'a>>,
    required: Option<Value<'a>>,
    others: Option<Value<'a>>,
    description: Option<Value<'a>>,
    default: Option<Value<'a>>,
    restating_title: Option<Value<'a>>,
    rest: Vec<(&'a [u8], Value<'a>)>,
}

impl<'a> Keywords<'a> {
    /// A `title` that only restates `label` is left out.
    fn of(schema: Value<'a>, label: &[u8]) -> Self {
        let mut found = Self::default();
        for (keyword, value) in schema.members() {
            *match (keyword, value.kind()) {
                (b"type", _) => &mut found.types,
                (b"description", Kind::String) => &mut found.description,
                (b"properties", Kind::Object) => &mut found.properties,
                (b"required", Kind::Array) => &mut found.required,
                (b"enum", Kind::Array) => &mut found.values,
                (b"const", _) => &mut found.constant,
                (b"items", Kind::Object) => &mut found.items,
                (b"default", _) => &mut found.default,
                _ if is_reference_keyword(keyword) && found.reference.is_none() => {
                    &mut found.reference
                }
                (b"anyOf" | b"oneOf", Kind::Array) if found.either.is_none() => &mut found.either,
                (b"allOf", Kind::Array) => &mut found.all,
                (b"additionalProperties", Kind::Object) => &mut found.others,
                (b"additionalProperties", _) if !value.is_true() => continue,
                (b"$defs" | b"definitions" | b"$schema", _) => continue,
                (b"title", _) if value.text().is_some_and(|t| restates(&t, label)) => {
                    &mut found.restating_title
                }
                _ => {
                    found.rest.push((keyword, value));
                    continue;
                }
            } = Some(value);
        }
        found
    }
}

fn restates(title: &[u8], label: &[u8]) -> bool {
    fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
        text.iter().filter(|byte| !b" _-".contains(byte)).map(u8::to_ascii_lowercase)
    }
    label.is_empty() || letters(title).eq(letters(label))
}

/// An object whose fields go on the lines below, under its name if it has one.
struct Fields<'a> {
    name: Option<Vec<u8>>,
    properties: Option<Value<'a>>,
    required: Option<Value<'a>>,
}

struct Lines<'a, 'o> {
    references: References<'a>,
    out: &'o mut Vec<u8>,
    /// For each `$ref` target met so far, what to write when it is met again.
    written: Option<HashMap<u32, Vec<u8>>>,
    depth: usize,
    /// The length of `out` past which the lines are given up.
    limit: usize,
}

impl<'a> Lines<'a, '_> {
    #[inline(always)]
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.out.extend_from_slice(text.as_ref());
    }

    fn json(&mut self, value: Value<'_>) {
        write_json(value.token(), self.out);
    }

    fn name(&mut self, name: &[u8]) {
        write_name(name, self.out);
    }

    /// Whether the lines have grown too long or too deep to go on with.
    fn has_given_up(&mut self) -> bool {
        if self.depth > MAX_DEPTH {
            self.limit = 0;
        }
        self.out.len() > self.limit
    }

    /// Reads a subschema. References may lead to one many times, so the text that is read and not
    /// written counts against the limit too.
    fn keywords(&mut self, schema: Value<'a>, label: &[u8]) -> Keywords<'a> {
        let found = Keywords::of(schema, label);
        let unwritten = [found.types, found.required, found.reference, found.restating_title];
        let bytes = unwritten.iter().flatten().map(|value| value.token().len()).sum();
        self.limit = self.limit.saturating_sub(bytes);
        found
    }

    fn indent(&mut self, level: usize) {
        self.out.resize(self.out.len() + 2 * level, b' ');
    }

    fn end_line(&mut self, description: Option<&[u8]>, level: usize) {
        if let Some(mut text) = description.filter(|text| !text.is_empty()) {
            self.put(": ");
            while !self.has_given_up()
                && let Some((control, rest)) = copy_until_control(text, self.out)
            {
                text = rest;
                if control == '\t' || control == '\r' && rest.starts_with(b"\n") {
                    self.out.push(control as u8);
                } else if is_line_break(control) {
                    // The indentation keeps a description from passing for a tool or a parameter.
                    self.put("\n");
                    self.indent(level + 2);
                } else {
                    write_escaped(control, self.out);
                }
            }
        }
        self.put("\n");
    }

    fn parameters(&mut self, schema: Value<'a>) {
        let start = self.out.len();
        self.limit = start + FREE_BYTES + MAX_GROWTH * schema.token().len();
        self.parameter_lines(schema);
        if self.has_given_up() {
            self.out.truncate(start);
            self.put("  all arguments together, as JSON Schema: ");
            self.json(schema);
            self.put("\n");
        }
    }

    fn parameter_lines(&mut self, schema: Value<'a>) {
        let found = Keywords::of(schema, b"");
        let Keywords {
            reference,
            either,
            all,
            others,
            description,
            values,
            constant,
            items,
            default,
            ..
        } = found;
        let special =
            [reference, either, all, others, description, values, constant, items, default];
        if special.iter().all(Option::is_none) && found.rest.is_empty() {
            self.fields(found.properties, found.required, 1);
        } else {
            self.line(b"all arguments together", Some(schema), true, 1);
        }
    }

    fn fields(&mut self, properties: Option<Value<'a>>, required: Option<Value<'a>>, level: usize) {
        let required = required.into_iter().flat_map(Value::items).filter_map(Value::text);
        // Each name, and whether it has had its line.
        let mut names: Vec<_> = required.map(|name| (name, false)).collect();
        names.sort_unstable();
        names.dedup();
        for (key, schema) in properties.into_iter().flat_map(Value::members) {
            let at = names.binary_search_by(|(name, _)| (**name).cmp(key));
            self.line(key, Some(schema), at.map(|at| names[at].1 = true).is_ok(), level);
        }
        for (key, _) in names.into_iter().filter(|(_, is_listed)| !is_listed) {
            self.line(&key, None, true, level);
        }
    }

    fn line(&mut self, label: &[u8], schema: Option<Value<'a>>, required: bool, level: usize) {
        if self.has_given_up() {
            return;
        }
        let found = schema.map(|schema| self.keywords(schema, label)).unwrap_or_default();
        let mut below = Vec::new();
        self.indent(level);
        self.name(label);
        self.put(" (");
        self.kind(&found, &mut below);
        if required {
            self.put(", required");
        } else if found.default.is_none() {
            self.put(", optional");
        }
        self.details(&found);
        self.put(")");
        self.end_line(found.description.and_then(Value::text).as_deref(), level);
        let several = below.len() > 1;
        self.depth += 1;
        for (position, object) in below.into_iter().enumerate() {
            if self.has_given_up() {
                break;
            } else if several {
                self.indent(level + 1);
                self.name(
                    &object.name.unwrap_or_else(|| format!("object {}", position + 1).into()),
                );
                self.put(" has:\n");
            }
            self.fields(object.properties, object.required, level + 1 + usize::from(several));
        }
        self.depth -= 1;
    }

    /// Writes each keyword that is left, with a comma in front.
    fn details(&mut self, found: &Keywords<'a>) {
        let default = found.default.map(|value| (&b"default"[..], value));
        for (keyword, value) in default.into_iter().chain(found.rest.iter().copied()) {
            self.put(", ");
            self.name(keyword);
            self.put(" ");
            self.with_references(value);
        }
    }

    /// Writes `value` as it stands, then what each `$ref` in it means.
    fn with_references(&mut self, value: Value<'a>) {
        self.json(value);
        let members = value.descendants().flat_map(Value::members);
        for (_, reference) in members.filter(|(keyword, _)| is_reference_keyword(keyword)) {
            if self.has_given_up() {
                break;
            }
            let target = self.references.resolve(reference);
            let written = self.written.get_or_insert_default();
            if let Some(target) = target.filter(|target| !written.contains_key(&target.id())) {
                written.insert(target.id(), reference.token().to_vec());
                self.put(" where ");
                self.json(reference);
                self.put(" is ");
                self.depth += 1;
                self.with_references(target);
                self.depth -= 1;
            }
        }
    }

    /// Writes the type, such as `array of string | null`.
    fn kind(&mut self, found: &Keywords<'a>, below: &mut Vec<Fields<'a>>) {
        let start = self.out.len();
        let join = |lines: &mut Self, word: &str| {
            if lines.out.len() > start {
                lines.put(word);
            }
        };
        let mut unwritten_items = found.items;
        if found.values.is_some() || found.constant.is_some() {
            for value in found.values.into_iter().flat_map(Value::items).chain(found.constant) {
                join(self, " | ");
                self.json(value);
            }
        } else if let Some(types) = found.types {
            for name in types.items().chain([types]).filter_map(Value::text) {
                join(self, " | ");
                self.name(&name);
                if let Some(items) = unwritten_items.take_if(|_| *name == *b"array") {
                    self.put(" of ");
                    self.inner(items, below, true);
                }
            }
        }
        if let Some(items) = unwritten_items {
            join(self, " & ");
            self.put("list of ");
            self.inner(items, below, true);
        }
        if found.properties.is_some() || found.required.is_some() {
            if self.out.len() == start {
                self.put("object");
            }
            below.push(Fields {
                name: None,
                properties: found.properties,
                required: found.required,
            });
        }
        if let Some(others) = found.others {
            join(self, " ");
            self.put("with any keys, each ");
            self.inner(others, below, true);
        }
        if let Some(reference) = found.reference {
            join(self, " & ");
            self.reference(reference, below);
        }
        for part in found.all.into_iter().flat_map(Value::items) {
            join(self, " & ");
            self.inner(part, below, true);
        }
        for (position, part) in found.either.into_iter().flat_map(Value::items).enumerate() {
            join(self, if position == 0 { ", one of " } else { " | " });
            self.inner(part, below, false);
        }
        if self.out.len() == start {
            self.put("any");
        }
    }

    /// Writes a subschema within a line.
    fn inner(&mut self, schema: Value<'a>, below: &mut Vec<Fields<'a>>, group: bool) {
        if self.has_given_up() {
            return;
        }
        let found = self.keywords(schema, b"");
        let listed = found.types.filter(|types| types.kind() == Kind::Array);
        let is_choice = found.values.or(found.either).or(listed).is_some();
        let detailed = found.description.or(found.default).is_some() || !found.rest.is_empty();
        let grouped = detailed || (group && is_choice);
        self.put(if grouped { "(" } else { "" });
        self.depth += 1;
        self.kind(&found, below);
        self.details(&found);
        self.depth -= 1;
        if let Some(description) = found.description {
            self.put(": ");
            self.json(description);
        }
        self.put(if grouped { ")" } else { "" });
    }

    fn reference(&mut self, reference: Value<'a>, below: &mut Vec<Fields<'a>>) {
        let Some(target) = self.references.resolve(reference) else {
            self.put("$ref ");
            return self.json(reference);
        };
        let written = self.written.get_or_insert_default();
        if let Some(name) = written.get(&target.id()) {
            write_name(name, self.out);
            return self.put(" as above");
        }
        let pointer = reference.text().unwrap_or_default();
        let name = name_in(&pointer);
        let name = if name.is_empty() { b"the arguments" } else { &name[..] };
        written.insert(target.id(), name.to_vec());
        self.name(name);
        self.put(" = ");
        let first = below.len();
        self.inner(target, below, true);
        if let Some(object) = below.get_mut(first) {
            object.name.get_or_insert_with(|| name.to_vec());
        }
    }
}
