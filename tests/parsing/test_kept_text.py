"""Rule 9: text is kept."""

import sysconfig
from pathlib import Path

from reading import streamed, tool, whole

from tooladapter import Toolset

from .kit import BARE, OSLO, PING, TAGGED, TAGGED_PING, TOOLS, cases, check


@cases(
    "text",
    "\n\n  Hello, \t world.  \r\n",
    " \n",
    "<",
    "a < b > c [0, 1) {x} `",
    "# Title\n\n- [ ] task\n- [x](y)\n\n| a | b |\n",
    "<div>\n  <p>&amp;</p>\n</div>\n",
    "[]\n{}\n",
    "\ufeff天气🎶\0\u2028",
    "It was <s>$20</s>",
    "The token is <|im_end|>",
    "<assistant>\nHi\n</assistant>",
)
def test_a_reply_with_no_markup_is_unchanged(text):
    check(text, content=text)


@cases("token", "<|im_end|>", " <|eot_id|>\n", "</s>", "\n</assistant>", "<|im_end|><|endoftext|>")
def test_the_end_of_the_turn_is_no_part_of_an_answer(token):
    check(f"Bye.{token}", content="Bye.")


def test_an_empty_reply_has_no_content():
    check("")


@cases(
    "text, content",
    (f"A {TAGGED} B", "A  B"),
    (f"A{TAGGED}B", "AB"),
    (f"A\n\n{TAGGED}\n\nB", "A\n\n\n\nB"),
    (f"A\n\n{TAGGED}\n", "A"),
    (f"\n{TAGGED}\n\nB", "B"),
    (f"  A\n{TAGGED}", "  A"),
    (f"{TAGGED}\nB  \n", "B  \n"),
    (f" \n{TAGGED}\n\t", None),
)
def test_text_is_joined_as_written_less_the_whitespace_that_markup_leaves(text, content):
    check(text, OSLO, content=content)


def test_whitespace_between_calls_is_no_content():
    check(f"{TAGGED}\n\n{TAGGED_PING}", OSLO, PING)


@cases("answer", "Four.", BARE, TAGGED, "a < b\n\n```\nc\n```")
def test_a_final_answer_loses_its_wrapper_and_is_never_a_call(answer):
    check(f"<final_answer>\n{answer}\n</final_answer>", content=answer)


def standard_library():
    root = Path(sysconfig.get_path("stdlib"))
    packages = ("json", "html", "xml", "xmlrpc", "email", "pydoc_data")
    paths = [*root.glob("*.py"), *root.glob("*.txt")]
    paths += [path for package in packages for path in (root / package).rglob("*.py")]
    return {path: path.read_text(encoding="utf-8", errors="replace") for path in sorted(paths)}


NAMES = ["search", "open", "print", "read"]


@cases("tools", NAMES, [tool(name, path="string", text="string") for name in NAMES])
def test_the_standard_library_holds_no_call(tools):
    tools, sources = Toolset(tools), standard_library()
    assert sum(map(len, sources.values())) > 1_000_000
    for path, text in sources.items():
        got = whole(text, tools)
        assert (got.calls, got.content or "") == ([], text), path
        assert streamed([text[at : at + 61] for at in range(0, len(text), 61)], tools) == got, path


DATA = """Set [the options](https://example.com) as in <https://example.com> or `Vec<T::Item>`:

```json
{"type": "object", "items": [{"name": "Ada"}, {}]}
```

[str(x) for x in rows]
use std::{fmt, io};
<p align="center">It’s ├── done</p>
"""


@cases("call", BARE, f"[{BARE}]", f"```JSON\n{BARE}\n```", f"`{BARE}`", '[weather(city="Oslo")]')
@cases("thought", "", "<think>Hm.</think>\n\n")
def test_markdown_that_holds_data_is_text_and_hides_no_call(call, thought):
    assert whole(thought + DATA * 8, TOOLS).content == DATA * 8
    text = f"{thought}{DATA * 8}\nSo:\n{call}"
    assert whole(text, TOOLS).calls == [OSLO]
