"""The manual's Python blocks run as they stand, and its links lead somewhere.

A page's blocks share one namespace. Every `localhost` URL in them is pointed at a scripted model,
which calls `get_weather` if that is offered and has not answered yet, and otherwise writes prose.
"""

import re
from pathlib import Path

import pytest

from tooladapter.testing import ScriptedEndpoint

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
BLOCK = re.compile(r"^(`{3,})python\n(.*?)^\1$", re.DOTALL | re.MULTILINE)
FENCED = re.compile(r"^(`{3,}).*?^\1$|`[^`\n]*`", re.DOTALL | re.MULTILINE)
CALL = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Lisbon"}}\n</tool_call>'


def model(request):
    prompt = str(request.get("messages"))
    return CALL if "get_weather" in prompt and "tool_response" not in prompt else "It is sunny."


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if BLOCK.search(text)])
def test_blocks_run(page, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    namespace = {"__name__": "manual"}
    with ScriptedEndpoint(model) as endpoint:
        for _, block in BLOCK.findall(PAGES[page]):
            code = re.sub(r"http://localhost:\d+/v1", endpoint.base_url, block)
            exec(compile(code, f"<{page}>", "exec"), namespace)


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCED.sub("", PAGES[page])):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target.read_text(encoding="utf-8")), anchor
