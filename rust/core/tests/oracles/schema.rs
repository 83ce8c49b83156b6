//! What must hold for any schema: its listing, the typing of a call and the validation of one all
//! take work and give output in proportion to their input.
//!
//! Work is measured from outside, as the bytes that are allocated, so the check does not rest on
//! the counters that it is checking.

use serde_json::{Map, Value, json};
use tooladapter_core::{Document, Event, Options, Scanner, Style, Toolset};

const NAMES: &[&str] =
    &["a", "b", "c", "a b", "%", "x\nforged", "x\rforged", "x\u{2028}forged", "x\u{85}forged"];
const TYPES: &[&str] = &["array", "object", "string", "integer", "number", "null", "x\nforged"];
#[rustfmt::skip]
const REFERENCES: &[&str] = &[
    "#/$defs/a", "#/$defs/b", "#/$defs/c", "#", "#/$defs/a%20b", "#/$defs/%", "#a", "a", "b#/not",
    "#/properties/a", "#/properties/a/items", "#/$defs/a/anyOf/0", "#/$defs/a/default",
    "#/$defs/x\nforged",
];
#[rustfmt::skip]
const PATTERN_PIECES: &[&str] = &[
    "a", ".", "^", "$", "|", "*", "+", "?", "(", ")", "(?=", "(?<!", "[", "]", "[^", "-", "\\",
    "\\d", "\\p{L}", "{9}", "{1,99}", "{", "(?i)", "\\S", "\\b", "\\1", "é", "\\u", "(?:a*)*",
];
const NUMBERS: &[&str] = &["0", "1", "2", "-1", "0.1", "1e300", "1e-300", "18446744073709551615"];
#[rustfmt::skip]
const HOLD_A_SCHEMA: &[&str] = &[
    "items", "not", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "contains",
    "if", "then", "else", "propertyNames", "default",
];
#[rustfmt::skip]
const HOLD_A_NUMBER: &[&str] = &[
    "minimum", "exclusiveMaximum", "multipleOf", "minLength", "maxItems", "minProperties",
    "maxContains",
];
const HOLD_A_NAME: &[&str] = &["description", "title", "$id", "$anchor", "format", "x\nforged"];

/// Reads bytes as a series of choices. When they run out, every choice is the first.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % count)
    }

    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        options[self.below(options.len())]
    }

    fn several<T>(&mut self, mut one: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(4)).map(|_| one(self)).collect()
    }

    /// A few values, and sometimes many copies of them, which is what makes careless code blow up.
    fn list(&mut self, one: impl FnMut(&mut Self) -> Value) -> Value {
        let items = Value::from(self.several(one));
        let copies = [1, 1, 2, 40][self.below(4)].min(4_000 / items.to_string().len()).max(1);
        (0..copies).flat_map(|_| items.as_array().unwrap().clone()).collect()
    }

    fn named(&mut self, mut one: impl FnMut(&mut Self) -> Value) -> Value {
        self.several(|choices| (choices.pick(NAMES), one(choices))).into_iter().collect()
    }

    fn number(&mut self) -> Value {
        self.pick(NUMBERS).parse().unwrap()
    }

    fn pattern(&mut self) -> String {
        (0..self.below(12)).map(|_| self.pick(PATTERN_PIECES)).collect()
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth < 8 { 7 } else { 5 }) {
            0 => Value::Null,
            1 => true.into(),
            2 => self.number(),
            3 => self.pick(NAMES).into(),
            4 => self.pick(&["a", "1", "é"]).repeat(self.below(200)).into(),
            5 => self.list(|choices| choices.value(depth + 1)),
            _ => self.named(|choices| choices.value(depth + 1)),
        }
    }

    fn schema(&mut self, depth: usize) -> Value {
        let keywords = self.several(|choices| choices.keyword(depth));
        let mut schema = Value::from_iter(keywords);
        if depth < 2 && self.below(4) == 3 {
            // The same wrapper many times over.
            let (key, beside) = (self.pick(HOLD_A_SCHEMA), self.keyword(12));
            for _ in 0..self.below(40) {
                schema = Value::from_iter([beside.clone(), (key, schema)]);
            }
        }
        schema
    }

    fn keyword(&mut self, depth: usize) -> (&'static str, Value) {
        let inner = |choices: &mut Self| choices.schema(depth + 1);
        match self.below(if depth < 12 { 16 } else { 11 }) {
            0 | 1 => ("$ref", self.pick(REFERENCES).into()),
            2 => ("type", self.pick(TYPES).into()),
            3 => ("type", self.list(|choices| choices.pick(TYPES).into())),
            4 => ("required", self.list(|choices| choices.pick(NAMES).into())),
            5 => ("enum", self.list(|choices| choices.value(7))),
            6 => ("pattern", self.pattern().into()),
            7 => (self.pick(HOLD_A_NUMBER), self.number()),
            8 => (self.pick(HOLD_A_NAME), self.pick(NAMES).into()),
            9 => (self.pick(&["nullable", "uniqueItems", "items"]), true.into()),
            10 => (self.pick(&["default", "const", "anyOf", "properties", "$ref"]), self.value(7)),
            11 => (self.pick(HOLD_A_SCHEMA), inner(self)),
            12 | 13 => (self.pick(&["anyOf", "allOf", "oneOf", "prefixItems"]), self.list(inner)),
            14 => (self.pick(&["properties", "dependentSchemas"]), self.named(inner)),
            _ => ("patternProperties", Map::from_iter([(self.pattern(), inner(self))]).into()),
        }
    }
}

