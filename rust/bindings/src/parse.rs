//! `parse`: a whole reply is a stream of one piece.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};
use tooladapter_core::{Demands, Event, Scanner, StrictFormat, Tools, Unescaper};

use crate::errors::violated;
use crate::events::{Notice, ToolCall, next_id};
use crate::options::{DEFAULT_BUFFER, Given, Names, reading_options};
use crate::protocol::start_of_reply;
use crate::text::{bytes_of, expect_string, scan, string_of};
use crate::toolset::{CallRule, ToolsArgument};

/// What `parse` read from one reply: its content, reasoning, calls and notices.
#[pyclass(frozen, module = "tooladapter")]
pub struct Turn {
    /// The text without its markup, or None if there is none.
    #[pyo3(get)]
    content: Option<Py<PyString>>,
    /// The model's thinking, or None if there is none.
    #[pyo3(get)]
    reasoning: Option<Py<PyString>>,
    // Most replies have no calls or no notices, and need not pay for an empty list.
    calls: Option<Py<PyList>>,
    notices: Option<Py<PyList>>,
    truncated: bool,
}

fn or_empty<'py>(py: Python<'py>, list: Option<&Py<PyList>>) -> Bound<'py, PyList> {
    list.map_or_else(|| PyList::empty(py), |list| list.bind(py).clone())
}

fn unless_empty(list: Bound<'_, PyList>) -> Option<Py<PyList>> {
    (!list.is_empty()).then(|| list.unbind())
}

/// The attributes of `record` that have these `names`.
fn as_dict<'py>(record: &Bound<'py, PyAny>, names: &[&str]) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(record.py());
    names.iter().try_for_each(|name| fields.set_item(name, record.getattr(name)?))?;
    Ok(fields)
}

const FIELDS: [&str; 5] = ["content", "reasoning", "tool_calls", "finish_reason", "notices"];

#[pymethods]
impl Turn {
    #[new]
    #[pyo3(signature = (
        content = None, reasoning = None, tool_calls = Vec::new(), notices = Vec::new(),
        truncated = false,
    ))]
    fn new(
        py: Python<'_>,
        content: Option<Py<PyString>>,
        reasoning: Option<Py<PyString>>,
        tool_calls: Vec<Py<ToolCall>>,
        notices: Vec<Py<Notice>>,
        truncated: bool,
    ) -> PyResult<Self> {
        let (calls, notices) = (PyList::new(py, tool_calls)?, PyList::new(py, notices)?);
        let (calls, notices) = (unless_empty(calls), unless_empty(notices));
        Ok(Self { content, reasoning, calls, notices, truncated })
    }

    /// The calls, in order.
    #[getter]
    fn tool_calls<'py>(&self, py: Python<'py>) -> Bound<'py, PyList> {
        or_empty(py, self.calls.as_ref())
    }

    /// What was repaired, dropped or left as text.
    #[getter]
    fn notices<'py>(&self, py: Python<'py>) -> Bound<'py, PyList> {
        or_empty(py, self.notices.as_ref())
    }

    /// "length" if the reply was truncated, else "tool_calls" or "stop".
    #[getter]
    fn finish_reason<'py>(&self, py: Python<'py>) -> &Bound<'py, PyString> {
        match (self.truncated, &self.calls) {
            (true, _) => intern!(py, "length"),
            (false, Some(_)) => intern!(py, "tool_calls"),
            (false, None) => intern!(py, "stop"),
        }
    }

    /// The assistant message that the OpenAI API would have given.
    fn to_openai_message<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let message = PyDict::new(py);
        message.set_item("role", "assistant")?;
        message.set_item("content", &self.content)?;
        if let Some(reasoning) = &self.reasoning {
            message.set_item("reasoning_content", reasoning)?;
        }
        if let Some(calls) = &self.calls {
            let entries =
                calls.bind(py).iter().map(|call| openai_call(py, call.cast::<ToolCall>()?.get()));
            message.set_item("tool_calls", entries.collect::<PyResult<Vec<_>>>()?)?;
        }
        Ok(message)
    }

    /// All its fields as plain data, for `json.dumps`. A call's `arguments` stays JSON text.
    fn to_dict<'py>(turn: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let py = turn.py();
        let call = |call: Bound<'py, PyAny>| {
            let fields = as_dict(&call, &["id", "name", "arguments"])?;
            fields.set_item("span", call.cast::<ToolCall>()?.get().span.map(<[usize; 2]>::from))?;
            Ok(fields)
        };
        let calls: PyResult<Vec<_>> = turn.get().tool_calls(py).iter().map(call).collect();
        let notice = |notice| as_dict(&notice, &["kind", "message", "raw"]);
        let notices: PyResult<Vec<_>> = turn.get().notices(py).iter().map(notice).collect();
        let fields = as_dict(turn, &FIELDS)?;
        fields.set_item("tool_calls", calls?)?;
        fields.set_item("notices", notices?)?;
        Ok(fields)
    }

    fn __eq__(turn: &Bound<'_, Self>, other: &Bound<'_, Self>) -> PyResult<bool> {
        as_dict(turn, &FIELDS)?.eq(as_dict(other, &FIELDS)?)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
        let (calls, notices) = (self.tool_calls(py), self.notices(py));
        let arguments = (&self.content, &self.reasoning, calls, notices, self.truncated);
        Ok((py.get_type::<Self>(), arguments.into_pyobject(py)?))
    }

    fn __repr__(turn: &Bound<'_, Self>) -> PyResult<String> {
        let show = |name: &str| Ok(format!("{name}={}", turn.getattr(name)?.repr()?));
        let fields = FIELDS.map(show);
        Ok(format!("Turn({})", fields.into_iter().collect::<PyResult<Vec<_>>>()?.join(", ")))
    }
}

