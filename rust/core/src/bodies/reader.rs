//! One interface to the readers of each kind of body.

use super::context::{BodyContext, Outcome};
use super::envelope::Envelope;
use super::fault::Fault;
use super::tagged::{LearnedArguments, Tagged};
use super::unwrap::holds_only_parameters;
use super::verdict::{Verdict, judge};
use crate::formats::Body;
use crate::input::Wait;
use crate::json::{Dialect, Edit, Kind, Read, Reader, Value};
use crate::pattern::View;
use crate::repair::{Repair, Repairs};

#[expect(clippy::large_enum_variant, reason = "a box would cost every call an allocation")]
pub enum BodyReader {
    Envelope(Envelope),
    Literal(Reader),
    Tagged(Tagged),
    Learned(LearnedArguments),
    Empty(usize),
}

impl BodyReader {
    /// `None` for a body that is not a call's.
    pub fn new(
        view: &View<'_>,
        body: &Body,
        pos: usize,
        has_searched_to_end: bool,
    ) -> Option<Self> {
        Some(match *body {
            Body::LearnedArguments => match view.learned?.literal {
                Some(dialect) => Self::Literal(Reader::new(dialect, pos)),
                None => Self::Learned(LearnedArguments::new(pos)),
            },
            Body::Envelope(dialect) => Self::Envelope(Envelope::new(dialect, pos)),
            Body::Literal(dialect) => Self::Literal(Reader::new(dialect, pos)),
            Body::Tagged(tags) => Self::Tagged(Tagged::new(tags, pos, has_searched_to_end)),
            Body::Empty => Self::Empty(pos),
            Body::Calls(_) | Body::CallsOrMarked(_) | Body::LearnedCalls | Body::Noise => {
                return None;
            }
        })
    }

    pub fn read(&mut self, view: &View<'_>, context: &BodyContext<'_>) -> Wait<Outcome> {
        let source = view.input.bytes;
        match self {
            Self::Envelope(envelope) => envelope.read(view, context),
            Self::Tagged(tagged) => match tagged.read(view, context)? {
                // The arguments are one JSON object in place of the tags.
                Outcome::Broken
                    if !tagged.has_begun() && source.get(tagged.pos()) == Some(&b'{') =>
                {
                    *self = Self::Literal(Reader::new(Dialect::Json, tagged.pos()));
                    self.read(view, context)
                }
                outcome => Ok(outcome),
            },
            Self::Learned(arguments) => arguments.read(view, context),
            Self::Literal(reader) => Ok(match reader.read(view.input, false)? {
                // What follows a lone string may be the rest of an object that lost its brace.
                Read::Done if reader.value(source).kind() == Kind::Object => {
                    Outcome::Read(judge_literal(view, context, reader))
                }
                Read::Done if view.learned.is_some_and(|learned| learned.has_json_strings) => {
                    let judge =
                        |it: Value<'_>| judge(view.tools, context.name(view), it, reader.repairs);
                    reader.value(source).decoded(judge).map_or(Outcome::Broken, Outcome::Read)
                }
                _ if reader.is_empty() && context.has_closer(view, reader.pos())? => {
                    Outcome::Read(context.judge_written(view, b"{}", Repairs::default()))
                }
                _ => Outcome::Broken,
            }),
            Self::Empty(_) => {
                Ok(Outcome::Read(context.judge_written(view, b"{}", Repairs::default())))
            }
        }
    }

    pub fn pos(&self) -> usize {
        match self {
            Self::Envelope(Envelope { reader, .. }) | Self::Literal(reader) => reader.pos(),
            Self::Tagged(tagged) => tagged.pos(),
            Self::Learned(arguments) => arguments.pos(),
            Self::Empty(pos) => *pos,
        }
    }

    /// What is wrong with a body that broke.
    pub fn fault(&self, view: &View<'_>) -> Fault {
        match self {
            Self::Envelope(Envelope { reader, .. }) | Self::Literal(reader) => {
                Fault::of_literal(reader, view.input.bytes)
            }
            Self::Tagged(tagged) => tagged.fault(view),
            Self::Learned(arguments) => arguments.fault(view),
            Self::Empty(_) => unreachable!("an empty body cannot break"),
        }
    }

