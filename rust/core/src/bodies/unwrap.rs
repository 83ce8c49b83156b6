//! Finds the arguments when a model has wrapped them a second time.

use crate::formats::Role;
use crate::json::{Kind, Value};
use crate::only;
use crate::tools::{Offered, Toolset};

/// The value that may hold the real arguments, if `arguments` is `{"arguments": …}` or a whole
/// envelope once more, and the tool has no parameter that would explain that.
pub fn wrapped_value<'a>(arguments: Value<'a>, tool: Offered<'_>) -> Option<Value<'a>> {
    let schema = tool.schema();
    let repeats_name = |(key, value): &(&[u8], Value<'_>)| {
        *key == b"name" && value.text().is_some_and(|name| *name == *tool.name)
    };
    let (key, inner) = only(arguments.members().filter(|member| !repeats_name(member)))?;
    let is_wrapper = Role::of(key).is_arguments() || key == b"kwargs" || key == tool.name;
    (is_wrapper && !schema.declares(key) && schema.lists_parameters())
        .then(|| wrapped_value(inner, tool).unwrap_or(inner))
}

/// Whether `arguments` is really the envelope of a call to some other tool than `tool`.
pub fn names_another_tool(arguments: Value<'_>, tool: Offered<'_>, tools: &Toolset) -> bool {
    let is_other = |name: &[u8]| name != tool.name && tools.get(name).is_some();
    arguments.members().any(|(key, _)| Role::of(key).is_arguments() && !tool.schema().declares(key))
        && arguments.get("name").and_then(Value::text).is_some_and(|name| is_other(&name))
}

/// Whether arguments that begin with this member may turn out to be wrapped, in this way or under
/// `properties`. `value` is `None` while it is unfinished.
pub fn may_begin_wrapper(key: &[u8], value: Option<Value<'_>>, tool: Offered<'_>) -> bool {
    let may_be_name =
        || value.is_none_or(|value| value.text().is_some_and(|name| *name == *tool.name));
    let schema = tool.schema();
    schema.lists_parameters() && (!schema.declares(key) || key == b"name" && may_be_name())
}

/// Whether `value` is an object of nothing but the tool's parameters.
pub fn holds_only_parameters(value: Value<'_>, tool: Offered<'_>) -> bool {
    value.kind() == Kind::Object && value.members().all(|(key, _)| tool.schema().declares(key))
}
