//! The little language that formats are written in.
//!
//! A pattern matches a bounded stretch of text, so it needs no state: when the text runs out it is
//! simply tried again. Choices are ordered, and nothing backtracks into a step that has matched.

use std::cell::Cell;
use std::ops::Range;

use crate::formats::{Learned, Slot};
use crate::input::{Input, More, Wait, is_blank, is_space};
use crate::schema::Hint;
use crate::tools::{MAX_NAME, Tools, Toolset, is_name_byte};

/// The most that one step of variable length takes, other than a name.
const MAX_RUN: usize = 256;
const MAX_WORD: usize = 64;

pub type Pattern = &'static [Step];

#[derive(Debug)]
pub enum Step {
    Is(&'static str),
    /// As `Is`, in any letter case. Give it in lower case.
    Caseless(&'static str),
    /// Any whitespace, or none.
    Gap,
    /// Any whitespace that stays on the line, or none.
    Blank,
    /// At least this many backticks.
    Ticks(usize),
    /// Letters, digits, `_` and `-`.
    Word,
    /// A word that a colon or a bar joins to another. It stands only after a tag's `<` or `</`.
    Vendor,
    /// Anything up to one of these bytes.
    Until(&'static [u8]),
    /// The tool's name, offered or not.
    Name,
    /// As `Name`, where delimiters show its end. It may then be a path such as `fs/write`, so that
    /// a call to a tool that does not exist is still read as one call.
    DelimitedName,
    /// A name that ends in this text, which is not part of it.
    NameEndingIn(&'static str),
    /// The name of an offered tool, for markup whose only evidence is the name.
    OfferedName,
    /// The name again, as in a closing tag.
    SameName,
    /// A parameter's name, up to one of these bytes.
    Key(&'static [u8]),
    SameKey,
    /// A vendor's prefix on a tag's word, which `SamePrefix` then repeats.
    Prefix(Pattern),
    SamePrefix,
    /// A vendor's suffix on a tag's word, which `SameSuffix` then repeats.
    Suffix(Pattern),
    SameSuffix,
    /// Takes no text, and records that the tag closes itself, as `<a/>` does.
    SelfClosing,
    /// Takes no text, and records what the markup says of the value's type.
    Says(Hint),
    /// Takes no text, and records that this spelling is a slip, which earns a notice.
    Slip,
    /// Several steps as one.
    All(Pattern),
    Maybe(Pattern),
    OneOf(&'static [Pattern]),
    /// Matches without taking the text.
    Before(Pattern),
    /// As `Before`, for any one of these bytes.
    BeforeByte(&'static [u8]),
    /// Takes no text, and matches where the pattern does not.
    Not(Pattern),
    /// What the view's learned format has in this slot. With none, it matches nothing.
    Learned(Slot),
    /// The end of the reply, where a server may have removed a stop token.
    End,
}

/// What a match has recorded. The ranges are offsets into the text that it was matched in.
#[derive(Debug, Default, Clone)]
pub struct Captures {
    pub name: Range<usize>,
    pub key: Range<usize>,
    /// A vendor's prefix or suffix. No tag has both.
    affix: Range<usize>,
    affix_is_suffix: bool,
    pub hint: Hint,
    pub is_slip: bool,
    pub is_self_closing: bool,
}

impl Captures {
    /// What a call's opener hands on to the tags of its parameters.
    #[inline]
    pub fn inherited(&self) -> Self {
        Self { is_slip: false, is_self_closing: false, ..self.clone() }
    }
}

pub struct Match {
    pub end: usize,
    pub captures: Captures,
}

/// Text, with what is needed to match patterns in it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub input: Input<'a>,
    pub tools: &'a dyn Tools,
    pub learned: Option<&'a Learned>,
    /// Counts the bytes that are read, so that tests can show linear time without a clock.
    pub work: &'a Cell<usize>,
}

impl<'a> View<'a> {
    pub fn toolset(&self) -> &'a Toolset {
        self.tools.toolset()
    }

    pub fn text(&self, range: Range<usize>) -> &'a [u8] {
        &self.input.bytes[range]
    }

    /// The same text from `pos` on.
    pub fn from(&self, pos: usize) -> Self {
        Self { input: Input { bytes: &self.input.bytes[pos..], ..self.input }, ..*self }
    }

    /// A view of `text`, which is whole, with the same tools.
    pub fn over<'t>(&self, text: &'t [u8]) -> View<'t>
    where
        'a: 't,
    {
        View {
            input: Input::whole(text),
            tools: self.tools,
            learned: self.learned,
            work: self.work,
        }
    }

    pub fn with_end(&self, ended: bool) -> Self {
        Self { input: Input { ended, ..self.input }, ..*self }
    }

    pub fn charge(&self, bytes: usize) {
        self.work.set(self.work.get().wrapping_add(bytes));
    }

    #[inline(always)]
    pub fn find(&self, pattern: Pattern, pos: usize) -> Wait<Option<Match>> {
        self.find_with(pattern, pos, &Captures::default())
    }

    /// `earlier` gives `SameName` and `SameKey` their meaning. An empty pattern matches nothing.
    #[inline(always)]
    pub fn find_with(
        &self,
        pattern: Pattern,
        pos: usize,
        earlier: &Captures,
    ) -> Wait<Option<Match>> {
        // Most attempts are decided by their first literal.
        let (pattern, pos) = match pattern {
            [] => return Ok(None),
            [Step::Is(text), ..] if !self.input.has(pos, text.as_bytes())? => return Ok(None),
            [Step::Is(text)] => {
                return Ok(Some(Match { end: pos + text.len(), captures: earlier.clone() }));
            }
            [Step::Is(text), rest @ ..] => (rest, pos + text.len()),
            _ => (pattern, pos),
        };
        self.match_steps(pattern, pos, earlier)
    }

    #[inline(always)]
    fn match_steps(&self, pattern: Pattern, pos: usize, earlier: &Captures) -> Wait<Option<Match>> {
        let mut matcher = Matcher { view: self, captures: earlier.clone(), literal_bytes: 0 };
        match matcher.all(pattern, pos) {
            Ok(end) => Ok(Some(Match { end, captures: matcher.captures })),
            Err(Halt::Mismatch) => Ok(None),
            Err(Halt::More) => Err(More),
        }
    }

    /// The end of the whitespace at `pos`, as far as a [`Step::Gap`] reaches.
    #[inline]
    pub fn after_gap(&self, pos: usize) -> Wait<usize> {
        let end = self.input.run(pos, MAX_RUN, is_space)?;
        self.charge(end - pos);
        Ok(end)
    }

    /// A quick look at one byte, which rules most patterns out.
    #[inline(always)]
    pub fn cannot_start(&self, pattern: Pattern, pos: usize) -> bool {
        let Some(&byte) = self.input.bytes.get(pos) else { return false };
        match pattern {
            [Step::Is(text), ..] => Some(&byte) != text.as_bytes().first(),
            [Step::Caseless(text), ..] => Some(byte.to_ascii_lowercase()) != text.bytes().next(),
            [Step::BeforeByte(bytes), ..] => is_not_in(bytes, byte),
            _ => false,
        }
    }

    /// Whether the text at `pos` begins as some markup of the learned format does.
    #[inline]
    pub fn has_learned_lead(&self, pos: usize) -> Wait<bool> {
        self.learned.map_or(Ok(false), |learned| learned.markup.begin_at(self.input, pos))
    }

    pub fn has(&self, pattern: Pattern, pos: usize) -> Wait<bool> {
        Ok(self.find(pattern, pos)?.is_some())
    }

    /// Whether the text stops part of the way through `pattern`, too far in to be chance.
    pub fn stops_inside(&self, pattern: Pattern) -> bool {
        const LEAST_LITERAL_BYTES: usize = 5;
        let view = self.with_end(false);
        let mut matcher = Matcher { view: &view, captures: Captures::default(), literal_bytes: 0 };
        matcher.all(pattern, 0) == Err(Halt::More) && matcher.literal_bytes >= LEAST_LITERAL_BYTES
    }
}

#[derive(PartialEq)]
enum Halt {
    Mismatch,
    More,
}

impl From<More> for Halt {
    fn from(_: More) -> Self {
        Self::More
    }
}

/// `contains` would call `memchr`, which is slow on so few bytes.
#[inline]
fn is_not_in(stops: &[u8], byte: u8) -> bool {
    stops.iter().all(|&stop| stop != byte)
}

fn require(condition: bool) -> Result<(), Halt> {
    if condition { Ok(()) } else { Err(Halt::Mismatch) }
}

struct Matcher<'v, 'a> {
    view: &'v View<'a>,
    captures: Captures,
    literal_bytes: usize,
}

impl Matcher<'_, '_> {
    fn all(&mut self, pattern: Pattern, mut pos: usize) -> Result<usize, Halt> {
        for step in pattern {
            let end = self.step(step, pos)?;
            self.view.charge(end - pos + 1);
            pos = end;
        }
        Ok(pos)
    }

    #[inline(always)]
    fn marker(&mut self, text: &[u8], pos: usize) -> Result<usize, Halt> {
        let end = self.literal(text, pos);
        if end != Err(Halt::Mismatch) {
            self.literal_bytes += text.len().min(self.view.input.bytes.len() - pos);
        }
        end
    }

    #[inline(always)]
    fn step(&mut self, step: &Step, pos: usize) -> Result<usize, Halt> {
        let input = self.view.input;
        let some = |end: usize| require(end > pos).map(|()| end);
        Ok(match *step {
            Step::Is(text) => self.marker(text.as_bytes(), pos)?,
            Step::Caseless(text) => {
                for (offset, wanted) in text.bytes().enumerate() {
                    require(
                        input.get(pos + offset)?.map(|b| b.to_ascii_lowercase()) == Some(wanted),
                    )?;
                }
                pos + text.len()
            }
            Step::Gap => input.run(pos, MAX_RUN, is_space)?,
            Step::Blank => input.run(pos, MAX_RUN, is_blank)?,
            Step::Ticks(least) => {
                let end = input.run(pos, MAX_WORD, |byte| byte == b'`')?;
                require(end - pos >= least).map(|()| end)?
            }
            Step::Word => some(input.run(pos, MAX_WORD, is_word_byte)?)?,
            Step::Vendor => vendor_end(input, pos)?.ok_or(Halt::Mismatch)?,
            Step::Until(stops) => input.run(pos, MAX_RUN, |byte| is_not_in(stops, byte))?,
            Step::Name | Step::OfferedName => {
                let end = self.name(pos, matches!(step, Step::OfferedName))?;
                self.captures.name = pos..end;
                end
            }
            Step::DelimitedName => {
                let is_part = |byte| is_name_byte(byte) || byte >= 0x80 || !is_not_in(b"/:@", byte);
                let plain = self.name(pos, false)?;
                let mut end = input.run(plain, MAX_NAME, is_part)?;
                // The slash of `<function=f/>` closes the tag.
                end -= usize::from(end > plain && input.bytes[end - 1] == b'/');
                self.captures.name = pos..end;
                end
            }
            Step::NameEndingIn(ending) => {
                let end = self.name(pos, false)?;
                let name = input.bytes[pos..end].strip_suffix(ending.as_bytes());
                let is_offered = self.view.toolset().get(&input.bytes[pos..end]).is_some();
                let name = name.filter(|_| !is_offered).ok_or(Halt::Mismatch)?;
                self.captures.name = pos..pos + name.len();
                end
            }
            Step::SameName => self.literal(&input.bytes[self.captures.name.clone()], pos)?,
            Step::Key(stops) => {
                let end = some(input.run(pos, MAX_RUN, |b| b != b'\n' && is_not_in(stops, b))?)?;
                self.captures.key = pos..end;
                end
            }
            Step::SameKey => self.literal(&input.bytes[self.captures.key.clone()], pos)?,
            Step::Prefix(pattern) | Step::Suffix(pattern) => {
                let end = self.all(pattern, pos)?;
                self.captures.affix = pos..end;
                self.captures.affix_is_suffix = matches!(step, Step::Suffix(_));
                end
            }
            Step::SamePrefix | Step::SameSuffix => {
                let is_here = self.captures.affix_is_suffix == matches!(step, Step::SameSuffix);
                let affix = if is_here { self.captures.affix.clone() } else { 0..0 };
                self.literal(&input.bytes[affix], pos)?
            }
            Step::SelfClosing => {
                self.captures.is_self_closing = true;
                pos
            }
            Step::Says(hint) => {
                self.captures.hint = hint;
                pos
            }
            Step::Slip => {
                self.captures.is_slip = true;
                pos
            }
            Step::All(pattern) => self.all(pattern, pos)?,
            Step::Maybe(pattern) => self.attempt(pattern, pos)?.unwrap_or(pos),
            Step::OneOf(patterns) => {
                for pattern in patterns {
                    if let Some(end) = self.attempt(pattern, pos)? {
                        return Ok(end);
                    }
                }
                return Err(Halt::Mismatch);
            }
            Step::Before(pattern) => self.all(pattern, pos).map(|_| pos)?,
            Step::BeforeByte(bytes) => {
                require(input.get(pos)?.is_some_and(|byte| !is_not_in(bytes, byte)))
                    .map(|()| pos)?
            }
            Step::Not(pattern) => require(self.attempt(pattern, pos)?.is_none()).map(|()| pos)?,
            Step::Learned(slot) => self.learned(slot, pos)?,
            Step::End => require(input.get(pos)?.is_none()).map(|()| pos)?,
        })
    }

    #[inline(always)]
    fn attempt(&mut self, pattern: Pattern, pos: usize) -> Wait<Option<usize>> {
        if self.view.cannot_start(pattern, pos) {
            return Ok(None);
        } else if let [Step::Is(text), rest @ ..] = pattern {
            // Most choices are decided by their first literal, with no captures to put back.
            if !self.view.input.has(pos, text.as_bytes()).unwrap_or(true) {
                return Ok(None);
            } else if rest.is_empty() {
                return self.marker(text.as_bytes(), pos).map(Some).map_err(|_| More);
            }
        }
        let before = (self.captures.clone(), self.literal_bytes);
        match self.all(pattern, pos) {
            Ok(end) => Ok(Some(end)),
            Err(Halt::More) => Err(More),
            Err(Halt::Mismatch) => {
                (self.captures, self.literal_bytes) = before;
                Ok(None)
            }
        }
    }

    #[inline(never)]
    fn learned(&mut self, slot: Slot, pos: usize) -> Result<usize, Halt> {
        let learned = self.view.learned.ok_or(Halt::Mismatch)?;
        let end =
            learned.find(slot, self.view, pos, &mut self.captures, &mut self.literal_bytes)?;
        end.ok_or(Halt::Mismatch)
    }

    #[inline]
    fn literal(&self, text: &[u8], pos: usize) -> Result<usize, Halt> {
        require(self.view.input.has(pos, text)?).map(|()| pos + text.len())
    }

    fn name(&self, pos: usize, offered_only: bool) -> Result<usize, Halt> {
        let (input, tools) = (self.view.input, self.view.toolset());
        for name in tools.odd_names() {
            if input.has(pos, name)? && !input.get(pos + name.len())?.is_some_and(is_name_byte) {
                return Ok(pos + name.len());
            }
        }
        let initial = input.get(pos)?.ok_or(Halt::Mismatch)?;
        require(!offered_only || tools.has_initial(initial))?;
        require(initial.is_ascii_alphanumeric() || initial == b'_')?;
        let end = input.run(pos, MAX_NAME, is_name_byte);
        if offered_only {
            require(match end {
                Ok(end) => !tools.takes_any_name() && tools.get(&input.bytes[pos..end]).is_some(),
                Err(More) => tools.has_name_starting(&input.bytes[pos..]),
            })?;
        }
        Ok(end?)
    }
}

#[inline]
fn is_word_byte(byte: u8) -> bool {
    is_name_byte(byte) && byte != b'.'
}

/// The end of the [`Step::Vendor`] at `pos`.
#[inline]
pub fn vendor_end(input: Input<'_>, pos: usize) -> Wait<Option<usize>> {
    let end = input.run(pos, MAX_WORD, is_word_byte)?;
    let is_vendor = end > pos
        && matches!(input.get(end)?, Some(b':' | b'|'))
        && input.get(end + 1)?.is_some_and(|byte| byte.is_ascii_alphabetic());
    Ok(is_vendor.then_some(end))
}
