"""Middleware for chat, embedding and image calls.

    client = tooladapter.wrap(OpenAI(), middleware=[Retry(), DefaultSettings(temperature=0.2)])

The first in the list is outermost. Subclass `Middleware` to write your own.
"""

from .._errors import UpstreamError
from ._base import Middleware, Sleep, StreamTransformer
from ._callable import wrap_callable
from ._defaults import DefaultEmbeddingSettings, DefaultImageSettings, DefaultSettings
from ._examples import AddToolInputExamples
from ._extract import ExtractJson, ExtractReasoning
from ._logging import Logging
from ._retry import Retry
from ._simulate import SimulateStreaming

__all__ = [
    "AddToolInputExamples",
    "DefaultEmbeddingSettings",
    "DefaultImageSettings",
    "DefaultSettings",
    "ExtractJson",
    "ExtractReasoning",
    "Logging",
    "Middleware",
    "Retry",
    "SimulateStreaming",
    "Sleep",
    "StreamTransformer",
    "UpstreamError",
    "wrap_callable",
]
