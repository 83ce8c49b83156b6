"""The fragments of text that are most likely to mislead a reader of tool calls."""

# Those that name a tool or a key name the ones that `strategies.marker_soup` documents.
_BY_FAMILY = (
    ("{", "}", "[", "]", "(", ")", "<", ">", '"', "'", "\\", ":", ",", ";", "=", "\\n", "\\u"),
    (" ", "\n", "\r\n", "\t", "\0", "\u2028", "é", "天", "🎶", "&amp;", "a < b", "C:\\Users"),
    ("null", "true", "None", "007", "1e3", "-"),
    ("`", "```", "```json\n", "```xml\n", "```tool_code\n", "\n```\n", "~~~", "> "),
    ('{"name": "f", "arguments": ', '{"name": "f"}', '{"k": "v"}', '{"tool_calls": ['),
    ("<tool_call>", "</tool_call>", "<tool_calls>", "</tool_calls>", "<tools>", "<tool_"),
    ("<function=f>", "</function>", "<parameter=k>", "</parameter>"),
    ("<function_calls>", '<invoke name="f">', "</invoke>", '<parameter name="k">'),
    ("<![CDATA[", "]]>", "<f>", "</f>", "<k>", "</k>"),
    ("<arg_key>k</arg_key>", "<arg_value>", "</arg_value>"),
    ("[TOOL_CALLS]", "f[ARGS]", "Action: f\nAction Input: ", "<|python_tag|>"),
    ("[f(", 'k="v"', ")]", "<|python_start|>", "<|python_end|>"),
    ("<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>f<｜tool▁sep｜>", "<｜tool▁call▁end｜>"),
    ('<｜DSML｜invoke name="f">', '<｜DSML｜parameter name="k" string="true">'),
    ("</｜DSML｜parameter>", "</｜DSML｜invoke>"),
    ("<|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>", "<|tool_call_end|>"),
    ('<|open|>call tool="f"<|sep|>', '<|open|>argument key="k"<|sep|>'),
    ("<|close|>argument<|sep|>", "<|close|>call<|sep|>"),
    ("<|channel|>commentary to=functions.f<|message|>", "<|call|>", "<|end|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
    ("<|tool_call>call:f", '<|"|>', "<tool_call|>", "<|channel>thought", "<channel|>"),
    ("<think>", "</think>", "[THINK]", "[/THINK]", "<final_answer>", "</final_answer>"),
    ("<thinking>", "</thinking>", "<mm:think>", "</mm:think>", "◁think▷", "◁/think▷", "<answer>"),
    ('<function name="f">', '<param name="k">', "</param>", "<item>", "</item>"),
    ("]<]minimax[>[", '<atem:invoke name="f">', "<atem:function_calls>", " to=self<|message|>"),
    ("<tool_call:x>f<arg_key:x>k</arg_key:x><arg_value:x>", "</arg_value:x>", "</tool_call:x>"),
    ("<start_function_call>call:f", "<escape>", "<end_function_call>", "functools["),
    ("<|START_ACTION|>", "<|START_THINKING|>", "<|tools_prefix|>", "<|tool_calls|>"),
    ("<|content_invoke_tool_json|>", "<|content_text|>", "<|end_message|>", "<|function_call|>"),
    ("<tool_response>", "Observation:", "<|im_end|>"),
    ('<tool_call>{"name": "f", "arguments": {"k": "v"}}</tool_call>', "<function=f></function>"),
)

MARKERS = tuple(marker for family in _BY_FAMILY for marker in family)
