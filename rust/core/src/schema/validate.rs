//! Full JSON Schema validation, which counts its steps and stops when its budget is spent.

use std::collections::HashSet;

use super::budget::{Budget, Exhausted, steps_for};
use super::decimal::Decimal;
use super::literal::Literal;
use super::problem::describe_broken;
use super::regex::Patterns;
use super::rule::{Id, Members, Name, Rule, find_named};
use super::{Schema, Types, idna};
use crate::input::{find_sorted, is_continuation};
use crate::json::{Kind, Value};

/// How many subschemas may apply within one another. This is three for each level that arguments
/// can have, and it ends a cycle of references.
const MAX_NESTING: usize = 384;
const TOO_DEEP: &str = "it applies more than 384 subschemas within one another";
const TOO_COSTLY: &str = "it takes more than 200,000 steps, and 64 for each byte of the arguments";

pub enum Validity {
    Valid,
    /// The first thing that is wrong, with its path and without the value.
    Invalid(String),
    /// Nothing was found wrong, but not all could be checked, for this reason.
    Unknown(&'static str),
}

/// `arguments` needed no repair.
pub fn validate(arguments: Value<'_>, schema: &Schema) -> Validity {
    let mut validator = Validator {
        schema,
        budget: Budget::for_arguments(arguments.token().len()),
        patterns: Patterns::new(),
        nesting: 0,
        evaluated: Vec::new(),
        skipped: 0,
        reason_to_skip: "",
    };
    match validator.apply(schema.root, arguments) {
        Ok(()) if validator.skipped == 0 => Validity::Valid,
        Ok(()) => Validity::Unknown(validator.reason_to_skip),
        Err(Stop::Limit(limit)) => Validity::Unknown(limit),
        Err(Stop::Broken(rule, id)) => {
            Validity::Invalid(describe_broken(rule, arguments, id, schema))
        }
    }
}

#[derive(Clone, Copy)]
enum Stop<'s> {
    /// The value with this id breaks the rule.
    Broken(&'s Rule, u32),
    Limit(&'static str),
}

impl From<Exhausted> for Stop<'_> {
    fn from(_: Exhausted) -> Self {
        Self::Limit(TOO_COSTLY)
    }
}

type Outcome<'s, T = ()> = Result<T, Stop<'s>>;

/// What came of trying a subschema that a value need not satisfy.
enum Trial<'s> {
    Passed,
    /// It passed, but a rule was skipped that might have failed it.
    Unsure,
    Failed(&'s Rule, u32),
}

struct Validator<'s> {
    schema: &'s Schema,
    budget: Budget,
    patterns: Patterns<'s>,
    nesting: usize,
    /// The ids of the children that a subschema has been applied to, for each value being checked.
    evaluated: Vec<u32>,
    /// How many times a rule could not be applied. Such a rule passes.
    skipped: usize,
    reason_to_skip: &'static str,
}

