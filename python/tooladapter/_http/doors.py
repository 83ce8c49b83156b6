"""Every API that callers can speak."""

from .._chat.door import ChatDoor, EmbeddingDoor, FrontDoor, ImageDoor
from ..messages._door import CountTokensDoor, MessagesDoor
from ..responses._door import ResponsesDoor

DOORS: tuple[type[FrontDoor], ...] = (
    ChatDoor,
    ResponsesDoor,
    MessagesDoor,
    CountTokensDoor,
    EmbeddingDoor,
    ImageDoor,
)
