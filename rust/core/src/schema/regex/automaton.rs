//! Builds a parsed pattern's automaton, by Thompson's construction over whole characters.

use std::collections::HashMap;

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look, Repetition};

use super::syntax::{Lookaround, Parsed};
use super::{TOO_LARGE, UNSUPPORTED};
use crate::schema::budget::Budget;

/// The marks of all lookarounds at one place are the bits of a `u32`.
const MAX_LOOKAROUNDS: usize = 32;

pub type StateId = u32;
const END: StateId = 0;

/// The last field of a state is the state that follows it.
#[derive(Clone, Copy)]
pub enum State {
    End,
    Fork(StateId, StateId),
    Character(char, StateId),
    /// The first field is an index into the automaton's classes.
    Class(u32, StateId),
    Boundary(Look, StateId),
    Lookaround {
        index: u8,
        is_negative: bool,
        next: StateId,
    },
}

#[derive(Default)]
pub struct Automaton {
    pub states: Vec<State>,
    pub start: StateId,
    /// The first state of each lookaround, and whether it looks ahead. Inner ones come first. A
    /// lookahead is built reversed, so that one run from the text's end finds all its starts.
    pub lookarounds: Vec<(StateId, bool)>,
    classes: Vec<ClassUnicode>,
}

impl Automaton {
    pub fn of(parsed: &Parsed, budget: &mut Budget) -> Result<Self, &'static str> {
        let automaton = Self { states: vec![State::End], ..Self::default() };
        let mut builder = Builder { automaton, parsed, budget, indices: HashMap::new() };
        builder.automaton.start = builder.build(&parsed.tree, END, false)?;
        Ok(builder.automaton)
    }

    pub fn class_has(&self, class: u32, character: Option<char>) -> bool {
        let ranges = self.classes[class as usize].ranges();
        character.is_some_and(|character| {
            let at = ranges.partition_point(|range| range.end() < character);
            ranges.get(at).is_some_and(|range| range.start() <= character)
        })
    }
}

struct Builder<'a> {
    automaton: Automaton,
    parsed: &'a Parsed,
    budget: &'a mut Budget,
    /// The index of each class and lookaround built so far, which the copies in a repetition share.
    indices: HashMap<*const Hir, usize>,
}

type Built = Result<StateId, &'static str>;

impl Builder<'_> {
    fn add(&mut self, state: State) -> Built {
        self.budget.spend(1).map_err(|_| TOO_LARGE)?;
        self.automaton.states.push(state);
        Ok(self.automaton.states.len() as StateId - 1)
    }

    /// Adds the states that match `tree` and go on to `next`, and gives the first of them.
    fn build(&mut self, tree: &Hir, next: StateId, reversed: bool) -> Built {
        self.budget.spend(1).map_err(|_| TOO_LARGE)?;
        match tree.kind() {
            HirKind::Empty => Ok(next),
            HirKind::Literal(literal) => {
                let text = std::str::from_utf8(&literal.0).map_err(|_| UNSUPPORTED)?;
                chain(text.chars(), next, reversed, |next, c| self.add(State::Character(c, next)))
            }
            HirKind::Class(class) => {
                let index = self.class(tree, class)?;
                self.add(State::Class(index as u32, next))
            }
            HirKind::Look(look) => self.add(State::Boundary(*look, next)),
            HirKind::Repetition(repetition) => self.repetition(repetition, next, reversed),
            HirKind::Capture(group) => match self.parsed.lookaround(group.index) {
                Some(kind) => self.lookaround(tree, &group.sub, kind, next),
                None => self.build(&group.sub, next, reversed),
            },
            HirKind::Concat(parts) => {
                chain(parts.iter(), next, reversed, |next, part| self.build(part, next, reversed))
            }
            HirKind::Alternation(parts) => {
                let first = self.build(&parts[0], next, reversed)?;
                parts[1..].iter().try_fold(first, |others, part| {
                    let one = self.build(part, next, reversed)?;
                    self.add(State::Fork(one, others))
                })
            }
        }
    }

    fn class(&mut self, tree: &Hir, class: &Class) -> Result<usize, &'static str> {
        if let Some(&index) = self.indices.get(&std::ptr::from_ref(tree)) {
            return Ok(index);
        }
        let index = self.automaton.classes.len();
        self.automaton.classes.push(match class {
            Class::Unicode(class) => class.clone(),
            Class::Bytes(class) => class.to_unicode_class().ok_or(UNSUPPORTED)?,
        });
        self.indices.insert(tree, index);
        Ok(index)
    }

    fn lookaround(&mut self, tree: &Hir, inner: &Hir, kind: Lookaround, next: StateId) -> Built {
        if !self.indices.contains_key(&std::ptr::from_ref(tree)) {
            let start = self.build(inner, END, kind.is_ahead)?;
            if self.automaton.lookarounds.len() == MAX_LOOKAROUNDS {
                return Err("a pattern has more than 32 lookarounds");
            }
            self.indices.insert(tree, self.automaton.lookarounds.len());
            self.automaton.lookarounds.push((start, kind.is_ahead));
        }
        let index = self.indices[&std::ptr::from_ref(tree)] as u8;
        self.add(State::Lookaround { index, is_negative: kind.is_negative, next })
    }

    fn repetition(&mut self, repetition: &Repetition, next: StateId, reversed: bool) -> Built {
        let Repetition { min, max, sub, .. } = repetition;
        let optional = match *max {
            Some(max) => (*min..max).try_fold(next, |rest, _| {
                let one_more = self.build(sub, rest, reversed)?;
                self.add(State::Fork(one_more, next))
            })?,
            None => {
                // The fork is added first and completed afterwards, since the body leads back to it.
                let fork = self.add(State::End)?;
                let body = self.build(sub, fork, reversed)?;
                self.automaton.states[fork as usize] = State::Fork(body, next);
                fork
            }
        };
        (0..*min).try_fold(optional, |rest, _| self.build(sub, rest, reversed))
    }
}

/// Builds `parts` in a row before `next`, starting from the one that is matched last.
fn chain<T>(
    mut parts: impl DoubleEndedIterator<Item = T>,
    next: StateId,
    reversed: bool,
    build: impl FnMut(StateId, T) -> Built,
) -> Built {
    if reversed { parts.try_fold(next, build) } else { parts.try_rfold(next, build) }
}
