//! Skips through released text, keeping track of what the next byte would be part of: a new line,
//! a sentence, a code span, a fence or some data. It holds nothing back.

use super::brackets::Brackets;
use super::trigger::{Context, is_ordinary, is_special, ordinary_run, starts_lead_in};
use crate::formats::index::can_open;
use crate::formats::{Place, SYMBOL};
use crate::input::is_blank;

/// A run of backticks or tildes.
#[derive(Debug, Default, Clone, Copy)]
struct Run {
    byte: u8,
    length: usize,
    began_line: bool,
}

#[derive(Debug, Default)]
enum Code {
    #[default]
    None,
    /// It lasts until a run of the same length or the end of the line, where it may become a fence.
    Span { opener: Run, label: Label },
    Fence {
        opener: Run,
        nested: usize,
        /// A thought's closer has been seen in it.
        holds_closer: bool,
        /// A line of code has ended in backticks, which may have been meant to close it.
        may_be_closed: bool,
    },
}

/// What has followed a span's opener.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Label {
    Nothing,
    Word,
    Other,
    /// Anything, and the span's closer has been seen further on.
    Closing,
}

/// How much of the markers of list items and block quotations the line has been so far.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum LineStart {
    /// Only whole markers, if any. A fence or another marker may follow.
    #[default]
    Markers,
    Number,
    /// A bullet, or a number and its stop, which is a marker if a blank follows.
    Bullet,
    Over,
}

impl LineStart {
    #[inline]
    fn after(self, byte: u8) -> Self {
        match (self, byte) {
            (_, b'\n') => Self::Markers,
            (Self::Over, _) => Self::Over,
            (Self::Markers | Self::Bullet, b' ' | b'\t' | b'\r') => Self::Markers,
            (Self::Markers, b'-' | b'*' | b'+') | (Self::Number, b'.' | b')') => Self::Bullet,
            (Self::Markers | Self::Number, b'0'..=b'9') => Self::Number,
            _ => Self::Over,
        }
    }
}

#[derive(Debug, Default)]
pub struct Prose {
    line_start: LineStart,
    /// The line has something on it other than blanks.
    mid_line: bool,
    /// The line is part of a block quotation.
    is_quotation: bool,
    /// An earlier line of the paragraph was, so in Markdown this one is too.
    follows_quotation: bool,
    previous: u8,
    before_previous: u8,
    /// The last three bytes that are not whitespace or emphasis. Zero directly after markup.
    last_three_visible_bytes: u32,
    run: Run,
    code: Code,
    /// An odd number of lines have begun with tildes and no label. They may be a fence or a rule.
    in_bare_tildes: bool,
    brackets: Brackets,
}

impl Prose {
    /// Moves from `pos` to the next byte at which markup could begin, or to the end.
    #[inline]
    pub fn next_opening(&mut self, text: &[u8], mut pos: usize) -> usize {
        loop {
            if self.is_calm() {
                let run = &text[pos..pos + ordinary_run(self.context(), &text[pos..])];
                self.pass_ordinary(run);
                pos += run.len();
            }
            let Some(&byte) = text.get(pos) else { return pos };
            if !self.mid_line
                && byte == b' '
                && self.previous == b' '
                && self.before_previous == b' '
            {
                // More of an indent changes nothing.
                pos += 1;
                continue;
            }
            if self.run.length > 0 && byte != self.run.byte {
                self.end_run(byte);
            }
            if self.run.length == 0 && can_open(byte) && self.may_open(&text[pos..]) {
                return pos;
            }
            self.pass(byte);
            pos += 1;
        }
    }

    /// As [`Self::next_opening`], but also stops at a word that begins with `initial`.
    #[inline]
    pub fn next_stop(&mut self, text: &[u8], mut pos: usize, initial: Option<u8>) -> usize {
        let Some(initial) = initial else { return self.next_opening(text, pos) };
        while let Some(&byte) = text.get(pos) {
            let is_word = byte == initial && !self.previous.is_ascii_alphanumeric();
            if is_word && self.run.length == 0 || self.next_opening(&text[..=pos], pos) == pos {
                break;
            }
            pos += 1;
        }
        pos
    }

    /// Whether learned markup may begin with the next `byte`, which it may not inside a word or a run.
    pub fn may_stop_at(&mut self, byte: u8) -> bool {
        if self.run.length > 0 && byte != self.run.byte {
            self.end_run(byte);
        }
        self.run.length == 0
            && !(byte.is_ascii_alphanumeric() && self.previous.is_ascii_alphanumeric())
    }

    /// In code, only a block's closer or a marker that shows a backtick to be stray is markup.
    #[inline]
    fn may_open(&self, text: &[u8]) -> bool {
        match (self.in_code(), text[0]) {
            (_, byte) if byte == SYMBOL[0] => text.starts_with(SYMBOL),
            (true, byte) => matches!(byte, b'<' | b'[') || byte == b'{' && self.may_be_past_fence(),
            (false, b'~') => !self.mid_line && !self.in_bare_tildes,
            (false, byte) => {
                !self.mid_line || is_special(byte) || starts_lead_in(self.previous, text)
            }
        }
    }

