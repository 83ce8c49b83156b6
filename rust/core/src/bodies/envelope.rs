//! The JSON envelope: works out which key is the name and which are the arguments.
//!
//! An object may be read as nested (`{"name": N, "arguments": {…}}`) or as flat (`{"name": N, "k":
//! v}`), under any of several name keys. It is a call when exactly one reading fits.

use super::context::{BodyContext, Outcome};
use super::fault::Fault;
use super::verdict::{Verdict, judge};
use crate::formats::{EnvelopeKeys, Role};
use crate::input::Wait;
use crate::json::{Dialect, Edit, Kind, Read, Reader, Value};
use crate::pattern::View;
use crate::repair::{Repair, Repairs};
use crate::schema::AnswerSchema;
use crate::tools::{MAX_NAME, Offered, Tools, validate_name};

fn keys<'a>(view: &View<'a>) -> &'a EnvelopeKeys {
    view.learned.map_or(EnvelopeKeys::NONE, |learned| &learned.keys)
}

pub struct Envelope {
    pub reader: Reader,
    /// The id of the value that follows the last name key.
    name: Option<u32>,
    /// An earlier name key had an offered tool as its value.
    named_earlier: bool,
    has_arguments_key: bool,
    /// The id of the value under the first arguments key, if a name came before it.
    arguments: Option<u32>,
}

impl Envelope {
    pub fn new(dialect: Dialect, pos: usize) -> Self {
        let reader = Reader::new(dialect, pos);
        Self { reader, name: None, named_earlier: false, has_arguments_key: false, arguments: None }
    }

    pub fn read(&mut self, view: &View<'_>, context: &BodyContext<'_>) -> Wait<Outcome> {
        let source = view.input.bytes;
        loop {
            match self.reader.read(view.input, true)? {
                Read::Key if self.take_key(view) || context.marked => {}
                // Said now, so that an answer in JSON streams like any other.
                Read::Key => return Ok(Outcome::Read(Verdict::Data)),
                Read::Done => break,
                Read::Failed => {
                    let closed =
                        self.has_arguments_key && context.has_closer(view, self.reader.pos())?;
                    if !(closed && self.reader.supply_outer_brace(source)) {
                        return Ok(Outcome::Broken);
                    } else if self.may_lack_an_inner_brace(view) {
                        let fault = Fault::new("a missing closing brace", self.reader.pos());
                        return Ok(Outcome::Read(Verdict::Broken(fault)));
                    }
                    break;
                }
            }
        }
        let judge = Judge {
            tools: view.tools,
            keys: keys(view),
            takes_strings: view.learned.is_some_and(|learned| learned.has_json_strings),
            marked: context.marked,
            is_suggested: context.is_suggested,
            answer: context.answer,
            repairs: self.reader.repairs,
        };
        let object = self.reader.value(source);
        Ok(Outcome::Read(match judge.object(object) {
            Verdict::Data if context.marked => Verdict::Broken(misshapen(object, judge.keys)),
            verdict => verdict,
        }))
    }

    /// Whether the brace that was supplied at the end may belong further in, so that the last
    /// member of some nested object is really its parent's.
    fn may_lack_an_inner_brace(&self, view: &View<'_>) -> bool {
        let last = |object: Value<'_>| object.members().last().map(|(_, value)| value.id());
        let envelope = self.reader.value(view.input.bytes);
        let name = self.name.and_then(|id| envelope.with_id(id).text());
        let tool = name.as_ref().and_then(|name| view.toolset().find(name));
        let (Some(tool), Some(arguments)) = (tool, last(envelope)) else { return false };
        let (mut parent, mut schema) = (envelope.with_id(arguments), tool.schema().cursor());
        while let Some((key, child)) = parent.members().last() {
            let movable =
                child.members().skip(1).map(|(key, _)| key).filter(|key| schema.declares(key));
            if movable.last().is_some_and(|key| parent.get(key).is_none()) {
                return true;
            }
            (parent, schema) = (child, schema.member(key));
        }
        false
    }

    /// Notes the key that was just read, and says whether a call could have it.
    fn take_key(&mut self, view: &View<'_>) -> bool {
        let key = self.reader.last(view.input.bytes);
        let text = key.key();
        let role = keys(view).role(text);
        if role == Role::Name {
            self.named_earlier = self.name.is_some() && self.has_offered_name(view);
            self.name = Some(key.id() + 1);
        } else if role.is_arguments() {
            if !std::mem::replace(&mut self.has_arguments_key, true) && self.name.is_some() {
                self.arguments = Some(key.id() + 1);
            }
        } else if role != Role::Ignored {
            return view.toolset().has_parameter(text);
        }
        true
    }

