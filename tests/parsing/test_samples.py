"""One sample of each format, written out as its family writes it."""

from tooladapter import parse

from .kit import BARE, OSLO, TOOLS, cases, check


@cases(
    "text",
    BARE,
    f"[{BARE}]",
    f"```json\n{BARE}\n```",
    '{"tool": "weather", "city": "Oslo"}',
    f'{{"tool_calls": [{{"type": "function", "function": {BARE}}}]}}',  # OpenAI's shape
    f"<tool_call>\n{BARE}\n</tool_call>",  # Hermes, Qwen 2.5 and 3
    f'<tool_call id="1">{BARE}</tool_call>',
    f"<tool_calls>[{BARE}]</tool_calls>",  # also <tools>, <tool_use>, <function_call>, <TOOLCALL>
    f"<|python_tag|>{BARE}",  # Llama 3
    f"<|tool_call|>[{BARE}]",  # Granite
    f"[TOOL_CALLS][{BARE}]",  # older Mistral
    f"functools[{BARE}]",  # Phi-4-mini
    f"<|action_start|><|plugin|>{BARE}<|action_end|>",  # InternLM
    f"<|function_call|>{BARE}",  # GigaChat 3.1
    f"<|content_invoke_tool_json|>{BARE}<|end_message|>",  # Inkling
    # Cohere
    '<|START_ACTION|>[{"tool_name": "weather", "parameters": {"city": "Oslo"}}]<|END_ACTION|>',
    '<function=weather>{"city": "Oslo"}</function>',
    '<weather>{"city": "Oslo"}</weather>',
    '<invoke name="weather">{"city": "Oslo"}</invoke>',
    '<tool_call name="weather">{"city": "Oslo"}</tool_call>',
    # Apertus
    '<|tools_prefix|>[{"weather": {"city": "Oslo"}}]<|tools_suffix|>',
    # ReAct
    'Action: weather\nAction Input: {"city": "Oslo"}',
    # Mistral, perhaps with [CALL_ID]id before [ARGS]
    '[TOOL_CALLS]weather[ARGS]{"city": "Oslo"}',
    # DeepSeek V3
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>weather\n"
    '```json\n{"city": "Oslo"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
    # DeepSeek V3.1
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>weather<｜tool▁sep｜>"
    '{"city": "Oslo"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
    # Kimi K2
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.weather:0"
    '<|tool_call_argument_begin|>{"city": "Oslo"}<|tool_call_end|><|tool_calls_section_end|>',
    # Harmony (gpt-oss); the recipient may also come before the channel
    '<|channel|>commentary to=functions.weather <|constrain|>json<|message|>{"city": "Oslo"}',
    # Bare, or in <function_calls>, <tool_calls> or a vendor's wrapper such as <minimax:tool_call>
    '<invoke name="weather"><parameter name="city">Oslo</parameter></invoke>',
    '<invoke name="weather"><parameter name="city"><![CDATA[Oslo]]></parameter></invoke>',
    # Qwen3-Coder
    "<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n"
    "</function>\n</tool_call>",
    # GLM
    "<tool_call>weather<arg_key>city</arg_key><arg_value>Oslo</arg_value></tool_call>",
    # DeepSeek's DSML (V3.2, V4, V4.1)
    '<｜DSML｜function_calls><｜DSML｜invoke name="weather">'
    '<｜DSML｜parameter name="city" string="true">Oslo</｜DSML｜parameter>'
    "</｜DSML｜invoke></｜DSML｜function_calls>",
    # Kimi K3
    '<|open|>tools<|sep|><|open|>call tool="weather" index="1"<|sep|>'
    '<|open|>argument key="city" type="string"<|sep|>Oslo<|close|>argument<|sep|>'
    "<|close|>call<|sep|><|close|>tools<|sep|>",
    # MiniCPM5
    '<function name="weather"><param name="city">Oslo</param></function>',
    # MiniMax M3, with § for its token
    '§<invoke name="weather">§<city>Oslo§</city>§</invoke>'.replace("§", "]<]minimax[>["),
    # The tool's name as the tag
    "<weather><city>Oslo</city></weather>",
    '[weather(city="Oslo")]',
    '<|python_start|>[weather(city="Oslo")]<|python_end|>',
    '<|tool_call_start|>[weather(city="Oslo")]<|tool_call_end|>',
    '```tool_code\nprint(weather(city="Oslo"))\n```',  # Gemma 3
    '<|tool_call>call:weather{city:<|"|>Oslo<|"|>}<tool_call|>',  # Gemma 4
    "<start_function_call>call:weather{city:<escape>Oslo<escape>}<end_function_call>",
    '<|python_tag|>weather.call(city="Oslo")',  # Llama 3.1's built-in tools
    '[TOOL_CALL]{tool => "weather", args => {--city "Oslo"}}[/TOOL_CALL]',  # MiniMax
)
def test_the_same_call(text):
    check(text, OSLO)


@cases(
    "text",
    "<think>Easy.</think>Four.",
    "Easy.</think>Four.",  # the template opened the block
    "[THINK]Easy.[/THINK]Four.",
    "<|channel>thought\nEasy.<channel|>Four.",
    "<|channel|>analysis<|message|>Easy.<|end|><|start|>assistant<|channel|>final<|message|>Four.",
    "<|open|>think<|sep|>Easy.<|close|>think<|sep|><|open|>response<|sep|>Four.",
    "<seed:think>Easy.</seed:think>Four.",
    "<thinking>Easy.</thinking>Four.",
    "<|START_THINKING|>Easy.<|END_THINKING|><|START_RESPONSE|>Four.<|END_RESPONSE|>",
    " to=self<|message|>Easy.<|eom|><|start|>assistant to=user<|message|>Four.",
    "<think>Easy.</think><answer>Four.</answer>",
    "<think>Easy.</think><final_answer>Four.</final_answer>",
)
def test_the_same_thought_and_answer(text):
    turn = parse(text, TOOLS)
    assert (turn.reasoning, turn.content) == ("Easy.", "Four.")
