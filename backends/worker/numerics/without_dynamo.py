"""Calls torch's decompositions without the import of its compiler, which takes over a second.

A decomposition asks for `torch._dynamo` only to tell it to keep away, and nothing is being compiled here.
"""

import contextlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

_NAME = "torch._dynamo"


def without_dynamo(function: Callable[[], Any]) -> Any:
    """Returns the result of a function that has no side effects. If it does need the compiler, it is called again."""
    if _NAME not in sys.modules:
        stand_in: Any = ModuleType(_NAME)
        stand_in.disable = lambda disabled, *_, **__: disabled
        sys.modules[_NAME] = torch._dynamo = stand_in
        try:
            with contextlib.suppress(AttributeError, ImportError):
                return function()
        finally:
            del sys.modules[_NAME], torch._dynamo
    return function()
