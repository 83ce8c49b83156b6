//! What a tagged value's own text, and its tag's attributes, amount to.

use crate::input::{trim_end, trim_start};

pub const CDATA_OPEN: &[u8] = b"<![CDATA[";
pub const CDATA_CLOSE: &[u8] = b"]]>";

/// The value of a parameter whose tag goes on with `attributes` after the key, and then holds
/// `body`. `None` if there is doubt whether an attribute was meant as the value.
pub fn value_of<'a>(mut attributes: &'a [u8], body: &'a [u8]) -> Option<&'a [u8]> {
    let mut value = body;
    while let Some(equals) = attributes.iter().position(|&byte| byte == b'=') {
        let name =
            trim_end(&attributes[..equals]).rsplit(|byte| !byte.is_ascii_alphabetic()).next()?;
        let [quote @ (b'"' | b'\''), rest @ ..] = trim_start(&attributes[equals + 1..]) else {
            return None;
        };
        let given;
        (given, attributes) = rest.split_at(rest.iter().position(|byte| byte == quote)?);
        match name {
            b"string" | b"type" => {}
            // An `&` may or may not begin an entity.
            b"value" if value.is_empty() && !given.contains(&b'&') => value = given,
            _ if name == b"value" || body.is_empty() => return None,
            _ => {}
        }
    }
    Some(value)
}

/// Whether `raw` ends in a `</key>` that it never opened, which may have been meant as its closer.
pub fn ends_in_own_tag(raw: &[u8], key: &[u8]) -> bool {
    trim_end(raw).ends_with(&[b"</", key, b">"].concat())
        && memchr::memmem::find(raw, &[b"<", key].concat()).is_none()
}

/// The contents of a value that is CDATA sections and nothing else.
pub fn cdata_contents(raw: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut contents) = (trim_start(trim_end(raw)), Vec::new());
    loop {
        let inside = rest.strip_prefix(CDATA_OPEN)?;
        let length = memchr::memmem::find(inside, CDATA_CLOSE)?;
        contents.extend_from_slice(&inside[..length]);
        rest = &inside[length + CDATA_CLOSE.len()..];
        if rest.is_empty() {
            return Some(contents);
        }
    }
}

pub fn unescape_attribute(key: &[u8]) -> Vec<u8> {
    match std::str::from_utf8(key) {
        Ok(key) => key.replace("&quot;", "\"").replace("&amp;", "&").into_bytes(),
        Err(_) => key.to_vec(),
    }
}
