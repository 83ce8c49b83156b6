//! Summarises each subschema as a list of [`Shape`]s, with `$ref`, `allOf` and `anyOf` worked out.
//!
//! A summary may allow more than its subschema does. Lists are shared between shapes, and where
//! combining them would cost too much, only the types are combined.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::budget::{Budget, steps_for};
use super::literal::Literal;
use super::rule::{Id, Name, Named, Rule, Subschema, find_named};
use super::{Schema, Types};
use crate::input::find_sorted;

/// How long a chain of `$ref`, `allOf` and `anyOf` is followed at once, which bounds the stack.
const MAX_CHAIN: usize = 32;
/// How many shapes one subschema may have, since nested `anyOf`s multiply.
const MAX_ALTERNATIVES: usize = 1024;
const FREE_STEPS: usize = 256;
const STEPS_A_BYTE: usize = 2;
/// A shape takes about as much memory as four entries of a list, which cost a step each.
const STEPS_A_SHAPE: usize = 4;

/// One way to satisfy a subschema.
#[derive(Debug, Clone)]
pub struct Shape {
    pub types: Types,
    /// The values of `enum` or `const`. This and the next two are sorted.
    pub values: Option<Arc<[Literal<'static>]>>,
    pub properties: Option<Named>,
    required: Option<Arc<[Name]>>,
    /// The subschema of the keys that `properties` does not name.
    pub others: Id,
    first_items: Option<Arc<[Id]>>,
    items: Id,
}

impl Shape {
    const ANY: Self = Self {
        types: Types::ANY,
        values: None,
        properties: None,
        required: None,
        others: Schema::ANY,
        first_items: None,
        items: Schema::ANY,
    };

    pub fn property(&self, key: &[u8]) -> Option<Id> {
        find_named(self.properties.as_ref()?, key)
    }

    pub fn member(&self, key: &[u8]) -> Id {
        self.property(key).unwrap_or(self.others)
    }

    pub fn item(&self, index: usize) -> Id {
        self.first_items.as_ref().and_then(|first| first.get(index).copied()).unwrap_or(self.items)
    }

    pub fn required(&self) -> &[Name] {
        self.required.as_deref().unwrap_or_default()
    }

    pub fn requires(&self, key: &[u8]) -> bool {
        find_sorted(self.required(), |required| required, key).is_some()
    }

    /// What `rules` say by themselves, without the subschemas that apply to the same value.
    fn of(rules: &[Rule]) -> Option<Self> {
        let mut shape = None;
        for rule in rules {
            let shape = match rule {
                Rule::Type(_)
                | Rule::Enum(..)
                | Rule::Required(_)
                | Rule::Members(_)
                | Rule::Items { .. } => shape.get_or_insert(Self::ANY),
                _ => continue,
            };
            match rule {
                Rule::Type(types) => shape.types = shape.types.and(*types),
                Rule::Enum(values, types) => {
                    (shape.values, shape.types) = (Some(values.clone()), shape.types.and(*types));
                }
                Rule::Required(names) => shape.required = Some(names.clone()),
                Rule::Members(members) => {
                    shape.properties.clone_from(&members.named);
                    let others = members.others.filter(|_| members.patterns.is_empty());
                    shape.others = others.unwrap_or(Schema::ANY);
                }
                Rule::Items { first, rest } => {
                    shape.first_items = (!first.is_empty()).then(|| first.clone());
                    shape.items = rest.unwrap_or(Schema::ANY);
                }
                _ => {}
            }
        }
        shape
    }
}

/// Whether a value that fits the shapes is sure to keep `rule`.
pub fn covers(rule: &Rule) -> bool {
    match rule {
        Rule::Type(_) | Rule::Required(_) | Rule::Items { .. } | Rule::Unsupported(_) => true,
        Rule::Enum(_, types) => types.and(Types::ARRAY.or(Types::OBJECT)) == Types::NONE,
        Rule::Members(members) => members.patterns.is_empty(),
        _ => false,
    }
}

/// The summary of one subschema.
#[derive(Debug, Clone)]
pub struct Shapes {
    pub alternatives: Arc<[Shape]>,
    pub types: Types,
    /// The subschema's default, or else that of one which it refers to.
    pub default: Option<Arc<[u8]>>,
}

static ANY: LazyLock<Shapes> = LazyLock::new(|| Shapes::of([Shape::ANY]));
static NULL: LazyLock<Shapes> = LazyLock::new(|| {
    Shapes::of([Shape { types: Types::NULL, values: Some([Literal::Null].into()), ..Shape::ANY }])
});

impl Shapes {
    fn of(alternatives: impl Into<Arc<[Shape]>>) -> Self {
        let alternatives = alternatives.into();
        let types = alternatives.iter().fold(Types::NONE, |types, shape| types.or(shape.types));
        Self { alternatives, types, default: None }
    }

