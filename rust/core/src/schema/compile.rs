//! Reads JSON Schema into [`Rule`]s, each subschema once. Drafts 4 to 2020-12 are read alike.

use std::cmp::Ordering::{self, Greater, Less};
use std::collections::HashMap;
use std::sync::Arc;

use super::budget::Budget;
use super::decimal::Decimal;
use super::format::Format;
use super::literal::Literal;
use super::reference::references_stand_alone;
use super::rule::{Id, Members, Name, Named, Number, Rule, Subschema};
use super::{References, Schema, Types, is_reference_keyword};
use crate::json::{Kind, Value};

const MALFORMED: &str = "a keyword has a value that JSON Schema does not allow";
const UNRESOLVED: &str = "a reference leads outside the schema, or nowhere";

/// The subschemas, and the id of the root among them.
pub fn compile(source: Option<Value<'_>>, is_strict: bool) -> (Vec<Subschema>, Id) {
    let subschemas = vec![Subschema::default(), only(Rule::Type(Types::NONE))];
    let Some(source) = source else { return (subschemas, Schema::ANY) };
    let mut compiler = Compiler {
        references: References::new(source),
        subschemas,
        ids: HashMap::new(),
        queue: Vec::new(),
        copies: Budget::new(2 * source.token().len()),
        is_strict,
        references_stand_alone: references_stand_alone(source),
    };
    let root = compiler.id(source);
    while let Some((id, schema)) = compiler.queue.pop() {
        compiler.subschemas[id] = compiler.subschema(schema);
    }
    (compiler.subschemas, root)
}

fn only(rule: Rule) -> Subschema {
    Subschema { rules: vec![rule], ..Subschema::default() }
}

struct Compiler<'a> {
    references: References<'a>,
    subschemas: Vec<Subschema>,
    ids: HashMap<u32, Id>,
    /// Subschemas that have an id and no rules yet. With a queue, recursive schemas end.
    queue: Vec<(Id, Value<'a>)>,
    /// The bytes of enums and defaults that may still be copied. A reference can point into one,
    /// whose parts would then be copied again at each level.
    copies: Budget,
    is_strict: bool,
    references_stand_alone: bool,
}

/// The keywords of one subschema whose meaning depends on others.
#[derive(Default)]
struct Related {
    members: Option<Box<Members>>,
    first_items: Option<Arc<[Id]>>,
    items: Option<Id>,
    /// This applies only where `items` is a list.
    additional_items: Option<Id>,
    contains: Option<Id>,
    min_contains: Option<usize>,
    max_contains: Option<usize>,
    condition: Option<Id>,
    then: Option<Id>,
    otherwise: Option<Id>,
    /// Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag beside it.
    exclusive_sides: Vec<Ordering>,
}

impl<'a> Compiler<'a> {
    fn id(&mut self, schema: Value<'a>) -> Id {
        match schema.kind() {
            Kind::Bool if !schema.is_true() => Schema::NOTHING,
            Kind::Bool => Schema::ANY,
            _ => *self.ids.entry(schema.id()).or_insert_with(|| {
                self.queue.push((self.subschemas.len(), schema));
                self.subschemas.push(Subschema::default());
                self.subschemas.len() - 1
            }),
        }
    }

    fn subschema(&mut self, schema: Value<'a>) -> Subschema {
        if schema.kind() != Kind::Object {
            return only(Rule::Unsupported(MALFORMED));
        }
        let only_reference = self.references_stand_alone && schema.get("$ref").is_some();
        let (mut compiled, mut related) = (Subschema::default(), Related::default());
        for (keyword, value) in schema.members() {
            match keyword {
                b"nullable" => compiled.is_nullable = value.is_true(),
                b"default" if self.is_strict && self.may_copy(value) => {
                    compiled.default = Some(value.token().into());
                }
                _ if only_reference && keyword != b"$ref" => {}
                // Generators write null for a keyword that was not set.
                _ if value.kind() == Kind::Null && keyword != b"const" => {}
                _ => match self.keyword(keyword, value, &mut related) {
                    Ok(rule) => compiled.rules.extend(rule),
                    Err(reason) => compiled.rules.push(Rule::Unsupported(reason)),
                },
            }
        }
        // OpenAI's strict mode spells an optional enum with null among its types, not its values.
        let lists_null = |types: Value<'_>| types.items().any(|name| name.is_text("null"));
        compiled.is_nullable |=
            schema.get("enum").and_then(|_| schema.get("type")).is_some_and(lists_null);
        related.add_to(&mut compiled.rules);
        compiled.rules.sort_by_key(Rule::rank);
        compiled
    }