impl<'s> Validator<'s> {
    fn apply(&mut self, id: Id, value: Value<'_>) -> Outcome<'s> {
        let subschema = &self.schema.subschemas[id];
        let steps_a_rule = if is_container(value) { 1 } else { steps_for(value.token()) };
        self.budget.spend(1 + subschema.rules.len() * steps_a_rule)?;
        if subschema.is_nullable && value.kind() == Kind::Null {
            return Ok(());
        } else if self.nesting == MAX_NESTING {
            return Err(Stop::Limit(TOO_DEEP));
        }
        let (first_evaluated, skipped) = (self.evaluated.len(), self.skipped);
        self.nesting += 1;
        let outcome = subschema.rules.iter().try_for_each(|rule| match *rule {
            // A rule that was skipped might have evaluated any child.
            Rule::Unevaluated(..) if self.skipped > skipped => Ok(()),
            Rule::Unevaluated(of, id) => self.unevaluated(of, id, value, first_evaluated),
            _ => self.rule(rule, value),
        });
        self.nesting -= 1;
        if outcome.is_err() {
            self.evaluated.truncate(first_evaluated);
        }
        outcome
    }

    fn apply_to_child(&mut self, id: Id, child: Value<'_>) -> Outcome<'s> {
        let length = self.evaluated.len();
        self.apply(id, child)?;
        if self.schema.tracks_evaluated {
            // The price keeps this list within a small multiple of the arguments' size.
            self.budget.spend(8)?;
            self.evaluated.truncate(length);
            self.evaluated.push(child.id());
        }
        Ok(())
    }

    fn attempt(&mut self, apply: impl FnOnce(&mut Self) -> Outcome<'s>) -> Outcome<'s, Trial<'s>> {
        let skipped = self.skipped;
        match apply(self) {
            Ok(()) if self.skipped > skipped => Ok(Trial::Unsure),
            Ok(()) => Ok(Trial::Passed),
            Err(Stop::Broken(rule, id)) => {
                self.skipped = skipped;
                Ok(Trial::Failed(rule, id))
            }
            Err(limit) => Err(limit),
        }
    }

    /// Notes that a rule could not be applied, and lets it pass.
    fn skip(&mut self, reason: &'static str) -> bool {
        self.skipped += 1;
        self.reason_to_skip = reason;
        true
    }

    fn rule(&mut self, rule: &'s Rule, value: Value<'_>) -> Outcome<'s> {
        let holds = match rule {
            Rule::Members(members) => return self.members(members, value),
            Rule::Items { first, rest } => {
                let ids = first.iter().copied().chain(rest.iter().copied().cycle());
                return ids.zip(value.items()).try_for_each(|(id, it)| self.apply_to_child(id, it));
            }
            Rule::AllOf(parts) => return parts.iter().try_for_each(|&id| self.apply(id, value)),
            Rule::AnyOf(parts) | Rule::OneOf(parts) => {
                return self.alternatives(rule, parts, value);
            }
            Rule::Dependent(named) => return self.dependents(named, value),
            &Rule::If { condition, then, otherwise } => {
                return match self.attempt(|this| this.apply(condition, value))? {
                    Trial::Passed => self.apply(then, value),
                    Trial::Unsure => Ok(()),
                    Trial::Failed(..) => self.apply(otherwise, value),
                };
            }
            &Rule::Not(id) => !matches!(self.attempt(|this| this.apply(id, value))?, Trial::Passed),
            &Rule::PropertyNames(id) => {
                // A key is the value just before its member.
                let mut keys = value.members().map(|(_, member)| member.with_id(member.id() - 1));
                let trial = self.attempt(|this| keys.try_for_each(|key| this.apply(id, key)))?;
                !matches!(trial, Trial::Failed(..))
            }
            &Rule::Contains { wanted, least, most } => self.contains(wanted, least, most, value)?,
            _ => self.holds(rule, value)?,
        };
        if holds { Ok(()) } else { Err(Stop::Broken(rule, value.id())) }
    }

    /// Whether `value` keeps a rule that has no subschema. This is kept out of the recursive
    /// functions, whose stack frames must stay small.
    #[inline(never)]
    fn holds(&mut self, rule: &'s Rule, value: Value<'_>) -> Result<bool, Exhausted> {
        Ok(match (rule, value.kind()) {
            (Rule::Type(types), _) => types.allow(Types::of(value)),
            (Rule::Enum(values, types), _) => {
                types.allow(Types::of(value)) && self.literal(value)?.is_among(values)
            }
            (Rule::Required(names), Kind::Object) => {
                let mut found = 0;
                for (key, _) in value.members() {
                    self.budget.spend(steps_for(key))?;
                    found += usize::from(find_sorted(names, |name| name, key).is_some());
                }
                found == names.len()
            }
            (Rule::Bound { limit, forbidden, is_exclusive }, Kind::Number) => {
                let side = Decimal::parse(value.token()).cmp(&limit.value);
                side != *forbidden && !(*is_exclusive && side.is_eq())
            }
            (Rule::MultipleOf(divisor), Kind::Number) => {
                self.budget.spend(value.token().len() + 16)?;
                let divides = Decimal::parse(value.token()).is_multiple_of(&divisor.value);
                divides.unwrap_or_else(|| self.skip("a multipleOf has more than 37 digits"))
            }
            (&Rule::Size { of, limit, forbidden }, _) if of == Types::of(value) => {
                let size = size_of(value);
                self.budget.spend(if is_container(value) { size } else { 0 })?;
                size.cmp(&limit) != forbidden
            }
            (Rule::Pattern(pattern), Kind::String) => {
                self.search(pattern, &value.text().unwrap_or_default())?.unwrap_or(true)
            }
            (Rule::Format(format), Kind::String) => {
                let text = value.text().unwrap_or_default();
                format.allows(&text) && (format.name != "hostname" || self.keeps_idna(&text)?)
            }
            (Rule::UniqueItems, Kind::Array) => {
                let items = value.items().map(|item| self.literal(item));
                let mut items = items.collect::<Result<Vec<_>, _>>()?;
                items.sort_unstable();
                items.windows(2).all(|pair| pair[0] != pair[1])
            }
            (Rule::Unsupported(reason), _) => self.skip(reason),
            _ => true,
        })
    }

    fn literal<'v>(&mut self, value: Value<'v>) -> Result<Literal<'v>, Exhausted> {
        self.budget.spend(4 * value.size() + steps_for(value.token()))?;
        Ok(Literal::of(value))
    }

    /// Whether `pattern` matches within `text`, or `None` if it had to be skipped.
    #[inline(never)]
    fn search(&mut self, pattern: &'s [u8], text: &[u8]) -> Result<Option<bool>, Exhausted> {
        self.budget.spend(steps_for(pattern) + steps_for(text))?;
        match self.patterns.get(pattern) {
            Ok(regex) => regex.is_match(&String::from_utf8_lossy(text), &mut self.budget).map(Some),
            Err(reason) => {
                self.skip(reason);
                Ok(None)
            }
        }
    }

    /// Whether each Punycode label of `host` spells an internationalised one.
    fn keeps_idna(&mut self, host: &[u8]) -> Result<bool, Exhausted> {
        for label in idna::decoded_labels(host) {
            let Some(label) = label else { return Ok(false) };
            if self.search(idna::FORBIDDEN.as_bytes(), label.as_bytes())? == Some(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Scalars come first. One of them usually rules out a wrong alternative, and a recursive union
    /// then costs no more than a plain tree.
    fn members(&mut self, members: &'s Members, object: Value<'_>) -> Outcome<'s> {
        for containers in [false, true] {
            for (key, member) in object.members() {
                self.budget.spend(steps_for(key))?;
                if is_container(member) == containers {
                    self.member(members, key, member)?;
                }
            }
        }
        Ok(())
    }

    fn member(&mut self, members: &'s Members, key: &[u8], member: Value<'_>) -> Outcome<'s> {
        let named = members.named.as_ref().and_then(|named| find_named(named, key));
        let mut is_additional = named.is_none();
        for (pattern, id) in &members.patterns {
            let matches = self.search(pattern, key)?;
            is_additional &= matches == Some(false);
            if matches == Some(true) {
                self.apply_to_child(*id, member)?;
            }
        }
        let id = if is_additional { members.others } else { named };
        id.map_or(Ok(()), |id| self.apply_to_child(id, member))
    }

    fn dependents(&mut self, named: &[(Name, Id)], object: Value<'_>) -> Outcome<'s> {
        object.members().try_for_each(|(key, _)| {
            self.budget.spend(steps_for(key))?;
            find_named(named, key).map_or(Ok(()), |id| self.apply(id, object))
        })
    }

    /// Applies `rule`, which is an `anyOf` or a `oneOf` of `parts`.
    fn alternatives(&mut self, rule: &'s Rule, parts: &[Id], value: Value<'_>) -> Outcome<'s> {
        let needs_one = matches!(rule, Rule::OneOf(_));
        let (mut passed, mut unsure, skipped) = (0, 0, self.skipped);
        // Where only one alternative is of the value's type, its fault is the one worth reporting.
        let (mut near_misses, mut near_miss) = (0, None);
        for &id in parts {
            match self.attempt(|this| this.apply(id, value))? {
                Trial::Passed if !needs_one && !self.schema.tracks_evaluated => {
                    // What could not be checked of the other alternatives no longer matters.
                    self.skipped = skipped;
                    return Ok(());
                }
                Trial::Passed => passed += 1,
                Trial::Unsure => unsure += 1,
                Trial::Failed(Rule::Type(_), id) if id == value.id() => {}
                Trial::Failed(broken, id) => {
                    near_misses += 1;
                    near_miss = Some(Stop::Broken(broken, id));
                }
            }
        }
        let broken = Stop::Broken(rule, value.id());
        match passed + unsure {
            0 => Err(near_miss.filter(|_| near_misses == 1).unwrap_or(broken)),
            _ if needs_one && passed > 1 => Err(broken),
            _ => Ok(()),
        }
    }

    fn contains(
        &mut self,
        id: Id,
        least: usize,
        most: usize,
        array: Value<'_>,
    ) -> Outcome<'s, bool> {
        let (mut passed, mut unsure) = (0, 0);
        for item in array.items() {
            match self.attempt(|this| this.apply_to_child(id, item))? {
                Trial::Passed => passed += 1,
                Trial::Unsure => unsure += 1,
                Trial::Failed(..) => {}
            }
        }
        Ok(array.kind() != Kind::Array || passed + unsure >= least && passed <= most)
    }

    /// Applies `id` to the children of `value` that are not in `evaluated`, from `first` on.
    #[inline(never)]
    fn unevaluated(&mut self, of: Types, id: Id, value: Value<'_>, first: usize) -> Outcome<'s> {
        if of != Types::of(value) {
            return Ok(());
        }
        // Each child is listed again below, once, however many subschemas have listed it so far.
        let evaluated: HashSet<u32> = self.evaluated.drain(first..).collect();
        for child in value.items().chain(value.members().map(|(_, member)| member)) {
            let is_done = evaluated.contains(&child.id());
            self.apply_to_child(if is_done { Schema::ANY } else { id }, child)?;
        }
        Ok(())
    }
}

fn is_container(value: Value<'_>) -> bool {
    matches!(value.kind(), Kind::Array | Kind::Object)
}

/// The number of characters, items or properties.
fn size_of(value: Value<'_>) -> usize {
    match value.text() {
        Some(text) => text.iter().filter(|&&byte| !is_continuation(byte)).count(),
        None => value.items().count() + value.members().count(),
    }
}
