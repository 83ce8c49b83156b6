"""Lets MkDocs build pages that are written to be read in the repository as well.

Such pages link to files outside docs/, and escape the bars in their tables as GitHub requires.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
PARENT_LINK = re.compile(r"(?<=\]\()\.\./[^)#]+")
TABLE_ROW = re.compile(r"^\|.*", re.MULTILINE)
CODE_SPAN = re.compile(r"(`+).+?\1")
LANGUAGES = {".py": "python", ".conf": "nginx", ".rs": "rust", ".toml": "toml"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds a page under source/ for each file or folder outside docs/ that a page links to."""
    targets = {
        target
        for file in files.documentation_pages()
        for link in PARENT_LINK.findall(file.content_string)
        if (target := _outside_docs(link, file))
    }
    for target in sorted(targets):
        files.append(File.generated(config, f"source/{target}.md", content=_listing(target)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    def to_listing(link: re.Match[str]) -> str:
        target = _outside_docs(link[0], page.file)
        up = "../" * page.file.src_uri.count("/")
        return f"{up}source/{target}.md" if target else link[0]

    return TABLE_ROW.sub(_unescape_bars, PARENT_LINK.sub(to_listing, markdown))


def _outside_docs(link: str, file: File) -> str | None:
    """The path from the repository's root that a link leads to, if it exists outside docs/."""
    path = posixpath.normpath(posixpath.join("docs", posixpath.dirname(file.src_uri), link))
    return path if not path.startswith("docs/") and (ROOT / path).exists() else None


def _listing(target: str) -> str:
    path = ROOT / target
    sections = [f"# {target}"]
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file() and "__pycache__" not in file.parts:
            if file != path:
                sections.append(f"## {file.relative_to(path).as_posix()}")
            text = file.read_text(encoding="utf-8")
            sections.append(f"````{LANGUAGES.get(file.suffix, 'text')}\n{text}````")
    return "\n\n".join(sections)


def _unescape_bars(row: re.Match[str]) -> str:
    """Python-Markdown needs no backslash before a bar in a code span, and would show it."""
    return CODE_SPAN.sub(lambda code: code[0].replace(r"\|", "|"), row[0])
