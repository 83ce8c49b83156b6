//! Writes a tool on one line, for a list that has no room for whole entries.

use std::collections::HashSet;

use super::Offered;
use super::escape::{write_json, write_name};
use crate::json::Value;

const MAX_SUMMARY_CHARS: usize = 120;
/// A longer `enum` is written as its type.
const MAX_ENUM_BYTES: usize = 80;

impl Offered<'_> {
    /// Appends a line such as `forecast(city: string, days?: integer): The weather to come.`
    pub fn write_signature(self, out: &mut Vec<u8>) {
        let keyword = |name| self.parameters().and_then(|schema| schema.get(name));
        let required = keyword("required").into_iter().flat_map(Value::items);
        let required: HashSet<_> = required.filter_map(Value::text).collect();
        write_name(self.name, out);
        out.push(b'(');
        let properties = keyword("properties").into_iter().flat_map(Value::members);
        for (position, (key, schema)) in properties.enumerate() {
            out.extend_from_slice(if position == 0 { b"" } else { b", " });
            write_name(key, out);
            out.extend_from_slice(if required.contains(key) { b"" } else { b"?" });
            write_type(schema, out);
        }
        out.push(b')');
        if let Some(description) = self.description() {
            out.extend_from_slice(b": ");
            write_name(summary(&String::from_utf8_lossy(&description)).as_bytes(), out);
        }
    }
}

fn write_type(schema: Value<'_>, out: &mut Vec<u8>) {
    if let Some(values) = schema.get("enum").filter(|it| it.token().len() <= MAX_ENUM_BYTES) {
        for (position, value) in values.items().enumerate() {
            out.extend_from_slice(if position == 0 { b": " } else { b"|" });
            write_json(value.token(), out);
        }
    } else if let Some(name) = schema.get("type").and_then(Value::text) {
        out.extend_from_slice(b": ");
        write_name(&name, out);
    }
}

/// The first line. A long one is cut after a sentence, or failing that after a word.
fn summary(description: &str) -> String {
    let line = description.trim_start().lines().next().unwrap_or_default().trim_end();
    let Some((end, _)) = line.char_indices().nth(MAX_SUMMARY_CHARS) else { return line.to_owned() };
    let start = &line[..end];
    match start.rfind(". ") {
        Some(stop) => start[..=stop].to_owned(),
        None => format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words)),
    }
}
