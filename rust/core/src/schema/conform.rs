//! Walks a call's arguments beside its tool's shapes: mends what has one reading, and says what
//! does not fit. The validator then checks whatever the shapes leave out.

use super::budget::{Budget, steps_for};
use super::decimal::Decimal;
use super::literal::Literal;
use super::problem::{NO_ALTERNATIVE, NOT_LISTED, is_required, missing, path_to};
use super::rule::Id;
use super::shape::Shape;
use super::validate::{Validity, validate};
use super::{Schema, Types, echo};
use crate::json::{Dialect, Edit, Kind, Reader, Value, is_number, is_spelt_as_integer, string};
use crate::only;
use crate::repair::{Repair, Repairs};

/// More problems than this do not help whoever reads the notice.
const MAX_PROBLEMS: usize = 4;
/// Each byte that is filled in costs this many steps, so that a long default cannot multiply.
const STEPS_A_FILLED_BYTE: usize = 4;
/// How many layers of arrays and objects within JSON strings are read. Each costs one more walk.
const MAX_STRING_LAYERS: usize = 3;

#[derive(Debug, Default)]
pub struct Conformed {
    /// Strict JSON text of an object.
    pub json: Vec<u8>,
    pub repairs: Repairs,
    /// Each names a path and what is wrong there.
    pub problems: Vec<String>,
    /// Some problem is with the type or enum of a value that was given.
    pub has_misfit: bool,
    /// The model's own values have the types, enums and required keys that the tool asks for. This
    /// is the evidence that text was meant as a call, so bounds and filled-in values play no part.
    pub fits_as_written: bool,
}

/// The model wrote a schema where values belong.
#[derive(Debug)]
pub struct Echo;

pub fn conform(arguments: Value<'_>, schema: &Schema) -> Result<Conformed, Echo> {
    conform_layers(arguments, schema, MAX_STRING_LAYERS)
}

fn conform_layers(
    mut arguments: Value<'_>,
    schema: &Schema,
    layers: usize,
) -> Result<Conformed, Echo> {
    let mut repairs = Repairs::default();
    if let [shape] = schema.shapes(schema.root)
        && echo::is_foreign_schema(arguments, shape)
    {
        if echo::is_object_schema(arguments, shape) {
            return Err(Echo);
        }
        if let Some(values) = echo::wrapped_values(arguments, shape) {
            repairs.add(Repair::PropertiesWrapper);
            arguments = values;
        }
    }
    let walk = Walk::over(arguments, schema)?;
    if !walk.encoded.is_empty() && layers > 0 {
        let mut json = Vec::new();
        arguments.write(&walk.encoded, &mut json);
        let reader = Reader::read_all(Dialect::Strict, &json);
        if let Some(reader) = reader.filter(|reader| !reader.value(&json).repeats_a_key()) {
            let mut found = conform_layers(reader.value(&json), schema, layers - 1)?;
            found.repairs.merge(repairs);
            found.repairs.add(Repair::ContainerAsString);
            return Ok(found);
        }
    }
    let mut found = walk.found;
    found.repairs.merge(repairs);
    found.fits_as_written = found.problems.is_empty() && walk.fillings.is_empty();
    arguments.write(&walk.edits, &mut found.json);
    if !walk.fillings.is_empty() {
        found.json = filled(&found.json, schema)?;
        found.repairs.add(Repair::Filled);
    }
    if schema.needs_validation {
        add_validity(&mut found, schema);
    }
    Ok(found)
}

/// `json` with the members that a strict tool supplies. They go in by their places in the text,
/// which the other repairs have moved, so the repaired text is walked afresh.
fn filled(json: &[u8], schema: &Schema) -> Result<Vec<u8>, Echo> {
    let reader = Reader::read_all(Dialect::Strict, json).expect("the writer's JSON is strict");
    let arguments = reader.value(json);
    let closing_brace_of = |object: u32| arguments.with_id(object).span().end - 1;
    let mut fillings = Walk::over(arguments, schema)?.fillings;
    fillings.sort_by_key(|filling| closing_brace_of(filling.0));
    let (mut out, mut copied) = (Vec::new(), 0);
    for (object, member) in fillings {
        let closing_brace = closing_brace_of(object);
        out.extend_from_slice(json[copied..closing_brace].trim_ascii_end());
        if !out.ends_with(b"{") {
            out.extend_from_slice(b", ");
        }
        out.extend_from_slice(&member);
        copied = closing_brace;
    }
    out.extend_from_slice(&json[copied..]);
    Ok(out)
}

/// The validator has the last word, but the walk's messages are kept, since it finds several.
fn add_validity(found: &mut Conformed, schema: &Schema) {
    let validity = match Reader::read_all(Dialect::Strict, &found.json) {
        Some(reader) => validate(reader.value(&found.json), schema),
        None => Validity::Invalid("arguments are nested too deeply with their defaults".to_owned()),
    };
    match validity {
        Validity::Valid => found.problems.clear(),
        Validity::Invalid(problem) if found.problems.is_empty() => found.problems.push(problem),
        Validity::Unknown(reason) if schema.is_strict => {
            found.problems.push(format!("the schema cannot be checked in full, since {reason}"));
        }
        Validity::Invalid(_) | Validity::Unknown(_) => {}
    }
}

