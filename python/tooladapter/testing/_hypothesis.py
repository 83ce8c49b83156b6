"""Imports hypothesis, or says which extra has it."""

from typing import TYPE_CHECKING

from .._extras import require

if TYPE_CHECKING:
    from hypothesis import reject
    from hypothesis import strategies as st
else:
    reject = require("hypothesis", extra="testing").reject
    st = require("hypothesis.strategies", extra="testing")

__all__ = ["reject", "st"]
