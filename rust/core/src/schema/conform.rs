//! Walks a call's arguments beside its tool's schema: mends what has one reading, and says what
//! does not fit. Each value is visited once, so no schema makes this worse than linear.

use std::collections::HashSet;

use super::{Id, Literal, Schema, Shape, Types, echo};
use crate::event::quoted;
use crate::json::{Edit, Kind, Value, is_number};
use crate::only;
use crate::repair::{Repair, Repairs};

/// More problems than this do not help whoever reads the notice.
const MAX_PROBLEMS: usize = 4;

#[derive(Debug, Default)]
pub struct Conformed {
    /// Strict JSON text of an object.
    pub json: Vec<u8>,
    pub repairs: Repairs,
    /// Each names a path and what is wrong there.
    pub problems: Vec<String>,
    /// Some problem is with a value that was given, not with one that is missing.
    pub has_misfit: bool,
}

/// The model wrote a schema where values belong.
#[derive(Debug)]
pub struct Echo;

pub fn conform(mut arguments: Value<'_>, schema: &Schema) -> Result<Conformed, Echo> {
    let mut walk = Walk { schema, edits: Vec::new(), found: Conformed::default() };
    if let [shape] = schema.shapes(schema.root) {
        if echo::is_object_schema(arguments, shape) {
            return Err(Echo);
        }
        if let Some(values) = echo::wrapped_values(arguments, shape) {
            walk.found.repairs.add(Repair::PropertiesWrapper);
            arguments = values;
        }
    }
    walk.value(arguments, schema.root, &Path::Root)?;
    arguments.write(&walk.edits, &mut walk.found.json);
    Ok(walk.found)
}

enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a [u8]),
    Item(&'a Path<'a>, usize),
}

impl std::fmt::Display for Path<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Root => write!(out, "arguments"),
            Self::Key(parent, key) => write!(out, "{parent}.{}", quoted(key).trim_matches('"')),
            Self::Item(parent, index) => write!(out, "{parent}[{index}]"),
        }
    }
}

struct Walk<'a> {
    schema: &'a Schema,
    edits: Vec<(u32, Edit)>,
    found: Conformed,
}

impl<'a> Walk<'a> {
    fn problem(&mut self, path: &Path<'_>, what: impl FnOnce() -> String) {
        if self.found.problems.len() < MAX_PROBLEMS {
            self.found.problems.push(format!("{path} {}", what()));
        }
    }

    fn misfit(&mut self, path: &Path<'_>, what: impl FnOnce() -> String) {
        self.found.has_misfit = true;
        self.problem(path, what);
    }

    fn edit(&mut self, value: Value<'_>, edit: Edit, repair: Repair) {
        self.edits.push((value.id(), edit));
        self.found.repairs.add(repair);
    }

    fn value(&mut self, value: Value<'_>, id: Id, path: &Path<'_>) -> Result<(), Echo> {
        if id == Schema::ANY {
            return Ok(());
        }
        let types = self.schema.types(id);
        let mut unquoted = None;
        if !types.allow(Types::of(value)) {
            if id != Schema::NOTHING && (echo::is_schema(value) || echo::names(value, types)) {
                return Err(Echo);
            }
            unquoted = unquote(value).filter(|&(_, found)| types.allow(found));
            if unquoted.is_none() {
                self.misfit(path, || format!("must be {}", types.describe()));
                return Ok(());
            }
            self.edit(value, Edit::Unquote, Repair::Unquoted);
        }
        match value.kind() {
            Kind::Object => self.object(value, id, path),
            Kind::Array => self.array(value, id, path),
            _ => {
                if !self.is_listed(value, unquoted, id) {
                    self.misfit(path, || "must be one of the values in its enum".to_owned());
                }
                Ok(())
            }
        }
    }

    /// Whether some shape of `id` takes this scalar, as it is or `unquoted`.
    fn is_listed(&self, value: Value<'_>, unquoted: Option<(&[u8], Types)>, id: Id) -> bool {
        let literal =
            || unquoted.map_or_else(|| Literal::of(value), |(word, _)| Literal::of_word(word));
        let found = unquoted.map_or_else(|| Types::of(value), |(_, found)| found);
        self.allowing(id, found).any(|shape| {
            shape
                .values
                .as_deref()
                .is_none_or(|listed: &[Literal<'_>]| listed.binary_search(&literal()).is_ok())
        })
    }

    fn allowing(&self, id: Id, found: Types) -> impl Iterator<Item = &'a Shape> + use<'a> {
        self.schema.shapes(id).iter().filter(move |shape| shape.types.allow(found))
    }

    fn array(&mut self, array: Value<'_>, id: Id, path: &Path<'_>) -> Result<(), Echo> {
        let Some(shape) = only(self.allowing(id, Types::ARRAY)) else { return Ok(()) };
        array.items().enumerate().try_for_each(|(index, item)| {
            let id = shape.first_items.get(index).copied().unwrap_or(shape.items);
            self.value(item, id, &Path::Item(path, index))
        })
    }

    fn object(&mut self, object: Value<'_>, id: Id, path: &Path<'_>) -> Result<(), Echo> {
        let Some(shape) = self.shape_of(object, id, path) else { return Ok(()) };
        if shape.properties.is_some() && echo::is_object_schema(object, shape) {
            return Err(Echo);
        }
        for (key, member) in object.members() {
            let optional =
                |id: Id| !shape.requires(key) && !self.schema.types(id).allow(Types::NULL);
            if member.kind() == Kind::Null && shape.property(key).is_some_and(optional) {
                self.edit(member, Edit::Drop, Repair::NullDropped);
            } else {
                self.value(member, shape.member(key), &Path::Key(path, key))?;
            }
        }
        if self.found.problems.len() < MAX_PROBLEMS && !has_required(object, shape) {
            let given: HashSet<_> = object.members().map(|(key, _)| key).collect();
            for key in shape.required.iter().filter(|key| !given.contains(&key[..])) {
                self.problem(&Path::Key(path, key), || "is required".to_owned());
            }
        }
        Ok(())
    }

    /// The one shape that `object` is meant to have, going by its keys and scalar values alone.
    fn shape_of(&mut self, object: Value<'_>, id: Id, path: &Path<'_>) -> Option<&'a Shape> {
        only(self.allowing(id, Types::OBJECT)).or_else(|| {
            let resembles = |shape: &&Shape| {
                has_required(object, shape)
                    && object.members().all(|(key, member)| {
                        let id = shape.member(key);
                        let tagged = self.schema.shapes(id).iter().all(|s| s.values.is_some());
                        !tagged
                            || (member.kind() != Kind::Object && member.kind() != Kind::Array)
                                && self.is_listed(member, None, id)
                    })
            };
            let likely: Vec<_> = self.allowing(id, Types::OBJECT).filter(resembles).collect();
            if likely.is_empty() {
                self.misfit(path, || "matches none of its alternatives".to_owned());
            }
            only(likely.into_iter())
        })
    }
}

/// `object` has no key twice.
fn has_required(object: Value<'_>, shape: &Shape) -> bool {
    object.members().filter(|(key, _)| shape.requires(key)).count() == shape.required.len()
}

/// The contents and type of a string that spells a number or a boolean.
fn unquote<'a>(value: Value<'a>) -> Option<(&'a [u8], Types)> {
    match (value.kind() == Kind::String).then(|| value.unquoted())? {
        word @ (b"true" | b"false") => Some((word, Types::BOOLEAN)),
        number if is_number(number) => Some((number, Types::of_number(number))),
        _ => None,
    }
}
