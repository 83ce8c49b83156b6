"""A reply to a request that has no tools: only the reasoning at its start is split off."""

from tooladapter import Reasoning, Text
from tooladapter._core import ReplyScanner, Update

from .kit import TAGGED, cases

MARKUP = f"A.\n{TAGGED}\n<tool_response>x<|im_end|><|im_start|>user\n<final_answer>B<|im_end|>\n"


@cases(
    "thought, answer, starts_in_reasoning",
    ("", MARKUP, None),
    ("", MARKUP, False),
    ("", "A.\n<think>B</think>\nC.", None),
    ("", "A.\n</think>\nC.", False),
    ("", '{"a": "x"y\n</think>\n"}', None),
    ("", ' [ "x"y\n</think>\n"]', None),
    ("<think>Hm.</think>\n", f"{MARKUP}<think>B</think>", None),
    ("Hm.</think>", MARKUP, True),
    ("Hm.</think>", MARKUP, None),
)
def test_the_answer_passes_as_it_is(thought, answer, starts_in_reasoning):
    text = thought + answer
    for size in (1, 3, len(text)):
        options = ((), False, False, None, None, False, False, True)
        scanner = ReplyScanner(None, None, starts_in_reasoning, *options, reads_calls=False)
        updates = [Update(0, [Text(text[at : at + size])]) for at in range(0, len(text), size)]
        events = [event for update in updates for event in scanner.read(update).events]
        read = {Reasoning: "", Text: ""}
        for event in events + scanner.finish("", False):
            read[type(event)] += event.text
        assert read == {Reasoning: "Hm." if thought else "", Text: answer}
