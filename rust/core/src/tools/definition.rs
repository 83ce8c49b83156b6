//! Reads a tool from any of the shapes that callers define one in.

use std::sync::{LazyLock, OnceLock};

use super::{BadTool, Tool};
use crate::event::quoted;
use crate::json::{Document, Kind, Value};

/// Far above what fits in any model's context.
const MAX_TOOLS: usize = 10_000;

pub static CUSTOM_PARAMETERS: LazyLock<Document> = LazyLock::new(|| {
    let schema = br#"{"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}"#;
    Document::parse(schema).expect("valid JSON")
});

pub static NO_PARAMETERS: LazyLock<Document> =
    LazyLock::new(|| Document::parse(b"{}").expect("valid JSON"));

pub fn check_count(definitions: Value<'_>) -> Result<(), BadTool> {
    let whole = |problem: String| BadTool { field: "tools".to_owned(), problem };
    if definitions.kind() != Kind::Array {
        return Err(whole("must be a list of tool definitions".to_owned()));
    } else if definitions.items().count() > MAX_TOOLS {
        return Err(whole(format!("must hold at most {MAX_TOOLS} tools")));
    }
    Ok(())
}

/// The tools, and the types of the hosted tools that were passed over.
pub fn read_all(definitions: Value<'_>) -> Result<(Vec<Tool>, Vec<String>), BadTool> {
    let (mut tools, mut hosted) = (Vec::with_capacity(definitions.items().count()), Vec::new());
    for (index, definition) in definitions.items().enumerate() {
        let at = |(path, problem): (String, &str)| BadTool {
            field: format!("tools[{index}]{path}"),
            problem: problem.to_owned(),
        };
        match read(definition).map_err(at)? {
            Definition::Tool(tool) => tools.push(tool),
            Definition::Hosted(kind) => hosted.push(kind),
        }
    }
    Ok((tools, hosted))
}

/// The error for a name that two of `definitions` have.
pub fn repeated(definitions: Value<'_>, name: &[u8]) -> BadTool {
    let has_name = |(_, definition): &(usize, Value<'_>)| matches!(read(*definition), Ok(Definition::Tool(tool)) if tool.name == name);
    let (index, definition) =
        definitions.items().enumerate().filter(has_name).nth(1).expect("the name is repeated");
    let inside = ["function", "custom"].into_iter().find(|key| definition.get(key).is_some());
    let inside = inside.map(|key| format!(".{key}")).unwrap_or_default();
    let problem = format!("{} is the name of an earlier tool too", quoted(name));
    BadTool { field: format!("tools[{index}]{inside}.name"), problem }
}

pub enum Definition {
    Tool(Tool),
    Hosted(String),
}

/// An error is the path below the definition, and the problem.
pub fn read(definition: Value<'_>) -> Result<Definition, (String, &'static str)> {
    if definition.kind() == Kind::String {
        return tool(Fields { name: Some(definition), ..Fields::default() }, "", false);
    } else if definition.kind() != Kind::Object {
        return Err((String::new(), "must be a tool definition or a name"));
    }
    let outer = Fields::of(definition);
    let kind = match outer.kind {
        Some(kind) => Some(kind.text().ok_or((".type".to_owned(), "must be a string"))?),
        None => None,
    };
    let (inner, path, custom) = match kind.as_deref() {
        None | Some(b"function") => (outer.function, ".function", false),
        // Anthropic's API calls an ordinary function, with its `input_schema`, custom.
        Some(b"custom") => (outer.custom, ".custom", outer.parameters.is_none()),
        Some(b"namespace") => {
            let problem = "a namespace must first go through responses.to_chat_request";
            return Err((".type".to_owned(), problem));
        }
        Some(_) if outer.function.is_some() => {
            return Err((".type".to_owned(), "must be \"function\""));
        }
        Some(hosted) => return Ok(Definition::Hosted(quoted(hosted))),
    };
    match inner {
        Some(inner) if inner.kind() == Kind::Object => tool(Fields::of(inner), path, custom),
        None if outer.name.is_some() || kind.is_none() => tool(outer, "", custom),
        _ => Err((path.to_owned(), "must be an object with a name")),
    }
}

fn tool(
    fields: Fields<'_>,
    path: &str,
    custom: bool,
) -> Result<Definition, (String, &'static str)> {
    let wrong = |key: &str, problem| Err((format!("{path}.{key}"), problem));
    let is_not = |value: Option<Value<'_>>, kind| value.is_some_and(|value| value.kind() != kind);
    let Some(name) = fields.name.and_then(Value::text).filter(|name| !name.is_empty()) else {
        return wrong("name", "must be a string that is not empty");
    };
    if is_not(fields.description, Kind::String) {
        return wrong("description", "must be a string");
    } else if is_not(fields.parameters, Kind::Object) {
        return wrong("parameters", "must be a JSON Schema object");
    } else if is_not(fields.strict, Kind::Bool) {
        return wrong("strict", "must be true or false");
    }
    Ok(Definition::Tool(Tool {
        name: name.into_owned(),
        description: fields.description.map(Value::id),
        parameters: fields.parameters.map(Value::id),
        format: fields.format.map(Value::id),
        custom,
        strict: fields.strict.is_some_and(Value::is_true),
        schema: OnceLock::new(),
    }))
}

/// The members of a definition that matter. Null is as good as absent.
#[derive(Default)]
struct Fields<'a> {
    kind: Option<Value<'a>>,
    function: Option<Value<'a>>,
    custom: Option<Value<'a>>,
    name: Option<Value<'a>>,
    description: Option<Value<'a>>,
    parameters: Option<Value<'a>>,
    format: Option<Value<'a>>,
    strict: Option<Value<'a>>,
}

impl<'a> Fields<'a> {
    fn of(object: Value<'a>) -> Self {
        let mut fields = Self::default();
        for (key, value) in object.members().filter(|(_, value)| value.kind() != Kind::Null) {
            *match key {
                b"type" => &mut fields.kind,
                b"function" => &mut fields.function,
                b"custom" => &mut fields.custom,
                b"name" => &mut fields.name,
                b"description" => &mut fields.description,
                b"parameters" | b"input_schema" | b"inputSchema" => &mut fields.parameters,
                b"format" => &mut fields.format,
                b"strict" => &mut fields.strict,
                _ => continue,
            } = Some(value);
        }
        fields
    }
}
