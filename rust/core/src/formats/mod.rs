//! Every way that a model writes a call or marks its reasoning, as tables: one file a family.
//!
//! To add a format, describe it in a file here and put it in [`FORMATS`] or [`MARKERS`].

mod deepseek;
mod envelope;
mod gemma;
mod glm;
mod granite;
mod harmony;
mod invoke;
mod kimi;
mod markdown;
mod mistral;
mod plain;
mod pythonic;
mod qwen;
mod table;
mod turn;

pub use table::*;

/// What is looked for in text. Of those that match at one place, the first wins.
pub static FORMATS: &[&Format] = &[
    &envelope::TOOL_CALL,
    &envelope::TOOL_CALLS,
    &envelope::KEYED,
    &envelope::OBJECT,
    &envelope::ARRAY,
    &envelope::TOOLS,
    &envelope::OTHER_TAGS,
    &envelope::PYTHON_TAG,
    &markdown::TOOL_FENCE,
    &markdown::JSON_FENCE,
    &markdown::BARE_FENCE,
    &markdown::CODE_SPAN,
    &qwen::FUNCTION_JSON,
    &qwen::FUNCTION,
    &invoke::FUNCTION_CALLS,
    &invoke::VENDOR,
    &invoke::EMPTY_INVOKE,
    &invoke::INVOKE,
    &mistral::NAMED,
    &mistral::LISTED,
    &deepseek::SECTION,
    &deepseek::FENCED_CALL,
    &deepseek::CALL,
    &deepseek::DSML_SECTION,
    &deepseek::DSML_EMPTY_INVOKE,
    &deepseek::DSML_INVOKE,
    &kimi::SECTION,
    &kimi::CALL,
    &kimi::K3_SECTION,
    &kimi::K3_CALL,
    &harmony::CALL,
    &harmony::EMPTY_CALL,
    &gemma::TOOL_CALL,
    &gemma::UNOPENED_CALL,
    &granite::TOOL_CALL,
    &pythonic::PYTHON_START,
    &pythonic::TOOL_CALL_START,
    &pythonic::LIST,
    &plain::REACT,
    &plain::FENCED_REACT,
    &plain::NAME_TAG_JSON,
    &plain::NAME_TAG,
    &plain::EMPTY_NAME_TAG,
];

/// What is looked for where no format matches.
pub static MARKERS: &[&Marker] = &[
    &turn::THINK,
    &mistral::THINK,
    &gemma::THOUGHT,
    &kimi::K3_THINK,
    &kimi::K3_FRAME,
    &harmony::ANALYSIS,
    &harmony::ANSWER,
    &harmony::BUILT_IN_TOOL,
    &turn::FINAL_ANSWER,
    &turn::LONE_THINK_CLOSER,
    &turn::LONE_CALL_CLOSER,
    &turn::STRAY_CALL_CLOSER,
    &turn::END_OF_TURN,
    &turn::RESULT_TAG,
    &turn::RESULT_LABEL,
];

/// The block that a template has opened before the reply begins.
pub use turn::PREOPENED_THOUGHT;
