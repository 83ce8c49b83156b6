//! Turns JSON Schema into [`Shape`]s. What it cannot work out, it leaves unconstrained.

use std::collections::HashMap;

use super::{Id, Literal, References, Schema, Shape, Types};
use crate::json::{Kind, Value};

/// How long a chain of `$ref`, `allOf` and `anyOf` is followed. This also ends a `$ref` cycle.
const MAX_CHAIN: usize = 32;
/// How many shapes one subschema may touch, since nested `anyOf`s multiply.
const MAX_STEPS: usize = 1024;

impl Schema {
    pub fn compile(root: Option<Value<'_>>) -> Self {
        let subschemas = vec![vec![Shape::ANY], Vec::new()];
        let Some(root) = root else { return Self { subschemas, root: Self::ANY } };
        let references = References::new(root);
        let mut compiler =
            Compiler { references, subschemas, ids: HashMap::new(), queue: Vec::new(), steps: 0 };
        let root = compiler.id(root);
        while let Some((id, schema)) = compiler.queue.pop() {
            compiler.steps = 0;
            compiler.subschemas[id] = compiler.narrow(vec![Shape::ANY], schema, 0);
            compiler.subschemas[id].iter_mut().for_each(sort);
        }
        Self { subschemas: compiler.subschemas, root }
    }
}

struct Compiler<'a> {
    references: References<'a>,
    subschemas: Vec<Vec<Shape>>,
    ids: HashMap<u32, Id>,
    /// Subschemas that have an id and no shapes yet. With a queue, recursive schemas end.
    queue: Vec<(Id, Value<'a>)>,
    steps: usize,
}

impl<'a> Compiler<'a> {
    fn id(&mut self, schema: Value<'a>) -> Id {
        match schema.kind() {
            Kind::Object => *self.ids.entry(schema.id()).or_insert_with(|| {
                self.queue.push((self.subschemas.len(), schema));
                self.subschemas.push(Vec::new());
                self.subschemas.len() - 1
            }),
            Kind::Bool if !schema.is_true() => Schema::NOTHING,
            _ => Schema::ANY,
        }
    }

    /// The shapes that satisfy `schema` as well as one of `shapes`.
    fn narrow(&mut self, mut shapes: Vec<Shape>, schema: Value<'a>, chain: usize) -> Vec<Shape> {
        self.steps += shapes.len().max(1);
        if chain > MAX_CHAIN || self.steps > MAX_STEPS {
            return shapes;
        }
        for (keyword, value) in schema.members() {
            match keyword {
                b"$ref" => {
                    if let Some(target) = self.references.resolve(value) {
                        shapes = self.narrow(shapes, target, chain + 1);
                    }
                }
                b"allOf" => {
                    for part in value.items() {
                        shapes = self.narrow(shapes, part, chain + 1);
                    }
                }
                b"anyOf" | b"oneOf" => {
                    let count = value.items().count();
                    if count > 0 && self.steps + count * shapes.len() <= MAX_STEPS {
                        let branch = |part| self.narrow(shapes.clone(), part, chain + 1);
                        shapes = value.items().flat_map(branch).collect();
                    }
                }
                _ => shapes.iter_mut().for_each(|shape| self.apply(keyword, value, schema, shape)),
            }
        }
        shapes
    }

    fn apply(&mut self, keyword: &[u8], value: Value<'a>, schema: Value<'a>, shape: &mut Shape) {
        match keyword {
            b"type" => {
                let listed = value.items().map(Types::named).reduce(Types::or);
                let mut types = listed.unwrap_or_else(|| Types::named(value));
                // OpenAPI's spelling, which tools made from such descriptions keep.
                if schema.get("nullable").is_some_and(Value::is_true) {
                    types = types.or(Types::NULL);
                }
                shape.types = shape.types.and(types);
            }
            b"enum" if value.kind() == Kind::Array => restrict(shape, value.items()),
            b"const" => restrict(shape, std::iter::once(value)),
            b"properties" => {
                let compiled = value.members().map(|(key, part)| (key.to_vec(), self.id(part)));
                shape.properties.get_or_insert_default().extend(compiled);
            }
            b"required" => {
                shape.required.extend(value.items().filter_map(Value::text).map(Into::into));
            }
            b"additionalProperties" if schema.get("patternProperties").is_none() => {
                shape.others = self.id(value);
            }
            b"prefixItems" | b"items" if value.kind() == Kind::Array => {
                shape.first_items = value.items().map(|part| self.id(part)).collect();
            }
            b"items" => shape.items = self.id(value),
            _ => {}
        }
    }
}

fn restrict<'a>(shape: &mut Shape, values: impl Iterator<Item = Value<'a>> + Clone) {
    shape.types = shape.types.and(values.clone().map(Types::of).fold(Types::NONE, Types::or));
    shape.values = Some(values.map(|value| Literal::of(value).into_owned()).collect());
}

fn sort(shape: &mut Shape) {
    shape.values.iter_mut().for_each(|values| values.sort_unstable());
    shape.properties.iter_mut().for_each(|all| all.sort_by(|left, right| left.0.cmp(&right.0)));
    shape.required.sort_unstable();
    shape.required.dedup();
}
