"""Until it is known whether a reply began inside reasoning, its calls wait."""

from chatting import ask, chunks
from reading import streamed, tool, whole

from tooladapter import (
    Adapter,
    Reasoning,
    StreamParser,
    Text,
    ToolCall,
    ToolCallAbort,
    ToolCallStart,
    parse,
)
from tooladapter._core import ReplyScanner

from .kit import OSLO, PING, TAGGED, TAGGED_PING, TOOLS, cases, check


def kinds(events):
    return [type(event) for event in events]


@cases(
    "draft",
    TAGGED,
    f"{TAGGED}\n<tool_response>Clear</tool_response>",
    f"{TAGGED[:40]}\n",
    f"{TAGGED}\n```python\nx = 1\n",
)
def test_a_draft_before_a_lone_closer_is_not_delivered(draft):
    text = f"{draft}\n</think>\n{TAGGED_PING}"
    check(text, PING, reasoning=draft.strip(), starts_in_reasoning=None)
    got = streamed(f"I could\n{text}", TOOLS)
    assert (got.calls, got.kinds) == ([PING], ["late_reasoning"])
    assert (got.content, got.reasoning) == ("I could</think>", draft.strip())


def test_text_flows_and_a_call_waits_with_all_that_follows_it():
    parser = StreamParser(TOOLS)
    assert kinds(parser.feed(f"Before. {TAGGED} After.")) == [Text]
    assert kinds(parser.finish()) == [ToolCall, Text]


def test_a_thinking_block_of_its_own_settles_it():
    assert kinds(StreamParser(TOOLS).feed(f"<think>Hm.</think>{TAGGED}")) == [Reasoning, ToolCall]
    text = f"{TAGGED} Now a ping. <think>Same host.</think> {TAGGED_PING}"
    check(text, OSLO, PING, content="Now a ping.", reasoning="Same host.", starts_in_reasoning=None)


def test_no_more_than_the_limit_waits():
    parser = StreamParser(TOOLS, max_buffer_bytes=200)
    assert kinds(parser.feed(TAGGED + " word" * 50)) == [ToolCall, Text]


def test_only_a_call_that_opens_the_reply_goes_live():
    assert kinds(StreamParser(TOOLS, stream_arguments=True).feed(f"So. {TAGGED[:-15]}")) == [Text]
    parser = StreamParser(TOOLS, stream_arguments=True)
    events = kinds(parser.feed(f"\n{TAGGED} No.</think>Shall I?") + parser.finish())
    assert (events[0], ToolCallAbort in events, ToolCall in events) == (ToolCallStart, True, False)


def read_reply(text, starts=None, *, hint=True, truncated=False, stopped=False):
    """The content, the reasoning, the number of calls, and how the reply was found to begin."""
    scanner = ReplyScanner(TOOLS, None, starts, (), False, False, None, None, False, False, hint)
    events = scanner.finish(text, truncated, stopped)
    joined = ["".join(e.text for e in events if type(e) is kind) for kind in (Text, Reasoning)]
    return (*joined, kinds(events).count(ToolCall), scanner.began_in_reasoning)


@cases("text", "Four.", f"{TAGGED} One moment.", "The </think> tag ends it.", "```\n</think>\n```")
def test_expecting_reasoning_turns_no_answer_into_it(text):
    turn = whole(text, TOOLS)
    assert read_reply(text) == (turn.content, "", len(turn.calls), False)


def test_expected_reasoning_ends_at_its_closer():
    assert read_reply(f"Maybe {TAGGED}</think>Four.") == ("Four.", f"Maybe {TAGGED}", 0, True)
    assert read_reply("```py\nx = 1\n</think>Four.") == ("Four.", "```py\nx = 1", 0, True)
    assert read_reply("<think>Hm.</think>Fo", truncated=True) == ("Fo", "Hm.", 0, False)


@cases("end", {"truncated": True}, {"stopped": True})
def test_where_expected_reasoning_is_not_closed_only_a_call_after_prose_is_withheld(end):
    assert read_reply("Paris is the", **end) == ("Paris is the", "", 0, None)
    assert read_reply(f"Maybe {TAGGED} but", **end) == (f"Maybe {TAGGED} but", "", 0, None)
    assert read_reply(f"\n{TAGGED} And {TAGGED_PING}", **end) == ("And", "", 2, None)


@cases("before, is_early", ("\n", True), ("So. ", False))
def test_a_trusted_call_does_not_wait_if_it_opens_the_reply(before, is_early):
    adapter = Adapter(stream_arguments=True)
    source = iter(chunks([before, TAGGED_PING, " And so."]))
    out = adapter.transform_stream(source, ask(tools=[tool("ping")]))
    deltas = (item["choices"][0]["delta"] for item in out)
    calls = (call for delta in deltas for call in delta.get("tool_calls", ()))
    next(call for call in calls if call["function"]["arguments"].endswith("}"))
    assert (next(source, None) is not None) == is_early


def test_a_stop_string_leaves_a_draft_in_an_open_thought():
    draft = f"Maybe {TAGGED}"
    assert read_reply(f"<think>{draft}", hint=False, stopped=True)[:3] == ("", draft, 0)
    assert read_reply(draft, True, stopped=True)[:3] == ("", draft, 0)
    assert read_reply(draft, stopped=True) == (draft, "", 0, None)
    assert read_reply(f"Hm.</think>{TAGGED}", stopped=True) == ("", "Hm.", 1, True)
    assert read_reply(draft, hint=False, stopped=True) == ("Maybe", "", 1, None)


def test_reasoning_that_went_out_as_content_does_not_change_which_repeats_are_kept():
    call = '<tool_call>{"name": "f", "arguments": {}}</tool_call>'
    text, parser = f"a</think>b{call}{call}]<think>=", StreamParser()
    events = [event for piece in text for event in parser.feed(piece)] + parser.finish(True)
    assert sum(isinstance(event, ToolCall) for event in events) == 2
    assert len(parse(text, truncated=True).tool_calls) == 2


def test_what_was_too_long_to_wait_is_not_lost_at_a_later_closer():
    text = '<invoke name="ping"/>' * 12 + "Hm.</think>Done."
    for limit in range(60, 200, 7):
        options = {"max_buffer_bytes": limit}
        assert streamed(text, TOOLS, **options) == streamed([text], TOOLS, **options)
