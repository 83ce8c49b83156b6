//! Notices a call that repeats the one before it.

use crate::event::Call;
use crate::json::{Dialect, Reader};

/// Whether these equal `last`'s, up to spacing, key order and escapes.
pub fn repeats(last: &Call, name: &[u8], arguments: &[u8]) -> bool {
    name == last.name && are_equal(arguments, &last.arguments)
}

fn are_equal(left: &[u8], right: &[u8]) -> bool {
    // Without escapes, equal values have the same bytes in some order, whitespace aside. That
    // spares parsing nearly every pair that differs.
    let weight = |json: &[u8]| {
        let sum = json.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte.saturating_sub(b' ')));
        memchr::memchr(b'\\', json).is_none().then_some(sum)
    };
    if left == right {
        return true;
    } else if weight(left).zip(weight(right)).is_some_and(|(left, right)| left != right) {
        return false;
    }
    let readers =
        Reader::read_all(Dialect::Strict, left).zip(Reader::read_all(Dialect::Strict, right));
    readers.is_some_and(|(ours, theirs)| ours.value(left).same_as(theirs.value(right)))
}
