//! `tooladapter._core`: conversions between Python and the core crate, and nothing else.

mod chunk;
mod document;
mod errors;
mod events;
mod filters;
mod helpers;
mod json;
mod markup;
mod options;
mod parse;
mod past_calls;
mod protocol;
mod reading;
mod reply;
mod short_list;
mod sse;
mod stream;
mod template;
mod text;
mod toolset;
mod update;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::chunk::ChunkReader;
    #[pymodule_export]
    use crate::events::{
        Notice, Reasoning, Text, ToolCall, ToolCallAbort, ToolCallDelta, ToolCallStart, Violation,
    };
    #[pymodule_export]
    use crate::filters::{JsonAnswer, ParagraphFilter, TagSplitter, Unfencer};
    #[pymodule_export]
    use crate::helpers::{
        extract_json, has_tool_call, is_json_object, json_members, json_string, new_call_id,
        validate_function_name,
    };
    #[pymodule_export]
    use crate::json::{copy_json, count_bytes};
    #[pymodule_export]
    use crate::markup::Markup;
    #[pymodule_export]
    use crate::parse::{Turn, parse};
    #[pymodule_export]
    use crate::past_calls::PastCallReader;
    #[pymodule_export]
    use crate::protocol::CompiledDialect;
    #[pymodule_export]
    use crate::reply::ReplyScanner;
    #[pymodule_export]
    use crate::short_list::{estimate_tokens, search_tools, tool_entry, tool_signature, with_tool};
    #[pymodule_export]
    use crate::sse::{SseReader, SseWriter, sse_data};
    #[pymodule_export]
    use crate::stream::StreamParser;
    #[pymodule_export]
    use crate::template::Jinja;
    #[pymodule_export]
    use crate::toolset::{
        CallRule, Toolset, has_strict_tool, hosted_tools, is_checkable, lazy_toolset, list_tools,
        portable_definitions, validate_answer,
    };
    #[pymodule_export]
    use crate::update::{Boundary, NativeReasoning, Update};

    #[pymodule_export]
    const MAX_CHOICES: usize = crate::chunk::MAX_CHOICES;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