    fn is_any(&self) -> bool {
        self.types == Types::ANY && Arc::ptr_eq(&self.alternatives, &ANY.alternatives)
    }
}

/// The summaries by id, for a schema of `bytes`. Those past the subschemas' are intersections.
pub fn summarise(subschemas: &[Subschema], bytes: usize) -> Vec<Shapes> {
    let mut summariser = Summariser {
        subschemas,
        summaries: vec![None; subschemas.len()],
        pairs: Vec::new(),
        pair_ids: HashMap::new(),
        budget: Budget::new(FREE_STEPS + STEPS_A_BYTE * bytes),
    };
    // A subschema mostly refers to later ones, so in this order even a long chain is followed.
    for id in (0..subschemas.len()).rev() {
        summariser.summary(id, 0);
    }
    let mut id = subschemas.len();
    while id < summariser.summaries.len() {
        summariser.summary(id, 0);
        id += 1;
    }
    summariser.summaries.into_iter().flatten().collect()
}

struct Summariser<'s> {
    subschemas: &'s [Subschema],
    summaries: Vec<Option<Shapes>>,
    /// The two subschemas that each intersection stands for.
    pairs: Vec<(Id, Id)>,
    pair_ids: HashMap<(Id, Id), Id>,
    budget: Budget,
}

