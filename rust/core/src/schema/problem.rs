//! Says what is wrong with a call's arguments, to the caller's log and to the model in a re-ask.
//! A message holds a path and words from the schema, and never a value.

use std::cmp::Ordering::{self, Less};
use std::collections::HashSet;
use std::fmt::Write;

use super::rule::{Name, Rule};
use super::{Schema, Types};
use crate::event::{plain_name, quoted};
use crate::json::Value;

pub const NOT_LISTED: &str = "must be one of the values in its enum";
pub const NO_ALTERNATIVE: &str = "matches none of its alternatives";

/// The longest text of a bound or a pattern that a message repeats.
const MAX_REPEATED: usize = 200;

/// The path from `arguments` to the value with this id, such as `arguments.stops[2].city`.
///
/// The keys of a map are data, so each is a `*`. A key is shown if the schema names it, or if it
/// is a plain name in an object that has such a key.
pub fn path_to(arguments: Value<'_>, id: u32, schema: &Schema) -> String {
    let holds_it = |child: &Value<'_>| (child.id()..child.id() + child.size() as u32).contains(&id);
    let (mut path, mut parent) = ("arguments".to_owned(), arguments);
    loop {
        if let Some((key, member)) = parent.members().find(|(_, member)| holds_it(member)) {
            let is_record = || match parent.id() == arguments.id() {
                true => schema.lists_parameters(),
                false => parent.members().any(|(key, _)| schema.names_key(key)),
            };
            let is_shown = schema.names_key(key) || plain_name(key).is_some() && is_record();
            (path, parent) = (path + &step_to(if is_shown { key } else { b"*" }), member);
        } else if let Some((index, item)) = parent.items().enumerate().find(|(_, it)| holds_it(it))
        {
            let _ = write!(path, "[{index}]");
            parent = item;
        } else {
            return path;
        }
    }
}

fn step_to(key: &[u8]) -> String {
    format!(".{}", quoted(key).trim_matches('"'))
}

/// The names among `required` that `object` does not have.
pub fn missing<'n>(required: &'n [Name], object: Value<'_>) -> impl Iterator<Item = &'n Name> {
    let given: HashSet<_> = object.members().map(|(key, _)| key).collect();
    required.iter().filter(move |name| !given.contains(&name[..]))
}

/// The words that follow an object's path, where it lacks `key`.
pub fn is_required(key: &[u8]) -> String {
    format!("{} is required", step_to(key))
}

/// The whole message for the value with this id, which breaks `rule`.
pub fn describe_broken(rule: &Rule, arguments: Value<'_>, id: u32, schema: &Schema) -> String {
    let path = path_to(arguments, id, schema);
    let what = match rule {
        Rule::Required(names) => {
            let name = missing(names, arguments.with_id(id)).next();
            return path + &is_required(name.map_or(b"", |name| name));
        }
        Rule::Type(types) => format!("must be {}", types.describe()),
        Rule::Enum(..) => NOT_LISTED.to_owned(),
        Rule::Bound { limit, forbidden, is_exclusive } => {
            format!("must be {} {}", relation(*forbidden, *is_exclusive), shortened(&limit.text))
        }
        Rule::MultipleOf(divisor) => format!("must be a multiple of {}", shortened(&divisor.text)),
        Rule::Size { of, limit, forbidden } => {
            let unit = match (*of, limit) {
                (Types::STRING, 1) => "character",
                (Types::STRING, _) => "characters",
                (Types::ARRAY, 1) => "item",
                (Types::ARRAY, _) => "items",
                (_, 1) => "property",
                _ => "properties",
            };
            format!("must have {} {limit} {unit}", relation(*forbidden, false))
        }
        Rule::Pattern(pattern) => {
            format!("must match the pattern {}", shortened(&String::from_utf8_lossy(pattern)))
        }
        Rule::Format(format) => {
            format!("must have the format {}, as {} does", format.name, format.example)
        }
        Rule::UniqueItems => "must not hold the same item twice".to_owned(),
        Rule::PropertyNames(_) => "has a key that its propertyNames does not allow".to_owned(),
        Rule::Contains { .. } => "has too few or too many items that match its contains".to_owned(),
        Rule::OneOf(_) => "must match exactly one of its alternatives".to_owned(),
        Rule::Not(_) => "matches a schema that it must not".to_owned(),
        _ => NO_ALTERNATIVE.to_owned(),
    };
    format!("{path} {what}")
}

fn relation(forbidden: Ordering, is_exclusive: bool) -> &'static str {
    match (forbidden, is_exclusive) {
        (Less, false) => "at least",
        (Less, true) => "more than",
        (_, false) => "at most",
        (_, true) => "less than",
    }
}

/// The start of `text`, on one line.
fn shortened(text: &str) -> String {
    let mut short = String::new();
    for character in text.chars().take(MAX_REPEATED) {
        match character {
            '\\' | '"' | '\'' => short.push(character),
            _ => short.extend(character.escape_debug()),
        }
    }
    if text.chars().nth(MAX_REPEATED).is_some() { short + "…" } else { short }
}
