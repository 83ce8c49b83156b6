//! Python's methods of strings, lists and dicts, paid for before they run.

use minijinja::value::{Tuple, from_args};
use minijinja::{Error, State, Value};
use minijinja_contrib::pycompat;

use crate::json::to_json;
use crate::{BYTES_PER_FUEL, charge, failure};

/// The most digits in a width of `str.format`, which pads without being charged.
const MAX_WIDTH_DIGITS: usize = 3;

pub fn call(
    state: &mut State,
    value: &Value,
    method: &str,
    args: &[Value],
) -> Result<Value, Error> {
    let Some(text) = value.as_str() else {
        if method == "count" {
            to_json(state, value)?; // It costs as much to compare as to write.
        }
        return pycompat::unknown_method_callback(state, value, method, args);
    };
    charge(state, cost(state, text, method, args)?)?;
    let argument = || from_args::<(&str,)>(args).map(|(argument,)| argument);
    let triple = |parts: [&str; 3]| Value::from(Tuple::from(parts.map(Value::from)));
    Ok(match method {
        "removeprefix" => text.strip_prefix(argument()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(argument()?).unwrap_or(text).into(),
        "partition" => triple(match text.split_once(argument()?) {
            Some((before, after)) => [before, argument()?, after],
            None => [text, "", ""],
        }),
        "rpartition" => triple(match text.rsplit_once(argument()?) {
            Some((before, after)) => [before, argument()?, after],
            None => ["", "", text],
        }),
        _ => return pycompat::unknown_method_callback(state, value, method, args),
    })
}

/// The most bytes that a method of `text` reads or makes.
fn cost(state: &State, text: &str, method: &str, args: &[Value]) -> Result<usize, Error> {
    let mut given = 0;
    for argument in args {
        given += match argument.as_str() {
            Some(argument) => argument.len(),
            None if argument.as_object().is_some() => to_json(state, argument)?.len(),
            None => 0,
        };
    }
    Ok(match method {
        "startswith" | "endswith" => given,
        "strip" | "lstrip" | "rstrip" => text.len().saturating_mul(1 + given / 16),
        "split" | "splitlines" => {
            let pieces = match args.first().and_then(Value::as_str) {
                Some(separator) => text.matches(separator).count(),
                None => text.matches(char::is_whitespace).count(),
            };
            text.len() + pieces * BYTES_PER_FUEL
        }
        "format" => {
            let fields = || text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
            let mut numbers = fields().flat_map(|field| field.split(|c: char| !c.is_ascii_digit()));
            if numbers.any(|number| number.len() > MAX_WIDTH_DIGITS) {
                return Err(failure("a width in str.format is too large"));
            }
            text.len() + fields().count().saturating_mul(given + 1000)
        }
        _ => text.len() + given,
    })
}
