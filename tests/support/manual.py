"""Reads the manual's pages, and runs their Python blocks as a reader would."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"^(`{3,})(\w*)\n(.*?)^\1$", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"# (\w+\.py)\n")
_ENDPOINT = re.compile(r"http://localhost:\d+/v1")
PROXY = "http://127.0.0.1:8787"


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return [code for _, label, code in _BLOCK.findall(read(page)) if label == language]


def pointed_at(text, base_url):
    """`text` with `base_url` in place of every endpoint on `localhost`."""
    return _ENDPOINT.sub(base_url, text)


def run_page(page, base_url, proxy=PROXY):
    """Runs a page's blocks in one namespace. A block that opens with a file's name is saved."""
    namespace = {"__name__": "manual"}
    for block in blocks(page, "python"):
        code = pointed_at(block, base_url).replace(PROXY, proxy)
        if name := _FILE_NAME.match(code):
            Path(name[1]).write_text(code, encoding="utf-8")
        else:
            exec(compile(code, f"<{page}>", "exec"), namespace)


def weather_model(request):
    """Calls `get_weather` if its prompt offers that, and answers once it is shown the result."""
    prompt = str(request["messages"])
    if "21 degrees and sunny in Lisbon" in prompt:
        return "It is sunny."
    if "get_weather" in prompt:
        return '<tool_call>{"name": "get_weather", "arguments": {"city": "Lisbon"}}</tool_call>'
    return "I have no way to know."
