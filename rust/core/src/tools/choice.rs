//! Reads `tool_choice`, in the chat, Responses and legacy shapes.

use super::definition::{Definition, read};
use super::{BadTool, Toolset};
use crate::event::quoted;
use crate::json::{Document, Kind, Value};

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Choice {
    pub call_required: bool,
    /// The only tools that may be called.
    pub allowed_tools: Option<Vec<Vec<u8>>>,
}

fn wrong(path: &str, problem: impl Into<String>) -> BadTool {
    BadTool { field: format!("tool_choice{path}"), problem: problem.into() }
}

impl Choice {
    pub fn read(choice: &Document, tools: &Toolset) -> Result<Self, BadTool> {
        let choice = choice.root();
        let (call_required, allowed_tools) = if choice.is_text("none") {
            (false, Some(Vec::new()))
        } else if choice.kind() != Kind::Object {
            let problem = "must be \"none\", \"auto\", \"required\" or an object that names a tool";
            (is_required(choice).ok_or_else(|| wrong("", problem))?, None)
        } else if choice.get("type").is_some_and(|kind| kind.is_text("allowed_tools")) {
            let inner = choice.get("allowed_tools").unwrap_or(choice);
            let required = inner.get("mode").map_or(Some(false), is_required);
            let listed = inner.get("tools").filter(|listed| listed.kind() == Kind::Array);
            let listed = listed.ok_or_else(|| wrong(".allowed_tools.tools", "must be a list"))?;
            let name =
                |(at, tool)| offered_name(tool, tools, &format!(".allowed_tools.tools[{at}]"));
            let problem = "must be \"auto\" or \"required\"";
            (
                required.ok_or_else(|| wrong(".allowed_tools.mode", problem))?,
                Some(listed.items().enumerate().map(name).collect::<Result<Vec<_>, _>>()?),
            )
        } else {
            (true, Some(vec![offered_name(choice, tools, "")?]))
        };
        if call_required && (tools.is_empty() || allowed_tools.as_ref().is_some_and(Vec::is_empty))
        {
            return Err(wrong("", "requires a call, but there is no tool to call"));
        }
        Ok(Self { call_required, allowed_tools })
    }
}

fn is_required(mode: Value<'_>) -> Option<bool> {
    (mode.is_text("auto") || mode.is_text("required")).then(|| mode.is_text("required"))
}

/// A tool is named by a definition with everything else left out.
fn offered_name(tool: Value<'_>, tools: &Toolset, path: &str) -> Result<Vec<u8>, BadTool> {
    match read(tool).map_err(|(below, problem)| wrong(&format!("{path}{below}"), problem))? {
        Definition::Tool(tool) if tools.takes_any_name() || tools.get(&tool.name).is_some() => {
            Ok(tool.name)
        }
        Definition::Tool(tool) => {
            Err(wrong(path, format!("{} is not in tools", quoted(&tool.name))))
        }
        Definition::Hosted(kind) => {
            Err(wrong(path, format!("a tool of type {kind} cannot be called")))
        }
    }
}
