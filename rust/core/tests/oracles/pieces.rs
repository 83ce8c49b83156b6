//! Random bytes would never spell a marker, so each byte above ASCII stands for one. The last
//! such byte takes the next as an index, which reaches the pieces beyond the first 127.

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
    "<function name=\"f\">", "<param name=\"a\">", "</param>", "<item>", "</item>", "</ a>",
    "parameter=a>", "</parameter/>", "<arg name=\"a\">", "</arg>", "a</arg_key>", "<tool_sep>",
    "]<]minimax[>[", "]<]minimax[>[<invoke name=\"f\">", "]<]minimax[>[<a>", "]<]minimax[>[</a>",
    "<x:invoke name=\"f\">", "<x:parameter name=\"a\">", "</x:parameter>", "</x:invoke>",
    "<tool_call:x>f<arg_key:x>a</arg_key:x><arg_value:x>", "</arg_value:x>", "</tool_call:x>",
    " to=self<|message|>", " to=f<|message|>", "<|eom|>", "<rfl:parameter name=\"a\">",
    "to=f<|channel|>c <|constrain|>xml<|message|>", "</rfl:parameter>",
    "<start_function_call>call:f{a:", "<escape>", "<end_function_call>", "functools[", "f.call(",
    "<|START_ACTION|>", "<|END_ACTION|>", "<|START_THINKING|>", "<|END_THINKING|>",
    "<|tools_prefix|>", "[{\"f\": ", "<|tool_calls|>", "<|function_call|>", "<|message_sep|>",
    "<|content_invoke_tool_json|>", "<|content_text|>", "<|end_message|>", "<|x|>f",
    "<thinking>", "</thinking>", "<x:think>", "</x:think>", "◁think▷", "◁/think▷", "<answer>",
    "</answer>", "<reasoning>", "<div>", "</div>", "\\d", "\\'", "=", "{{\"",
];

pub fn expand(bytes: &[u8]) -> String {
    let (mut text, mut bytes) = (String::new(), bytes.iter().copied());
    let piece = |index: u8| PIECES[usize::from(index) % PIECES.len()];
    while let Some(byte) = bytes.next() {
        match byte {
            ..128 => text.push(char::from(byte)),
            255 => text.push_str(bytes.next().map_or("", piece)),
            _ => text.push_str(piece(byte - 128)),
        }
    }
    text
}
