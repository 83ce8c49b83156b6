//! Renders a model's chat template as transformers does, under limits on its size and steps.
//!
//! A template is code from a stranger. minijinja charges fuel for each instruction and for each
//! byte that it makes, and what this crate adds to the language is charged for likewise.

mod containers;
mod depth;
mod indent;
mod json;
mod methods;
mod nesting;
mod source;

use std::{panic, thread};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{Environment, ErrorKind, State};
pub use minijinja::{Error, Value};

pub use self::nesting::MAX_DEPTH;

/// The longest template. Those of real models are under a tenth of this.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
const MAX_PROMPT_BYTES: usize = 128 << 20;

/// One unit of fuel pays for an instruction, or for this many bytes.
const BYTES_PER_FUEL: usize = 64;
const LEAST_FUEL: usize = 1_000_000;
/// Many templates look through all the messages for each one, so a request buys a lot.
const FUEL_PER_BYTE: usize = 32;
const MOST_FUEL: usize = 32_000_000;
/// Enough for a macro to descend a schema 30 levels, and little enough for a small stack.
const MAX_RECURSION: usize = 250;
/// Room to compile the deepest template that is allowed, even in a debug build.
const COMPILER_STACK_BYTES: usize = 16 << 20;

const NAME: &str = "chat_template";

pub struct Template(Environment<'static>);

/// Why a template did not render.
pub struct Refusal {
    pub cause: String,
    pub is_out_of_fuel: bool,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { is_out_of_fuel: error.kind() == ErrorKind::OutOfFuel, cause: describe(error) }
    }
}

impl Template {
    /// Compiles on a thread of its own, since the caller's stack may be small.
    pub fn new(source: &str) -> Result<Self, String> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err("it is longer than 1 MiB".to_owned());
        }
        thread::scope(|scope| {
            let compiler = thread::Builder::new()
                .stack_size(COMPILER_STACK_BYTES)
                .spawn_scoped(scope, || Self::compile(source))
                .map_err(|error| format!("no thread could be started: {error}"))?;
            compiler.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }

    fn compile(source: &str) -> Result<Self, String> {
        let mut environment = environment().map_err(describe)?;
        let source = source::prepared(source);
        depth::check(&source, environment.syntax().clone())?;
        let source =
            containers::checked(&source, environment.syntax().clone()).map_err(describe)?;
        environment.add_template_owned(NAME, source).map_err(describe)?;
        Ok(Self(environment))
    }

    /// `size` is about the length of `variables` as JSON, which the work allowed grows with.
    pub fn render(&self, variables: Value, size: usize) -> Result<String, Refusal> {
        let fuel = size.saturating_mul(FUEL_PER_BYTE).saturating_add(LEAST_FUEL).min(MOST_FUEL);
        let mut environment = self.0.clone();
        environment.set_fuel(Some(fuel as u64));
        let prompt = environment.get_template(NAME)?.render(variables)?;
        if prompt.len() > MAX_PROMPT_BYTES {
            return Err(failure("the prompt is longer than 128 MiB").into());
        }
        Ok(prompt)
    }
}

fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_recursion_limit(MAX_RECURSION);
    environment.set_unknown_method_callback(methods::call);
    environment.remove_global("debug");
    // Jinja2 has no such filter, and it merges mappings lazily, which would hide their nesting.
    environment.remove_filter("chain");
    environment.add_function("raise_exception", |message: String| Err::<(), _>(failure(message)));
    environment.add_filter("indent", indent::indent);
    environment.add_filter("tojson", json::tojson);
    environment.add_filter(nesting::FOR_ATTRIBUTE, nesting::for_attribute);
    environment.add_filter(nesting::FOR_CONTAINER, nesting::for_container);
    environment.add_filter(nesting::FOR_SLICE, nesting::for_slice);
    // Python's idea of these two differs from minijinja's.
    environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    environment.add_test("sequence", |value: &Value| {
        use ValueKind::{Map, Seq, String, Undefined};
        matches!(value.kind(), Seq | String | Map | Undefined)
    });
    Ok(environment)
}

/// An error for a function that a template calls to return.
pub fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

fn charge(state: &State, bytes: usize) -> Result<(), Error> {
    state.consume_fuel(bytes.div_ceil(BYTES_PER_FUEL) as u64)
}

fn describe(error: Error) -> String {
    let cause = match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "it needs more time or memory than is allowed".to_owned(),
        (ErrorKind::InvalidOperation, Some(detail)) => detail.chars().take(500).collect(),
        (kind, Some(detail)) => format!("{kind}: {detail:.500}"),
        (kind, None) => kind.to_string(),
    };
    match error.line() {
        Some(line) => format!("{cause} (line {line})"),
        None => cause,
    }
}
