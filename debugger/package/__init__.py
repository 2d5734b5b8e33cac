"""Finds and repairs the cause of wrong results in AscendC operators. docs/python.md describes these names.

Everything else in the package is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .debugger.api import compare, debug, inspect, review, stress, verify  # pyright: ignore[reportMissingImports]
    from .debugger.report.public import (  # pyright: ignore[reportMissingImports]
        Analysis,
        Case,
        Comparison,
        Diagnosis,
        Finding,
        Inspection,
        Place,
        Review,
        StressResult,
        Value,
        Verification,
    )

__all__ = [
    "Analysis",
    "Case",
    "Comparison",
    "Diagnosis",
    "Finding",
    "Inspection",
    "Place",
    "Review",
    "StressResult",
    "Value",
    "Verification",
    "compare",
    "debug",
    "inspect",
    "review",
    "stress",
    "verify",
]


def __getattr__(name: str) -> Any:
    """Imports a public name on its first use. Every worker process imports this package, and needs none of them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    is_function = name.islower()
    module = ".debugger.api" if is_function else ".debugger.report.public"
    return getattr(importlib.import_module(module, __name__), name)


def __dir__() -> list[str]:
    return __all__
