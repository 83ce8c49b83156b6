"""The tools, calls and prose that are timed, and how each format writes calls."""

import json
import re
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Call = tuple[str, Json]

_PLAIN = (
    "The forecast for the coast is mild this week, with light wind from the west and a small "
    "chance of rain on Thursday. Inland it will be warmer, so carry water if you plan to walk. "
)
_MARKDOWN = """## Reading a config file

Call `load(path)` once, and **keep** the result (see [the guide](https://example.com/guide)).

1. Check that `len(rows) < limit`.
2. Merge it with `{"retries": 3}`, as below.

```python
def load(path):
    rows = [line.split("=") for line in open(path)]
    return {key: value for key, value in rows if key < "z"}
```

| Key | Default |
|---|---|
| retries | 3 |

"""
_SOURCE = '''def total(rows):
    """Adds up the "amount" of each row."""
    return sum(row["amount"] for row in rows if row["amount"] < LIMIT)  # a\\b

'''


def _repeated(text: str, size: int) -> str:
    """About `size` bytes of `text`, with no whitespace at the end for a peer to trim."""
    return (text * (size // len(text) + 1)).encode()[:size].decode(errors="ignore").rstrip()


def prose(size: int) -> str:
    return _repeated(_PLAIN, size)


def markdown(size: int) -> str:
    return _repeated(_MARKDOWN, size)


def _tool(name: str, description: str, properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": [next(iter(properties))]}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def tools(count: int) -> list[Json]:
    weather = {
        "city": {"type": "string", "description": "The name of the city"},
        "unit": {"type": "string", "enum": ["celsius", "fahrenheit"]},
    }
    file = {"path": {"type": "string"}, "content": {"type": "string"}}
    search = {
        "query": {"type": "string", "description": "What to look for"},
        "limit": {"type": "integer", "description": "The most results to give"},
        "order": {"type": "string", "enum": ["newest", "best"]},
    }
    known = [
        _tool("get_weather", "The current weather in a city.", weather),
        _tool("write_file", "Writes a file, replacing it.", file),
        *(_tool(f"search_{n}", f"Searches collection {n}.", search) for n in range(count)),
    ]
    # Through JSON, so that no two tools share a dict or a string.
    fresh: list[Json] = json.loads(json.dumps(known[:count]))
    return fresh


def small_calls(count: int, city: str = "Lisbon") -> list[Call]:
    return [("get_weather", {"city": f"{city} {n}", "unit": "celsius"}) for n in range(count)]


def large_call(size: int) -> list[Call]:
    return [("write_file", {"path": "src/report.py", "content": _repeated(_SOURCE, size)})]


def deltas(text: str) -> list[str]:
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def words(text: str) -> list[str]:
    """As a tokenizer splits it: a space goes with the word after it."""
    return re.findall(r"\s*\S{1,6}", text)


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _envelopes(calls: list[Call]) -> list[Json]:
    return [{"name": name, "arguments": arguments} for name, arguments in calls]


def _qwen(name: str, arguments: Json) -> str:
    values = "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in arguments.items())
    return f"<tool_call>\n<function={name}>\n{values}</function>\n</tool_call>"


def _pythonic(name: str, arguments: Json) -> str:
    return f"{name}({', '.join(f'{k}={_dumps(v)}' for k, v in arguments.items())})"


def _cohere(calls: list[Call]) -> str:
    actions = [
        {"tool_call_id": str(n), "tool_name": name, "parameters": arguments}
        for n, (name, arguments) in enumerate(calls)
    ]
    return f"<|START_ACTION|>{_dumps(actions)}<|END_ACTION|>"


WRITERS: dict[str, Callable[[list[Call]], str]] = {
    "Hermes": lambda calls: "\n".join(
        f"<tool_call>\n{_dumps(call)}\n</tool_call>" for call in _envelopes(calls)
    ),
    "tagged": lambda calls: f"<tool_calls>{_dumps(_envelopes(calls))}</tool_calls>",
    "Mistral": lambda calls: "".join(f"[TOOL_CALLS]{n}[ARGS]{_dumps(a)}" for n, a in calls),
    "Qwen XML": lambda calls: "\n".join(_qwen(*call) for call in calls),
    "pythonic": lambda calls: f"[{', '.join(_pythonic(*call) for call in calls)}]",
    "Cohere": _cohere,
    # Single quotes and a trailing comma.
    "Hermes, to repair": lambda calls: "\n".join(
        f"<tool_call>\n{repr(call)[:-1]},}}\n</tool_call>" for call in _envelopes(calls)
    ),
}
