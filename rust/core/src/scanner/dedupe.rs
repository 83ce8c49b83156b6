//! Notices a call that repeats the one before it.

use crate::json::{Dialect, Reader};

#[derive(Debug, Default)]
pub struct LastCall {
    /// The name, then the arguments.
    text: Vec<u8>,
    name_length: usize,
}

impl LastCall {
    /// Whether this call equals the last, up to spacing, key order and escapes. If not, it is the last.
    pub fn repeats(&mut self, name: &[u8], arguments: &[u8]) -> bool {
        let (last_name, last_arguments) = self.text.split_at(self.name_length);
        if name == last_name && are_equal(arguments, last_arguments) {
            return true;
        }
        self.text.clear();
        self.text.reserve(name.len() + arguments.len());
        self.text.extend_from_slice(name);
        self.text.extend_from_slice(arguments);
        self.name_length = name.len();
        false
    }
}

fn are_equal(left: &[u8], right: &[u8]) -> bool {
    // Without escapes, equal values have the same bytes in some order, whitespace aside. That
    // spares parsing nearly every pair that differs.
    let weight = |json: &[u8]| {
        let sum =
            json.iter().filter(|&&byte| byte > b' ').map(|&byte| u64::from(byte)).sum::<u64>();
        (!json.contains(&b'\\')).then_some(sum)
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
