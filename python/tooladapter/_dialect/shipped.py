"""The dialects that have a name.

No wording here says when to answer or how many calls to make: a request's `tool_choice` and
`parallel_tool_calls` decide that, and the instructions must not contradict them.
"""

from collections.abc import Mapping
from types import MappingProxyType

from .protocol import TOOLS_HEADING, Protocol
from .record import HERMES_CALL, Dialect

_WITH_ARGUMENTS = '{"name": "{name}", "arguments": {arguments}}'
_WITH_PARAMETERS = '{"name": "{name}", "parameters": {arguments}}'

DIALECTS: Mapping[str, Dialect] = MappingProxyType(
    {
        "hermes": Dialect(call=HERMES_CALL, template=Protocol.template),
        "json": Dialect(
            call=_WITH_PARAMETERS,
            separator=", ",
            section="[{calls}]",
            template=(
                TOOLS_HEADING + "To call tools, reply with only a JSON array of calls:\n"
                '[{"name": <tool name>, "parameters": <arguments object>}]'
            ),
        ),
        "tagged": Dialect(
            call=_WITH_ARGUMENTS,
            separator=", ",
            section="<tool_calls>[{calls}]</tool_calls>",
            wraps_answer=True,
            template=(
                TOOLS_HEADING
                + "You may think first, in <think></think>. To call tools, reply with only:\n"
                '<tool_calls>[{"name": <tool name>, "arguments": <arguments object>}]'
                "</tool_calls>\n"
                "Any other reply must be only:\n<final_answer>...</final_answer>"
            ),
        ),
        "xml": Dialect(
            call='<invoke name="{name}">\n{arguments}</invoke>',
            syntax="cdata",
            argument='<parameter name="{key}">{value}</parameter>\n',
            section="<tool_calls>\n{calls}\n</tool_calls>",
            json_call=_WITH_ARGUMENTS,
            template=(
                TOOLS_HEADING + "To call tools, write one <invoke> for each call:\n"
                "<tool_calls>\n"
                '<invoke name="tool_name">\n'
                '<parameter name="key"><![CDATA[value]]></parameter>\n'
                "</invoke>\n"
                "</tool_calls>\n"
                "Put text in CDATA, and write any other value as JSON."
            ),
        ),
        "qwen3_coder": Dialect(
            call="<tool_call>\n<function={name}>\n{arguments}</function>\n</tool_call>",
            syntax="tags",
            argument="<parameter={key}>\n{value}\n</parameter>\n",
            template=(
                TOOLS_HEADING
                + "To call a tool, write this, with one <parameter> for each argument:\n"
                "<tool_call>\n<function=tool_name>\n"
                "<parameter=argument_name>\nvalue\n</parameter>\n"
                "</function>\n</tool_call>\n"
                "Write text as it is, over several lines if need be, and any other value as JSON. "
                "You may explain before a call, but write nothing after your calls."
            ),
        ),
        "glm": Dialect(
            call="<tool_call>{name}\n{arguments}</tool_call>",
            syntax="tags",
            argument="<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n",
            template=(
                TOOLS_HEADING
                + "To call a tool, write this, with a key and a value for each argument:\n"
                "<tool_call>tool_name\n"
                "<arg_key>argument_name</arg_key>\n<arg_value>value</arg_value>\n"
                "</tool_call>\n"
                "Write text as it is, and any other value as JSON."
            ),
        ),
        "mistral": Dialect(
            call="[TOOL_CALLS]{name}[ARGS]{arguments}",
            separator="",
            result="[TOOL_RESULTS]{text}[/TOOL_RESULTS]",
            stop=("</s>",),
        ),
        "llama": Dialect(call=_WITH_PARAMETERS, stop=("<|eot_id|>", "<|eom_id|>")),
        "deepseek": Dialect(
            call="<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>{arguments}<｜tool▁call▁end｜>",
            separator="",
            section="<｜tool▁calls▁begin｜>{calls}<｜tool▁calls▁end｜>",
            result="<｜tool▁output▁begin｜>{text}<｜tool▁output▁end｜>",
            stop=("<｜end▁of▁sentence｜>",),
        ),
        "kimi": Dialect(
            call=(
                "<|tool_call_begin|>functions.{name}:{index}"
                "<|tool_call_argument_begin|>{arguments}<|tool_call_end|>"
            ),
            separator="",
            section="<|tool_calls_section_begin|>{calls}<|tool_calls_section_end|>",
            stop=("<|im_end|>",),
        ),
        "gpt_oss": Dialect(
            call=(
                "<|channel|>commentary to=functions.{name} <|constrain|>json<|message|>{arguments}"
            ),
            separator="<|call|><|start|>assistant",
            stop=("<|return|>", "<|call|>"),
        ),
        "gemma": Dialect(
            call="<|tool_call>call:{name}{arguments}<tool_call|>",
            syntax="quoted",
            quote='<|"|>',
            separator="",
            result='<|tool_response>response:{name}{value:<|"|>{text}<|"|>}<tool_response|>',
            stop=("<turn|>", "<|tool_response>"),
        ),
        "granite": Dialect(
            call=_WITH_ARGUMENTS,
            separator=", ",
            section="<|tool_call|>[{calls}]",
            stop=("<|end_of_text|>",),
        ),
    }
)
"""The dialects that the option `protocol` takes by name."""
