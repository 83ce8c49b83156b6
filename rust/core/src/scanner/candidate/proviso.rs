//! The conditions on which calls that have been read count, and what follows to meet them.
//!
//! | The calls are | They count if |
//! |---|---|
//! | unmarked | nothing but another call follows on their line |
//! | in a thinking block | nothing follows in the reply |
//! | bare names, with no arguments key | no prose stands before or after them |
//! | call markup in a fence or a code span | no prose follows |
//! | unmarked, or indented as code after prose | no prose follows, and no example came first |
//! | a paragraph of their own after a colon | no paragraph of prose follows, and no example came first |
//! | after an invented result or turn, after a marked call that may be an example, or in the paragraph of a block quotation | never |
//! | after an opening quotation mark | the quotation does not close after them |
//! | directly after a fence's closer | no other closer follows, which would make the first an opener |
//! | perhaps inside a call that was not read | nothing follows that could be the rest of that call |

use super::{Candidate, EXTRA_BRACES, Progress, State, Stepped, Surroundings};
use crate::bodies::Verdict;
use crate::formats::index::{self, find_marker, first_of, marked_opens};
use crate::formats::{CLOSING_FENCE, Effect, Evidence, Format, Place};
use crate::input::{Wait, is_blank};
use crate::pattern::View;
use crate::repair::Repair;
use crate::scanner::findings::Findings;
use crate::scanner::mention::{block_closer, closes_thought};
use crate::scanner::quotes::{OpenQuotes, surely_closes};

const FENCED: &str = "a call stands in a code fence with other text after it, so it was taken for \
                      an example; to make the call, write it without the fence";
const EXAMPLE: &str = "a call is set off from the text that follows it, so it was taken for an example \
                       and not made; if it was meant, write it with nothing after it";
const LATER_STEP: &str = "a call follows one that was taken for an example, so it was not made; if \
                          both were meant, write them with no text between or after them";
const QUOTED: &str = "a call may be part of a quotation, so it was not made; if it was meant, write it \
                      on its own";
const INVENTED: &str = "a call follows a tool's result or a user's turn that is not real, so it was \
                        not made; write only your own turn, and wait for the real answer";
pub const ENCLOSED: &str = "a call stands inside other markup, where it may be a value or a draft, \
                            so it was not made; to make the call, write it on its own";

/// The bytes that end a value, a call or a fence in any format. Plain words have none of them.
const CLOSING_BYTES: &[u8] = b"<>{}[])\"`~";

pub struct Provisos {
    /// The last markup to close was unmarked.
    pub must_end_line: bool,
    /// Every call so far is a name with no arguments key, and nothing round it suggests a call.
    has_only_names: bool,
    has_fenced_markup: bool,
    /// The calls are written as an example would be, so they must end the reply.
    may_be_example: bool,
    /// The calls begin a paragraph after a colon, as both examples and real calls do.
    is_displayed: bool,
    /// Why the calls cannot count, whatever follows.
    objection: Option<&'static str>,
    /// The quotations that were open before the calls.
    quotes: OpenQuotes,
    follows_fence: bool,
    /// The offset from which calls may be inside another that was not read.
    enclosed_from: Option<usize>,
    has_enclosed_calls: bool,
    /// The end of markup that stood well enough to be judged by itself, when more was read after it.
    judged_until: Option<usize>,
}

impl Provisos {
    pub fn new(format: &Format, surroundings: &Surroundings) -> Self {
        let is_set_off =
            !format.is_marked() || surroundings.is_indented_as_code && surroundings.follows_prose;
        let is_in_thought = surroundings.thought.is_some();
        Self {
            may_be_example: is_set_off && !is_in_thought,
            is_displayed: surroundings.follows_colon
                && surroundings.begins_paragraph
                && !is_in_thought,
            objection: match surroundings {
                Surroundings { follows_invention: true, .. } => Some(INVENTED),
                Surroundings { follows_doubted_step: true, .. } => Some(LATER_STEP),
                Surroundings { continues_block_quote: true, .. } => Some(QUOTED),
                _ => None,
            },
            quotes: if is_in_thought { OpenQuotes::default() } else { surroundings.quotes },
            must_end_line: false,
            has_only_names: !surroundings.follows_call,
            has_fenced_markup: false,
            follows_fence: surroundings.follows_fence && format.evidence != Evidence::Quotation,
            enclosed_from: surroundings.may_be_enclosed.then_some(0),
            has_enclosed_calls: false,
            judged_until: None,
        }
    }

