"""The `bfcl-eval` package, which holds BFCL's items and its checker."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

from .._extras import MissingExtraError
from .._json import Json

# An extra cannot say --no-deps, and with its dependencies the package takes gigabytes.
_INSTALL_COMMAND = "pip install --no-deps bfcl-eval==2026.3.23"


def data_folder() -> Path:
    package = importlib.util.find_spec("bfcl_eval")
    if package is None or package.origin is None:
        raise _unusable("it is not installed")
    return Path(package.origin).parent / "data"


def load_checker() -> Callable[..., Json]:
    """BFCL's `ast_checker`, for items in Python's types whose function names hold no dot."""
    # The checker's table of models imports every vendor's SDK, and is read only for dotted names.
    no_models = {"bfcl_eval.constants.model_config": SimpleNamespace(MODEL_CONFIG_MAPPING={})}
    try:
        with mock.patch.dict(sys.modules, no_models):
            module = importlib.import_module("bfcl_eval.eval_checker.ast_eval.ast_checker")
        return partial(module.ast_checker, language=module.Language.PYTHON, model_name="")
    except (ImportError, AttributeError) as error:
        raise _unusable(f"its checker did not load ({error})") from error


def load_module(name: str) -> Any:
    """A module of the package, by its full name."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise _unusable(f"{name} did not load ({error})") from error


def _unusable(reason: str) -> MissingExtraError:
    return MissingExtraError(
        f"eval needs the bfcl-eval package, but {reason}. "
        f"Install it without its dependencies, which eval does not use:\n  {_INSTALL_COMMAND}"
    )
