//! Turns what the scanner has decided into events. Whatever is removed or changed gets its notice.

use std::ops::Range;
use std::sync::Arc;

use super::characters::Position;
use super::constraints::{ConstraintChecker, Seen, strict_schema_problem};
use super::findings::{Findings, Item};
use super::options::Options;
use super::repeats::repeats;
use super::trim::Trimmer;
use crate::bodies::{Accepted, Fault, Verdict};
use crate::event::{Call, Event, Layout, Notice, NoticeKind, quoted};
use crate::input::{floor_char_boundary, trim_end, trim_start};
use crate::repair::Repairs;

/// The name and the arguments so far of the call that has been announced.
pub struct StartedCall {
    pub name: Vec<u8>,
    pub sent: Vec<u8>,
}

impl StartedCall {
    pub fn is_start_of(&self, name: &[u8], arguments: &[u8]) -> bool {
        self.name == name && arguments.starts_with(&self.sent)
    }
}

pub struct Output {
    pub options: Options,
    pub events: Vec<Event>,
    pub content: Trimmer,
    pub reasoning: Trimmer,
    /// A call has been made, even if it was then held back.
    pub has_called: bool,
    /// Something that may have been meant as a call has had a notice.
    pub has_rejected: bool,
    /// The reply was cut off, so what is still undecided cannot be held against it.
    pub is_cut: bool,
    pub started_call: Option<StartedCall>,
    /// How far characters have been counted, if spans are in characters.
    pub counted: Option<Position>,
    pub last_call: Option<Arc<Call>>,
    constraints: ConstraintChecker,
}

impl Output {
    pub fn new(options: Options) -> Self {
        let (events, content, reasoning, last_call, constraints) = Default::default();
        Self {
            counted: options.spans_in_characters.then(Position::default),
            options,
            events,
            content,
            reasoning,
            has_called: false,
            has_rejected: false,
            is_cut: false,
            started_call: None,
            last_call,
            constraints,
        }
    }

    /// Counts characters up to `offset`. `text` begins at `base`, and has all that is not counted.
    #[inline]
    pub fn count_to(&mut self, offset: usize, text: &[u8], base: usize) {
        if let Some(counted) = &mut self.counted {
            counted.seek(offset, text, base);
        }
    }

    #[inline]
    pub fn see(&mut self, seen: Seen) {
        if let Some(demands) = &self.options.demands {
            self.events.extend(self.constraints.see(demands, seen).map(Event::Violation));
        }
    }

    #[inline]
    pub fn text(&mut self, text: &[u8]) {
        if self.options.demands.is_some() && !self.is_cut && !trim_start(text).is_empty() {
            self.see(Seen::Text);
        }
        self.unchecked_text(text);
    }

    /// Adds content that the strict format does not judge.
    #[inline]
    pub fn unchecked_text(&mut self, text: &[u8]) {
        let events = &mut self.events;
        self.content.text(text, self.options.max_buffer_bytes, |text| add_text(events, text));
    }

    pub fn thought(&mut self, text: &[u8]) {
        let events = &mut self.events;
        self.reasoning
            .text(text, self.options.max_buffer_bytes, |text| add_reasoning(events, text));
    }

    pub fn notice(&mut self, kind: NoticeKind, message: impl Into<String>, raw: &[u8]) {
        self.events.push(Event::Notice(Notice {
            kind,
            message: message.into(),
            raw: raw.to_vec(),
        }));
        self.has_rejected |= matches!(kind, NoticeKind::Rejected | NoticeKind::Limit);
        self.see(Seen::Notice(kind));
    }

    /// As `notice`, with no more of `raw` than may be held.
    pub fn notice_within_limit(
        &mut self,
        kind: NoticeKind,
        message: impl Into<String>,
        raw: &[u8],
    ) {
        let end = floor_char_boundary(raw, self.options.max_buffer_bytes);
        self.notice(kind, message, &raw[..end]);
    }

