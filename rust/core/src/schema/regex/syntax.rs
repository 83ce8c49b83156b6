//! Parses a pattern. JSON Schema's dialect is ECMAScript's, so where that differs from Rust's it is
//! respelled for the `regex-syntax` crate. The `(?i)` and `(?P<name>` of pydantic's users work too.

use std::fmt::Write;

use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;

use super::{TOO_LARGE, UNSUPPORTED};
use crate::schema::budget::Budget;

/// Building the automaton recurses this deep.
const MAX_NESTING: u32 = 64;
/// A class such as `\p{L}` is a table of hundreds of ranges.
const STEPS_A_PROPERTY: usize = 1_000;
/// To ignore case in a class, the parser visits each of its characters, which may be a million.
const STEPS_TO_FOLD: usize = 100_000;
/// ECMAScript's `\s`. Unlike Unicode's white space, it has U+FEFF and lacks U+0085.
const SPACES: &str = r"\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";

#[derive(Clone, Copy)]
pub struct Lookaround {
    pub is_ahead: bool,
    pub is_negative: bool,
}

const LOOKAROUNDS: [(&str, Lookaround); 4] = [
    ("?=", Lookaround { is_ahead: true, is_negative: false }),
    ("?!", Lookaround { is_ahead: true, is_negative: true }),
    ("?<=", Lookaround { is_ahead: false, is_negative: false }),
    ("?<!", Lookaround { is_ahead: false, is_negative: true }),
];

pub struct Parsed {
    pub tree: Hir,
    /// What each capturing group of the tree stands for. The parser knows no lookarounds, so they
    /// are given to it as groups.
    groups: Vec<Option<Lookaround>>,
}

impl Parsed {
    /// Groups are numbered from 1.
    pub fn lookaround(&self, group: u32) -> Option<Lookaround> {
        *self.groups.get(group as usize - 1)?
    }
}

pub fn parse(pattern: &str, budget: &mut Budget) -> Result<Parsed, &'static str> {
    // The parser is quadratic in the length of a class.
    let steps = 4 * pattern.len() + pattern.len().saturating_mul(pattern.len()) / 256;
    budget.spend(steps).map_err(|_| TOO_LARGE)?;
    let mut respeller = Respeller { rest: pattern, ..Respeller::default() };
    respeller.pattern().ok_or(UNSUPPORTED)?;
    let Respeller { out, groups, properties, wide_classes, ignores_case, .. } = respeller;
    let folded = if ignores_case { properties + wide_classes } else { 0 };
    budget.spend(properties * STEPS_A_PROPERTY + folded * STEPS_TO_FOLD).map_err(|_| TOO_LARGE)?;
    let tree = ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(&out);
    Ok(Parsed { tree: tree.map_err(|_| UNSUPPORTED)?, groups })
}

/// Its methods give `None` where the pattern ends too soon.
#[derive(Default)]
struct Respeller<'p> {
    rest: &'p str,
    out: String,
    groups: Vec<Option<Lookaround>>,
    /// How many `\p` and `\P` there are.
    properties: usize,
    /// How many bracketed classes may reach beyond ASCII before they are negated.
    wide_classes: usize,
    ignores_case: bool,
}

impl Respeller<'_> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn literal(&mut self, character: char) {
        let _ = write!(self.out, r"\x{{{:X}}}", u32::from(character));
    }

    fn pattern(&mut self) -> Option<()> {
        while let Some(character) = self.next() {
            match character {
                '\\' => self.escape(false)?,
                '[' => self.class()?,
                '(' => self.group(),
                '{' if !self.is_at_count() => self.literal('{'),
                _ => self.out.push(character),
            }
        }
        Some(())
    }

    /// Whether the brace just read opens a count such as `{2,5}`. Any other is a literal.
    fn is_at_count(&self) -> bool {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        after.len() < self.rest.len() && after.starts_with('}')
    }

    fn group(&mut self) {
        self.out.push('(');
        let lookaround = LOOKAROUNDS.iter().find(|entry| self.skip(entry.0)).map(|entry| entry.1);
        let options = self.rest.strip_prefix('?').filter(|_| lookaround.is_none());
        match options.filter(|options| !options.starts_with(['<', 'P'])) {
            Some(flags) => {
                self.ignores_case |=
                    flags.chars().take_while(char::is_ascii_alphabetic).any(|c| c == 'i');
            }
            None => self.groups.push(lookaround),
        }
    }

    fn class(&mut self) -> Option<()> {
        let is_negated = self.skip("^");
        if self.skip("]") {
            self.out.push_str(if is_negated { "(?s:.)" } else { "[a&&b]" });
            return Some(());
        }
        self.out.push_str(if is_negated { "[^" } else { "[" });
        let source = self.rest;
        while !self.skip("]") {
            // A hyphen makes a range only between two single characters.
            let may_start_range = !starts_with_set(self.rest);
            self.class_member()?;
            let end = self.rest.strip_prefix('-').filter(|_| may_start_range);
            if let Some(end) = end.filter(|end| !end.starts_with(']') && !starts_with_set(end)) {
                self.rest = end;
                self.out.push('-');
                self.class_member()?;
            }
        }
        self.out.push(']');
        let source = &source[..source.len() - self.rest.len()];
        let wide_escapes = [r"\D", r"\W", r"\S", r"\p", r"\P", r"\u", r"\U", r"\x{"];
        let is_wide = !source.is_ascii() || wide_escapes.iter().any(|wide| source.contains(wide));
        self.wide_classes += usize::from(is_wide);
        Some(())
    }

    fn class_member(&mut self) -> Option<()> {
        match self.next()? {
            '\\' => self.escape(true)?,
            operator @ ('[' | '-' | '&' | '~' | '^') => self.literal(operator),
            character => self.out.push(character),
        }
        Some(())
    }

    /// Respells what follows a backslash.
    fn escape(&mut self, in_class: bool) -> Option<()> {
        match self.next()? {
            'd' => self.out.push_str("[0-9]"),
            'D' => self.out.push_str("[^0-9]"),
            'w' => self.out.push_str("[0-9A-Z_a-z]"),
            'W' => self.out.push_str("[^0-9A-Z_a-z]"),
            's' => self.out.extend(["[", SPACES, "]"]),
            'S' => self.out.extend(["[^", SPACES, "]"]),
            'Z' => self.out.push_str(r"\z"),
            'b' if in_class => self.literal('\x08'),
            '0' if !self.rest.starts_with(|c: char| c.is_ascii_digit()) => self.literal('\0'),
            'c' => {
                let letter = self.next().filter(char::is_ascii_alphabetic)?;
                self.literal(char::from(letter as u8 % 32));
            }
            letter if letter.is_ascii_alphanumeric() => {
                self.properties += usize::from(matches!(letter, 'p' | 'P'));
                let length = match letter {
                    'p' | 'P' | 'u' | 'x' if self.rest.starts_with('{') => self.rest.find('}')? + 1,
                    'p' | 'P' => 1,
                    'x' => 2,
                    'u' => 4,
                    _ => 0,
                };
                let (argument, rest) = self.rest.split_at_checked(length)?;
                let _ = write!(self.out, r"\{letter}{argument}");
                self.rest = rest;
            }
            punctuation => self.literal(punctuation),
        }
        Some(())
    }
}

/// Whether `text` begins with an escape that stands for a set of characters.
fn starts_with_set(text: &str) -> bool {
    text.strip_prefix('\\').is_some_and(|rest| rest.starts_with(|c| "dDwWsSpP".contains(c)))
}
