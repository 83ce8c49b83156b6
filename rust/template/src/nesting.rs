//! Bounds the size and nesting of the values that a template builds.
//!
//! Printing, comparing or freeing a value recurses into it, and fuel does not bound that: a loop
//! round `{% set ns.x = [ns.x] %}` would overflow the stack, and `[a, a]` doubles a value in one
//! step. So what is built passes through one of these filters, which charge for all that it holds.
//! They also turn lazy sequences, whose nesting cannot be seen, into lists.

use minijinja::value::{Tuple, ValueKind};
use minijinja::{Error, State, Value};

use crate::failure;

pub const MAX_DEPTH: usize = 128;

pub const FOR_ATTRIBUTE: &str = "_for_attribute";
pub const FOR_CONTAINER: &str = "_for_container";
pub const FOR_SLICE: &str = "_for_slice";

/// Comparing this much text takes about as long as an instruction.
const COMPARED_BYTES_PER_FUEL: usize = 1024;

/// An attribute gets a copy, so a namespace can never hold itself.
pub fn for_attribute(state: &State, value: Value) -> Result<Value, Error> {
    if value.kind() == ValueKind::Plain {
        return Err(failure("a namespace cannot hold a function"));
    }
    copy(state, value, Mappings::Copied, 0)
}

/// A mapping may be a namespace, which must stay the same object.
pub fn for_container(state: &State, value: Value) -> Result<Value, Error> {
    copy(state, value, Mappings::Kept, 0)
}

/// A slice holds nothing new, so its items are not looked into.
pub fn for_slice(state: &State, value: Value) -> Result<Value, Error> {
    if value.kind() != ValueKind::Iterable {
        return Ok(value);
    }
    minijinja::filters::list(state, value)
}

#[derive(Clone, Copy, PartialEq)]
enum Mappings {
    Copied,
    Kept,
}

fn copy(state: &State, value: Value, mappings: Mappings, depth: usize) -> Result<Value, Error> {
    let kind = value.kind();
    if !matches!(kind, ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) {
        return Ok(value);
    }
    check_depth(depth)?;
    let inner = |item: Value| {
        let bytes = item.as_str().map_or(0, str::len);
        state.consume_fuel(1 + (bytes / COMPARED_BYTES_PER_FUEL) as u64)?;
        copy(state, item, mappings, depth + 1)
    };
    if kind == ValueKind::Map {
        let pair = |key: Value| Ok((inner(key.clone())?, inner(value.get_item(&key)?)?));
        let mut pairs = value.try_iter()?.map(pair);
        return match mappings {
            Mappings::Copied => pairs.collect::<Result<Vec<_>, Error>>().map(Value::from_pairs),
            Mappings::Kept => pairs.try_for_each(|pair| pair.map(drop)).map(|()| value.clone()),
        };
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
