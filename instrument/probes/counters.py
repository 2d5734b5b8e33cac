"""Where a probe counts its visits, by which it knows the tile. A device has no static variables."""

import re
from collections import deque
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache

from ..cpp.flow import LOOPS
from ..cpp.program import Program
from ..cpp.symbols import Function
from ..cpp.syntax import Node

_DEEPEST_CALL = 6  # through which the counters are handed down; this also ends a recursion


class CounterStorage(Enum):
    """How a function gets the array of counters."""

    MEMBER = auto()  # of its class
    LOCAL = auto()  # it declares its own, which last for one call
    PARAMETER = auto()  # from its callers, as one more argument


class Counters:
    """Decides where the counters of each function of a kernel are kept."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._storage = cache(self._find_storage)

    def can_count(self, node: Node) -> bool:
        """Tells whether a probe at this node can tell one tile from the next."""
        function = self._program.function_of(node)
        if function is None or node.enclosing("lambda_expression"):
            return False
        # Counters that last for only one call still count the turns of a loop within it.
        return self._storage(function) is not None or node.enclosing(*LOOPS) is not None

    def needed_by(self, nodes: Iterable[Node]) -> dict[Function, CounterStorage]:
        """Returns the functions that hold these nodes, and the callers that hand the counters down to them."""
        found: dict[Function, CounterStorage] = {}
        pending = deque(nodes)
        while pending:
            function = self._program.function_of(pending.popleft())
            if function is None or function in found:
                continue
            found[function] = self._storage(function) or CounterStorage.LOCAL
            if found[function] is CounterStorage.PARAMETER:
                pending.extend(call.node for call in self._program.callers(function))
        return found

    def _find_storage(self, function: Function, depth: int = 0) -> CounterStorage | None:
        """Returns None if no counters that last for the whole launch can reach the function."""
        program = self._program
        if program.class_body(function.owner, function.node) and not self._is_static(function):
            return CounterStorage.MEMBER
        calls = program.callers(function)
        if not calls:
            return CounterStorage.LOCAL
        if depth > _DEEPEST_CALL or not self._can_take_parameter(function):
            return None
        for call in calls:
            caller = program.function_of(call.node)
            if caller is None or call.node.enclosing("lambda_expression"):
                return None
            if self._find_storage(caller, depth + 1) is None:
                return None
        return CounterStorage.PARAMETER

    def _can_take_parameter(self, function: Function) -> bool:
        """Tells whether its parameters are plain, and its name stands only in its definition and its known calls.

        A prototype, an overload or a call from a macro would be left with the old parameters.
        """
        for parameter in function.parameters:
            if parameter is None or parameter.declaration.kind != "parameter_declaration":
                return False
        mention = re.compile(rf"\b{function.name}\b\s*[(<]")
        mentions = sum(len(mention.findall(file.text)) for file in self._program.kernel_files)
        return mentions == len(self._program.callers(function)) + 1

    def _is_static(self, function: Function) -> bool:
        """Tells whether a member function is static, which a definition outside the class does not say."""
        declarations = [function.node]
        if body := self._program.class_body(function.owner, function.node):
            declarations += body.find("field_declaration")
        heads = [declaration.text.partition("(")[0].split() for declaration in declarations]
        return any("static" in head and head[-1].endswith(function.name) for head in heads)
