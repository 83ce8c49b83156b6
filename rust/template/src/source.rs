//! Rewrites the few tags of a template that minijinja must not see as they stand.

/// `source` with its line ends as Jinja2 reads them, and each statement [`rewritten`].
pub fn prepared(source: &str) -> String {
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let (mut out, mut rest, mut is_raw) = (String::new(), source.as_str(), false);
    while let Some(start) = rest.find('{') {
        let (text, tag) = rest.split_at(start);
        let length = match tag.as_bytes().get(1) {
            Some(b'%') if is_raw && !words_of(&tag[2..]).starts_with("endraw") => Some(1),
            Some(b'%') => tag_length(tag, "%}"),
            Some(b'{') if !is_raw => tag_length(tag, "}}"),
            Some(b'#') if !is_raw => tag[2..].find("#}").map(|end| end + 4),
            _ => Some(1),
        };
        // A tag that is never closed is left for the compiler to report.
        let Some(length) = length else { break };
        out.push_str(text);
        (is_raw, rest) = (copy_tag(&tag[..length], &mut out).unwrap_or(is_raw), &tag[length..]);
    }
    out + rest
}

/// Copies a tag. If it is a statement, says whether it opens a raw block.
fn copy_tag(tag: &str, out: &mut String) -> Option<bool> {
    let Some(inside) = tag.strip_prefix("{%").and_then(|tag| tag.strip_suffix("%}")) else {
        out.push_str(tag);
        return None;
    };
    let words = words_of(inside);
    let statement = words.strip_suffix(['-', '+']).unwrap_or(words).trim_end();
    let start = 2 + inside.len() - words.len();
    out.push_str(&tag[..start]);
    out.push_str(rewritten(statement).as_deref().unwrap_or(statement));
    out.push_str(&tag[start + statement.len()..]);
    Some(statement == "raw")
}

/// What follows a tag's opener and its whitespace control.
fn words_of(inside: &str) -> &str {
    inside.strip_prefix(['-', '+']).unwrap_or(inside).trim_start()
}

/// transformers' `generation` block changes no text, and an assignment may change a list.
fn rewritten(statement: &str) -> Option<String> {
    match statement {
        "generation" => return Some("with".to_owned()),
        "endgeneration" => return Some("endwith".to_owned()),
        _ => {}
    }
    let (target, value) = statement.strip_prefix("set")?.split_once('=')?;
    // With a bar, this opens a block, and the `=` belongs to a filter's argument.
    list_change(target, value.trim()).filter(|_| !target.contains('|'))
}

/// Lists cannot change, so a queue in a namespace, such as Kimi K2's of ids, is assigned afresh.
fn list_change(target: &str, value: &str) -> Option<String> {
    let (method, argument) = value.strip_suffix(')')?.split_once('(')?;
    let (list, method) = method.rsplit_once('.')?;
    let is_name = |name: &str| name.chars().all(|next| next == '_' || next.is_alphanumeric());
    list.split_once('.').filter(|(namespace, name)| is_name(namespace) && is_name(name))?;
    let (result, changed) = match (method, argument.trim()) {
        ("append", item) => ("none".to_owned(), format!("{list} + [{item}]")),
        ("pop", "0") => (format!("{list}[0]"), format!("{list}[1:]")),
        ("pop", "") => (format!("{list}[-1]"), format!("{list}[:-1]")),
        _ => return None,
    };
    Some(format!("set {target} = {result} %}}{{% set {list} = {changed}"))
}

/// The length of the tag that `text` starts with. `closer` does not count in a string or a dict.
fn tag_length(text: &str, closer: &str) -> Option<usize> {
    let (bytes, mut at, mut quote, mut depth) = (text.as_bytes(), 2, None, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        match (quote, byte) {
            (Some(_), b'\\') => at += 1,
            (Some(open), _) => quote = (byte != open).then_some(open),
            (None, _) if depth == 0 && bytes[at..].starts_with(closer.as_bytes()) => {
                return Some(at + closer.len());
            }
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'{') => depth += 1,
            (None, b'}') => depth = depth.saturating_sub(1),
            (None, _) => {}
        }
        at += 1;
    }
    None
}
