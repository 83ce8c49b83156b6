//! Finds the arguments when a model has wrapped them a second time.

use super::envelope::is_arguments_key;
use crate::json::{Kind, Value};
use crate::only;
use crate::tools::Offered;

/// The value that may hold the real arguments, if `arguments` is `{"arguments": …}` or a whole
/// envelope once more, and the tool has no parameter that would explain that.
pub fn wrapped_value<'a>(arguments: Value<'a>, tool: Offered<'_>) -> Option<Value<'a>> {
    let schema = tool.schema();
    let repeats_name = |(key, value): &(&[u8], Value<'_>)| {
        *key == b"name" && value.text().is_some_and(|name| *name == *tool.name)
    };
    let (key, inner) = only(arguments.members().filter(|member| !repeats_name(member)))?;
    let is_wrapper = is_arguments_key(key) || key == b"kwargs" || key == tool.name;
    (is_wrapper && !schema.declares(key) && schema.lists_parameters())
        .then(|| wrapped_value(inner, tool).unwrap_or(inner))
}

/// Whether `value` is an object of nothing but the tool's parameters.
pub fn holds_only_parameters(value: Value<'_>, tool: Offered<'_>) -> bool {
    value.kind() == Kind::Object && value.members().all(|(key, _)| tool.schema().declares(key))
}
