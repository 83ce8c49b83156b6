"""Every API that callers can speak."""

from .._chat.door import ChatDoor, EmbeddingDoor, FrontDoor, ImageDoor
from ..responses._door import ResponsesDoor

DOORS: tuple[type[FrontDoor], ...] = (ChatDoor, ResponsesDoor, EmbeddingDoor, ImageDoor)
