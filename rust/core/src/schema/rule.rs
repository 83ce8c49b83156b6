//! A compiled schema: each subschema is a list of rules, and refers to others by number.

use std::cmp::Ordering;
use std::sync::Arc;

use super::Types;
use super::decimal::Decimal;
use super::format::Format;
use super::literal::Literal;
use crate::input::find_sorted;

/// Identifies a subschema within its [`Schema`](super::Schema).
pub type Id = usize;

/// A property's name. Lists are shared, so that using one in many places costs nothing.
pub type Name = Arc<[u8]>;

/// Subschemas by the name of a property, sorted by it.
pub type Named = Arc<[(Name, Id)]>;

pub fn find_named(named: &[(Name, Id)], key: &[u8]) -> Option<Id> {
    find_sorted(named, |entry| &entry.0, key).map(|entry| entry.1)
}

#[derive(Debug, Default)]
pub struct Subschema {
    pub rules: Vec<Rule>,
    /// Null is allowed whatever the rules say. This is OpenAPI's `nullable`, which tools made from
    /// such descriptions keep.
    pub is_nullable: bool,
    /// The JSON text of `default`, in a strict schema.
    pub default: Option<Arc<[u8]>>,
}

#[derive(Debug)]
pub enum Rule {
    Type(Types),
    /// The sorted values of `enum` or `const`, and their types.
    Enum(Arc<[Literal<'static>]>, Types),
    /// The names are sorted and distinct.
    Required(Arc<[Name]>),
    /// A number must not lie on this side of the limit.
    Bound {
        limit: Box<Number>,
        forbidden: Ordering,
        is_exclusive: bool,
    },
    MultipleOf(Box<Number>),
    /// The number of characters, items or properties must not lie on this side of the limit.
    Size {
        of: Types,
        limit: usize,
        forbidden: Ordering,
    },
    Pattern(Box<[u8]>),
    Format(&'static Format),
    UniqueItems,
    Members(Box<Members>),
    PropertyNames(Id),
    /// What an object must satisfy if it has each of these properties.
    Dependent(Named),
    /// The subschemas of an array's first items, and of the rest.
    Items {
        first: Arc<[Id]>,
        rest: Option<Id>,
    },
    Contains {
        wanted: Id,
        least: usize,
        most: usize,
    },
    /// A reference is a list of one.
    AllOf(Box<[Id]>),
    AnyOf(Box<[Id]>),
    OneOf(Box<[Id]>),
    Not(Id),
    If {
        condition: Id,
        then: Id,
        otherwise: Id,
    },
    /// This applies to the children of an array or an object that no other rule has applied to.
    Unevaluated(Types, Id),
    /// A keyword that cannot be applied, and why not.
    Unsupported(&'static str),
}

impl Rule {
    /// Rules are applied in this order. Those that look at the value alone come first, so that a
    /// wrong alternative is given up before its children are visited.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Type(_) => 0,
            Self::Enum(..) | Self::Required(_) | Self::Bound { .. } | Self::Size { .. } => 1,
            Self::Unevaluated(..) => 3,
            _ => 2,
        }
    }
}

/// `properties`, `patternProperties` and `additionalProperties`, which depend on one another.
#[derive(Debug, Default)]
pub struct Members {
    pub named: Option<Named>,
    pub patterns: Vec<(Name, Id)>,
    pub others: Option<Id>,
}

/// A number in a schema, with its text for messages.
#[derive(Debug)]
pub struct Number {
    pub value: Decimal,
    pub text: String,
}