    /// Whether its strings are in JSON's quotes, by which its end can be found without reading it.
    pub fn is_json(&self) -> bool {
        match self {
            Self::Envelope(_) | Self::Empty(_) => true,
            Self::Literal(reader) => reader.dialect() == Dialect::Json,
            Self::Tagged(_) | Self::Learned(_) => false,
        }
    }

    /// Where to start looking for the end of a body that broke.
    pub fn last_sure_pos(&self, view: &View<'_>) -> usize {
        match self {
            Self::Envelope(Envelope { reader, .. }) | Self::Literal(reader) => {
                reader.last_sure_pos(view.input.bytes)
            }
            Self::Learned(arguments) => arguments.last_sure_pos(view),
            _ => self.pos(),
        }
    }

    /// Whether enough has been read that this is more than a mention of an opener.
    pub fn has_begun(&self) -> bool {
        match self {
            Self::Envelope(Envelope { reader, .. }) | Self::Literal(reader) => reader.has_member(),
            Self::Tagged(tagged) => tagged.has_begun(),
            Self::Learned(arguments) => arguments.has_begun(),
            Self::Empty(_) => false,
        }
    }

    /// Whether a body that broke has no JSON at all where its arguments belong.
    pub fn is_free_text(&self) -> bool {
        matches!(self, Self::Literal(reader) if reader.is_empty())
    }

    /// Whether what has been read so far, or else the opener's `name`, names an offered tool.
    pub fn names_a_tool(&self, view: &View<'_>, name: &[u8]) -> bool {
        match self {
            Self::Envelope(envelope) => envelope.names_a_tool(view),
            _ => view.toolset().find(name).is_some(),
        }
    }

    /// The name of the tool, once this body can only be a call to it or a broken one. `name` is the
    /// opener's.
    pub fn certain_name(&self, view: &View<'_>, name: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Envelope(envelope) => envelope.certain_name(view),
            _ => self.has_begun().then(|| name.to_vec()),
        }
    }

    /// Whether a value had no closer and was read to the end of the reply to make sure of that.
    pub fn has_searched_to_end(&self) -> bool {
        matches!(self, Self::Tagged(tagged) if tagged.has_searched_to_end)
    }
}

/// Judges the object that `reader` has read. A key that it had to infer must be a parameter's.
fn judge_literal(view: &View<'_>, context: &BodyContext<'_>, reader: &Reader) -> Verdict {
    let (tools, name, arguments) = (view.tools, context.name(view), reader.value(view.input.bytes));
    let is_gemma = matches!(reader.dialect(), Dialect::Gemma { .. });
    let tool = (is_gemma || reader.has_inferred_key).then(|| tools.toolset().find(name));
    let Some(tool) = tool.flatten().filter(|tool| tool.schema().lists_parameters()) else {
        return judge(tools, name, arguments, reader.repairs);
    };
    if reader.has_inferred_key && !holds_only_parameters(arguments, tool) {
        let problem = "an unknown parameter, which may be part of the value before it";
        return Verdict::Broken(Fault::new(problem, reader.pos()));
    }
    // Where a string may lack its quotes, only the schema tells it from a number.
    let digits = arguments.members().filter(|&(key, value)| {
        is_gemma
            && value.kind() == Kind::Number
            && tool.schema().cursor().member(key).is_only_string()
    });
    let quote = |value: Value<'_>| Edit::Replace([b"\"", value.token(), b"\""].concat());
    let edits: Vec<_> = digits.map(|(_, value)| (value.id(), quote(value))).collect();
    if edits.is_empty() {
        return judge(tools, name, arguments, reader.repairs);
    }
    let (mut json, mut repairs) = (Vec::new(), reader.repairs);
    arguments.write(&edits, &mut json);
    repairs.add(Repair::BareWord);
    context.judge_written(view, &json, repairs)
}
