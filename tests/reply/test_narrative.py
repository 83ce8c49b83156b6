"""`narrative_repair`: an announcement becomes a read-only shell call, and nothing else does."""

import shutil
import subprocess

import pytest
from chatting import IN_LISBON, LISBON, TOOLS, Answer, Notices, ask, calling, every_way, whole
from reading import tool

from tooladapter import NarrativeRepair

REQUEST = ask(tools=[*TOOLS, tool("shell", required=["cmd"], cmd="string")])
POSIX, POWERSHELL = (NarrativeRepair("shell", "cmd", shell) for shell in ("posix", "powershell"))


def command(text, repair=POSIX):
    ((name, arguments),) = whole(text, REQUEST, narrative_repair=repair).calls
    assert name == "shell"
    return arguments["cmd"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I will read a.py", "cat -- a.py"),
        ("Sure! Let me first look at `src/a b.py` to see what it does.", "cat -- 'src/a b.py'"),
        ("I’ll open the file Makefile.", "cat -- Makefile"),
        ("Let me read the README file now.", "cat -- README"),
        ("I'll list the files in the current directory.", "ls -la -- ."),
        ("I am going to list the src folder.", "ls -la -- src"),
        ("Let me search for 'a b' in src/.", "grep -rnF -e 'a b' -- src/"),
        ("I will search the codebase for TODO.", "grep -rnF -e TODO -- ."),
        ("I will search for TODO in src", "grep -rnF -e TODO -- src"),
        ("Let's list the files in tests...", "ls -la -- tests"),
        ("I need to check the contents of Makefile.", "cat -- Makefile"),
    ],
)
def test_an_announcement_becomes_a_call(text, expected):
    notices = Notices()
    answer = every_way(text, REQUEST, narrative_repair=POSIX, on_metric=notices)
    assert answer == calling(("shell", {"cmd": expected}), content=text)
    assert set(notices.kinds) == {"repaired"}
    assert whole(text, REQUEST) == Answer(text)


@pytest.mark.parametrize(
    "text",
    [
        "I will not read a.py.",
        "I won't read a.py.",
        "I read a.py.",
        "I have read a.py.",
        "Should I read a.py?",
        "You should read a.py.",
        "If you agree, I will read a.py.",
        "I will read a.py to see it only if you agree.",
        "I will read a.py or b.py.",
        "I will read a.py and delete it.",
        "I will delete a.py.",
        "I will read a.py; rm a.py",
        "I will read carefully.",
        "I will read the file.",
        "I will read the file carefully.",
        "I will read the file again.",
        "I will read the config file.",
        "I will list the directory contents.",
        "I will search for it in the codebase.",
        "I will list the files in order.",
        "I will search for bugs in Python.",
        "I will check a.py.",
        "I will read *.py",
        "I will read ~/.profile",
        "I will read /dev/stdin",
        "I will read https://example.com/a.py",
        "I will read `a\nb.py`",
        'He wrote "I will read a.py".',
        "I will read a.py.\n\nIt holds two functions.",
    ],
)
def test_anything_else_is_left_alone(text):
    assert whole(text, REQUEST, narrative_repair=POSIX) == Answer(text)


def test_only_a_finished_reply_with_no_call_and_an_allowed_tool_is_repaired():
    text, repair = "I will read a.py", {"narrative_repair": POSIX}
    assert whole(text + LISBON, REQUEST, **repair) == calling(IN_LISBON, content=text)
    assert not whole(text, REQUEST, "length", **repair).calls
    assert not whole(f"<think>{text}</think>", REQUEST, **repair).calls
    assert not whole(text, ask(), **repair).calls
    assert not whole(text, REQUEST | {"tool_choice": "none"}, **repair).calls
    assert not whole(text, REQUEST, blocked_tools=["shell"], **repair).calls
    assert every_way(text, REQUEST | {"tool_choice": "required"}, **repair).calls


HOSTILE = ["-", "-n", "--help", "a b", "a; touch x", "$(touch x)", "`touch x`", "a' && touch 'x"]
HOSTILE += ["a | tee x", "a > x", "$HOME", "{path}", "a\\", "#a", "!a", "é"]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_name_is_only_ever_a_name(name, tmp_path):
    def output(text, folder):
        arguments = {"capture_output": True, "encoding": "utf-8", "check": True, "input": ""}
        return subprocess.run(
            ["sh", "-c", command(text)], cwd=tmp_path / folder, **arguments
        ).stdout

    (tmp_path / "folders" / name).mkdir(parents=True)
    for file in (tmp_path / name, tmp_path / "folders" / name / "inside"):
        file.write_text(f"holds {name}", encoding="utf-8")
    before = sorted(tmp_path.rglob("*"))
    assert output(f'I will read "{name}"', ".") == f"holds {name}"
    assert "inside" in output(f'I will list "{name}"', "folders")
    assert f"1:holds {name}" in output(f'I will search for "{name}" in "{name}"', "folders")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"I will read C:\src\a.py", r"Get-Content -LiteralPath 'C:\src\a.py'"),
        ("I will read `a'; b’; $(c)`", "Get-Content -LiteralPath 'a''; b’’; $(c)'"),
        ("I will list `-Recurse`", "Get-ChildItem -Force -LiteralPath './-Recurse'"),
        (
            "I will search for `$a` in the project",
            "Get-ChildItem -Recurse -File -LiteralPath '.'"
            " | Select-String -SimpleMatch -Pattern '$a'",
        ),
    ],
)
def test_powershell(text, expected):
    assert command(text, POWERSHELL) == expected


@pytest.mark.parametrize("path", [r"\\server\share\a.txt", "Env:KEY", r"HKLM:\Software"])
def test_powershell_reaches_only_local_files(path):
    assert not whole(f"I will read `{path}`", REQUEST, narrative_repair=POWERSHELL).calls