    /// Moves over `text` if all of it is the plain middle of a line.
    #[inline]
    pub fn pass_if_ordinary(&mut self, text: &[u8]) -> bool {
        let is_ordinary = self.is_calm() && is_ordinary(self.context(), text);
        if is_ordinary {
            self.pass_ordinary(text);
        }
        is_ordinary
    }

    /// Moves over text in which nothing is markup.
    pub fn pass_all(&mut self, text: &[u8]) {
        let mut pos = self.next_opening(text, 0);
        while let Some(&byte) = text.get(pos) {
            self.pass(byte);
            pos = self.next_opening(text, pos + 1);
        }
    }

    #[inline]
    fn context(&self) -> Context {
        Context { previous: self.previous, in_code: self.in_code() }
    }

    /// Whether ordinary bytes change nothing but the last few seen.
    #[inline]
    fn is_calm(&self) -> bool {
        let may_be_fence = matches!(self.code, Code::Span { opener, label }
            if opener.length >= 3 && label != Label::Other);
        self.line_start == LineStart::Over
            && self.run.length == 0
            && !self.brackets.is_open()
            && !may_be_fence
    }

    #[inline]
    fn pass_ordinary(&mut self, run: &[u8]) {
        match *run {
            [.., a, b, c] if is_visible(a) && is_visible(b) && is_visible(c) => {
                self.last_three_visible_bytes = u32::from_be_bytes([0, a, b, c]);
            }
            _ => {
                let end = run.iter().rposition(|&byte| is_visible(byte)).map_or(0, |last| last + 1);
                run[end.saturating_sub(3)..end].iter().for_each(|&byte| self.note(byte));
            }
        }
        (self.before_previous, self.previous) = match *run {
            [] => return,
            [only] => (self.previous, only),
            [.., before, last] => (before, last),
        };
    }

    #[inline]
    fn note(&mut self, byte: u8) {
        if is_visible(byte) {
            self.last_three_visible_bytes =
                (self.last_three_visible_bytes << 8 | u32::from(byte)) & 0xFF_FFFF;
        }
    }

    /// Moves over one byte, at which `next_opening` stopped and no markup began.
    #[inline(always)]
    pub fn pass(&mut self, byte: u8) {
        let literal = self.brackets.in_string() || self.previous == b'\\' && !self.in_code();
        let in_run = self.run.length > 0;
        // Inside a fence, a list's marker is text.
        let begins_block =
            !self.mid_line || self.line_start == LineStart::Markers && !self.in_fence();
        if in_run || !literal && (byte == b'`' || byte == b'~' && begins_block) {
            let began_line = if in_run { self.run.began_line } else { begins_block };
            self.run = Run { byte, length: self.run.length + 1, began_line };
        } else if let Code::Span { opener, label } = &mut self.code {
            if byte == b'\n' {
                let labelled = *label == Label::Word;
                let fence =
                    opener.length >= 3 && (labelled || opener.began_line && opener.byte == b'`');
                self.code = if fence {
                    Code::Fence {
                        opener: *opener,
                        nested: 0,
                        holds_closer: false,
                        may_be_closed: false,
                    }
                } else {
                    Code::None
                };
            } else if matches!(label, Label::Nothing | Label::Word) && byte != b'\r' {
                *label = if is_label(byte) { Label::Word } else { Label::Other };
            }
        }
        if !self.in_code() {
            self.brackets.pass(byte, self.previous);
        }
        if byte == b'\n' && (self.is_quotation || self.follows_quotation) {
            self.follows_quotation = self.mid_line && !self.in_fence();
        }
        self.is_quotation = byte != b'\n' && (self.is_quotation || begins_block && byte == b'>');
        self.line_start = self.line_start.after(byte);
        self.mid_line = byte != b'\n' && (self.mid_line || !is_blank(byte));
        (self.before_previous, self.previous) = (self.previous, byte);
        self.note(byte);
    }

    fn end_run(&mut self, next: u8) {
        let run = std::mem::take(&mut self.run);
        match &mut self.code {
            // Tildes also underline headings and strike words out, so they need a label.
            Code::None if run.byte == b'`' || run.length >= 3 && is_label(next) => {
                self.code = Code::Span { opener: run, label: Label::Nothing };
            }
            Code::None if run.length >= 3 => self.in_bare_tildes = !self.in_bare_tildes,
            Code::Span { opener, .. } if run.length == opener.length => self.code = Code::None,
            Code::Fence { opener, nested, .. }
                if run.began_line && run.byte == opener.byte && run.length >= opener.length =>
            {
                // Models nest fences of equal length, so a labelled one inside a fence opens.
                match (is_label(next), *nested) {
                    (true, _) => *nested += 1,
                    (false, 0) => self.code = Code::None,
                    (false, _) => *nested -= 1,
                }
            }
            Code::Fence { opener, may_be_closed, .. } if matches!(next, b'\n' | b'\r') => {
                *may_be_closed |= run.byte == opener.byte && run.length >= opener.length;
            }
            _ => {}
        }
    }