    /// Takes note of a `format` that opens within `outermost`.
    pub fn enter(&mut self, format: &Format, outermost: &Format) {
        self.has_only_names &= matches!(format.evidence, Evidence::None | Evidence::Quotation);
        self.has_fenced_markup |= format.is_marked() && outermost.evidence == Evidence::Quotation;
    }

    /// Takes note of an item that begins at `start`, and that is about to join `findings`.
    pub fn add(&mut self, verdict: &Verdict, start: usize, findings: &mut Findings) {
        self.has_only_names &= matches!(verdict, Verdict::Call(call) if call.is_only_a_name);
        match verdict {
            Verdict::Call(_) => self.has_enclosed_calls = self.enclosed_from.is_some(),
            Verdict::Broken(_) => {
                // Between two broken pieces, a call may be in the middle of one broken call.
                if let Some(from) = self.enclosed_from.replace(start) {
                    findings.doubt_from(from, ENCLOSED);
                }
                self.has_enclosed_calls = false;
            }
            _ => {}
        }
    }

    pub fn may_be_enclosed(&self) -> bool {
        self.enclosed_from.is_some()
    }

    pub fn has_enclosed_calls(&self) -> bool {
        self.has_enclosed_calls
    }
}

/// What comes after the calls.
#[derive(PartialEq, Eq)]
enum Sequel {
    /// The end of the reply or the turn, or the end of the line where no more is asked.
    End,
    MarkedCall,
    Words,
}

impl Candidate {
    /// Whether more than the rest of the line bears on whether the calls count.
    pub(super) fn looks_past_line(&self) -> bool {
        self.has_likely_doubt() || self.provisos.is_displayed
    }

    /// As `looks_past_line`, without the proviso that nearly all calls meet.
    pub(super) fn has_likely_doubt(&self) -> bool {
        let Provisos {
            has_only_names, has_fenced_markup, follows_fence, has_enclosed_calls, ..
        } = self.provisos;
        self.in_thought()
            || has_only_names
            || has_fenced_markup
            || follows_fence
            || has_enclosed_calls
            || self.provisos.may_be_example
            || self.provisos.objection.is_some()
            || !self.provisos.quotes.is_empty()
    }

    /// Reads on after the last closer, until the calls are known to count or not.
    pub(super) fn closed(&mut self, view: &View<'_>) -> Stepped {
        let crosses_lines = self.comma || self.looks_past_line();
        let next = loop {
            match view.input.get(self.pos)? {
                Some(b'\n') if crosses_lines => self.new_line = true,
                Some(byte) if is_blank(byte) => {}
                next => break next,
            }
            self.pos += 1;
        };
        let sequel = match next {
            None | Some(b'\n') if !self.comma => Sequel::End,
            None => Sequel::Words,
            Some(separator @ (b';' | b',')) if !self.comma && !self.new_line => {
                self.pos += 1;
                if separator == b';' {
                    self.end_markup();
                }
                self.comma = separator == b',';
                return Ok(None);
            }
            Some(_)
                if self.provisos.follows_fence
                    && self.new_line
                    && !self.in_thought()
                    && view.has(CLOSING_FENCE, self.pos)? =>
            {
                return Ok(Some(self.doubt(0, FENCED)));
            }
            Some(_) => match self.sequel(view)? {
                Some(sequel) => sequel,
                None => return Ok(None),
            },
        };
        Ok(self.conclude(view, sequel))
    }