    fn has_offered_name(&self, view: &View<'_>) -> bool {
        let at = |id: u32| self.reader.finished(view.input.bytes, id);
        // In OpenAI's shape the name is the first member of the object under `function`.
        let nested = |id: u32| at(id + 1).filter(|key| key.is_text("name")).and(at(id + 2));
        let name =
            self.name.and_then(|id| at(id).and_then(Value::text).or_else(|| nested(id)?.text()));
        self.named_earlier || name.is_some_and(|name| view.toolset().find(&name).is_some())
    }

    /// The tool's name, once an arguments key has followed that is no parameter of the tool. With
    /// that, the envelope is a call to this tool or to none.
    pub fn certain_name(&self, view: &View<'_>) -> Option<Vec<u8>> {
        let source = view.input.bytes;
        let key = self.reader.finished(source, self.arguments? - 1)?.key();
        let name = self.reader.finished(source, self.name?)?;
        let name = (name.span().len() <= MAX_NAME).then(|| name.text())??;
        let is_parameter =
            view.toolset().find(&name).is_some_and(|tool| tool.schema().declares(key));
        (!is_parameter).then(|| name.into_owned())
    }

    pub fn arguments_id(&self) -> u32 {
        self.arguments.expect("a certain name has arguments after it")
    }

    pub fn names_a_tool(&self, view: &View<'_>) -> bool {
        self.has_offered_name(view) && (self.has_arguments_key || !view.toolset().takes_any_name())
    }
}

struct Judge<'a> {
    tools: &'a dyn Tools,
    keys: &'a EnvelopeKeys,
    /// Arguments in a JSON string are no slip.
    takes_strings: bool,
    marked: bool,
    is_suggested: bool,
    answer: Option<&'a AnswerSchema>,
    repairs: Repairs,
}

