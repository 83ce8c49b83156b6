"""A stream releases text as soon as it cannot be a call, and a call as soon as it is certain."""

from tooladapter import Reasoning, StreamParser, Text, ToolCall

from .kit import BARE, TAGGED, TOOLS, cases, invoke, qwen

WORDS = "and so on " * 20


def most_held(text, tools=TOOLS):
    """The most characters that were fed and not yet released, at any time."""
    parser, released, most = StreamParser(tools), 0, 0
    for fed, character in enumerate(text, 1):
        events = parser.feed(character)
        released += sum(len(event.text) for event in events if isinstance(event, Text | Reasoning))
        most = max(most, fed - released)
    return most


@cases(
    "text, limit",
    (f"Plain prose {WORDS}", 1),
    (f"If a < b, x is in [0, 1) or {{y}} {WORDS}", 3),
    (f"# Title\n- [ ] a task\n[a link {WORDS}](url)", 4),
    (f"`code {WORDS}` and more", 2),
    (f"```python\n{WORDS}\n```", 4),
    # A tag that begins a line of a fence is held until it is known not to name a tool.
    (f"```python\n{WORDS}\n{TAGGED}\n```", 13),
    (f"```\nls {WORDS}\n```", 5),
    (f"<div>{WORDS}</div>", 6),
    (f"<search>words {WORDS}</search>", 9),
    (f"[print(x) for x {WORDS}]", 9),
    (f"Action: ask {WORDS}", 13),
    (f"Calls begin with <tool_call> {WORDS}", 19),
    (f"I will not send {BARE} {WORDS}", 2),
    (f'{{"river": "{WORDS}"}}', 10),
    (f'[{{"river": "{WORDS}"}}]', 11),
    (f'```json\n{{"river": "{WORDS}"}}\n```', 18),
    (f'{{"name": "John", "life": "{WORDS}"}}', 25),
    (f'{{"name": "weather", "about": "{WORDS}"}}', 30),
    # Here the count includes the opening tag, which is never released.
    (f"<think>Well {WORDS}", 9),
    (f"<final_answer>Well {WORDS}", 16),
)
def test_what_cannot_be_a_call_is_not_held(text, limit):
    assert most_held(text) <= limit


@cases("tools", None, ["weather"], [])
def test_a_json_answer_streams_when_no_schema_is_known(tools):
    assert most_held(f'{{"river": "{WORDS}"}}', tools) <= 10


@cases(
    "text",
    TAGGED,
    qwen("run", cmd="ls"),
    invoke("run", cmd="ls"),
    f"{BARE}\nObservation:",
    f"So:\n\n{TAGGED}\nDone",
    "<|python_start|>[ping()]<|python_end|>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>ping<｜tool▁sep｜>{}<｜tool▁call▁end｜>",
)
def test_a_call_does_not_wait_for_the_end_of_the_reply(text):
    events = StreamParser(TOOLS, starts_in_reasoning=False).feed(text)
    assert any(isinstance(event, ToolCall) for event in events)


def test_events_come_in_the_order_written():
    parser = StreamParser(TOOLS)
    events = parser.feed(f"<think>Look.</think>Before.{TAGGED}After.") + parser.finish()
    assert [type(event) for event in events] == [Reasoning, Text, ToolCall, Text]
