//! What a function may be called.

/// The longest name that is read from markup, unless the caller offered a longer one.
pub const MAX_NAME: usize = 128;
const MAX_VALID_NAME: usize = 64;

/// Whether markup may hold this byte in a name. Wider than [`validate_name`], so that a call to a
/// tool that does not exist is seen and reported.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    // This is asked of every tag, and a table is quicker than six comparisons.
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

pub fn is_odd(name: &[u8]) -> bool {
    name.len() > MAX_NAME
        || matches!(name, [b'-' | b'.', ..])
        || !name.iter().all(|&byte| is_name_byte(byte))
}

/// Checks a name against the rules of OpenAI's API, with one optional `prefix.`, and says which
/// rule it breaks.
pub fn validate_name(name: &[u8]) -> Result<(), &'static str> {
    let mut parts = name.rsplit(|&byte| byte == b'.');
    let (function, prefix) = (parts.next().unwrap_or_default(), parts.next());
    if name.is_empty() {
        Err("must not be empty")
    } else if !name.iter().all(|&byte| is_name_byte(byte)) {
        Err("may hold only ASCII letters, digits, '_', '-' and one '.'")
    } else if name.len() > MAX_VALID_NAME {
        Err("must be at most 64 characters long")
    } else if parts.next().is_some() {
        Err("may hold at most one '.', after a prefix")
    } else if prefix.is_some_and(|p| p.is_empty() || !p.iter().all(u8::is_ascii_alphanumeric)) {
        Err("must have a prefix of only letters and digits before its '.'")
    } else if function.is_empty() {
        Err("must not be empty after its prefix")
    } else {
        Ok(())
    }
}
