"""What a layout is: one way in which projects arrange their operators.

A layout is registered by being a module of projects/layouts that defines `LAYOUT`. It finds its operators, and gives
each the traits of core/operator.py: how its kernels are entered, what calls it, and its default test.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..core.messages import Message
from ..core.operator import Operator
from .tree import Tree

Finder = Callable[[Tree, Path], list[Operator]]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """One way to find operators."""

    # Layouts are asked in this order, and the first that finds an operator in a folder has that folder.
    order: int
    known_by: Message  # a noun phrase, for the user in whose project nothing was found
    operators_in: Finder  # given a folder
    operators_in_file: Finder | None = None  # given a file, if a user can name an operator by one