struct Walk<'a> {
    schema: &'a Schema,
    arguments: Value<'a>,
    /// This pays for choosing among alternatives and for filling in. All else is linear as it is.
    budget: Budget,
    edits: Vec<(u32, Edit)>,
    /// The strings that spell the array or object which belongs in their place.
    encoded: Vec<(u32, Edit)>,
    /// Each is an object's id and the text of a member to add to it.
    fillings: Vec<(u32, Vec<u8>)>,
    found: Conformed,
}

impl<'a> Walk<'a> {
    fn over(arguments: Value<'a>, schema: &'a Schema) -> Result<Self, Echo> {
        let mut walk = Self {
            schema,
            arguments,
            budget: Budget::for_arguments(arguments.span().len()),
            edits: Vec::new(),
            encoded: Vec::new(),
            fillings: Vec::new(),
            found: Conformed::default(),
        };
        walk.value(arguments, schema.root)?;
        Ok(walk)
    }

    fn wants_problems(&self) -> bool {
        self.found.problems.len() < MAX_PROBLEMS
    }

    /// `what` gives the text that follows the path of `value`.
    fn problem(&mut self, value: Value<'_>, what: impl FnOnce() -> String) {
        if self.wants_problems() {
            self.found.problems.push(path_to(self.arguments, value.id(), self.schema) + &what());
        }
    }

    fn misfit(&mut self, value: Value<'_>, what: impl FnOnce() -> String) {
        self.found.has_misfit = true;
        self.problem(value, || format!(" {}", what()));
    }

    fn edit(&mut self, value: Value<'_>, edit: Edit, repair: Repair) {
        self.edits.push((value.id(), edit));
        self.found.repairs.add(repair);
    }

