//! The regular expressions of `pattern`, matched in time that is linear in the text.
//!
//! A pattern becomes a nondeterministic automaton, all of whose states advance together over the
//! text. Each lookaround is an automaton of its own, which runs over the whole text first and marks
//! the places where it holds. Backreferences have no such method, and are not supported.

mod automaton;
mod syntax;

use std::collections::HashMap;

use regex_syntax::hir::Look;

use super::budget::{Budget, Exhausted};
use automaton::{Automaton, State, StateId};

/// The allowance for compiling all the patterns that one call meets. A state costs about a step.
const COMPILING_STEPS: usize = 500_000;
const TOO_LARGE: &str = "its patterns take more than 500,000 steps to compile";
const UNSUPPORTED: &str = "a pattern is invalid, or has a backreference";

/// Whether `pattern` compiles, in steps that are in proportion to its length.
pub fn is_supported(pattern: &[u8]) -> bool {
    const STEPS_A_BYTE: usize = 512;
    let steps = pattern.len().saturating_add(1).saturating_mul(STEPS_A_BYTE);
    Regex::compile(pattern, &mut Budget::new(steps.min(COMPILING_STEPS))).is_ok()
}

/// The patterns that one call has met. They are compiled for each call, so that a toolset keeps
/// nothing larger than its source.
pub struct Patterns<'s> {
    compiled: HashMap<&'s [u8], Result<Regex, &'static str>>,
    budget: Budget,
}

impl<'s> Patterns<'s> {
    pub fn new() -> Self {
        Self { compiled: HashMap::new(), budget: Budget::new(COMPILING_STEPS) }
    }

    /// An error says why the pattern cannot be used.
    pub fn get(&mut self, pattern: &'s [u8]) -> Result<&mut Regex, &'static str> {
        let compile = || Regex::compile(pattern, &mut self.budget);
        self.compiled.entry(pattern).or_insert_with(compile).as_mut().map_err(|reason| *reason)
    }
}

pub struct Regex {
    automaton: Automaton,
    /// For each state, the `round` in which it was last visited. A round is one place in a text.
    visited: Vec<u64>,
    round: u64,
}

impl Regex {
    fn compile(pattern: &[u8], budget: &mut Budget) -> Result<Self, &'static str> {
        let parsed = syntax::parse(std::str::from_utf8(pattern).map_err(|_| UNSUPPORTED)?, budget)?;
        let automaton = Automaton::of(&parsed, budget)?;
        Ok(Self { visited: vec![0; automaton.states.len()], automaton, round: 0 })
    }

    /// Whether the pattern matches anywhere in `text`.
    pub fn is_match(&mut self, text: &str, budget: &mut Budget) -> Result<bool, Exhausted> {
        // For each byte offset, one bit for each lookaround that matches there.
        let mut marks =
            vec![0; if self.automaton.lookarounds.is_empty() { 0 } else { text.len() + 1 }];
        for index in 0..self.automaton.lookarounds.len() {
            let (start, is_ahead) = self.automaton.lookarounds[index];
            self.scan(start, is_ahead, text, &mut marks, budget, |marks, at| {
                marks[at] |= 1 << index;
                false
            })?;
        }
        self.scan(self.automaton.start, false, text, &mut marks, budget, |_, _| true)
    }

    /// Starts the automaton at every place in `text`, and calls `on_match` with each offset where it
    /// reaches its end. Stops as soon as that returns true, and says whether it did.
    fn scan(
        &mut self,
        start: StateId,
        backward: bool,
        text: &str,
        marks: &mut [u32],
        budget: &mut Budget,
        on_match: impl Fn(&mut [u32], usize) -> bool,
    ) -> Result<bool, Exhausted> {
        let (mut active, mut advanced) = (Vec::new(), Vec::new());
        let mut at = if backward { text.len() } else { 0 };
        loop {
            let (before, after) = (text[..at].chars().next_back(), text[at..].chars().next());
            let character = if backward { before } else { after };
            self.round += 1;
            active.push(start);
            while let Some(id) = active.pop() {
                budget.spend(1)?;
                if std::mem::replace(&mut self.visited[id as usize], self.round) == self.round {
                    continue;
                }
                match self.automaton.states[id as usize] {
                    State::End if on_match(marks, at) => return Ok(true),
                    State::Fork(one, other) => active.extend([one, other]),
                    State::Character(wanted, next) if character == Some(wanted) => {
                        advanced.push(next)
                    }
                    State::Class(class, next) if self.automaton.class_has(class, character) => {
                        advanced.push(next);
                    }
                    State::Boundary(look, next) if is_at(look, before, after) => active.push(next),
                    State::Lookaround { index, is_negative, next }
                        if (marks[at] >> index & 1 == 0) == is_negative =>
                    {
                        active.push(next);
                    }
                    _ => {}
                }
            }
            let Some(width) = character.map(char::len_utf8) else { return Ok(false) };
            at = if backward { at - width } else { at + width };
            std::mem::swap(&mut active, &mut advanced);
        }
    }
}

/// Whether the place between these two characters is the boundary that `look` asks for.
fn is_at(look: Look, before: Option<char>, after: Option<char>) -> bool {
    let is_word = |side: Option<char>| side.is_some_and(|c| c.is_ascii_alphanumeric() || c == '_');
    match look {
        Look::Start => before.is_none(),
        Look::End => after.is_none(),
        Look::StartLF | Look::StartCRLF => before.is_none_or(|c| c == '\n'),
        Look::EndLF | Look::EndCRLF => after.is_none_or(|c| c == '\n'),
        Look::WordAsciiNegate | Look::WordUnicodeNegate => is_word(before) == is_word(after),
        _ => is_word(before) != is_word(after),
    }
}
