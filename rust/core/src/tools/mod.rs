//! The tools that the caller offers, compiled for looking names up and checking arguments.

mod choice;
mod definition;
mod describe;
mod escape;
mod name;
mod near_name;
mod search;
mod signature;
mod tokens;

use std::collections::HashSet;
use std::sync::OnceLock;

pub use choice::Choice;
pub use describe::Style;
pub use name::validate_name;
pub(crate) use name::{MAX_NAME, is_name_byte};
pub(crate) use near_name::meant_name;
pub use tokens::estimate_tokens;

use crate::event::quoted;
use crate::input::find_sorted;
use crate::json::{Document, Value};
use crate::markup::Markup;
use crate::schema::{Schema, Validity, write_portable};

/// A mistake in a tool's definition or in `tool_choice`.
#[derive(Debug, PartialEq, Eq)]
pub struct BadTool {
    /// Such as `tools[2].function.name`.
    pub field: String,
    pub problem: String,
}

/// Gives the toolset when it is first needed, so that prose need not pay for compiling it.
pub trait Tools {
    fn toolset(&self) -> &Toolset;

    /// What the prompt that offered these tools was escaped with. Arguments are then unescaped.
    fn markup(&self) -> Option<&Markup> {
        None
    }
}

#[derive(Debug)]
pub struct Tool {
    name: Vec<u8>,
    /// Ids in the toolset's document.
    description: Option<u32>,
    parameters: Option<u32>,
    /// A custom tool's `format`.
    format: Option<u32>,
    custom: bool,
    strict: bool,
    schema: OnceLock<Schema>,
}

#[derive(Debug)]
pub struct Toolset {
    document: Document,
    tools: Vec<Tool>,
    /// Indices into `tools`, sorted by name.
    by_name: Vec<usize>,
    /// The tools whose names hold more than [`is_name_byte`] allows, longest first.
    oddly_named: Vec<usize>,
    /// A bit for each ASCII byte that begins a name. Most tags are ruled out by this alone.
    initials: u128,
    /// The length of the shortest name. Most words of a sentence are ruled out by this.
    shortest_name: usize,
    /// The types of the definitions that no model can call by writing text.
    hosted: Vec<String>,
    takes_any_name: bool,
    parameter_names: OnceLock<HashSet<Vec<u8>>>,
    search_index: OnceLock<Vec<search::IndexedTool>>,
}

impl Tools for Toolset {
    fn toolset(&self) -> &Toolset {
        self
    }
}

impl Toolset {
    /// `definitions` is an array. Schemas are compiled later, each when its tool is first called.
    pub fn new(definitions: Document) -> Result<Self, BadTool> {
        definition::check_count(definitions.root())?;
        Self::compile(definitions)
    }

    /// These tools, of which there must be some, and one that does not count against the limit.
    pub fn with(&self, definition: &[u8]) -> Result<Self, BadTool> {
        let others = self.document.root().token().strip_suffix(b"]").unwrap_or_default();
        let joined = Document::parse(&[others, b",", definition, b"]"].concat());
        let not_json = || BadTool { field: "tools".to_owned(), problem: "is not JSON".to_owned() };
        Self::compile(joined.ok_or_else(not_json)?)
    }

    fn compile(definitions: Document) -> Result<Self, BadTool> {
        let (tools, hosted) = definition::read_all(definitions.root())?;
        let mut by_name: Vec<_> = (0..tools.len()).collect();
        by_name.sort_unstable_by_key(|&index| &tools[index].name);
        let same_name = |pair: &&[usize]| tools[pair[0]].name == tools[pair[1]].name;
        if let Some(pair) = by_name.windows(2).find(same_name) {
            return Err(definition::repeated(definitions.root(), &tools[pair[0]].name));
        }
        let mut oddly_named = by_name.clone();
        oddly_named.retain(|&index| name::is_odd(&tools[index].name));
        oddly_named.reverse();
        let initials = tools.iter().fold(0, |bits, tool| bits | initial_bit(tool.name[0]));
        let shortest_name = tools.iter().map(|tool| tool.name.len()).min().unwrap_or(usize::MAX);
        Ok(Self {
            document: definitions,
            tools,
            by_name,
            oddly_named,
            initials,
            shortest_name,
            hosted,
            takes_any_name: false,
            parameter_names: OnceLock::new(),
            search_index: OnceLock::new(),
        })
    }

    /// Stands for tools that the caller did not name: any valid name is taken, with any arguments.
    pub fn any() -> Self {
        let nameless = Document::parse(b"[\"any\"]").expect("valid JSON");
        Self { takes_any_name: true, ..Self::new(nameless).expect("a valid definition") }
    }

