//! Jinja2's `indent`, which keeps a line break at the end where minijinja's drops it.

use minijinja::value::Kwargs;
use minijinja::{Error, State, Value};

use crate::charge;

pub fn indent(
    state: &State,
    text: &Value,
    width: Option<Value>,
    first: Option<bool>,
    options: Kwargs,
) -> Result<String, Error> {
    let width = width.or(options.get("width")?).unwrap_or_else(|| 4.into());
    let first = first.or(options.get("first")?).unwrap_or(false);
    let blank = options.get::<Option<bool>>("blank")?.unwrap_or(false);
    options.assert_all_used()?;
    let text = text.as_str().ok_or_else(|| crate::failure("only a string can be indented"))?;
    let margin = match width.as_str() {
        Some(margin) => margin.to_owned(),
        None => {
            let width = usize::try_from(width)?;
            charge(state, width)?;
            " ".repeat(width)
        }
    };
    let mut out = String::new();
    for (number, line) in text.split('\n').enumerate() {
        charge(state, margin.len() + line.len())?;
        out.push_str(if number == 0 { "" } else { "\n" });
        let is_indented = if number == 0 { first } else { blank || !line.is_empty() };
        if is_indented {
            out.push_str(&margin);
        }
        out.push_str(line);
    }
    Ok(out)
}
