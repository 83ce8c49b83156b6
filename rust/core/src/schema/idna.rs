//! The labels of a host name that begin with `xn--`, and so spell Unicode in Punycode.

/// A pattern that matches a label which IDNA forbids: RFC 5891's rules for hyphens and marks, and
/// RFC 5892's characters and their contexts. Normalisation and direction are not checked.
pub const FORBIDDEN: &str = concat!(
    r"^[\p{M}-]|-$|^..--|^[\x00-\x7F]*$|[\u0640\u07FA\u302E\u302F\u3031-\u3035\u303B]",
    r"|[^\p{Ll}\p{Lo}\p{Lm}\p{Mn}\p{Mc}\p{Nd}\u06FD\u06FE\u0F0B\u3007",
    r"\u00B7\u0375\u05F3\u05F4\u30FB\u200C\u200D-]",
    r"|(?<!l)\u00B7|\u00B7(?!l)|\u0375(?!\p{Greek})|(?<!\p{Hebrew})[\u05F3\u05F4]",
    r"|^(?!.*[\p{Hiragana}\p{Katakana}\p{Han}]).*\u30FB|^(?=.*[\u0660-\u0669]).*[\u06F0-\u06F9]",
    r"|(?<!\p{Grapheme_Link})\u200D|(?<![\p{Grapheme_Link}\p{Arabic}\p{Syriac}])\u200C",
);

/// What each Punycode label of `host` spells, or `None` for one that is malformed.
pub fn decoded_labels(host: &[u8]) -> impl Iterator<Item = Option<String>> {
    let labels = host.split(|&byte| byte == b'.').map(<[u8]>::to_ascii_lowercase);
    labels.filter_map(|label| label.strip_prefix(b"xn--").map(decode))
}

/// RFC 3492, section 6.2.
fn decode(label: &[u8]) -> Option<String> {
    let hyphen = label.iter().rposition(|&byte| byte == b'-').filter(|&at| at > 0);
    let mut text: Vec<char> = label[..hyphen.unwrap_or(0)].iter().map(|&b| b.into()).collect();
    let mut digits = &label[hyphen.map_or(0, |at| at + 1)..];
    let (mut code, mut place, mut bias, mut damping) = (128u32, 0u32, 72u32, 700);
    while !digits.is_empty() {
        let (mut delta, mut weight) = (0u32, 1u32);
        for level in (36u32..).step_by(36) {
            // Here the letters come before the numerals.
            let digit = (char::from(*digits.split_off_first()?).to_digit(36)? + 26) % 36;
            delta = delta.checked_add(digit.checked_mul(weight)?)?;
            let threshold = level.saturating_sub(bias).clamp(1, 26);
            if digit < threshold {
                break;
            }
            weight = weight.checked_mul(36 - threshold)?;
        }
        let length = text.len() as u32 + 1;
        place = place.checked_add(delta)?;
        (code, place) = (code.checked_add(place / length)?, place % length);
        text.insert(place as usize, char::from_u32(code)?);
        place += 1;

        delta /= std::mem::replace(&mut damping, 2);
        (delta, bias) = (delta + delta / length, 0);
        while delta > 455 {
            (delta, bias) = (delta / 35, bias + 36);
        }
        bias += 36 * delta / (delta + 38);
    }
    Some(text.into_iter().collect())
}
