"""The manual's Python blocks run as they stand, and its links lead somewhere.

A page's blocks share one namespace. Every `localhost` URL in them is pointed at a scripted model,
which calls `get_weather` if that is offered and has not answered yet, and otherwise writes prose.
The recipes need particular servers, so `test_recipes.py` runs those.
"""

import re
import runpy

import pytest
from manual import ROOT, blocks, read, run_page

from tooladapter.testing import ScriptedEndpoint

PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^(`{3,}).*?^\1$|`[^`\n]*`", re.DOTALL | re.MULTILINE)
CALL = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Lisbon"}}\n</tool_call>'


def model(request):
    prompt = str(request.get("messages"))
    return CALL if "get_weather" in prompt and "tool_response" not in prompt else "It is sunny."


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and "/recipes/" not in page]
)
def test_blocks_run(page, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.chdir(tmp_path)
    with ScriptedEndpoint(model) as endpoint:
        run_page(page, endpoint.base_url)


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCED.sub("", read(page))):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target.read_text(encoding="utf-8")), anchor


def test_the_site_lists_every_page():
    listed = re.findall(r": (\S+\.md)$", read("mkdocs.yml"), re.MULTILINE)
    assert sorted(f"docs/{page}" for page in listed) == PAGES[1:]


def test_the_page_of_options_is_current():
    page = runpy.run_path(str(ROOT / "tools" / "write_options.py"))["page"]
    assert read("docs/options.md") == page(), "run tools/write_options.py"
