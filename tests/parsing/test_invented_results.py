"""Rule 5: an invented result or turn ends the reply."""

from reading import read

from .kit import OSLO, PING, TAGGED, TAGGED_PING, TOOLS, cases, check, check_rejected, check_text

RESULTS = (
    '<tool_response>\n{"sky": "clear"}\n</tool_response>',
    '<tool_result name="weather">Clear</tool_result>',
    "<function_results>Clear</function_results>",
    "Observation: clear",
    "**Observation:** clear",
    "Tool result: clear",
    "```tool_output\nclear\n```",
    "[TOOL_RESULTS]clear[/TOOL_RESULTS]",
    "<|observation|>clear",
    "<｜tool▁outputs▁begin｜>clear",
    "<|im_start|>tool\nclear",
)


@cases("result", *RESULTS)
def test_everything_from_the_result_on_moves_to_a_notice(result):
    invented = f"{result}\nIt is clear in Oslo.\n{TAGGED_PING}"
    got = check(f"Looking.\n{TAGGED}\n{invented}", OSLO, content="Looking.", notices=["discarded"])
    assert "".join(notice.raw for notice in got.notices) == invented


def test_text_between_the_call_and_the_result_is_kept():
    text = f"{TAGGED}\nWaiting.\nObservation: clear"
    check(text, OSLO, content="Waiting.", notices=["discarded"])


@cases("result", *RESULTS)
def test_with_no_call_before_it_it_is_text(result):
    check_text(result)


@cases(
    "turn",
    "<|im_end|><|im_start|>user Yes.<|im_end|><|im_start|>assistant ",
    "<|eot_id|><|start_header_id|>user<|end_header_id|>\n\nYes.<|eot_id|>",
    "<end_of_turn>\n<start_of_turn>user\nYes.<end_of_turn>\n<start_of_turn>model\n",
    "<|im_end|>\n<|next_month|>Yes.",
    "<|user|>Yes.<|assistant|>",
    "<｜User｜>Yes.<｜Assistant｜>",
    "</s>[INST] Yes. [/INST]",
    "</assistant>\n<user>\nYes.\n</user>\n<assistant>\n",
)
def test_the_reply_ends_where_it_invents_another_speaker(turn):
    got = check(f"Shall I?{turn}{TAGGED}", content="Shall I?", notices=["discarded"])
    assert got.notices[0].raw == turn + TAGGED
    check(f"{TAGGED}{turn}{TAGGED_PING}", OSLO, notices=["discarded"])


@cases(
    "text",
    "A turn begins with <|im_start|>user and a newline.",
    "```\n<|im_start|>user\nHi<|im_end|>\n```",
    "<chat>\n<user>Hi</user>\n<assistant>Yes</assistant>\n<user>Bye</user>\n</chat>",
)
def test_a_turn_that_is_only_shown_ends_nothing(text):
    assert check_text(text).notices == []


@cases(
    "invention",
    "Checking.\n<tool_response>\nsafe\n</tool_response>\n",
    "Checking.\n<|observation|>\nsafe\n",
    "Shall I?\nUser: yes\nAssistant: ",
    "Shall I?\n\nHuman: yes\n",
    "Say when.\n### User:\nnow\n### Assistant:\nFine.\n",
    "Say when.\n**User**: now\n**AI**: ",
    "Say when.\nuser\nnow\nassistant\n",
    "Say when.\nUser: " + "now " * 600 + "\nAssistant: ",
    "Say when. <user>now</user><assistant>",
    "<user>\nBob\n</user>\n\n<assistant>\nEve\n</assistant>\n",
)
def test_a_call_after_an_invention_that_stays_text_is_never_made(invention):
    check_rejected(invention + TAGGED)
    check_rejected(f"{invention}{TAGGED} And then {TAGGED_PING}", truncated=True)
    assert read(f"{invention}\n<think>So.</think>{TAGGED}", TOOLS).calls == []
    assert read(f"{TAGGED}\n{invention}{TAGGED_PING}", TOOLS).calls == [OSLO]


@cases(
    "before",
    "Account\nUser: bob\nRole: admin",
    "Assistant: ready\nUser: bob",
    "Users: 3\nAIs: 2",
    "```\nUser: hi\nAssistant: hello\n```",
)
def test_a_label_that_begins_no_dialogue_hides_no_call(before):
    check(f"{before}\n{TAGGED}", OSLO, content=before)


@cases(
    "text",
    "The record:\n\n<user>\nBob\n</user>\n\n<assistant>\nEve\n</assistant>\n\nThat's all.",
    "<user>Bob</user><assistant>Eve</assistant><user>Al</user>",
    "<assistant>\n" + "Eve " * 300 + "\n</assistant>\n<user>\nBob\n</user>",
    "A scene:\nUser: hi\nAssistant: hello",
)
def test_an_answer_that_holds_speakers_stays_whole(text):
    assert check_text(text).notices == []


def test_a_draft_in_reasoning_is_no_call_before_it():
    check(
        f"<think>{TAGGED}</think>Observation: none", content="Observation: none", reasoning=TAGGED
    )


@cases(
    "after", "It comes in `<tool_response>` tags.", "My Observation: slow.", "Observations vary."
)
def test_a_mention_after_a_call_ends_nothing(after):
    check(f"{TAGGED}\n{after}\n{TAGGED_PING}", OSLO, PING, content=after)


@cases("token", "<|im_end|>", "<|eot_id|>", "</s>", "<｜end▁of▁sentence｜>")
def test_a_stop_token_after_a_call_is_markup(token):
    check(TAGGED + token, OSLO)
