"""The ways in which projects lay operators out. Each module defines a `LAYOUT`; see projects/layout.py."""

import importlib
import pkgutil
from functools import cache

from ..layout import Layout


@cache
def all_layouts() -> tuple[Layout, ...]:
    """Returns the layout of each module in this folder, in the order in which they are asked."""
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return tuple(sorted((module.LAYOUT for module in modules), key=lambda layout: layout.order))
