//! Finds the next of a few literals, which may begin with any character.

use crate::block::{BLOCK, Block, any_selected};
use crate::input::{Input, Wait};

/// The literals that some patterns begin with, each with a set of bits that says which patterns.
#[derive(Debug, Default)]
pub struct Leads {
    all: Vec<(Box<[u8]>, u64)>,
    /// Their first bytes and any second ones, without repeats.
    pairs: Vec<(u8, Option<u8>)>,
    /// A bit for each first byte.
    initials: [u64; 4],
}

impl Leads {
    pub fn add(&mut self, lead: &[u8], bits: u64) {
        let Some(&initial) = lead.first() else { return };
        match self.all.iter_mut().find(|(known, _)| **known == *lead) {
            Some((_, known)) => *known |= bits,
            None => self.all.push((lead.into(), bits)),
        }
        let pair = (initial, lead.get(1).copied());
        if !self.pairs.contains(&pair) {
            self.pairs.push(pair);
        }
        self.initials[usize::from(initial / 64)] |= 1 << (initial % 64);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    #[inline]
    fn has_initial(&self, byte: u8) -> bool {
        self.initials[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    /// The bits of those that `text` begins with or stops inside.
    #[inline]
    pub fn agreeing(&self, text: &[u8]) -> u64 {
        if !text.first().is_some_and(|&byte| self.has_initial(byte)) {
            return 0;
        }
        let input = Input { bytes: text, ended: false };
        let agreeing = self.all.iter().filter(|(lead, _)| input.has(0, lead) != Ok(false));
        agreeing.fold(0, |all, (_, bits)| all | bits)
    }

    /// Whether one of them is at `pos`.
    #[inline]
    pub fn begin_at(&self, input: Input<'_>, pos: usize) -> Wait<bool> {
        if input.get(pos)?.is_some_and(|byte| self.has_initial(byte)) {
            for (lead, _) in &self.all {
                if input.has(pos, lead)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The first offset at which something is [agreeing](Self::agreeing), or else the end of `text`.
    #[inline]
    pub fn next(&self, text: &[u8]) -> usize {
        let agrees = |at: &usize| *at < text.len() && self.agreeing(&text[*at..]) != 0;
        let [first, others @ ..] = &self.pairs[..] else { return text.len() };
        if text.len() <= BLOCK {
            return (0..text.len()).find(agrees).unwrap_or(text.len());
        }
        let select = |block: Block, next: Block| {
            let found = |&(first, second): &(u8, Option<u8>)| match second {
                Some(second) => block.equal_to(first) & next.equal_to(second),
                None => block.equal_to(first),
            };
            others.iter().fold(found(first), |all, pair| all | found(pair))
        };
        // The last byte has no second.
        let mut found = Some(text.len() - 1).filter(agrees);
        any_selected(text, select, |at| agrees(&at).then(|| found = Some(at)).is_some());
        found.unwrap_or(text.len())
    }
}
