//! Reads from one argument of a learned format to the next, and judges the call at its end.

use std::ops::Range;

use super::value::{End, RawText, end_at};
use crate::bodies::context::{BodyContext, Outcome};
use crate::bodies::fault::Fault;
use crate::bodies::tagged::call::OpenCall;
use crate::bodies::tagged::raw::cdata_contents;
use crate::bodies::tagged::writer::write_key;
use crate::bodies::verdict::Verdict;
use crate::formats::{Arguments, Slot, Syntax, Tags};
use crate::input::{Wait, is_space};
use crate::json::{Dialect, Read, Reader};
use crate::pattern::{Captures, Step, View};
use crate::repair::Repairs;
use crate::schema::{Cursor, Hint, write_raw};

pub enum OpenValue {
    Raw(RawText),
    Literal(Box<Reader>),
}

#[derive(Default)]
pub struct LearnedArguments {
    pos: usize,
    /// The value that is being read, and what its opener said.
    pub(super) open: Option<(OpenValue, Captures)>,
    /// The object so far, without its last brace.
    pub(super) json: Vec<u8>,
    /// The keys read so far that the tool declares, and those that values hold like markup.
    given: Vec<Range<usize>>,
    swallowed: Vec<Range<usize>>,
    pub(super) doubt: Option<Fault>,
    repairs: Repairs,
}

pub fn arguments_of<'a>(view: &View<'a>) -> &'a Arguments {
    &view.learned.expect("only a learned format has such arguments").arguments
}

impl LearnedArguments {
    pub fn new(pos: usize) -> Self {
        Self { pos, ..Self::default() }
    }

    pub fn pos(&self) -> usize {
        match &self.open {
            Some((OpenValue::Raw(text), _)) => text.pos,
            Some((OpenValue::Literal(reader), _)) => reader.pos(),
            None => self.pos,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.open.is_some() || !self.json.is_empty()
    }

    /// Where to start looking for the end of the call, once reading has broken off.
    pub fn last_sure_pos(&self, view: &View<'_>) -> usize {
        match &self.open {
            Some((OpenValue::Literal(reader), _)) => reader.last_sure_pos(view.input.bytes),
            _ => self.pos(),
        }
    }

    /// Why reading broke off.
    pub fn fault(&self, view: &View<'_>) -> Fault {
        let Some((value, opener)) = &self.open else {
            return Fault::new("text that is neither a parameter nor the closing marker", self.pos);
        };
        let problem = match value {
            OpenValue::Raw(_) => "a value that is never closed",
            OpenValue::Literal(_) => "a value that is malformed or is not closed",
        };
        Fault::new(problem, self.pos).in_key(view.text(opener.key.clone()))
    }

    pub fn read(&mut self, view: &View<'_>, context: &BodyContext<'_>) -> Wait<Outcome> {
        let arguments = arguments_of(view);
        loop {
            let call = OpenCall { view, context, tags: &Tags::PLAIN, given: &self.given };
            let end = match &mut self.open {
                Some((OpenValue::Raw(text), opener)) => text.find_end(&call, arguments, opener)?,
                Some((OpenValue::Literal(reader), opener)) => {
                    match reader.read(view.input, false)? {
                        Read::Done => end_at(&call, view.after_gap(reader.pos())?, opener)?,
                        _ => None,
                    }
                }
                None => {
                    view.input.skip(&mut self.pos, is_space)?;
                    let find = |pattern| view.find_with(pattern, self.pos, context.captures);
                    if find(&[Step::Learned(Slot::CallEnd)])?.is_some() {
                        return Ok(self.finish(view, context));
                    }
                    let Some(opener) = find(&[Step::Learned(Slot::ArgumentOpener)])? else {
                        return Ok(Outcome::Broken);
                    };
                    let literal = |it| OpenValue::Literal(Box::new(Reader::new(it, opener.end)));
                    let value = match arguments.syntax {
                        Syntax::Python => literal(Dialect::Python),
                        Syntax::JsonValues => literal(Dialect::Json),
                        _ => OpenValue::Raw(RawText::new(opener.end, arguments)),
                    };
                    (self.pos, self.open) = (opener.end, Some((value, opener.captures)));
                    continue;
                }
            };
            let Some(end) = end else { return Ok(Outcome::Broken) };
            self.add(view, context, &end);
            if end.is_last {
                return Ok(self.finish(view, context));
            }
        }
    }

    /// Adds the value that has ended to the JSON, or records why it cannot be trusted.
    fn add(&mut self, view: &View<'_>, context: &BodyContext<'_>, end: &End) {
        let (value, opener) = self.open.take().expect("a value is open");
        let call = OpenCall { view, context, tags: &Tags::PLAIN, given: &self.given };
        let (key, schema, arguments) = (call.key(&opener), call.schema(), arguments_of(view));
        self.json.reserve(if self.json.is_empty() { 128 } else { 0 });
        write_key(key, &mut self.json);
        match value {
            OpenValue::Literal(reader) => {
                self.repairs.merge(reader.repairs);
                reader.value(view.input.bytes).write(&[], &mut self.json);
            }
            OpenValue::Raw(mut raw) => {
                let [before, after] =
                    [0, 1 + usize::from(end.is_last)].map(|it| arguments.padding[it].as_bytes());
                let text = view.text(raw.start..raw.pos);
                let text = text.strip_prefix(before).unwrap_or(text);
                let text = text.strip_suffix(after).unwrap_or(text);
                let types = schema.map_or(Cursor::ANY, |it| it.cursor().member(key)).types();
                let written = raw.weigh(&call, arguments).and_then(|()| {
                    let is_cdata = arguments.syntax == Syntax::Cdata;
                    let cdata = if is_cdata { cdata_contents(text)? } else { None };
                    let hint = if cdata.is_some() { Hint::String } else { opener.hint };
                    let text = cdata.as_deref().unwrap_or(text);
                    write_raw(text, hint, types, &mut self.repairs, &mut self.json)
                });
                if let Err(problem) = written {
                    self.doubt.get_or_insert_with(|| Fault::new(problem, raw.pos).in_key(key));
                }
                self.swallowed.append(&mut raw.swallowed);
            }
        }
        if call.awaits(key) {
            self.given.push(opener.key.clone());
        }
        self.pos = end.next;
    }

    fn finish(&mut self, view: &View<'_>, context: &BodyContext<'_>) -> Outcome {
        let call = OpenCall { view, context, tags: &Tags::PLAIN, given: &self.given };
        let swallowed = self.swallowed.iter().find(|&key| call.awaits(view.text(key.clone())));
        let swallowed = swallowed.map(|key| {
            Fault::new("a parameter inside another's value", key.start)
                .in_key(view.text(key.clone()))
        });
        self.json.extend_from_slice(if self.json.is_empty() { b"{}" } else { b"}" });
        Outcome::Read(match self.doubt.take().or(swallowed) {
            Some(fault) => Verdict::Broken(fault),
            None => context.judge_written(view, &self.json, self.repairs),
        })
    }
}
