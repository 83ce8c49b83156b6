//! Numbers, which are checked and never converted.

/// Whether `text` is a JSON number.
pub fn is_number(text: &[u8]) -> bool {
    fn digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let rest = match text.strip_prefix(b"-").unwrap_or(text) {
        [b'0', rest @ ..] => Some(rest),
        unsigned => digits(unsigned),
    };
    let rest = rest.and_then(|rest| rest.strip_prefix(b".").map_or(Some(rest), digits));
    match rest {
        Some([b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..]) => {
            digits(exponent).is_some_and(<[u8]>::is_empty)
        }
        rest => rest.is_some_and(<[u8]>::is_empty),
    }
}

/// Python's `.5`, `5.`, `+5` and `5_000` as JSON spells them. Anything else stays no number.
pub fn python_number(word: &[u8]) -> Vec<u8> {
    let is_digit = |at: usize| word.get(at).is_some_and(u8::is_ascii_digit);
    let mut json = Vec::with_capacity(word.len() + 1);
    for (at, &byte) in word.iter().enumerate() {
        match (byte, is_digit(at.wrapping_sub(1)), is_digit(at + 1)) {
            (b'_', true, true) => {}
            (b'+', _, true) if at == 0 => {}
            (b'.', false, true) => json.extend_from_slice(b"0."),
            (b'.', true, false) => json.extend_from_slice(b".0"),
            _ => json.push(byte),
        }
    }
    json
}

/// Whether the JSON number `token` has neither a point nor an exponent.
pub fn is_spelt_as_integer(token: &[u8]) -> bool {
    token.iter().all(|byte| !b".eE".contains(byte))
}
