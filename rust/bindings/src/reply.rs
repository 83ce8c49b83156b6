//! The adapter's scanner.
//!
//! Nearly every delta gives only text, or nothing. The adapter's policies would pass that on, so
//! they can open a lane by which such a delta is relayed without their being asked.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use tooladapter_core::{DeltaReader, Demands, Event, StrictFormat};

use crate::errors::invalid;
use crate::options::{Given, Names, reading_options};
use crate::reading::{Reading, as_text};
use crate::text::{bytes_of, string_of};
use crate::toolset::{CallRule, ToolsArgument};

/// Also reports the ends of sections and the reply's violations.
#[pyclass(module = "tooladapter._core")]
pub struct ReplyScanner {
    reading: Reading,
    transcript: Vec<u8>,
    /// How many characters have been fed or relayed.
    #[pyo3(get)]
    length: usize,
    /// Deltas may be relayed: those that give nothing, and with `relays_text` those that give text.
    #[pyo3(set)]
    relays: bool,
    #[pyo3(set)]
    relays_text: bool,
    /// A delta was read but could not be relayed, so its events await `feed`.
    is_pending: bool,
    deltas: DeltaReader,
}

enum Relayed {
    Same,
    Instead(Vec<u8>),
}

impl ReplyScanner {
    #[inline]
    fn read(&mut self, py: Python<'_>, delta: &[u8]) -> PyResult<bool> {
        if self.transcript.len() < MAX_TRANSCRIPT {
            self.transcript.extend_from_slice(delta);
        }
        self.length += delta.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
        self.reading.read(py, delta, None)
    }

    #[inline]
    fn relay(&mut self, py: Python<'_>, delta: &[u8]) -> PyResult<Option<Relayed>> {
        if !self.relays || delta.is_empty() {
            return Ok(None);
        }
        let is_same = self.read(py, delta)?;
        let events = &mut self.reading.events;
        if is_same && self.relays_text {
            return Ok(Some(Relayed::Same));
        } else if is_same {
            events.push(Event::Text(delta.to_vec()));
        }
        let text = match &mut events[..] {
            [] => Vec::new(),
            [Event::Text(text)] if self.relays_text => std::mem::take(text),
            _ => {
                self.is_pending = true;
                return Ok(None);
            }
        };
        events.clear();
        Ok(Some(Relayed::Instead(text)))
    }
}

/// How much of a stream's own text is kept, for an error to carry or a re-ask to quote.
const MAX_TRANSCRIPT: usize = 1 << 20;

#[pymethods]
impl ReplyScanner {
    /// `strict_example` is a call as the protocol writes it, and turns the strict format on.
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are the adapter's options")]
    fn new<'py>(
        tools: Option<&Bound<'py, PyAny>>,
        rule: Option<&Bound<'py, CallRule>>,
        starts_in_reasoning: Given<'py, Option<bool>>,
        blocked_tools: Given<'py, Names>,
        drop_rejected: Given<'py, bool>,
        dedupe_calls: Given<'py, bool>,
        max_buffer_bytes: Given<'py, usize>,
        strict_example: Option<&str>,
        wraps_answer: bool,
    ) -> PyResult<Self> {
        let mut options = reading_options(
            starts_in_reasoning,
            blocked_tools,
            drop_rejected,
            dedupe_calls,
            max_buffer_bytes,
        )?;
        let strict_format = strict_example.map(|example| {
            StrictFormat::like(example.as_bytes(), wraps_answer)
                .ok_or_else(|| invalid("protocol", "writes calls that cannot be read back"))
        });
        options.demands = Some(Box::new(Demands {
            choice: rule.map(|rule| rule.get().0.clone()).unwrap_or_default(),
            strict_schemas: true,
            strict_format: strict_format.transpose()?,
        }));
        Ok(Self {
            reading: Reading::new(options, ToolsArgument::of(tools)?),
            transcript: Vec::new(),
            length: 0,
            relays: false,
            relays_text: false,
            is_pending: false,
            deltas: DeltaReader::default(),
        })
    }

    fn feed<'py>(&mut self, delta: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
        if !std::mem::take(&mut self.is_pending) && self.read(delta.py(), &bytes_of(delta)?)? {
            return as_text(delta);
        }
        self.reading.take(delta.py(), true)
    }

    /// The text to deliver for `delta`, which is `delta` itself if nothing changes. None says to
    /// `feed` it next.
    fn relay_text<'py>(
        &mut self,
        delta: &Bound<'py, PyString>,
    ) -> PyResult<Option<Bound<'py, PyString>>> {
        Ok(match self.relay(delta.py(), &bytes_of(delta)?)? {
            None => None,
            Some(Relayed::Same) => Some(delta.clone()),
            Some(Relayed::Instead(text)) => Some(string_of(delta.py(), &text)?),
        })
    }

    /// As `relay_text`, for a server-sent event of the first choice. Nothing to deliver is `b""`.
    fn relay_event<'py>(
        &mut self,
        event: &Bound<'py, PyBytes>,
    ) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let (py, delta) = (event.py(), self.relays.then(|| self.deltas.read(event.as_bytes())));
        let Some(delta) = delta.flatten().filter(|delta| delta.choice == 0) else {
            return Ok(None);
        };
        Ok(self.relay(py, &delta.text)?.map(|relayed| match relayed {
            Relayed::Same => event.clone(),
            Relayed::Instead(text) if text.is_empty() && !delta.has_extras => PyBytes::new(py, b""),
            Relayed::Instead(text) => PyBytes::new(py, &delta.with_text(&text)),
        }))
    }

    fn finish<'py>(
        &mut self,
        last: &Bound<'py, PyString>,
        truncated: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        self.reading.events(last, Some(truncated), true)
    }

    #[getter]
    fn transcript<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        string_of(py, &self.transcript)
    }

    #[getter]
    fn in_call(&self) -> bool {
        self.reading.scanner.is_in_call()
    }

    #[getter]
    fn candidates(&self) -> usize {
        self.reading.scanner.candidates()
    }
}
