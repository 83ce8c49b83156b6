"""Jinja2 as transformers sets it up, and conversations to compare our prompts with it."""

import json
import time
from collections.abc import Iterator
from copy import deepcopy
from itertools import takewhile
from operator import eq

import jinja2
import jinja2.ext
import jinja2.sandbox

TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}


def _tool(name, **types):
    properties = {key: schema | {"description": f"The {key}."} for key, schema in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)[:1]}
    function = {"name": name, "description": "It's <b>é</b>.", "parameters": parameters}
    return {"type": "function", "function": function}


_STRING, _INTEGER = {"type": "string"}, {"type": "integer"}
TOOLS = [
    _tool(
        "add_entry",
        heading=_STRING,
        code=_STRING,
        weight={"type": "number"},
        draft={"type": "boolean"},
        colours={"type": "array", "items": _STRING},
        place={
            "type": "object",
            "properties": {"row": _INTEGER, "shelf": _STRING},
            "additionalProperties": _STRING,
        },
    ),
    _tool("forecast", city=_STRING, days=_INTEGER),
]
_ENTRY = {
    "heading": "Naïve 東京",
    "code": 'for x in y:\n\tsay("don\'t \\n") > 1',
    "weight": -2.5,
    "draft": False,
    "colours": ["dark blue", "a, b"],
    "place": {"row": 7, "shelf": "top"},
}
UNSEEN_CALLS = [("add_entry", _ENTRY), ("forecast", {"city": "Oslo", "days": 2})]
QUESTION = {"role": "user", "content": "Please do the job."}


class _Generation(jinja2.ext.Extension):
    tags = frozenset(["generation"])

    def parse(self, parser):
        next(parser.stream)
        return parser.parse_statements(["name:endgeneration"], drop_needle=True)


def _raise(message):
    raise jinja2.TemplateError(message)


def _tojson(value, ensure_ascii=False, **options):
    value = list(value) if isinstance(value, Iterator) else value
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


# transformers' sandbox also forbids `list.append`, which some servers allow and templates use.
_ENVIRONMENT = jinja2.sandbox.SandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, jinja2.ext.loopcontrols]
)
_ENVIRONMENT.filters["tojson"] = _tojson
_ENVIRONMENT.globals.update(TOKENS, raise_exception=_raise, strftime_now=time.strftime)


def oracle(source):
    """A function of messages, and whether to open a turn. It gives None if the template fails."""
    template = _ENVIRONMENT.from_string(source)
    # FireFunction's template has variables of its own.
    own = {"functions": _tojson(TOOLS), "datetime": time.strftime("%Y-%m-%d")}

    def render(messages, is_open):
        variables = deepcopy({"messages": messages, "tools": TOOLS, "documents": None})
        try:
            return template.render(variables | own, add_generation_prompt=is_open)
        except (jinja2.TemplateError, TypeError):
            return None

    return render


def step(calls, as_text=False, content="", has_thought=False):
    """An assistant's message with these calls, and their results."""
    entries, results = [], []
    for index, (name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": _tojson(arguments) if as_text else arguments}
        entries.append({"id": f"call0000{index}", "type": "function", "function": function})
        result = {"tool_call_id": f"call0000{index}", "name": name, "content": f'Result "{index}"'}
        results.append({"role": "tool", **result})
    thought = {"reasoning_content": ""} if has_thought else {}
    return [{"role": "assistant", "content": content, "tool_calls": entries, **thought}, *results]


def conversations(as_text=False, content="", has_thought=False):
    """By name, the messages and whether the prompt opens the assistant's turn."""
    one, two = (step(UNSEEN_CALLS[:count], as_text, content, has_thought) for count in (1, 2))
    thought = {"reasoning_content": ""} if has_thought else {}
    answer = {"role": "assistant", "content": "It is done.", **thought}
    system = {"role": "system", "content": "Be brief."}
    return {
        "a question": ([QUESTION], True),
        "one call": ([QUESTION, *one], True),
        "two calls": ([system, QUESTION, *two], True),
        "a finished task": ([system, QUESTION, *one, answer], False),
        "a second task": ([QUESTION, *one, answer, QUESTION, *one], True),
    }


def reply_of(render, calls, shape=()):
    """What a model would write for these calls, with the end of its turn, or None."""
    prompt, whole = render([QUESTION], True), render([QUESTION, step(calls, *shape)[0]], False)
    if prompt is None or whole is None:
        return None
    prompt, whole = (text.rpartition(QUESTION["content"])[2] for text in (prompt, whole))
    shared = "".join(
        a for a, _ in takewhile(lambda pair: eq(*pair), zip(prompt, whole, strict=False))
    )
    if shared.rfind("<") > shared.rfind(">"):
        shared = shared[: shared.rfind("<")]
    return whole[len(shared) :]
