"""The pipes of the PTO tile library, which hand tiles between a cube core and its vector cores."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..cpp.program import Program
from ..cpp.syntax import Node

# On Ascend 950 these lead straight into the consumer's memory. Each has a twin, ending in _GM, that uses a ring in GM.
_ON_CHIP = ("DIR_C2V", "DIR_V2C", "DIR_BOTH")
_NULL = re.compile(r"nullptr|NULL|0(?:x0+)?[uUlL]*")


class IgnoredRing(NamedTuple):
    """A pipe of an on-chip type that is given a ring in GM."""

    direction: Node  # among the arguments of its type
    ring: Node  # the first argument of its constructor


def ignored_rings(program: Program) -> Iterator[IgnoredRing]:
    """Yields each such construction. The pipe's type may be written there, or under an alias."""
    files = [file for file in program.kernel_files if "TPipe" in file.text]
    if not files:
        return
    aliases = [alias for file in files for alias in file.root.find("alias_declaration")]
    for declaration in (node for file in program.kernel_files for node in file.root.find("declaration")):
        constructed = declaration.get("declarator")
        given = constructed.get("value") if constructed else None
        if given is None or given.kind not in ("argument_list", "initializer_list") or not given.children:
            continue
        direction = _direction_of(declaration, aliases)
        if direction and direction.name in _ON_CHIP and not _NULL.fullmatch(given.children[0].stripped().compact):
            yield IgnoredRing(direction, given.children[0])


def _direction_of(declaration: Node, aliases: list[Node]) -> Node | None:
    written = declaration.get("type")
    if written is None:
        return None
    name = re.split(r"\W+", written.text)[-1]
    visible = [
        alias
        for alias in aliases
        if alias.name == name and (alias.enclosing("function_definition") or declaration).contains(declaration)
    ]
    # Of several aliases with that name, it cannot be told which is meant.
    for holder in (written, *(visible if len(visible) == 1 else ())):
        for pipe in holder.find("template_type"):
            if pipe.name == "TPipe" and len(pipe["arguments"].children) > 1:
                names = pipe["arguments"].children[1].find("identifier", "type_identifier")
                return names[-1] if names else None
    return None
