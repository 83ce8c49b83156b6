"""The content of a message or a tool output, as chat content parts."""

from collections.abc import Callable

from .._json import Json
from .._shapes import text_part
from .._translation.fields import Fields, OnNotice, dropped


def read_parts(item: Fields, key: str, on_notice: OnNotice) -> list[Json]:
    """A required field that holds a string or a list of parts."""
    if isinstance(given := item.data.get(key), str):
        return [text_part(given)]
    if given is None:
        raise item.error(key, "is required")
    parts = []
    for part in item.children(key, "a string or a list"):
        kind = part.require("type", str)
        if translate := _TRANSLATORS.get(kind):
            parts.append(translate(part))
        else:
            on_notice(dropped(part.path, f"content of type {kind}"))
    return parts


def _text(part: Fields) -> Json:
    return text_part(part.require("text", str))


def _refusal(part: Fields) -> Json:
    return text_part(part.require("refusal", str))


def _image(part: Fields) -> Json:
    image = {"url": _inline(part, "image_url", instead_of=("file_id",)), **part.pick(detail=str)}
    if image.get("detail") == "original":  # Most endpoints know only auto, low and high.
        image["detail"] = "high"
    return {"type": "image_url", "image_url": image}


def _file(part: Fields) -> Json:
    data = _inline(part, "file_data", instead_of=("file_id", "file_url"))
    return {"type": "file", "file": {"file_data": data, **part.pick(filename=str)}}


def _audio(part: Fields) -> Json:
    audio = part.child("input_audio")
    fields = {key: audio.require(key, str) for key in ("data", "format")}
    return {"type": "input_audio", "input_audio": fields}


def _inline(part: Fields, key: str, *, instead_of: tuple[str, ...]) -> str:
    for reference in instead_of:
        if part.has(reference) and not part.has(key):
            raise part.error(reference, f"files are neither stored nor fetched; send `{key}`")
    return part.require(key, str)


_TRANSLATORS: dict[str, Callable[[Fields], Json]] = {
    "input_text": _text,
    "output_text": _text,
    "text": _text,
    "refusal": _refusal,
    "input_image": _image,
    "input_file": _file,
    "input_audio": _audio,
}
