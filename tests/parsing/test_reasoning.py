"""Rule 4: reasoning is not a call."""

from reading import read, streamed, whole

from .kit import BARE, OSLO, PING, TAGGED, TAGGED_PING, TOOLS, cases, check, check_text, hermes

BLOCKS = (
    "<think>%s</think>",
    "<think>\n%s\n</think>\n\n",
    "[THINK]%s[/THINK]",
    "<|channel>thought\n%s<channel|>",
    "<|channel|>analysis<|message|>%s<|end|>",
    "<|open|>think<|sep|>%s<|close|>think<|sep|>",
    "◁think▷%s◁/think▷",
)
LONE_CLOSERS = (
    *("</think>", "</seed:think>", "</think:opensource>", "[/THINK]", "◁/think▷", "<channel|>"),
    *("<|end_of_thought|>", "<|close|>think<|sep|>", "<|inner_suffix|>", "<|END_THINKING|>"),
    *("<|plamo:end_think:plamo|>", "[BEGIN FINAL RESPONSE]"),
)
AWKWARD_THOUGHTS = (
    f"Perhaps {TAGGED} or not.",
    f"Perhaps this:\n{TAGGED}",
    "A stray ` tick",
    'An open string: {"a": "',
    "Half a call: <function=run><parameter=cmd>ls",
    'Half a call: <tool_call>{"name": "run", "arguments": {',
)


@cases("block", *BLOCKS)
@cases("thought", *AWKWARD_THOUGHTS, "An open fence:\n```python\nx = 1")
def test_only_the_call_after_the_block_counts(block, thought):
    check(block % thought + TAGGED_PING, PING, reasoning=thought)


def test_an_empty_block_is_no_reasoning():
    check("<think>\n\n</think>\n\nHello.", content="Hello.")


def test_an_unmarked_call_may_follow_the_closer_directly():
    check(f"<think>Look it up.</think>{BARE}", OSLO, reasoning="Look it up.")


@cases("gap", "", " ", "\n")
def test_a_block_may_follow_a_sentence(gap):
    text = f"Right. <think>{gap}maybe {TAGGED} no{gap}</think>Done."
    check(text, content="Right. Done.", reasoning=f"maybe {TAGGED} no")


def test_several_blocks_are_joined():
    check("<think>One.</think>A.<think>Two.</think>B.", content="A.B.", reasoning="One.\nTwo.")


@cases(
    "ending, calls",
    (TAGGED, [OSLO]),
    (f"{TAGGED}\n{TAGGED_PING}\n", [OSLO, PING]),
    (f"```json\n{BARE}\n```", [OSLO]),
    (f"{TAGGED}<|im_end|>", [OSLO]),
    (hermes("run", '{"cmd": "echo </think>"}'), [("run", {"cmd": "echo </think>"})]),
)
def test_calls_at_the_very_end_of_an_unclosed_block_count(ending, calls):
    check(f"<think>Look it up.\n{ending}", *calls, reasoning="Look it up.", notices=["repaired"])


def test_an_earlier_draft_in_an_unclosed_block_does_not():
    thought = f"First {TAGGED} but no."
    check(f"<think>{thought}\n{TAGGED_PING}", PING, reasoning=thought, notices=["repaired"])


@cases("thought", f"{TAGGED} Or not.", f"As in `{TAGGED}`", f"As in\n```xml\n{TAGGED}", TAGGED[:40])
def test_an_unclosed_block_that_does_not_end_in_a_call(thought):
    got = read(f"<think>{thought}", TOOLS)
    assert (got.calls, got.content, got.reasoning) == ([], None, thought)


def test_a_block_that_was_cut_has_no_calls():
    check(f"<think>Maybe\n{TAGGED}", reasoning=f"Maybe\n{TAGGED}", truncated=True)


@cases("closer", "</think>", "◁/think▷")
@cases("thought", *AWKWARD_THOUGHTS)
def test_text_before_a_lone_closer_is_reasoning(thought, closer):
    text = f"{thought}\n{closer}\n\n{TAGGED_PING}"
    told = check(text, PING, reasoning=thought, starts_in_reasoning=True)
    assert whole(text, TOOLS) == told


@cases("closer", *LONE_CLOSERS)
@cases("thought", "It’s easy.", f"Perhaps {TAGGED} — or not.")
def test_each_family_has_a_lone_closer_which_may_end_a_line(thought, closer):
    text = f"{thought}{closer}Four."
    told = check(text, content="Four.", reasoning=thought, starts_in_reasoning=True)
    assert whole(text, TOOLS) == told


@cases("starts_in_reasoning", None, False)
def test_a_stream_that_was_not_told_names_the_option(starts_in_reasoning):
    got = streamed("Easy.</think>Four.", TOOLS, starts_in_reasoning=starts_in_reasoning)
    assert got.kinds == ["late_reasoning"]
    assert "starts_in_reasoning" in got.notices[0].message
    assert got.content == "Easy.</think>Four."


def test_a_model_may_open_the_block_that_its_template_opened():
    check("<think>Easy.</think>Four.", content="Four.", reasoning="Easy.", starts_in_reasoning=True)


@cases(
    "text",
    "Use <think> and </think> tags.",
    "The </think> tag ends it.",
    "End it with `</think>` and answer.",
    'if "</think>" in text:\n    pass',
    "```\n</think>\n```",
    "<think> is the opening tag.",
    "The [THINK] token is Mistral's.",
    "Use ◁think▷ and ◁/think▷ tags, or `◁/think▷` alone. ◁ Back",
)
def test_a_mentioned_tag_is_text(text):
    check_text(text)
    assert whole(text, TOOLS).content == text


@cases("word", "is", "and", "tags", "denotes", "so")
def test_the_closer_and_not_the_next_word_shows_whether_a_tag_is_used(word):
    thought = f"{word} what {TAGGED} needs."
    check(f"<think> {thought}</think>Four.", content="Four.", reasoning=thought)
    check(f"Well. <think> {thought}</think>Four.", content="Well. Four.", reasoning=thought)
    check_text(f"<think> {word} what opens a thought.")
    check_text(f"<think> {word} </think> mark a thought.")


@cases("tag", "thought", "thinking", "think")
@cases("text", "<entry>\n  <%s>Rain.</%s>\n</entry>", "<log><day>1</day><%s>Rain.</%s></log>")
def test_an_element_of_an_xml_answer_stays(tag, text):
    answer = text % (tag, tag)
    assert check_text(answer, starts_in_reasoning=None).notices == []


def test_a_tool_may_share_its_name_with_a_marker():
    tools = ["think", "final_answer"]
    text = "<think>Easy.</think><final_answer>Four.</final_answer>"
    check(text, content="Four.", reasoning="Easy.", tools=tools)
    check(hermes("think", "{}"), ("think", {}), tools=tools)


@cases("channel", "final", "commentary")
def test_harmony_content_is_content_whatever_its_shape(channel):
    check(f"<|channel|>{channel}<|message|>{BARE}<|end|>", content=BARE)


@cases("end", "<|end|>", "")
def test_a_harmony_header_ends_the_analysis(end):
    text = f"<|channel|>analysis<|message|>Easy.{end}<|start|>assistant<|channel|>final<|message|>4"
    got = read(text, TOOLS)
    assert (got.reasoning, got.content) == ("Easy.", "4")
