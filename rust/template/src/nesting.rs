//! Bounds how deeply a template can nest values.
//!
//! Printing, comparing or freeing a value recurses into it, and fuel does not bound that: a loop
//! round `{% set ns.x = [ns.x] %}` would overflow the stack. So what is assigned passes through one
//! of these filters, which also turn lazy sequences, whose nesting cannot be seen, into lists.

use minijinja::value::{Tuple, ValueKind};
use minijinja::{Error, State, Value};

use crate::failure;

pub const MAX_DEPTH: usize = 128;

pub const FOR_ATTRIBUTE: &str = "_for_attribute";
pub const FOR_NAME: &str = "_for_name";

/// An attribute gets a copy, so a namespace can never hold itself.
pub fn for_attribute(state: &State, value: Value) -> Result<Value, Error> {
    if value.kind() == ValueKind::Plain {
        return Err(failure("a namespace cannot hold a function"));
    }
    copy(state, value, 0)
}

/// A mapping may be a namespace, which must stay the same object.
pub fn for_name(state: &State, value: Value) -> Result<Value, Error> {
    let copied = copy(state, value.clone(), 0)?;
    Ok(if value.kind() == ValueKind::Map { value } else { copied })
}

fn copy(state: &State, value: Value, depth: usize) -> Result<Value, Error> {
    let kind = value.kind();
    if !matches!(kind, ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) {
        return Ok(value);
    }
    check_depth(depth)?;
    let inner = |item| state.consume_fuel(1).and_then(|()| copy(state, item, depth + 1));
    if kind == ValueKind::Map {
        let pair = |key: Value| Ok((inner(key.clone())?, inner(value.get_item(&key)?)?));
        let pairs: Result<Vec<_>, Error> = value.try_iter()?.map(pair).collect();
        return pairs.map(Value::from_pairs);
    }
    let items = value.try_iter()?.map(inner).collect::<Result<Vec<_>, _>>()?;
    let is_tuple = value.downcast_object_ref::<Tuple>().is_some();
    Ok(if is_tuple { Tuple::from(items).into() } else { items.into() })
}

pub fn check_depth(depth: usize) -> Result<(), Error> {
    if depth < MAX_DEPTH {
        Ok(())
    } else {
        Err(failure(format!("a value is nested more than {MAX_DEPTH} deep")))
    }
}