    /// What the text here is. `None` if it is more of this markup, which has then been entered.
    fn sequel(&mut self, view: &View<'_>) -> Wait<Option<Sequel>> {
        if let Some(thought) = self.surroundings.thought
            && block_closer(thought, view, self.pos)?.is_some()
        {
            return Ok(Some(Sequel::Words));
        }
        let is_enclosed = self.provisos.has_enclosed_calls;
        let must_end_reply = self.in_thought() || is_enclosed || !self.provisos.quotes.is_empty();
        if let Some((format, opener)) = first_of(index::formats(view, self.pos), view, self.pos)? {
            let is_example = self.provisos.has_fenced_markup
                && format.evidence == Evidence::Quotation
                || self.provisos.is_displayed && !self.provisos.may_be_example
                || self.provisos.may_be_example
                    && (!format.is_marked() || self.surroundings.is_indented_as_code);
            if format.place == Place::Anywhere
                && !(must_end_reply || is_example || self.provisos.follows_fence)
            {
                return Ok(Some(if format.is_marked() || !self.new_line {
                    Sequel::MarkedCall
                } else {
                    Sequel::Words
                }));
            }
            if self.stands_well() {
                self.provisos.judged_until = Some(self.markup_end);
            }
            self.enter(view, format, opener);
            return Ok(None);
        }
        if let Some(braces) = view.find(EXTRA_BRACES, self.pos)?
            && self.pos == self.markup_end
            && (self.surroundings.begins_line || !self.surroundings.follows_prose)
            && !must_end_reply
        {
            self.drop_slip(braces.end, Repair::ExtraBrace);
            return Ok(None);
        }
        for marker in index::markers(view, self.pos) {
            let Some(found) = view.find(marker.open, self.pos)? else { continue };
            match marker.effect {
                Effect::ClosesCall if is_enclosed => {}
                Effect::ClosesCall | Effect::EndsCall if must_end_reply => {
                    self.pos = found.end;
                    self.end_markup();
                    return Ok(None);
                }
                Effect::Opens(_)
                | Effect::WrapsAnswer(_)
                | Effect::ClosesThought
                | Effect::ClosesPromptedThought => {}
                _ if must_end_reply => {}
                _ => return Ok(Some(Sequel::End)),
            }
        }
        Ok(Some(Sequel::Words))
    }

    /// Whether words may come here without making the calls part of a sentence.
    fn stands_well(&self) -> bool {
        !self.provisos.must_end_line || self.new_line && !self.comma
    }

    fn conclude(&mut self, view: &View<'_>, sequel: Sequel) -> Option<Progress> {
        let Provisos { has_only_names, has_fenced_markup, has_enclosed_calls, .. } = self.provisos;
        let is_amid_prose = match sequel {
            Sequel::End => self.surroundings.follows_prose,
            Sequel::MarkedCall => false,
            Sequel::Words => true,
        };
        let Provisos { may_be_example, is_displayed, objection, .. } = self.provisos;
        let ends_paragraph =
            || memchr::memchr_iter(b'\n', view.text(self.markup_end..self.pos)).count() > 1;
        let is_example = may_be_example && sequel == Sequel::Words
            || is_displayed && sequel == Sequel::Words && ends_paragraph()
            || self.surroundings.follows_example
                && (is_displayed || may_be_example && !self.outermost.is_marked());
        if self.in_thought()
            && (sequel != Sequel::End || !self.findings.has_call() || objection.is_some())
            || has_only_names && is_amid_prose
            || sequel == Sequel::Words && !self.stands_well()
        {
            return Some(self.refuse(false));
        } else if sequel == Sequel::Words && !self.provisos.quotes.is_empty() {
            self.state = State::Quoted(self.pos);
            return None;
        } else if let Some(reason) = objection {
            return Some(self.doubt(0, reason));
        } else if has_fenced_markup
            && !self.in_thought()
            && (sequel == Sequel::Words || self.surroundings.may_be_enclosed)
        {
            return Some(self.doubt(0, FENCED));
        } else if is_example {
            self.findings.may_be_step = self.outermost.is_marked() && self.findings.has_call();
            return Some(self.doubt(0, EXAMPLE));
        } else if has_enclosed_calls && sequel == Sequel::Words {
            self.state = State::Trailing;
            return None;
        }
        Some(Progress::Whole(self.markup_end))
    }