    /// The rule that a keyword makes by itself, if any. An error says why it cannot be applied.
    fn keyword(
        &mut self,
        keyword: &[u8],
        value: Value<'a>,
        related: &mut Related,
    ) -> Result<Option<Rule>, &'static str> {
        let bound = |forbidden, is_exclusive| {
            number(value).map(|limit| Rule::Bound { limit, forbidden, is_exclusive })
        };
        let size = |of, forbidden| count(value).map(|limit| Rule::Size { of, limit, forbidden });
        Ok(Some(match keyword {
            b"type" => Rule::Type(types(value)?),
            b"enum" => self.literals(value, of_kind(value, Kind::Array)?.items())?,
            b"const" => self.literals(value, std::iter::once(value))?,
            b"required" => required(value)?,
            b"minimum" => bound(Less, false)?,
            b"maximum" => bound(Greater, false)?,
            b"exclusiveMinimum" if value.kind() != Kind::Bool => bound(Less, true)?,
            b"exclusiveMaximum" if value.kind() != Kind::Bool => bound(Greater, true)?,
            b"multipleOf" => Rule::MultipleOf(
                number(value)
                    .ok()
                    .filter(|divisor| divisor.value.is_positive())
                    .ok_or(MALFORMED)?,
            ),
            b"minLength" => size(Types::STRING, Less)?,
            b"maxLength" => size(Types::STRING, Greater)?,
            b"minItems" => size(Types::ARRAY, Less)?,
            b"maxItems" => size(Types::ARRAY, Greater)?,
            b"minProperties" => size(Types::OBJECT, Less)?,
            b"maxProperties" => size(Types::OBJECT, Greater)?,
            b"pattern" => Rule::Pattern(value.text().ok_or(MALFORMED)?.into()),
            b"format" if self.is_strict => {
                return Ok(Format::named(&value.text().ok_or(MALFORMED)?).map(Rule::Format));
            }
            b"uniqueItems" if of_kind(value, Kind::Bool)?.is_true() => Rule::UniqueItems,
            b"propertyNames" => Rule::PropertyNames(self.id(value)),
            b"dependencies" | b"dependentRequired" | b"dependentSchemas" => {
                Rule::Dependent(self.named(value, Self::dependency)?)
            }
            b"allOf" => Rule::AllOf(self.list(value)?.into()),
            b"anyOf" if value.size() > 1 => Rule::AnyOf(self.list(value)?.into()),
            b"oneOf" if value.size() > 1 => Rule::OneOf(self.list(value)?.into()),
            b"anyOf" | b"oneOf" => return Err(MALFORMED),
            b"not" => Rule::Not(self.id(value)),
            b"unevaluatedItems" => Rule::Unevaluated(Types::ARRAY, self.id(value)),
            b"unevaluatedProperties" => Rule::Unevaluated(Types::OBJECT, self.id(value)),
            _ if is_reference_keyword(keyword) => {
                if keyword != b"$ref" && self.references.embeds_resources() {
                    return Err("a dynamic reference may lead to one of several schemas");
                }
                let target = self.references.resolve(value).ok_or(UNRESOLVED)?;
                Rule::AllOf([self.id(target)].into())
            }
            _ => return self.related_keyword(keyword, value, related).map(|()| None),
        }))
    }

    fn related_keyword(
        &mut self,
        keyword: &[u8],
        value: Value<'a>,
        related: &mut Related,
    ) -> Result<(), &'static str> {
        match keyword {
            b"properties" => related.members().named = Some(self.named(value, Self::id)?),
            b"patternProperties" => {
                related.members().patterns = self.named(value, Self::id)?.to_vec()
            }
            b"additionalProperties" => related.members().others = Some(self.id(value)),
            b"items" if value.kind() != Kind::Array => related.items = Some(self.id(value)),
            b"items" | b"prefixItems" => related.first_items = Some(self.list(value)?.into()),
            b"additionalItems" => related.additional_items = Some(self.id(value)),
            b"contains" => related.contains = Some(self.id(value)),
            b"minContains" => related.min_contains = Some(count(value)?),
            b"maxContains" => related.max_contains = Some(count(value)?),
            b"if" => related.condition = Some(self.id(value)),
            b"then" => related.then = Some(self.id(value)),
            b"else" => related.otherwise = Some(self.id(value)),
            b"exclusiveMinimum" if value.is_true() => related.exclusive_sides.push(Less),
            b"exclusiveMaximum" if value.is_true() => related.exclusive_sides.push(Greater),
            _ => {}
        }
        Ok(())
    }

    fn may_copy(&mut self, value: Value<'_>) -> bool {
        self.copies.spend(value.token().len()).is_ok()
    }

    /// The rule that allows only `values`, which are all within `source`.
    fn literals(
        &mut self,
        source: Value<'a>,
        values: impl Iterator<Item = Value<'a>> + Clone,
    ) -> Result<Rule, &'static str> {
        if !self.may_copy(source) {
            return Err("references lead into an enum");
        }
        let mut literals: Vec<_> = values.clone().map(Literal::copy_of).collect();
        literals.sort_unstable();
        Ok(Rule::Enum(literals.into(), values.map(Types::of).fold(Types::NONE, Types::or)))
    }

    fn list(&mut self, list: Value<'a>) -> Result<Vec<Id>, &'static str> {
        Ok(of_kind(list, Kind::Array)?.items().map(|part| self.id(part)).collect())
    }

    fn named(
        &mut self,
        object: Value<'a>,
        id_of: fn(&mut Self, Value<'a>) -> Id,
    ) -> Result<Named, &'static str> {
        let members = of_kind(object, Kind::Object)?.members();
        let mut named: Vec<_> =
            members.map(|(key, part)| (key.into(), id_of(self, part))).collect();
        named.sort_unstable();
        Ok(named.into())
    }

    /// A dependency is a subschema, or a list of the names that are then required.
    fn dependency(&mut self, dependency: Value<'a>) -> Id {
        if dependency.kind() != Kind::Array {
            return self.id(dependency);
        }
        self.subschemas.push(only(required(dependency).unwrap_or_else(Rule::Unsupported)));
        self.subschemas.len() - 1
    }
}

