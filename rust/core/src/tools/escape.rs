//! Keeps a schema's text on its own line of a listing, so that it cannot pass for another entry.

use crate::json::string;

/// The first control character or line separator in `text`, with its offset.
fn find_control(text: &[u8]) -> Option<(usize, char)> {
    let may_start_one = |byte: u8| (byte < b' ') | (byte == 0x7F) | (byte == 0xC2) | (byte == 0xE2);
    let control_at = |at: usize| match text[at..] {
        [byte @ (..b' ' | 0x7F), ..] | [0xC2, byte @ 0x80..0xA0, ..] => Some((at, byte.into())),
        [0xE2, 0x80, 0xA8, ..] => Some((at, '\u{2028}')),
        [0xE2, 0x80, 0xA9, ..] => Some((at, '\u{2029}')),
        _ => None,
    };
    // A block is tested without branches, which the compiler turns into vector instructions.
    const BLOCK: usize = 32;
    let blocks = (0..).step_by(BLOCK).zip(text.chunks(BLOCK));
    blocks
        .filter(|(_, block)| block.iter().fold(false, |any, &byte| any | may_start_one(byte)))
        .find_map(|(start, block)| (start..start + block.len()).find_map(control_at))
}

/// Splits `text` at its first control character, and appends what comes before it.
pub fn copy_until_control<'t>(text: &'t [u8], out: &mut Vec<u8>) -> Option<(char, &'t [u8])> {
    let found = find_control(text);
    out.extend_from_slice(&text[..found.map_or(text.len(), |(at, _)| at)]);
    found.map(|(at, control)| (control, &text[at + control.len_utf8()..]))
}

/// Whether some reader would begin a new line after `control`. These are Python's line breaks.
pub fn is_line_break(control: char) -> bool {
    matches!(control, '\n'..='\r' | '\x1C'..='\x1E' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub fn write_escaped(control: char, out: &mut Vec<u8>) {
    out.extend_from_slice(format!("\\u{:04x}", u32::from(control)).as_bytes());
}

/// Appends JSON text on one line, with the same meaning.
pub fn write_json(mut json: &[u8], out: &mut Vec<u8>) {
    while let Some((control, rest)) = copy_until_control(json, out) {
        // JSON has the ASCII ones only as spacing, and the others only within strings.
        if control < ' ' {
            out.push(b' ')
        } else {
            write_escaped(control, out)
        }
        json = rest;
    }
}

/// Appends `text` as a JSON string on one line.
pub fn write_string(text: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    string::write(text, out);
    if find_control(&out[start..]).is_some() {
        write_json(&out.split_off(start), out);
    }
}

/// Appends a name as it is or, if it holds a control character, as the JSON string that a model
/// must write for it.
pub fn write_name(name: &[u8], out: &mut Vec<u8>) {
    if find_control(name).is_some() { write_string(name, out) } else { out.extend_from_slice(name) }
}
