"""The content of a message or a tool output, as chat content parts."""

import re
from collections.abc import Callable

from .._json import Json
from .._shapes import text_part
from .._translation.fields import Fields, OnNotice
from .._translation.unavailable import as_record

_AUDIO_URL = re.compile(r"data:(?:audio/(?:x-)?([\w.+-]{1,40}))?[^,]{0,200};base64,", re.IGNORECASE)
# The media subtypes for which chat has another name.
_AUDIO_FORMATS = {"mpeg": "mp3", "mp4": "m4a", "wave": "wav"}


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
            parts.append(as_record(part, on_notice))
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
    if part.has("input_audio"):  # Chat's own shape, which older SDKs have here too.
        audio = part.child("input_audio")
        data, format = audio.require("data", str), audio.require("format", str)
    else:
        data, format = _audio_in_url(part)
    return {"type": "input_audio", "input_audio": {"data": data, "format": format}}


def _audio_in_url(part: Fields) -> tuple[str, str]:
    url = _inline(part, "audio_url", instead_of=("file_id",))
    if not (match := _AUDIO_URL.match(url)):
        raise part.error("audio_url", "must be a base64 data URL")
    stated = part.child("format").get("type", str) or match[1] or ""
    subtype = stated.lower().removeprefix("audio/")
    if subtype in ("", "pcm"):  # Chat has no field for a sample rate.
        raise part.error("format", "must be that of an audio file, such as audio/wav")
    return url[match.end() :], _AUDIO_FORMATS.get(subtype, subtype)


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
