//! Random bytes would never spell a marker, so each byte above ASCII stands for one.

#[rustfmt::skip]
pub const PIECES: &[&str] = &[
    "<tool_call>", "</tool_call>", "<tool_calls>", "</tool_calls>", "<tools>", "</tools>",
    "<function_calls>", "<x:tool_call>", "</x:tool_call>", "<tool_use>", "</tool_use>",
    "<|python_tag|>", "<|tool_call|>", "<|python_start|>", "<|python_end|>", "<|tool_call_start|>",
    "{\"name\": \"f\", \"arguments\": ", "{\"name\": \"g\"", "{\"name\": \"x\", \"parameters\": {}}",
    "{\"name\": \"f\", \"arguments\": {\"a\": \"v\"}}", "{\"a\": \"v\"}", "{\"a\": \"", "\"b\": ",
    "{\"tool_calls\": ", "{\"function\": ", "{\"properties\": ", "{\"type\": \"object\"}",
    "{", "}", "[", "]", "[{", "\"", "'", ", ", ": ", ";", "null", "True", "1.5", "\\u00e9", "C:\\",
    "<function=f>", "<function=g>", "</function>", "<parameter=a>", "<parameter=b>", "</parameter>",
    "<invoke name=\"f\">", "<invoke name=\"g\"/>", "</invoke>", "<parameter name=\"a\">",
    "<parameter name=\"b\"/>", "<![CDATA[", "]]>",
    "f<arg_key>a</arg_key><arg_value>", "<arg_key>b</arg_key><arg_value>", "</arg_value>",
    "<f>", "</f>", "<a>", "</a>", "<b>", "</b>", "<g/>", "odd name",
    "[TOOL_CALLS]", "f[ARGS]", "[THINK]", "[/THINK]", "[f(a=", "g()", ")]", "print(", "'''",
    "<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>", "<｜tool▁call▁begin｜>f<｜tool▁sep｜>",
    "<｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n", "<｜tool▁call▁end｜>",
    "<｜DSML｜tool_calls>", "<｜DSML｜invoke name=\"f\">", "</｜DSML｜invoke>",
    "<｜DSML｜parameter name=\"a\" string=\"true\">", "</｜DSML｜parameter>",
    "<|tool_calls_section_begin|>", "<|tool_calls_section_end|>", "<|tool_call_end|>",
    "<|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>",
    "<|open|>call tool=\"f\"<|sep|>", "<|close|>call<|sep|>", "<|open|>argument key=\"a\"<|sep|>",
    "<|close|>argument<|sep|>", "<|open|>think<|sep|>", "<|open|>response<|sep|>",
    "<|start|>assistant", "<|channel|>analysis<|message|>", "<|channel|>final<|message|>",
    "<|channel|>commentary to=functions.f<|message|>", "to=f<|channel|>c<|message|>", "<|end|>",
    "<|call|>", "<|tool_call>", "call:f{a:", "<|\"|>", "<tool_call|>", "<|channel>thought",
    "Action: f\nAction Input: ", "Observation:", "<tool_response>",
    "<think>", "</think>", "<final_answer>", "</final_answer>",
    "`", "```\n", "```json\n", "```tool_code\n", "```py\n", "~~~", "\n", "\n\n", "\r\n", " // ",
    "So. ", " is", "é😀：",
];

pub fn expand(bytes: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match byte.checked_sub(128) {
            None => text.push(char::from(byte)),
            Some(index) => text.push_str(PIECES[usize::from(index) % PIECES.len()]),
        }
    }
    text
}