    #[inline]
    fn repaired(&mut self, repairs: Repairs, raw: &[u8]) {
        if !repairs.is_empty() {
            repairs.messages().for_each(|message| self.notice(NoticeKind::Repaired, message, raw));
        }
    }

    fn is_blocked(&self, name: &[u8]) -> bool {
        self.options.blocked_tools.iter().any(|blocked| blocked == name)
    }

    /// Whether a sound call to this tool would be delivered, unless it repeats the last.
    pub fn may_deliver(&self, name: &[u8]) -> bool {
        !self.is_blocked(name) && self.options.demands.as_ref().is_none_or(|it| it.allows(name))
    }

    pub fn last_call(&self) -> Option<&Call> {
        self.last_call.as_deref()
    }

    /// Says that the call which has begun, if there is one, will not be finished.
    #[inline]
    pub fn abort_call(&mut self) {
        if self.started_call.take().is_some() {
            self.events.push(Event::CallAbort);
        }
    }

    fn stays_text(&self, verdict: &Verdict) -> bool {
        match verdict {
            Verdict::Rejected { name: Some(name), .. } if self.is_blocked(name) => false,
            Verdict::Rejected { .. } | Verdict::Broken(_) | Verdict::Data => {
                !self.options.drop_rejected
            }
            Verdict::Doubtful(_) => true,
            _ => false,
        }
    }

    /// Rejects a call that breaks a strict tool's schema, unless that is to be a violation.
    #[inline]
    fn enforce_strict_schema(&mut self, verdict: &mut Verdict) {
        if let Verdict::Call(call) = verdict
            && let Some(reason) = strict_schema_problem(call)
            && !self.options.demands.as_ref().is_some_and(|demands| demands.strict_schemas)
        {
            self.has_called = true;
            *verdict = Verdict::Rejected { name: Some(std::mem::take(&mut call.name)), reason };
        }
    }

    /// Where `item` is in the reply, if it is a call. `markup` holds it, and begins at `offset`.
    #[inline]
    fn span(&mut self, item: &Item, markup: &[u8], offset: usize) -> Range<usize> {
        let own = item.extent.start..trim_end(&markup[..item.extent.end]).len();
        match (&item.verdict, &mut self.counted) {
            (Verdict::Call(_), Some(counted)) => counted.span(own, markup, offset),
            _ => offset + own.start..offset + own.end,
        }
    }

    /// Reports what was found in `markup`, which begins at `offset` in the reply.
    pub fn findings(&mut self, markup: &[u8], offset: usize, findings: Findings) {
        let Findings { mut items, continues, repairs, section_closed, .. } = findings;
        items.iter_mut().for_each(|item| self.enforce_strict_schema(&mut item.verdict));
        // Wrappers are markup only if something in them is.
        let all_text = !continues && items.iter().all(|item| self.stays_text(&item.verdict));
        if !all_text {
            self.content.markup();
        }
        let alone = items.len() == 1 && !continues;
        for item in items {
            let own = &markup[item.span.clone()];
            let (raw, start) = if alone { (markup, 0) } else { (own, item.span.start) };
            let stays_text = self.stays_text(&item.verdict);
            let span = self.span(&item, markup, offset);
            match item.verdict {
                Verdict::Broken(fault) => {
                    self.notice(NoticeKind::Rejected, fault.message(markup, start), raw)
                }
                verdict => self.verdict(verdict, item.layout, span, raw),
            }
            self.abort_call();
            if stays_text && !all_text {
                self.text(own);
                self.content.markup();
            }
        }
        if all_text {
            return self.text(markup);
        }
        self.repaired(repairs, markup);
        if section_closed && self.has_called {
            self.see(Seen::SectionEnd);
            self.events.push(Event::SectionEnd);
        }
    }