impl Judge<'_> {
    fn object(&self, object: Value<'_>) -> Verdict {
        let significant =
            || object.members().filter(|(key, _)| self.keys.role(key) != Role::Ignored);
        if self.answer.is_some_and(|answer| significant().all(|(key, _)| answer.declares(key))) {
            return Verdict::Data;
        }
        let mut significant = significant();
        if let (Some((key, inner)), None) = (significant.next(), significant.next())
            && key == b"function"
            && inner.kind() == Kind::Object
        {
            return self.object(inner);
        }
        let mut best: Option<Verdict> = None;
        let mut names = object.members().filter(|(key, _)| self.keys.role(key) == Role::Name);
        // No call has more than five name keys.
        for (_, name) in names.by_ref().take(5) {
            let Some(verdict) = self.named(object, name) else { continue };
            best = Some(match (best, verdict) {
                (Some(Verdict::Call(_)), Verdict::Call(_)) => return Verdict::two_readings(),
                (Some(call @ Verdict::Call(_)), _) | (_, call) => call,
            });
        }
        if names.next().is_some() { Verdict::Data } else { best.unwrap_or(Verdict::Data) }
    }

    /// The reading of `object` in which the value `name` names the tool.
    fn named(&self, object: Value<'_>, name: Value<'_>) -> Option<Verdict> {
        let text = name.text()?;
        let tool = self.tools.toolset().find(&text);
        let nested = self.nested(object, name, &text, tool);
        let Some(tool) = tool else {
            let is_meant = |is_usual: bool| {
                self.marked || validate_name(&text).is_ok() && self.resembles_call(object, is_usual)
            };
            return nested.filter(|&(_, is_usual)| is_meant(is_usual)).map(|n| n.0);
        };
        match nested {
            Some((verdict, true)) if fits(&verdict) => Some(verdict),
            nested => match (nested.map(|n| n.0), self.flat(object, name, tool)) {
                (Some(nested), Some(flat)) if fits(&nested) && fits(&flat) => {
                    Some(Verdict::two_readings())
                }
                (Some(nested), Some(flat)) => Some(if fits(&flat) { flat } else { nested }),
                (nested, flat) => nested.or(flat),
            },
        }
    }

    /// Whether unmarked JSON that names no offered tool is a failed call, and not some data. It must
    /// have the keys that prompts teach, or an argument that some offered tool takes.
    fn resembles_call(&self, object: Value<'_>, has_usual_key: bool) -> bool {
        let mut arguments = object.members().filter(|(key, _)| self.keys.role(key).is_arguments());
        let is_parameter = |(key, _): (&[u8], _)| self.tools.toolset().has_parameter(key);
        self.is_suggested
            || has_usual_key && object.get("name").is_some() && self.answer.is_none()
            || arguments.any(|(_, value)| value.members().any(is_parameter))
    }

    /// The arguments are under a key of their own. Also says whether it is one that prompts teach.
    fn nested(
        &self,
        object: Value<'_>,
        name: Value<'_>,
        text: &[u8],
        tool: Option<Offered<'_>>,
    ) -> Option<(Verdict, bool)> {
        let (mut found, mut repairs) = (None, self.repairs);
        // A second key for the arguments, with nothing under it.
        let is_empty_spare = |key: &[u8], value: Value<'_>| {
            self.keys.role(key).is_arguments()
                && value.kind() == Kind::Object
                && value.members().next().is_none()
                && !tool.is_some_and(|tool| tool.schema().declares(key))
        };
        for (key, value) in object.members().filter(|(_, value)| value.id() != name.id()) {
            let role = self.keys.role(key);
            if role.is_arguments() && found.is_none() {
                found = Some((value, role == Role::UsualArguments));
            } else if role == Role::Ignored
                && (self.marked || !self.tools.toolset().takes_any_name())
            {
                // It says nothing about the call.
            } else if self.marked && (self.is_surplus(key, tool) || is_empty_spare(key, value)) {
                repairs.add(Repair::ExtraKeys);
            } else {
                return None;
            }
        }
        let (arguments, usual) = found?;
        let verdict = match arguments.text() {
            None if arguments.kind() == Kind::Null => self.written(text, b"{}", repairs)?,
            None if arguments.kind() == Kind::Object => judge(self.tools, text, arguments, repairs),
            None => return None,
            Some(json) => {
                if !self.takes_strings {
                    repairs.add(Repair::ArgumentsAsString);
                }
                self.written(text, if json.is_empty() && usual { b"{}" } else { &json }, repairs)?
            }
        };
        Some((verdict, usual))
    }

    /// The arguments, if there are any, stand beside the name.
    fn flat(&self, object: Value<'_>, name: Value<'_>, tool: Offered<'_>) -> Option<Verdict> {
        let schema = tool.schema();
        if self.tools.toolset().takes_any_name() && !self.marked || self.answer.is_some() {
            return None;
        }
        let unlisted = self.marked && !schema.lists_parameters();
        let mut left_out = Vec::new();
        for (key, value) in object.members() {
            if value.id() == name.id()
                || (self.keys.role(key) == Role::Ignored && !schema.declares(key))
            {
                left_out.push((value.id(), Edit::Drop));
            } else if !(schema.declares(key) || unlisted && self.is_surplus(key, None)) {
                return None;
            }
        }
        let mut json = Vec::new();
        object.write(&left_out, &mut json);
        let mut verdict = self.written(tool.name, &json, self.repairs)?;
        if let Verdict::Call(call) = &mut verdict {
            call.is_only_a_name = json == b"{}";
        }
        let convincing = match &verdict {
            _ if object.repeats_a_key() => return Some(Verdict::two_readings()),
            Verdict::Call(call) if self.marked => !call.arguments.has_misfit,
            verdict => self.marked || fits(verdict),
        };
        convincing.then_some(verdict)
    }

    /// Whether `key` is neither part of a call or a definition, nor an argument out of place.
    fn is_surplus(&self, key: &[u8], tool: Option<Offered<'_>>) -> bool {
        matches!(self.keys.role(key), Role::Ignored | Role::Other)
            && key != b"description"
            && !tool.is_some_and(|tool| tool.schema().declares(key))
    }

    /// Judges arguments given as text, if the text is an object.
    fn written(&self, name: &[u8], json: &[u8], mut repairs: Repairs) -> Option<Verdict> {
        let reader = Reader::read_all(Dialect::Json, json)?;
        repairs.merge(reader.repairs);
        let arguments = Some(reader.value(json)).filter(|value| value.kind() == Kind::Object)?;
        Some(judge(self.tools, name, arguments, repairs))
    }
}

/// What keeps `object`, which is well formed and was meant as a call, from being one.
fn misshapen(object: Value<'_>, keys: &EnvelopeKeys) -> Fault {
    let at = object.span().start;
    let is_name =
        |(key, value): (&[u8], Value<'_>)| keys.role(key) == Role::Name && value.text().is_some();
    let arguments = object.members().find(|(key, _)| keys.role(key).is_arguments());
    match arguments {
        _ if !object.members().any(is_name) => Fault::new("no tool's name under `name`", at),
        None => Fault::new("no object under `arguments`", at),
        Some((key, value)) if value.kind() != Kind::Object => {
            Fault::new("something other than a JSON object", at).in_key(key)
        }
        Some(_) => Fault::new("other keys beside its name and its arguments", at),
    }
}

fn fits(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Call(call) if call.fits())
}