/// The result of `work`, and the bytes that it allocated in all.
fn allocated_by<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let mut result = None;
    let counts = allocation_counter::measure(|| result = Some(work()));
    (result.unwrap(), counts.bytes_total as usize)
}

fn calls_in(text: &str, tools: &Toolset) -> Vec<Vec<u8>> {
    let mut events = Vec::new();
    Scanner::new(Options::default()).finish(text.as_bytes(), false, tools, &mut events);
    let arguments = |event| match event {
        Event::Call(call) => Some(call.arguments.clone()),
        _ => None,
    };
    events.into_iter().filter_map(arguments).collect()
}

/// Builds a schema and arguments from `input`, and checks them.
pub fn check_schema(input: &[u8]) {
    let mut choices = Choices(input.iter());
    let is_strict = choices.below(2) == 1;
    let arguments = json!({"a": choices.value(0), "b": choices.value(6)});
    let mut schema = choices.schema(2);
    schema["properties"] = json!({"a": choices.schema(0), "c": choices.schema(2)});
    schema["$defs"] = choices.named(|choices| choices.schema(0));
    check_bounds(&schema, is_strict, &arguments);
}

pub fn check_bounds(schema: &Value, is_strict: bool, arguments: &Value) {
    let source = json!([{"name": "f", "parameters": schema, "strict": is_strict}]).to_string();
    let Some(document) = Document::parse(source.as_bytes()) else { return };
    let tools = Toolset::new(document).unwrap();

    for style in [Style::Lines, Style::Schema] {
        let mut listing = Vec::new();
        let ((), work) =
            allocated_by(|| tools.iter().for_each(|t| t.describe(style, &mut listing)));
        let listing = String::from_utf8(listing).unwrap();
        assert!(listing.len() <= 256 + 8 * source.len(), "{} bytes from {source}", listing.len());
        assert!(work <= 20_000 + 200 * source.len(), "listing took {work} for {source}");
        assert!(!listing.contains(['\r', '\u{85}', '\u{2028}']), "{listing}");
        assert!(listing.lines().skip(1).all(|line| line.starts_with("  ")), "{listing}");
    }

    let tagged = "<function=f><parameter=b>1</parameter></function>";
    let (_, work) = allocated_by(|| calls_in(tagged, &tools));
    assert!(work <= fixed_work(&source) + 200 * source.len(), "typing took {work} for {source}");

    let call = format!("<tool_call>{}</tool_call>", json!({"name": "f", "arguments": arguments}));
    let (calls, work) = allocated_by(|| calls_in(&call, &tools));
    assert!(work <= fixed_work(&source) + 2_000 * call.len(), "{work} for {call} to {source}");
    for delivered in calls {
        assert!(delivered.len() <= 100_000 + 32 * call.len(), "{} for {source}", delivered.len());
        assert!(Document::parse(&delivered).is_some_and(|document| document.is_object()));
    }
}

/// What the steps that every call is allowed may allocate, and those for compiling its patterns.
fn fixed_work(source: &str) -> usize {
    if source.contains("\"pattern") { 40 << 20 } else { 4 << 20 }
}