    /// What a message calls the tool that a model named. Other text in that place may be the user's
    /// data, and messages are logged.
    pub(crate) fn name_in_message(&self, name: &[u8]) -> String {
        let is_name = name.iter().all(|&byte| is_name_byte(byte)) || self.get(name).is_some();
        if is_name { quoted(name) } else { "the text in place of a call's name".to_owned() }
    }

    /// The definitions, as JSON.
    pub fn source(&self) -> &[u8] {
        self.document.text()
    }

    pub fn hosted(&self) -> &[String] {
        &self.hosted
    }

    pub fn takes_any_name(&self) -> bool {
        self.takes_any_name
    }

    pub fn is_empty(&self) -> bool {
        self.tools.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Offered<'_>> {
        self.tools.iter().map(|tool| self.offer(tool))
    }

    fn offer<'a>(&'a self, tool: &'a Tool) -> Offered<'a> {
        Offered { name: &tool.name, tool, root: self.document.root() }
    }

    fn first_from(&self, name: &[u8]) -> Option<&Tool> {
        let at = self.by_name.partition_point(|&index| *self.tools[index].name < *name);
        self.by_name.get(at).map(|&index| &self.tools[index])
    }

    /// The tool with exactly this name.
    pub fn get(&self, name: &[u8]) -> Option<Offered<'_>> {
        let index = find_sorted(&self.by_name, |&index| &self.tools[index].name, name)?;
        Some(self.offer(&self.tools[*index]))
    }

    /// The tool that a model means by `name`.
    pub(crate) fn find<'a>(&'a self, name: &'a [u8]) -> Option<Offered<'a>> {
        let bare = without_prefix(name);
        if self.takes_any_name {
            let any = Offered { name: bare, ..self.offer(&self.tools[0]) };
            return validate_name(bare).is_ok().then_some(any);
        }
        self.get(name).or_else(|| self.get(bare))
    }

    #[inline]
    pub(crate) fn has_initial(&self, byte: u8) -> bool {
        self.initials & initial_bit(byte) != 0
    }

    #[inline]
    pub(crate) fn has_name_within(&self, length: usize) -> bool {
        self.shortest_name <= length
    }

    pub(crate) fn has_name_starting(&self, start: &[u8]) -> bool {
        !self.takes_any_name && self.first_from(start).is_some_and(|t| t.name.starts_with(start))
    }

    pub(crate) fn odd_names(&self) -> impl Iterator<Item = &[u8]> {
        self.oddly_named.iter().map(|&index| self.tools[index].name.as_slice())
    }

    pub(crate) fn has_parameter(&self, key: &[u8]) -> bool {
        let all = || self.iter().flat_map(|t| t.schema().parameters()).map(Vec::from).collect();
        self.parameter_names.get_or_init(all).contains(key)
    }
}

#[inline]
fn initial_bit(byte: u8) -> u128 {
    1u128.unbounded_shl(byte.into())
}

/// `name` without the `functions.` that some models put in front.
pub(crate) fn without_prefix(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"functions.").unwrap_or(name)
}

/// One tool of a [`Toolset`].
#[derive(Clone, Copy)]
pub struct Offered<'a> {
    pub name: &'a [u8],
    tool: &'a Tool,
    root: Value<'a>,
}

impl<'a> Offered<'a> {
    /// A free-text tool, which the model sees as a function of one string, `input`.
    pub fn is_custom(self) -> bool {
        self.tool.custom
    }

    /// Whether this is a custom tool, or the function that stands for one in a translated request.
    pub(crate) fn takes_free_text(self) -> bool {
        let custom = definition::CUSTOM_PARAMETERS.root();
        self.parameters().is_some_and(|it| it.size() == custom.size() && it.same_as(custom))
    }

    fn parameters(self) -> Option<Value<'a>> {
        if self.tool.custom {
            return Some(definition::CUSTOM_PARAMETERS.root());
        }
        self.tool.parameters.map(|id| self.root.with_id(id))
    }

    pub(crate) fn schema(self) -> &'a Schema {
        self.tool.schema.get_or_init(|| Schema::compile(self.parameters(), self.tool.strict))
    }

    /// Checks an answer, given a tool that stands for its format.
    pub fn validate_answer(self, json: &[u8]) -> Validity {
        self.schema().validate_text(json.trim_ascii(), "answer")
    }

    /// The `$defs` of a grammar's schema, as JSON, with the parameters under `name`.
    pub fn portable_definitions(self, name: &str) -> Vec<u8> {
        let mut out = vec![b'{'];
        write_portable(
            self.parameters().unwrap_or(definition::NO_PARAMETERS.root()),
            name,
            &mut out,
        );
        out.push(b'}');
        out
    }

    /// Whether every keyword of the schema can be applied, so that the tool could be strict.
    pub fn is_checkable(self) -> bool {
        self.schema().is_checkable()
    }

    pub fn is_strict(self) -> bool {
        self.tool.strict
    }
}