    /// Looks for the end of the quotation that was open before the calls.
    pub(super) fn quoted(&mut self, view: &View<'_>) -> Stepped {
        const FURTHEST: usize = 1024;
        let State::Quoted(pos) = &mut self.state else { unreachable!() };
        while *pos < self.pos + FURTHEST && view.input.get(*pos)?.is_some() {
            if self.provisos.quotes.close_at(view.input, *pos)? {
                return Ok(Some(match surely_closes(view.input, self.markup_end, *pos)? {
                    true => Progress::Refused { plain: *pos, is_suspect: false },
                    false => self.doubt(0, QUOTED),
                }));
            } else if marked_opens(view, *pos)? {
                return Ok(Some(self.doubt(0, QUOTED)));
            } else if find_marker(view, *pos, closes_thought)?.is_some() {
                break;
            }
            *pos += 1;
        }
        (self.state, self.provisos.quotes) = (State::Closed, OpenQuotes::default());
        Ok(self.conclude(view, Sequel::Words))
    }

    /// Reads the words after calls that may be enclosed.
    pub(super) fn trailing(&mut self, view: &View<'_>) -> Stepped {
        while let Some(byte) = view.input.get(self.pos)? {
            if CLOSING_BYTES.contains(&byte) || view.has_learned_lead(self.pos)? {
                return Ok(Some(self.doubt(self.provisos.enclosed_from.unwrap_or(0), ENCLOSED)));
            }
            self.pos += 1;
        }
        Ok(Some(Progress::Whole(self.markup_end)))
    }

    fn doubt(&mut self, from: usize, reason: &'static str) -> Progress {
        self.findings.doubt_from(from, reason);
        Progress::Doubted(self.markup_end)
    }

    /// Turns into text the calls whose proviso can no longer be met, and says whether it had any.
    pub(super) fn doubt_unproven(&mut self) -> bool {
        let Provisos { has_fenced_markup, has_enclosed_calls, enclosed_from, .. } = self.provisos;
        let is_quoted = !self.provisos.quotes.is_empty();
        if let Some(reason) = self.provisos.objection {
            self.findings.doubt_from(0, reason);
        } else if has_fenced_markup {
            self.findings.doubt_from(0, FENCED);
        } else if is_quoted {
            self.findings.doubt_from(0, QUOTED);
        } else if let Some(from) = enclosed_from {
            self.findings.doubt_from(from, ENCLOSED);
        }
        has_fenced_markup || has_enclosed_calls || is_quoted || self.provisos.objection.is_some()
    }

    /// What becomes of the markup when the text here is no part of it. `is_suspect` says that this
    /// text may yet be a call that failed.
    pub(super) fn refuse(&mut self, is_suspect: bool) -> Progress {
        // Words after a code span on its line make it an ordinary quotation, which needs no notice.
        let is_plain_quotation = !self.provisos.has_enclosed_calls
            && !self.new_line
            && self.provisos.judged_until.is_none();
        if !(self.in_thought() || self.provisos.has_only_names || is_plain_quotation) {
            if let Some(end) = self.provisos.judged_until {
                self.findings.drop_from(end);
                self.markup_end = end;
            }
            if self.findings.has_call() && self.doubt_unproven() {
                return Progress::Doubted(self.markup_end);
            } else if self.provisos.judged_until.is_some() && self.provisos.may_be_example {
                return self.doubt(0, EXAMPLE);
            } else if self.provisos.judged_until.is_some() {
                return Progress::Whole(self.markup_end);
            }
        }
        let is_broken = |verdict: &Verdict| matches!(verdict, Verdict::Broken(_));
        Progress::Refused {
            plain: self.findings.items.last().map_or(0, |item| item.span.end),
            is_suspect: is_suspect
                || self.findings.items.iter().any(|item| is_broken(&item.verdict)),
        }
    }
}
