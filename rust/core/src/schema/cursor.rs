//! A place in a schema, from which the reader of nested elements learns what type to expect.

use super::literal::Literal;
use super::rule::Id;
use super::shape::Shape;
use super::{Schema, Types};
use crate::only;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    /// The subschema here. `None` if there is none, or if alternatives disagree.
    place: Option<(&'a Schema, Id)>,
    types: Types,
}

impl Schema {
    /// The place of the arguments as a whole.
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { place: Some((self, self.root)), types: Types::OBJECT }
    }
}

impl<'a> Cursor<'a> {
    /// A place of which nothing is known.
    pub const ANY: Self = Self { place: None, types: Types::ANY };

    pub fn types(self) -> Types {
        self.types
    }

    pub fn may_be_array(self) -> bool {
        self.types.allow(Types::ARRAY)
    }

    pub fn may_be_object(self) -> bool {
        self.types.allow(Types::OBJECT)
    }

    pub fn may_be_string(self) -> bool {
        self.types.allow(Types::STRING)
    }

    pub fn is_only_string(self) -> bool {
        self.types.or(Types::NULL) == Types::STRING.or(Types::NULL)
    }

    pub fn may_be_fraction(self) -> bool {
        self.types.allow(Types::NUMBER)
    }

    pub fn may_be_boolean(self) -> bool {
        self.types.allow(Types::BOOLEAN)
    }

    pub fn may_be_null(self) -> bool {
        self.types.allow(Types::NULL)
    }

    /// Whether the only strings allowed are listed, and `text` is not among them.
    pub fn rules_out_string(self, text: &[u8]) -> bool {
        let is_absent = |listed: &[Literal<'_>]| !Literal::String(text.into()).is_among(listed);
        self.place.is_some()
            && self.shapes(Types::STRING).all(|it| it.values.as_deref().is_some_and(is_absent))
    }

    /// Whether the value may be an array or an object, and may not be a string.
    pub fn is_only_container(self) -> bool {
        !self.types.allow(Types::STRING) && (self.may_be_array() || self.may_be_object())
    }

    pub fn declares(self, key: &[u8]) -> bool {
        self.shapes(Types::OBJECT).any(|shape| shape.property(key).is_some())
    }

    /// The place of the value of `key`. An unknown key may have any value.
    pub fn member(self, key: &[u8]) -> Self {
        let declared = self.shapes(Types::OBJECT).filter_map(|shape| shape.property(key));
        let others = || self.any_of(self.shapes(Types::OBJECT).map(|shape| shape.others));
        self.any_of(declared).or_else(others).unwrap_or(Self::ANY)
    }

    pub fn item(self, index: usize) -> Self {
        self.any_of(self.shapes(Types::ARRAY).map(|shape| shape.item(index))).unwrap_or(Self::ANY)
    }

    /// As `member`, but `None` where alternatives make the answer depend on the other members.
    pub fn sole_member(self, key: &[u8]) -> Option<Self> {
        self.in_sole_shape(Types::OBJECT, |shape| shape.member(key))
    }

    pub fn sole_item(self, index: usize) -> Option<Self> {
        self.in_sole_shape(Types::ARRAY, |shape| shape.item(index))
    }

    fn in_sole_shape(self, types: Types, id_in: impl Fn(&Shape) -> Id) -> Option<Self> {
        let ((schema, _), id) = (self.place?, id_in(only(self.shapes(types))?));
        Some(Self { place: Some((schema, id)), types: schema.types(id) })
    }

    fn shapes(self, types: Types) -> impl Iterator<Item = &'a Shape> {
        let shapes = self.place.map_or(&[][..], |(schema, id)| schema.shapes(id));
        shapes.iter().filter(move |shape| shape.types.allow(types))
    }

    /// `None` if there are no `ids`.
    fn any_of(self, mut ids: impl Iterator<Item = Id>) -> Option<Self> {
        let ((schema, _), first) = (self.place?, ids.next()?);
        let mut cursor = Self { place: Some((schema, first)), types: schema.types(first) };
        for other in ids.filter(|&id| id != first) {
            cursor = Self { place: None, types: cursor.types.or(schema.types(other)) };
        }
        Some(if cursor.types == Types::NONE { Self::ANY } else { cursor })
    }
}
