"""Content blocks as chat content parts."""

from collections.abc import Callable

from .._json import Json
from .._shapes import text_part
from .._translation.fields import Fields, OnNotice
from .._translation.unavailable import as_record

_HOMES = {"tool_use": "an assistant", "tool_result": "a user"}


def blocks_in(holder: Fields, key: str = "content") -> list[Fields]:
    """The blocks of a field, for which a string is shorthand. A missing field has none."""
    if isinstance(text := holder.data.get(key), str):
        return [Fields(text_part(text))]
    return holder.children(key, "a string or a list")


def is_content(kind: str) -> bool:
    """Whether `parts_of` has more for a block of this type than a record."""
    return kind in _TRANSLATORS or kind in _HOMES


def parts_of(blocks: list[Fields], on_notice: OnNotice) -> list[Json]:
    """Only what the model reads is copied, so `cache_control` never reaches the prompt."""
    parts = []
    for block in blocks:
        kind = block.require("type", str)
        if translate := _TRANSLATORS.get(kind):
            parts += translate(block)
        elif kind in _HOMES:
            raise block.error("type", f"a {kind} block belongs in {_HOMES[kind]} message")
        else:
            parts.append(as_record(block, on_notice))
    return parts


def _text(block: Fields) -> list[Json]:
    return [text_part(block.require("text", str))]


def _image(block: Fields) -> list[Json]:
    source, kind = _source(block, "base64", "url")
    url = source.name("url") if kind == "url" else _data_url(source)
    return [{"type": "image_url", "image_url": {"url": url}}]


def _document(block: Fields) -> list[Json]:
    source, kind = _source(block, "base64", "text", "content")
    heading = _heading(Document=block.get("title", str), Context=block.get("context", str))
    if kind == "text":
        return [*heading, text_part(source.require("data", str))]
    if kind == "base64":
        file = {"filename": "document.pdf", "file_data": _data_url(source)}
        return [*heading, {"type": "file", "file": file}]
    return heading + _inner_parts(source, "text", "image")


def _search_result(block: Fields) -> list[Json]:
    heading = _heading(Title=block.get("title", str), Source=block.get("source", str))
    return heading + _inner_parts(block, "text")


def _tool_reference(block: Fields) -> list[Json]:
    return [text_part(f"The tool {block.name('tool_name')} can now be called.")]


def _inner_parts(holder: Fields, *kinds: str) -> list[Json]:
    blocks = blocks_in(holder)
    return [part for block in blocks for part in _TRANSLATORS[block.one_of("type", kinds)](block)]


def _heading(**lines: str | None) -> list[Json]:
    return [text_part(f"{label}: {text}") for label, text in lines.items() if text]


def _source(block: Fields, *kinds: str) -> tuple[Fields, str]:
    """A block's `source`, and its type."""
    block.require("source", dict)
    source = block.child("source")
    if source.data.get("type") in ("file", "url") and source.data["type"] not in kinds:
        raise source.error("type", "files are neither stored nor fetched; send the data itself")
    return source, source.one_of("type", kinds)


def _data_url(source: Fields) -> str:
    return f"data:{source.name('media_type')};base64,{source.require('data', str)}"


_TRANSLATORS: dict[str, Callable[[Fields], list[Json]]] = {
    "text": _text,
    "image": _image,
    "document": _document,
    "search_result": _search_result,
    "tool_reference": _tool_reference,
}