impl Related {
    fn members(&mut self) -> &mut Members {
        self.members.get_or_insert_default()
    }

    fn add_to(self, rules: &mut Vec<Rule>) {
        for rule in rules.iter_mut() {
            if let Rule::Bound { forbidden, is_exclusive, .. } = rule {
                *is_exclusive |= self.exclusive_sides.contains(forbidden);
            }
        }
        rules.extend(self.members.map(Rule::Members));
        if self.first_items.is_some() || self.items.is_some() {
            let rest = self.items.or(self.additional_items);
            rules.push(Rule::Items { first: self.first_items.unwrap_or_default(), rest });
        }
        rules.extend(self.contains.map(|wanted| Rule::Contains {
            wanted,
            least: self.min_contains.unwrap_or(1),
            most: self.max_contains.unwrap_or(usize::MAX),
        }));
        rules.extend(self.condition.map(|condition| Rule::If {
            condition,
            then: self.then.unwrap_or(Schema::ANY),
            otherwise: self.otherwise.unwrap_or(Schema::ANY),
        }));
    }
}

fn of_kind(value: Value<'_>, kind: Kind) -> Result<Value<'_>, &'static str> {
    if value.kind() == kind { Ok(value) } else { Err(MALFORMED) }
}

fn types(names: Value<'_>) -> Result<Types, &'static str> {
    let is_known = |name| Types::declared(name) != Types::ANY;
    match names.items().map(Types::declared).reduce(Types::or) {
        Some(types) if names.items().all(is_known) => Ok(types),
        None if is_known(names) => Ok(Types::declared(names)),
        _ => Err("a type is not one of JSON Schema's"),
    }
}

fn required(names: Value<'_>) -> Result<Rule, &'static str> {
    let names = of_kind(names, Kind::Array)?.items().map(|name| name.text().map(Name::from));
    let mut names = names.collect::<Option<Vec<_>>>().ok_or(MALFORMED)?;
    names.sort_unstable();
    names.dedup();
    Ok(Rule::Required(names.into()))
}

fn number(value: Value<'_>) -> Result<Box<Number>, &'static str> {
    let token = of_kind(value, Kind::Number)?.token();
    let text = String::from_utf8_lossy(token).into_owned();
    Ok(Box::new(Number { value: Decimal::parse(token), text }))
}

fn count(value: Value<'_>) -> Result<usize, &'static str> {
    number(value)?.value.as_count().ok_or(MALFORMED)
}
