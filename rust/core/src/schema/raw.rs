//! Gives a type to a value that the model wrote between tags, where nothing is quoted.

use super::Types;
use crate::input::{trim_end, trim_start};
use crate::json::{Dialect, Reader, is_spelt_as_integer, string};
use crate::repair::Repairs;

/// What the markup itself says of a value's type.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Hint {
    #[default]
    None,
    String,
    NotString,
}

/// Appends `raw` as JSON of one of `types`, or else as the string that it is. Fails for an array
/// or object that cannot be read, where no string would do.
pub fn write_raw(
    raw: &[u8],
    hint: Hint,
    types: Types,
    repairs: &mut Repairs,
    out: &mut Vec<u8>,
) -> Result<(), &'static str> {
    let may_be_string = types.allow(Types::STRING) && hint != Hint::NotString;
    let padded = trim_start(trim_end(raw)).len() < raw.len();
    let is_string = types == Types::STRING
        || may_be_string && (hint == Hint::String || padded && !opens_container(raw));
    // Where a string would do, only strict JSON is evidence of another type.
    let dialect = if may_be_string { Dialect::Strict } else { Dialect::Json };
    let reader = if is_string { None } else { Reader::read_all(dialect, raw) };
    let typed = reader.as_ref().filter(|reader| match Types::of(reader.value(raw)) {
        Types::STRING => !may_be_string,
        // `3.0` is an integer only after a repair, and a string as it stands.
        Types::INTEGER if may_be_string && !is_spelt_as_integer(raw) => types.allow(Types::NUMBER),
        found => types.allow(found) || !types.allow(Types::STRING),
    });
    match typed {
        Some(reader) => {
            let value = reader.value(raw);
            // Templates write Python's `True` between tags; that is no slip of the model's.
            if opens_container(raw) {
                repairs.merge(reader.repairs);
            }
            value.write(&[], out);
        }
        None if !is_string && !may_be_string && reader.is_none() && opens_container(raw) => {
            return Err("an array or object that is not valid JSON");
        }
        None => drop(string::write(raw, out)),
    }
    Ok(())
}

/// Whether [`write_raw`] takes any text that begins with `start` for a string.
pub fn is_surely_string(start: &[u8], hint: Hint, types: Types) -> bool {
    let text = trim_start(start);
    let is_other = matches!(text, [b'[' | b'{' | b'-' | b'0'..=b'9', ..])
        || trim_end(text).len() <= "false".len();
    types == Types::STRING
        || types.allow(Types::STRING) && (hint == Hint::String || hint == Hint::None && !is_other)
}

fn opens_container(raw: &[u8]) -> bool {
    matches!(trim_start(raw), [b'[' | b'{', ..])
}
