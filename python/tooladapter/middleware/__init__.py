"""Middleware for chat, embedding and image calls."""

from .._errors import UpstreamError
from ._base import Middleware, Sleep, StreamTransformer

__all__ = ["Middleware", "Sleep", "StreamTransformer", "UpstreamError"]
