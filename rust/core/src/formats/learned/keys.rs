//! What the keys of a JSON envelope stand for.

use crate::json::{Dialect, Kind, Reader};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Name,
    /// Some prompts teach this key for the arguments.
    UsualArguments,
    Arguments,
    /// It says nothing about the call.
    Ignored,
    Other,
}

impl Role {
    #[inline]
    pub fn of(key: &[u8]) -> Self {
        match key {
            b"name" | b"tool" | b"tool_name" | b"function" | b"action" => Self::Name,
            b"arguments" | b"parameters" => Self::UsualArguments,
            b"params" | b"args" | b"input" | b"action_input" => Self::Arguments,
            b"id" | b"call_id" | b"tool_call_id" | b"type" => Self::Ignored,
            _ => Self::Other,
        }
    }

    pub fn is_arguments(self) -> bool {
        matches!(self, Self::UsualArguments | Self::Arguments)
    }
}

/// The keys to which a learned format gives a role that they do not always have.
#[derive(Debug, Default)]
pub struct EnvelopeKeys(Vec<(Vec<u8>, Role)>);

impl EnvelopeKeys {
    pub const NONE: &Self = &Self(Vec::new());

    #[inline]
    pub fn role(&self, key: &[u8]) -> Role {
        self.0.iter().find(|(ours, _)| ours == key).map_or_else(|| Role::of(key), |&(_, role)| role)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys of the object in the pattern `call` that holds its name and its arguments, and the
    /// text on each side of that object.
    pub(super) fn find(call: &str) -> Option<(&str, Self, &str)> {
        if call.matches("{name}").count() > 1 {
            return None;
        }
        let arguments = call.find("{arguments}")?;
        let starts = call[..arguments].rmatch_indices('{').map(|(start, _)| start);
        let ends = || call[arguments..].match_indices('}').map(|(at, _)| arguments + at + 1);
        starts.flat_map(|start| ends().map(move |end| (start, end))).find_map(|(start, end)| {
            Some((&call[..start], Self::of(&call[start..end])?, &call[end..]))
        })
    }

    fn of(object: &str) -> Option<Self> {
        let filled = object.replace("{arguments}", "\"{arguments}\"");
        let filled = filled.replace("{index}", "0").replace("{number}", "1");
        let reader = Reader::read_all(Dialect::Json, filled.as_bytes())?;
        let object =
            Some(reader.value(filled.as_bytes())).filter(|it| it.kind() == Kind::Object)?;
        let roles = object.members().map(|(key, value)| match value {
            _ if value.is_text("{name}") => (key.to_vec(), Role::Name),
            _ if value.is_text("{arguments}") => (key.to_vec(), Role::UsualArguments),
            _ => (key.to_vec(), Role::Ignored),
        });
        let mut keys: Vec<_> = roles.collect();
        let has = |wanted: Role| keys.iter().any(|&(_, role)| role == wanted);
        (has(Role::Name) && has(Role::UsualArguments)).then_some(())?;
        keys.retain(|(key, role)| Role::of(key) != *role);
        Some(Self(keys))
    }
}
