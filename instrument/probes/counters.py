"""Where a probe counts its visits, by which it knows the tile. A device has no static variables."""

import re
from functools import cache
from typing import Literal

from ..cpp.flow import LOOPS
from ..cpp.program import Function, Program
from ..cpp.syntax import Node

# `passed`: from its callers, as one more argument.
Keeping = Literal["member", "local", "passed"]
_DEEPEST = 6


class Counters:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.keeping = cache(self._keeping)

    def can_count(self, node: Node) -> bool:
        function = self._program.function_of(node)
        if function is None or node.enclosing("lambda_expression"):
            return False
        return self.keeping(function) is not None or node.enclosing(*LOOPS) is not None

    def needed_by(self, nodes: list[Node]) -> dict[Function, Keeping]:
        """The functions that hold these nodes, and the callers that hand the counters down to them."""
        found: dict[Function, Keeping] = {}
        for node in nodes:  # which grows meanwhile
            if (function := self._program.function_of(node)) and function not in found:
                found[function] = self.keeping(function) or "local"
                nodes += [call.node for call in self._program.callers(function)] * (found[function] == "passed")
        return found

    def _keeping(self, function: Function, depth: int = 0) -> Keeping | None:
        program = self._program
        if program.class_body(function.owner, function.node) and not self._is_static(function):
            return "member"
        calls = program.callers(function)
        callers = [program.function_of(call.node) for call in calls]
        mentions = sum(len(re.findall(rf"\b{function.name}\b\s*[(<]", file.text)) for file in program.kernel_files)
        if not calls:
            return "local"
        # A prototype, an overload or a call from a macro would be left with the old parameters.
        is_plain = all(p and p.declaration.kind == "parameter_declaration" for p in function.parameters)
        if depth > _DEEPEST or not is_plain or mentions != len(calls) + 1:
            return None
        in_lambda = any(call.node.enclosing("lambda_expression") for call in calls)
        return "passed" if not in_lambda and all(c and self._keeping(c, depth + 1) for c in callers) else None

    def _is_static(self, function: Function) -> bool:
        body = self._program.class_body(function.owner, function.node)
        declarations = [function.node, *(body.find("field_declaration") if body else [])]
        heads = [node.text.partition("(")[0].split() for node in declarations]
        return any("static" in head and head[-1].endswith(function.name) for head in heads)