/// A function call as an entry of a chat message's `tool_calls`.
fn openai_call<'py>(py: Python<'py>, call: &ToolCall) -> PyResult<Bound<'py, PyDict>> {
    let (entry, function) = (PyDict::new(py), PyDict::new(py));
    function.set_item("name", &call.name)?;
    function.set_item("arguments", &call.arguments)?;
    entry.set_item("id", &call.id)?;
    entry.set_item("type", "function")?;
    entry.set_item("function", function)?;
    Ok(entry)
}

/// Reads the text of a model's whole reply into content, reasoning and calls, in any known format.
///
/// `tools` is a `Toolset` or a list of definitions. With `[]` nothing is a call, and with `None` a
/// call to any valid name is accepted. Pass `truncated=True` if the reply was cut off, as by
/// `max_tokens`. `protocol` is one more format to read: a `Dialect`, a `Protocol` or the name of
/// one. The other options are those of `Adapter`.
///
/// A malformed call does not raise: it stays in the content, with a notice. A reply that disobeys
/// `tool_choice` raises `ToolChoiceError`, and one that breaks `strict_format` `OutputFormatError`.
#[pyfunction]
#[pyo3(
    signature = (
        text, tools = None, *, protocol = None, truncated = Given::Default(false), starts_in_reasoning = Given::Default(None),
        blocked_tools = Given::Default(Names::default()), drop_rejected = Given::Default(false),
        dedupe_calls = Given::Default(false), max_buffer_bytes = Given::Default(DEFAULT_BUFFER),
        tool_choice = None, strict_format = Given::Default(false),
    ),
    text_signature = "(text, tools=None, *, protocol=None, truncated=False, starts_in_reasoning=None, \
        blocked_tools=(), drop_rejected=False, dedupe_calls=False, max_buffer_bytes=10485760, \
        tool_choice=None, strict_format=False)"
)]
#[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
pub fn parse<'py>(
    text: &Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
    protocol: Option<&Bound<'py, PyAny>>,
    truncated: Given<'py, bool>,
    starts_in_reasoning: Given<'py, Option<bool>>,
    blocked_tools: Given<'py, Names>,
    drop_rejected: Given<'py, bool>,
    dedupe_calls: Given<'py, bool>,
    max_buffer_bytes: Given<'py, usize>,
    tool_choice: Option<&Bound<'py, PyAny>>,
    strict_format: Given<'py, bool>,
) -> PyResult<Turn> {
    let (py, text, tools) = (text.py(), expect_string(text, "text")?, ToolsArgument::of(tools)?);
    let (truncated, strict) = (truncated.flag("truncated")?, strict_format.flag("strict_format")?);
    let mut options = reading_options(
        protocol,
        starts_in_reasoning,
        blocked_tools,
        drop_rejected,
        dedupe_calls,
        max_buffer_bytes,
    )?;
    options.starts_in_reasoning = start_of_reply(options.starts_in_reasoning, protocol);
    if tool_choice.is_some() || strict {
        options.demands = Some(Box::new(Demands {
            choice: tool_choice
                .map(|choice| CallRule::read(choice, &tools))
                .transpose()?
                .unwrap_or_default(),
            strict_schemas: false,
            strict_format: strict.then_some(StrictFormat { layout: None, wraps_answer: true }),
        }));
    }
    let (bytes, mut events) = (bytes_of(text)?, Vec::with_capacity(4));
    options.spans_in_characters = bytes.len() != text.len()?;
    scan(py, bytes.len(), || Scanner::new(options).finish(&bytes, truncated, &tools, &mut events));
    if let Some(markup) = tools.markup() {
        Unescaper::default().feed_events(markup, &mut events, true);
    }

    let mut turn = Turn { content: None, reasoning: None, calls: None, notices: None, truncated };
    let (mut content, mut reasoning, mut ids) = (Vec::new(), Vec::new(), None);
    let join = |all: &mut Vec<u8>, piece: Vec<u8>| {
        if all.is_empty() { *all = piece } else { all.extend(piece) }
    };
    let list = |list: &mut Option<Py<PyList>>| {
        list.get_or_insert_with(|| PyList::empty(py).unbind()).bind(py).clone()
    };
    for event in events {
        match event {
            Event::Text(piece) => join(&mut content, piece),
            Event::Reasoning(piece) => join(&mut reasoning, piece),
            Event::Call(call) => {
                list(&mut turn.calls).append(ToolCall::of(py, &call, next_id(py, &mut ids)?)?)?
            }
            Event::Notice(notice) => list(&mut turn.notices).append(Notice::of(py, &notice)?)?,
            Event::Violation(violation) => {
                return Err(violated(violation, text.clone().into_any().unbind()));
            }
            _ => {}
        }
    }
    // Text is only ever removed, so content of the same length is the same text.
    if !content.is_empty() {
        let unchanged = content.len() == bytes.len();
        turn.content =
            Some(if unchanged { text.clone() } else { string_of(py, &content)? }.unbind());
    }
    if !reasoning.is_empty() {
        turn.reasoning = Some(string_of(py, &reasoning)?.unbind());
    }
    Ok(turn)
}