impl Summariser<'_> {
    fn summary(&mut self, id: Id, chain: usize) -> Shapes {
        if let Some(summary) = &self.summaries[id] {
            return summary.clone();
        } else if chain > MAX_CHAIN {
            return ANY.clone();
        }
        let summary = match self.subschemas.get(id) {
            Some(subschema) => self.of_subschema(id, subschema, chain + 1),
            None => {
                let (left, right) = self.pairs[id - self.subschemas.len()];
                let (left, right) = (self.summary(left, chain + 1), self.summary(right, chain + 1));
                self.intersection(left, right)
            }
        };
        self.summaries[id].insert(summary).clone()
    }

    fn of_subschema(&mut self, id: Id, subschema: &Subschema, chain: usize) -> Shapes {
        let own = Shape::of(&subschema.rules);
        let mut summary = own.map_or_else(|| ANY.clone(), |shape| Shapes::of([shape]));
        summary.default.clone_from(&subschema.default);
        // A cycle of references that comes back here finds this, and ends.
        self.summaries[id] = Some(summary.clone());
        for rule in &subschema.rules {
            match rule {
                Rule::AllOf(parts) => {
                    for &part in parts {
                        let part = self.summary(part, chain);
                        summary = self.intersection(summary, part);
                    }
                }
                Rule::AnyOf(parts) | Rule::OneOf(parts) => {
                    let parts: Vec<_> = parts.iter().map(|&id| self.summary(id, chain)).collect();
                    let either = self.union(&parts);
                    summary = self.intersection(summary, either);
                }
                _ => {}
            }
        }
        if subschema.is_nullable {
            summary =
                Shapes { default: summary.default.take(), ..self.union(&[summary, NULL.clone()]) };
        }
        summary
    }

    fn affords(&mut self, shapes: usize) -> bool {
        shapes <= MAX_ALTERNATIVES && self.budget.spend(shapes * STEPS_A_SHAPE).is_ok()
    }

    fn union(&mut self, parts: &[Shapes]) -> Shapes {
        let types = parts.iter().fold(Types::NONE, |types, part| types.or(part.types));
        if !self.affords(parts.iter().map(|part| part.alternatives.len()).sum()) {
            return Shapes::of([Shape { types, ..Shape::ANY }]);
        }
        let all = parts.iter().flat_map(|part| part.alternatives.iter().cloned());
        Shapes { alternatives: all.collect(), types, default: None }
    }

    fn intersection(&mut self, left: Shapes, right: Shapes) -> Shapes {
        let alternatives = if left.is_any() {
            right.alternatives
        } else if right.is_any()
            || !self.affords(left.alternatives.len() * right.alternatives.len())
        {
            left.alternatives
        } else {
            let with_each = |one| right.alternatives.iter().map(move |other| (one, other));
            let pairs = left.alternatives.iter().flat_map(with_each);
            let possible = pairs.filter(|(one, other)| one.types.and(other.types) != Types::NONE);
            possible.map(|(one, other)| self.merge(one, other)).collect()
        };
        let (types, default) = (left.types.and(right.types), left.default.or(right.default));
        Shapes { alternatives, types, default }
    }

    fn merge(&mut self, left: &Shape, right: &Shape) -> Shape {
        let properties = merge_lists(&left.properties, &right.properties, |left, right| {
            let steps = left.iter().chain(right).map(|entry| steps_for(&entry.0));
            self.pay_each(steps)?;
            let mut all = [left, right].concat();
            all.sort();
            all.dedup_by(|later, earlier| {
                let is_repeat = later.0 == earlier.0;
                if is_repeat {
                    earlier.1 = self.both(earlier.1, later.1);
                }
                is_repeat
            });
            Some(all)
        });
        let required = merge_lists(&left.required, &right.required, |left, right| {
            self.pay_each(left.iter().chain(right).map(|name| steps_for(name)))?;
            let mut all = [left, right].concat();
            all.sort();
            all.dedup();
            Some(all)
        });
        // Either list allows all that both do. The shorter is what tells alternatives apart.
        let values = left.values.iter().chain(&right.values).min_by_key(|values| values.len());
        let array = if right.first_items.is_some() { right } else { left };
        let is_tuple = array.first_items.is_some();
        Shape {
            types: left.types.and(right.types),
            values: values.cloned(),
            properties,
            required,
            others: self.both(left.others, right.others),
            first_items: array.first_items.clone(),
            items: if is_tuple { array.items } else { self.both(left.items, right.items) },
        }
    }

    /// Pays as it goes, since adding up a long list's cost would be work too.
    fn pay_each(&mut self, mut steps: impl Iterator<Item = usize>) -> Option<()> {
        steps.try_for_each(|steps| self.budget.spend(steps)).ok()
    }

    /// The id of a subschema that allows what both of these do.
    fn both(&mut self, left: Id, right: Id) -> Id {
        if left == Schema::ANY || right == Schema::NOTHING || left == right {
            return right;
        } else if right == Schema::ANY || left == Schema::NOTHING || !self.affords(1) {
            return left;
        }
        *self.pair_ids.entry((left, right)).or_insert_with(|| {
            self.pairs.push((left, right));
            self.summaries.push(None);
            self.summaries.len() - 1
        })
    }
}

/// The only list that there is, or else the two merged, or the left one if `merge` declines.
fn merge_lists<T>(
    left: &Option<Arc<[T]>>,
    right: &Option<Arc<[T]>>,
    merge: impl FnOnce(&[T], &[T]) -> Option<Vec<T>>,
) -> Option<Arc<[T]>> {
    let merged = left.as_ref().zip(right.as_ref()).and_then(|(left, right)| merge(left, right));
    merged.map(Arc::from).or_else(|| left.clone()).or_else(|| right.clone())
}