    fn value(&mut self, value: Value<'_>, id: Id) -> Result<(), Echo> {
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
                value.decoded(|container| {
                    if types.allow(Types::of(container)) {
                        let mut json = Vec::new();
                        container.write(&[], &mut json);
                        self.encoded.push((value.id(), Edit::Replace(json)));
                    }
                });
                self.misfit(value, || format!("must be {}", types.describe()));
                return Ok(());
            }
        }
        self.mend_spelling(value, unquoted.map(|(word, _)| word), types);
        match value.kind() {
            Kind::Object => self.object(value, id),
            Kind::Array => self.array(value, id),
            _ => {
                if self.may_compare(value, id) && !self.is_listed(value, unquoted, id) {
                    self.misfit(value, || NOT_LISTED.to_owned());
                }
                Ok(())
            }
        }
    }

    /// Writes a string as the word that it spells `unquoted`, and `2.0` as `2` where `types` have
    /// no fraction. `value` is of one of them, or is once it is unquoted.
    fn mend_spelling(&mut self, value: Value<'_>, unquoted: Option<&[u8]>, types: Types) {
        let number = unquoted.or_else(|| (value.kind() == Kind::Number).then(|| value.token()));
        let integer = number
            .filter(|&it| !types.allow(Types::NUMBER) && !is_spelt_as_integer(it) && is_number(it))
            .and_then(|number| Decimal::parse(number).integer_text());
        if let Some(word) = unquoted {
            let json = integer.unwrap_or_else(|| word.to_vec());
            self.edit(value, Edit::Replace(json), Repair::Unquoted);
        } else if let Some(integer) = integer {
            self.edit(value, Edit::Replace(integer), Repair::WholeNumber);
        }
    }

    /// Pays for comparing `value` with each shape of `id` but the first, if that can be afforded.
    fn may_compare(&mut self, value: Value<'_>, id: Id) -> bool {
        let further = self.schema.shapes(id).len().saturating_sub(1);
        let is_container = matches!(value.kind(), Kind::Array | Kind::Object);
        let steps = if is_container { 1 } else { steps_for(value.token()) };
        self.budget.spend(further * steps).is_ok()
    }

    /// Whether some shape of `id` takes this scalar, as it is or `unquoted`.
    fn is_listed(&self, value: Value<'_>, unquoted: Option<(&[u8], Types)>, id: Id) -> bool {
        let literal =
            || unquoted.map_or_else(|| Literal::of(value), |(word, _)| Literal::of_word(word));
        let found = unquoted.map_or_else(|| Types::of(value), |(_, found)| found);
        self.allowing(id, found)
            .any(|shape| shape.values.as_deref().is_none_or(|listed| literal().is_among(listed)))
    }

    fn allowing(&self, id: Id, found: Types) -> impl Iterator<Item = &'a Shape> + use<'a> {
        self.schema.shapes(id).iter().filter(move |shape| shape.types.allow(found))
    }

    fn array(&mut self, array: Value<'_>, id: Id) -> Result<(), Echo> {
        let shape = self.may_compare(array, id).then(|| only(self.allowing(id, Types::ARRAY)));
        let Some(shape) = shape.flatten() else { return Ok(()) };
        array.items().enumerate().try_for_each(|(index, item)| self.value(item, shape.item(index)))
    }

    fn object(&mut self, object: Value<'_>, id: Id) -> Result<(), Echo> {
        let Some(shape) = self.shape_of(object, id) else { return Ok(()) };
        if shape.properties.is_some() && echo::is_object_schema(object, shape) {
            return Err(Echo);
        }
        for (key, member) in object.members() {
            let is_unwanted_null = member.kind() == Kind::Null
                && shape.property(key).is_some_and(|id| !self.schema.types(id).allow(Types::NULL));
            if is_unwanted_null && !shape.requires(key) {
                self.edit(member, Edit::Drop, Repair::NullDropped);
            } else if is_unwanted_null && self.fill(object, shape, key) {
                self.edit(member, Edit::Drop, Repair::Filled);
            } else {
                self.value(member, shape.member(key))?;
            }
        }
        if self.wants_problems() && !has_required(object, shape) {
            for key in missing(shape.required(), object) {
                if !self.fill(object, shape, key) {
                    self.problem(object, || is_required(key));
                }
            }
        }
        Ok(())
    }

    /// The JSON that a strict tool takes for `key` where the model gives none: its default, or else
    /// null where the schema names that type.
    fn filling(&self, shape: &Shape, key: &[u8]) -> Option<&'a [u8]> {
        let shapes = &self.schema.shapes[shape.property(key).filter(|_| self.schema.is_strict)?];
        let allows_null = shapes.types.allow(Types::NULL);
        let default = shapes.default.as_deref().filter(|&text| text != b"null" || allows_null);
        default.or((allows_null && shapes.types != Types::ANY).then_some(b"null"))
    }

    /// Adds `key` to `object`, and says whether it could.
    fn fill(&mut self, object: Value<'_>, shape: &Shape, key: &[u8]) -> bool {
        let Some(value) = self.filling(shape, key) else { return false };
        let mut member = Vec::new();
        let is_afforded =
            self.budget.spend((key.len() + value.len()) * STEPS_A_FILLED_BYTE).is_ok();
        if is_afforded {
            string::write(key, &mut member);
            self.fillings.push((object.id(), [&member[..], b": ", value].concat()));
        }
        is_afforded
    }

    /// The one shape that `object` is meant to have, going by its keys and scalar values alone.
    fn shape_of(&mut self, object: Value<'_>, id: Id) -> Option<&'a Shape> {
        self.may_compare(object, id).then_some(())?;
        if let Some(shape) = only(self.allowing(id, Types::OBJECT)) {
            return Some(shape);
        }
        let (mut complete, mut incomplete) = (Vec::new(), Vec::new());
        for shape in self.allowing(id, Types::OBJECT) {
            if !self.has_tags_of(object, shape)? {
                continue;
            } else if has_required(object, shape) {
                complete.push(shape);
            } else if self.schema.is_strict {
                shape
                    .required()
                    .iter()
                    .try_for_each(|key| self.budget.spend(steps_for(key)))
                    .ok()?;
                if missing(shape.required(), object).all(|key| self.filling(shape, key).is_some()) {
                    incomplete.push(shape);
                }
            }
        }
        let likely = if complete.is_empty() { incomplete } else { complete };
        if likely.is_empty() {
            self.misfit(object, || NO_ALTERNATIVE.to_owned());
        }
        only(likely.into_iter())
    }

    /// Whether each member for which `shape` lists values has one. `None` if that costs too much.
    fn has_tags_of(&mut self, object: Value<'_>, shape: &Shape) -> Option<bool> {
        for (key, member) in object.members() {
            let id = shape.member(key);
            let is_scalar = !matches!(member.kind(), Kind::Object | Kind::Array);
            self.budget.spend(steps_for(key)).ok().filter(|()| self.may_compare(member, id))?;
            if self.schema.shapes(id).iter().all(|shape| shape.values.is_some()) {
                self.budget.spend(if is_scalar { steps_for(member.token()) } else { 0 }).ok()?;
                if !(is_scalar && self.is_listed(member, None, id)) {
                    return Some(false);
                }
            }
        }
        Some(true)
    }
}

/// `object` has no key twice.
fn has_required(object: Value<'_>, shape: &Shape) -> bool {
    object.members().filter(|(key, _)| shape.requires(key)).count() == shape.required().len()
}

/// The contents and type of a string that spells a number or a boolean.
fn unquote<'a>(value: Value<'a>) -> Option<(&'a [u8], Types)> {
    let token = (value.kind() == Kind::String).then(|| value.token())?;
    match &token[1..token.len() - 1] {
        b"true" | b"True" => Some((b"true", Types::BOOLEAN)),
        b"false" | b"False" => Some((b"false", Types::BOOLEAN)),
        number if is_number(number) => Some((number, Types::of_number(number))),
        _ => None,
    }
}
