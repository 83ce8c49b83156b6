//! Finds the tool that is meant by a name which an endpoint's own parser got slightly wrong.

use super::{Toolset, is_name_byte, without_prefix};
use crate::only;

/// The one offered or `blocked` name that `written` can mean, where it is not itself offered. It may
/// have markup round it, and may lack its namespace.
pub fn meant_name<'a>(
    written: &[u8],
    tools: &'a Toolset,
    blocked: &'a [Vec<u8>],
) -> Option<&'a [u8]> {
    let is_markup = |byte: &u8| b"\"'`<>".contains(byte);
    let written = written.trim_ascii();
    let written = written.strip_prefix(b"\"").unwrap_or(written);
    let (name, markup) =
        written.split_at(written.iter().position(is_markup).unwrap_or(written.len()));
    let name = without_prefix(name.trim_ascii_end());

    let hidden = blocked.iter().map(Vec::as_slice).filter(|name| tools.get(name).is_none());
    let mut known: Vec<_> = tools.iter().map(|tool| tool.name).chain(hidden).collect();
    let is_exact = known.contains(&name);
    known.retain(|&full| if is_exact { full == name } else { is_short_for(name, full) });
    let meant = only(known.into_iter())?;

    // Markup that names a parameter or another tool may hold more of what was meant.
    let schema = tools.get(meant).map(|tool| tool.schema());
    let may_say_more = |word: &[u8]| match schema.filter(|schema| schema.lists_parameters()) {
        _ if word != meant && tools.get(word).is_some() => true,
        Some(schema) => schema.declares(word),
        None => markup.iter().any(|byte| b"={".contains(byte)),
    };
    (!markup.split(|&byte| !is_name_byte(byte)).any(may_say_more)).then_some(meant)
}

/// Whether `name` is `full` without some or all of its namespace, or with other separators.
fn is_short_for(name: &[u8], full: &[u8]) -> bool {
    let dotted = |name: &[u8]| {
        format!(".{}", String::from_utf8_lossy(name).replace("__", ".").replace(['/', ':'], "."))
    };
    !name.is_empty() && name.len() <= full.len() && dotted(full).ends_with(&dotted(name))
}
