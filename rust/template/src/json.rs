//! transformers' `tojson`, which is Python's `json.dumps` and escapes no HTML.

use std::fmt::Write;

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, State, Value};

use crate::nesting::check_depth;
use crate::{charge, failure};

pub fn tojson(
    state: &State,
    value: &Value,
    first_option: Option<Value>,
    options: Kwargs,
) -> Result<String, Error> {
    let option = |name| options.get::<Option<Value>>(name).map(|it| it.filter(|it| !it.is_none()));
    let mut writer = Writer::new(state);
    writer.ensure_ascii = option("ensure_ascii")?.or(first_option).is_some_and(|it| it.is_true());
    writer.sort_keys = option("sort_keys")?.is_some_and(|it| it.is_true());
    if let Some(indent) = option("indent")? {
        let width = indent.as_usize();
        charge(state, width.unwrap_or(0))?;
        writer.indent = Some(width.map_or_else(|| indent.to_string(), |width| " ".repeat(width)));
        writer.comma = ",".to_owned();
    }
    if let Some(separators) = option("separators")? {
        writer.comma = separators.get_item_by_index(0)?.to_string();
        writer.colon = separators.get_item_by_index(1)?.to_string();
    }
    options.assert_all_used()?;
    writer.value(value, 0)?;
    Ok(writer.out)
}

/// `tojson` with no options.
pub fn to_json(state: &State, value: &Value) -> Result<String, Error> {
    let mut writer = Writer::new(state);
    writer.value(value, 0)?;
    Ok(writer.out)
}

struct Writer<'a, 'template, 'env> {
    state: &'a State<'template, 'env>,
    out: String,
    ensure_ascii: bool,
    sort_keys: bool,
    indent: Option<String>,
    comma: String,
    colon: String,
}

impl<'a, 'template, 'env> Writer<'a, 'template, 'env> {
    fn new(state: &'a State<'template, 'env>) -> Self {
        let (out, comma, colon) = (String::new(), ", ".to_owned(), ": ".to_owned());
        Self { state, out, ensure_ascii: false, sort_keys: false, indent: None, comma, colon }
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        match value.kind() {
            ValueKind::String => self.string(value.as_str().unwrap_or_default())?,
            ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
                self.container(value, depth)?
            }
            _ => self.out.push_str(&scalar(value)?),
        }
        Ok(())
    }

    fn container(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        check_depth(depth)?;
        let is_map = value.kind() == ValueKind::Map;
        let paid = value.try_iter()?.map(|item| self.state.consume_fuel(1).map(|()| item));
        let mut items = paid.collect::<Result<Vec<_>, _>>()?;
        if is_map && self.sort_keys {
            items.sort();
        }
        self.out.push(if is_map { '{' } else { '[' });
        for (position, item) in items.iter().enumerate() {
            charge(self.state, self.comma.len() + self.colon.len())?;
            self.out.push_str(if position == 0 { "" } else { &self.comma });
            self.new_line(depth + 1)?;
            if is_map {
                match item.as_str() {
                    Some(key) => self.string(key)?,
                    None => self.string(&scalar(item)?)?,
                }
                self.out.push_str(&self.colon);
                self.value(&value.get_item(item)?, depth + 1)?;
            } else {
                self.value(item, depth + 1)?;
            }
        }
        if !items.is_empty() {
            self.new_line(depth)?;
        }
        self.out.push(if is_map { '}' } else { ']' });
        Ok(())
    }

    fn new_line(&mut self, depth: usize) -> Result<(), Error> {
        if let Some(indent) = &self.indent {
            charge(self.state, indent.len().saturating_mul(depth))?;
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(indent.as_str(), depth));
        }
        Ok(())
    }

    fn string(&mut self, text: &str) -> Result<(), Error> {
        // An escape is up to six times as long as its character.
        charge(self.state, text.len().saturating_mul(6))?;
        self.out.push('"');
        for character in text.chars() {
            match character {
                '"' => self.out.push_str("\\\""),
                '\\' => self.out.push_str("\\\\"),
                '\n' => self.out.push_str("\\n"),
                '\r' => self.out.push_str("\\r"),
                '\t' => self.out.push_str("\\t"),
                '\x08' => self.out.push_str("\\b"),
                '\x0C' => self.out.push_str("\\f"),
                ' '..='~' => self.out.push(character),
                '\x7F'.. if !self.ensure_ascii => self.out.push(character),
                _ => {
                    for unit in character.encode_utf16(&mut [0; 2]) {
                        write!(self.out, "\\u{unit:04x}")?;
                    }
                }
            }
        }
        self.out.push('"');
        Ok(())
    }
}

fn scalar(value: &Value) -> Result<String, Error> {
    Ok(match value.kind() {
        ValueKind::None => "null".to_owned(),
        ValueKind::Bool => value.is_true().to_string(),
        ValueKind::Number if value.is_integer() => value.to_string(),
        ValueKind::Number => float(f64::try_from(value.clone())?),
        kind => return Err(failure(format!("a value of type {kind} cannot be written as JSON"))),
    })
}

/// Python gives an exponent a sign and two digits at least.
fn float(number: f64) -> String {
    let text = format!("{number:?}").replace("inf", "Infinity");
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}