    fn in_code(&self) -> bool {
        !matches!(self.code, Code::None)
    }

    pub fn in_fence(&self) -> bool {
        matches!(self.code, Code::Fence { .. })
    }

    /// Whether the model may take the open fence to be closed, though Markdown does not.
    pub fn may_be_past_fence(&self) -> bool {
        matches!(self.code, Code::Fence { may_be_closed: true, .. })
    }

    pub fn continues_block_quote(&self) -> bool {
        self.follows_quotation
    }

    pub fn fence_holds_closer(&self) -> bool {
        matches!(self.code, Code::Fence { holds_closer: true, .. })
    }

    /// As `fence_holds_closer`, where the reply ends, perhaps with the backticks that close it.
    pub fn ends_in_fence_with_closer(&mut self) -> bool {
        self.pass_all(b"\n");
        self.fence_holds_closer()
    }

    pub fn note_closer_in_fence(&mut self) {
        if let Code::Fence { holds_closer, .. } = &mut self.code {
            *holds_closer = true;
        }
    }

    pub fn is_quoted(&self) -> bool {
        self.in_code() || self.brackets.in_string()
    }

    /// Whether the next byte is inside a list or an object that has been well formed so far.
    pub fn is_in_data(&self) -> bool {
        self.brackets.is_in_data()
    }

    pub fn in_string(&self) -> bool {
        self.brackets.in_string()
    }

    /// Whether the next byte may be inside a fence or an argument, though nothing shows it for sure.
    pub fn may_be_quoted(&self) -> bool {
        self.in_bare_tildes || self.brackets.may_be_in_argument()
    }

    pub fn has_lost_track(&self) -> bool {
        self.brackets.has_lost_track()
    }

    /// Whether the last line was a fence's closer. In nested fences it may have been an opener.
    pub fn follows_fence(&self) -> bool {
        !self.mid_line && self.last_three_visible_bytes == u32::from_be_bytes(*b"\0```")
    }

    /// Whether the next byte is in a block quotation, or directly after an opening quotation mark.
    pub fn is_cited(&self) -> bool {
        const OPENING_QUOTE: u32 = 0xE2_809C;
        self.is_quotation
            || matches!((self.before_previous, self.previous), (0 | b'\n' | b' ', b'"' | b'\''))
            || self.previous == OPENING_QUOTE as u8
                && self.last_three_visible_bytes == OPENING_QUOTE
    }

    /// Whether the backtick that opened a span here may be a stray one.
    pub fn is_in_doubtful_span(&self) -> bool {
        matches!(self.code, Code::Span { opener, label: Label::Word | Label::Other } if opener.length < 3)
    }

    pub fn settle_span(&mut self, is_code: bool) {
        match &mut self.code {
            Code::Span { label, .. } if is_code => *label = Label::Closing,
            _ => self.code = Code::None,
        }
    }

    pub fn follows_tag(&self) -> bool {
        self.previous == b'>'
    }

    pub fn follows_tag_and_gap(&self) -> bool {
        self.last_three_visible_bytes as u8 == b'>'
    }

    pub fn begins_span(&self) -> bool {
        self.previous == b'`' && matches!(self.code, Code::Span { label: Label::Nothing, .. })
    }

    pub fn begins_line(&self) -> bool {
        !self.mid_line
    }

    fn is_indented(&self) -> bool {
        matches!(self.previous, b' ' | b'\t')
    }

    pub fn follows_markup(&self) -> bool {
        self.last_three_visible_bytes == 0
    }

    /// Whether the next byte stands where a word of a sentence would.
    pub fn is_mid_sentence(&self) -> bool {
        self.mid_line && matches!(self.previous, b' ' | b'\t' | b'(' | b'"' | b'\'')
    }

    pub fn follows_quote(&self, quote: u8) -> bool {
        self.previous == quote && matches!(quote, b'"' | b'\'')
    }

    pub fn follows_full_stop(&self) -> bool {
        matches!(self.last_three_visible_bytes as u8, b'.' | b'!' | b'?')
    }

    pub fn follows_colon(&self) -> bool {
        const FULL_WIDTH_COLON: u32 = 0xEF_BC9A;
        self.last_three_visible_bytes as u8 == b':'
            || self.last_three_visible_bytes == FULL_WIDTH_COLON
    }

    /// The narrowest place that the next byte is in.
    pub fn place(&self) -> Place {
        // Indented under a tag, it is an element of some document.
        let is_element = self.follows_tag_and_gap() && self.is_indented();
        if self.brackets.expects_value() {
            Place::Anywhere
        } else if self.begins_line() && !is_element {
            Place::OwnLine
        } else if self.begins_line() || self.follows_colon() {
            Place::OwnLineOrAfterColon
        } else {
            Place::Anywhere
        }
    }
}

#[inline]
fn is_visible(byte: u8) -> bool {
    byte > b' ' && byte != b'*'
}

fn is_label(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'#')
}