    /// Reports an opener that the reply stops in the middle of.
    pub fn unfinished(&mut self, markup: &[u8], cut: bool) {
        let fault = Fault::new("an opening marker that is unfinished", markup.len());
        let verdict = if cut { Verdict::Cut } else { Verdict::Broken(fault) };
        let item = Item::new(0..markup.len(), verdict, Layout::default());
        self.findings(markup, 0, Findings { items: vec![item], ..Findings::default() });
    }

    pub fn verdict(&mut self, verdict: Verdict, layout: Layout, span: Range<usize>, raw: &[u8]) {
        let (kind, message) = match verdict {
            Verdict::Call(Accepted { name, .. }) | Verdict::Rejected { name: Some(name), .. }
                if self.is_blocked(&name) =>
            {
                self.has_called = true;
                (NoticeKind::Rejected, format!("{} is blocked", quoted(&name)))
            }
            Verdict::Call(call) => return self.call(call, layout, span, raw),
            Verdict::Rejected { reason, .. } => (NoticeKind::Rejected, reason),
            Verdict::Broken(fault) => (NoticeKind::Rejected, fault.message(raw, 0)),
            Verdict::Doubtful(reason) => (NoticeKind::Rejected, reason.into()),
            Verdict::Data => {
                (NoticeKind::Rejected, "a call has no clear name and arguments".into())
            }
            Verdict::Noise => (NoticeKind::Discarded, "dropped markup that holds no call".into()),
            Verdict::Cut => (NoticeKind::Truncated, "the reply was cut off inside a call".into()),
        };
        self.notice(kind, message, raw);
    }

    fn call(&mut self, call: Accepted, layout: Layout, span: Range<usize>, raw: &[u8]) {
        self.has_called = true;
        let name = || quoted(&call.name);
        if let Some(demands) = &self.options.demands
            && let Some(violation) = self.constraints.call(demands, &call)
        {
            return self.events.push(Event::Violation(violation));
        }
        if self.options.dedupe_calls
            && self.last_call().is_some_and(|last| repeats(last, &call.name, &call.arguments.json))
        {
            let message = format!("dropped a repeat of the call to {}", name());
            return self.notice(NoticeKind::Duplicate, message, raw);
        }
        self.repaired(call.arguments.repairs, raw);
        if !call.arguments.problems.is_empty() {
            let problems = call.arguments.problems.join("; ");
            let message = format!("the call to {} breaks its schema: {problems}", name());
            self.notice(NoticeKind::InvalidArguments, message, raw);
        }
        self.see(Seen::Call(layout));
        let call = Arc::new(Call { name: call.name, arguments: call.arguments.json, layout, span });
        self.started_call.take_if(|started| started.is_start_of(&call.name, &call.arguments));
        self.abort_call();
        self.last_call = Some(call.clone());
        self.events.push(Event::Call(call));
    }

    pub fn finish(&mut self) {
        let events = &mut self.events;
        self.reasoning.finish(|text| add_reasoning(events, text));
        self.content.finish(|text| add_text(events, text));
        if let Some(demands) = self.options.demands.as_ref().filter(|_| !self.is_cut) {
            self.events.extend(self.constraints.end(demands).map(Event::Violation));
            self.see(Seen::End);
        }
    }
}

#[inline]
fn add_text(events: &mut Vec<Event>, text: &[u8]) {
    match events.last_mut() {
        Some(Event::Text(last)) => last.extend_from_slice(text),
        _ => events.push(Event::Text(with_room(text))),
    }
}

/// A held space is nearly always followed by a word, which should not cost a second allocation.
#[inline]
fn with_room(text: &[u8]) -> Vec<u8> {
    let mut copy = Vec::with_capacity(text.len().max(24));
    copy.extend_from_slice(text);
    copy
}

fn add_reasoning(events: &mut Vec<Event>, text: &[u8]) {
    match events.last_mut() {
        Some(Event::Reasoning(last)) => last.extend_from_slice(text),
        _ => events.push(Event::Reasoning(with_room(text))),
    }
}
