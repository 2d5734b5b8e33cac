"""Removes what a patch has made dead: stores that nothing reads, and variables and buffers that nothing uses.

What was dead before the patch is the author's business, and stays. Whatever is in doubt stays too, since a proof sees
only the branches that it runs.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.operator import Operator, Sources
from ..ascendc import api
from ..cpp.dialect import code_alone
from ..cpp.flow import storage_of
from ..cpp.program import Program
from ..cpp.symbols import Variable
from ..cpp.syntax import CASTS, Call, Node
from .edits import Edit, apply, remove

# These write their first argument, and nothing else.
_PLAIN_STEPS = frozenset({*api.BINARY, *api.WITH_SCALAR, *api.UNARY, "Duplicate", "Cast"})
_WITHOUT_EFFECT = frozenset(
    {*CASTS, "Get", "GetValue", "ReinterpretCast", "GetBlockIdx", "GetBlockNum", "min", "max", "sqrt", "size", "numel"}
)
_REMOVABLE = ("integer", "real", "local", "buffer", "queue")
_JUMPS = ("return_statement", "break_statement", "continue_statement", "goto_statement")
_MOST_PASSES = 8  # each may leave more behind: a step its tensor, that its buffer, and that its size


@dataclass(frozen=True)
class _Dead:
    """A store or a variable, under a key that it has in every version of the sources."""

    key: tuple[str, ...]
    edits: tuple[Edit, ...]


def without_dead_code(operator: Operator, original: Sources, patched: Sources) -> Sources:
    """Returns the patched sources without what was alive in the original, or is new, and is dead now."""
    known = {dead.key for dead in _Liveness(Program(operator, original)).dead()}
    for _ in range(_MOST_PASSES):
        edits: list[Edit] = []
        for dead in _Liveness(Program(operator, patched)).dead():
            if dead.key not in known and not any(_touch(edit, other) for edit in dead.edits for other in edits):
                edits += dead.edits
        if not edits:
            break
        patched = apply(patched, edits)
    return patched


def _touch(one: Edit, other: Edit) -> bool:
    return one.path == other.path and one.start <= other.end and other.start <= one.end


class _Liveness:
    """Tells what is dead in one version of the sources."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._files = [*program.kernel_files, *program.host_files]
        self._code = {file.path: code_alone(file.data).decode("latin-1") for file in self._files}
        self._macros = [node.text for file in self._files for node in file.root.find("preproc_arg")]
        self._steps = {
            vector.call.node.statement: vector
            for vector in api.vector_calls(program)
            if vector.call.name in _PLAIN_STEPS and api.called_by(vector.call.node.statement) == vector.call.name
        }
        self._mentions: dict[Variable, list[Node]] = defaultdict(list)
        for file in self._files:
            for node, variable in program.uses(file.root):
                self._mentions[variable].append(node)

    def dead(self) -> Iterator[_Dead]:
        for statement, step in self._steps.items():
            if self._is_overwritten(statement, step):
                yield _Dead((*self._place(statement), statement.compact), remove_step(statement))
        for variable in self._program.variables:
            if (statements := self._serving_only(variable)) is not None:
                edits = (_undeclaring(variable), *(edit for each in statements for edit in remove_step(each)))
                yield _Dead((*self._place(variable.declarator), variable.name), edits)

    def _place(self, node: Node) -> tuple[str, str]:
        function = self._program.function_of(node)
        return node.file.path, function.name if function else ""

    def _serving_only(self, variable: Variable) -> list[Node] | None:
        """Returns the statements that set up or assign a variable, if nothing else mentions it."""
        if not self._may_go(variable):
            return None
        mentions = [node for node in self._mentions[variable] if not variable.declarator.contains(node)]
        statements = list(dict.fromkeys(node.statement for node in mentions))
        if not all(self._only_serves(statement, variable) for statement in statements):
            return None
        return statements if self._has_no_hidden_mention(variable) else None

    def _has_no_hidden_mention(self, variable: Variable) -> bool:
        """Tells whether the text has its name only where the parser sees it, and not in a macro or in a type."""
        scope, name = variable.scope, re.compile(rf"\b{variable.name}\b")
        if any(name.search(macro) for macro in self._macros):
            return False
        texts = [self._code[scope.file.path][scope.start : scope.end]] if scope else self._code.values()
        seen = [node for node in self._mentions[variable] if not variable.declarator.contains(node)]
        return sum(len(name.findall(text)) for text in texts) == len(seen) + 1

    def _may_go(self, variable: Variable) -> bool:
        program, declaration, value = self._program, variable.declaration, variable.initialiser
        if program.category(variable) not in _REMOVABLE and "Params" not in variable.type.text:
            return False
        if variable.is_parameter or variable.declarator.find("reference_declarator"):
            return False
        if variable.scope and not declaration.in_block:
            return False
        # A structure with no methods is data that both sides lay out alike, and a header's constant may serve others.
        if variable.owner and not any(function.owner == variable.owner for function in program.functions.values()):
            return False
        if variable.is_global and declaration.file.path.endswith((".h", ".hpp")):
            return False
        return value is None or self._has_no_effect(value) or _called(value) == "AllocTensor"

    def _only_serves(self, statement: Node, variable: Variable) -> bool:
        if statement.kind != "expression_statement" or not statement.in_block:
            return False
        program, expression = self._program, statement.children[0]
        is_tensor = program.category(variable) == "local"
        if expression.kind == "assignment_expression":
            return program.resolve(expression["left"]) is variable and self._has_no_effect(expression["right"])
        if not api.called_by(statement) or not Call(expression).arguments:
            return False
        call = Call(expression)
        if program.base_of(call.arguments[0]) is not variable or not all(map(self._has_no_effect, call.arguments)):
            return False
        if call.name == "FreeTensor":
            return _called(variable.initialiser) == "AllocTensor"
        if is_tensor:
            return statement in self._steps and self._is_the_only_view(variable)
        return call.name == "InitBuffer"

    def _is_the_only_view(self, tensor: Variable) -> bool:
        """Tells whether nothing else can read what is written to a tensor."""
        value = tensor.initialiser
        if value is None or tensor.values != [value] or _called(value) not in ("Get", "AllocTensor"):
            return False
        storage = self._program.base_of(value)
        if storage is None or storage.is_parameter or not self._has_no_hidden_mention(storage):
            return False
        others = [node for node in self._mentions[storage] if not storage.declarator.contains(node)]
        return all(
            value.contains(node) or api.called_by(node.statement) in ("InitBuffer", "FreeTensor") for node in others
        )

    def _has_no_effect(self, expression: Node) -> bool:
        if expression.find("assignment_expression", "update_expression", "lambda_expression", "ERROR"):
            return False
        return all(call.name in _WITHOUT_EFFECT or self._only_computes(call) for call in expression.calls())

    def _only_computes(self, call: Call) -> bool:
        """Tells whether the call is of a function of the operator's that assigns nothing and calls nothing."""
        bodies = [function.node["body"] for function in self._program.callees(call.name, call.node)]
        effects = ("assignment_expression", "update_expression", "call_expression")
        return bool(bodies) and not any(body.find(*effects) for body in bodies)

    def _is_overwritten(self, statement: Node, step: api.VectorCall) -> bool:
        """Tells whether a step's result is replaced or freed, further down its block, before anything can read it."""
        program, target = self._program, step.tensors[0]
        variable, homes = program.resolve(target), storage_of(program, target)
        if variable is None or len(homes) != 1 or step.count is None or statement.parent is None:
            return False
        if not statement.in_block or not all(map(self._has_no_effect, step.call.arguments)):
            return False
        siblings = statement.parent.children
        following = siblings[siblings.index(statement) + 1 :]
        if variable.declaration in siblings and self._is_the_only_view(variable):
            # Its next reader can only be the next run of this block.
            following += siblings[siblings.index(variable.declaration) + 1 : siblings.index(statement) + 1]
        counted = {used for _, used in program.uses(step.count)}
        for later in following:
            if later.find(*_JUMPS, "ERROR") or not all(map(self._is_known, later.calls())):
                return False
            if any(program.resolve(node["left"]) in counted for node in later.find("assignment_expression")):
                return False
            if any(program.resolve(node["argument"]) in counted for node in later.find("update_expression")):
                return False
            if reads := [node for node, _ in program.uses(later) if self._may_lie_in(node, homes)]:
                return self._discards(later, reads, step)
        return False

    def _is_known(self, call: Call) -> bool:
        """Tells whether a call can only read what it is passed, which a macro or a method of the kernel need not."""
        return not call.name.isupper() and not self._program.callees(call.name, call.node)

    def _may_lie_in(self, mention: Node, homes: set[Variable]) -> bool:
        own = storage_of(self._program, mention)
        is_unknown = not own and self._program.category_of(mention) in ("local", "pointer")
        return is_unknown or (self._program.category_of(mention) not in ("integer", "real") and bool(own & homes))

    def _discards(self, statement: Node, mentions: list[Node], step: api.VectorCall) -> bool:
        target = step.tensors[0].compact
        if api.called_by(statement) == "FreeTensor":
            return mentions[-1].compact == target
        other = self._steps.get(statement)
        if other is None or other.count is None or step.count is None or mentions != other.tensors[:1]:
            return False
        return (other.tensors[0].compact, other.count.compact) == (target, step.count.compact)


def _called(value: Node | None) -> str:
    return Call(value).name if value and value.kind == "call_expression" else ""


def remove_step(statement: Node) -> tuple[Edit, ...]:
    """Removes a statement, and the barrier after it if that then follows another."""
    siblings = statement.parent.children if statement.parent else [statement]
    at = siblings.index(statement)
    if 0 < at < len(siblings) - 1:
        before, after = siblings[at - 1], siblings[at + 1]
        if api.called_by(after) in ("PipeBarrier", "pipe_barrier") and after.compact == before.compact:
            return remove(statement), remove(after)
    return (remove(statement),)


def _undeclaring(variable: Variable) -> Edit:
    """Removes a declaration or, if it declares others too, one declarator with its comma."""
    declarators, own = variable.declaration.fields["declarator"], variable.declarator
    if len(declarators) == 1:
        return remove(variable.declaration)
    at = declarators.index(own)
    if at + 1 < len(declarators):
        return Edit(own.file.path, own.start, declarators[at + 1].start, "")
    comma = own.file.text.rindex(",", 0, own.start)
    return Edit(own.file.path, comma, variable.declaration.end - len(";"), "")
