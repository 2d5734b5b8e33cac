"""The names and values that a mutation at one place can use."""

import math
from functools import cached_property

from ....instrument.ascendc import api
from ....instrument.cpp.categories import MATMUL_TILING_FIELDS
from ....instrument.cpp.flow import BLOCK_INDEX
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from ..writing import float_literal

LONGEST_BORROWED = 200  # bytes; nobody leaves out a longer expression by mistake
# Each of these is tried in every place, so they are bounded. Only generated code has more locals.
_MOST_LOCALS = 150
_MOST_NUMBERS = 8
_MOST_SIZES = 3
_MAKING_TENSORS = ("contiguous", "empty", "zeros", "clone")
_ABOUT_CORES = BLOCK_INDEX | {"GetBlockNum", "SetGlobalBuffer"}


class Scope:
    """What can be written at one node. `numbers` are those that the reference computes with."""

    def __init__(self, program: Program, at: Node, numbers: tuple[float, ...]) -> None:
        self._program, self._at, self._numbers = program, at, numbers
        self._function = program.function_of(at)

    @cached_property
    def variables(self) -> list[Variable]:
        """The variables that are in reach and have a value, the nearest first."""
        found = [variable for variable in self._program.in_scope(self._at) if self._is_usable(variable)]
        local = sorted((variable for variable in found if variable.scope), key=lambda local: local.declarator.start)
        too_far = set(local[:-_MOST_LOCALS])
        near = [variable for variable in found if variable not in too_far]
        return sorted(near, key=lambda variable: (variable.scope is None, variable.is_constant))

    def can_use(self, expression: Node) -> bool:
        """Tells whether an expression from elsewhere would mean the same here."""
        named = (self._program.resolve(node) for node in expression.find("identifier"))
        return all(variable is None or variable in self._reachable for variable in named)

    def named(self, category: str) -> list[str]:
        """Returns the variables and the fields of one category, as they are spelled here."""
        category_of = self._program.category
        own = [self._spelled(variable) for variable in self.variables if category_of(variable) == category]
        own += [name for name, field in self._fields.items() if category_of(field) == category]
        if category == "integer" and self.matmul_tiling:
            own += [self.matmul_tiling + name for name in MATMUL_TILING_FIELDS]
        return own

    def alike(self, variable: Variable, unset: bool = False) -> list[str]:
        """Returns what could stand for a variable. With `unset`, an object need not have been set up yet."""
        program, category = self._program, self._program.category(variable)
        if category in ("integer", "real"):
            return [name for name in self.named(category) if name != self._spelled(variable)]
        others = program.in_scope(self._at) if unset else self.variables
        return [
            self._spelled(other)
            for other in others
            if program.category(other) == category and are_exchangeable(program, variable, other)
        ]

    @cached_property
    def integers(self) -> list[str]:
        macros = [name for name, node in self._program.integer_macros.items() if node.file is self._at.file]
        return self.named("integer") + macros

    @cached_property
    def matmul_tiling(self) -> str:
        """What stands before a field of the TCubeTiling, such as `tiling.`; nothing if none is in reach."""
        if self._function is None or self._program.is_host(self._at):
            return ""
        fields = [node for node in self._nodes("field_expression") if self._program.is_matmul_tiling_field(node)]
        spelled = [node.text.removesuffix(node.name) for node in fields if self.can_use(node)]
        for variable in self._program.in_scope(self._at):
            if variable.type.name == "TCubeTiling":
                spelled.append(variable.name + ("->" if self._program.category(variable) == "pointer" else "."))
        return next(iter(spelled), "")

    @cached_property
    def conditions(self) -> list[str]:
        """What a switch may be set to: each bool, and then whether each integer that varies is zero."""
        switches = [self._spelled(variable) for variable in self.variables if variable.type.text == "bool"]
        varying = [variable for variable in self.variables if not variable.is_constant]
        counters = [self._spelled(one) for one in varying if self._program.category(one) == "integer"]
        tests = [f"{name} {operator} 0" for name in counters for operator in ("==", "!=")]
        return [*switches, *(f"!{name}" for name in switches), *tests]

    @cached_property
    def helper_results(self) -> list[str]:
        """The calls in the function of the operator's own helpers that return an integer."""
        calls = [node for node in self._nodes("call_expression") if self._program.callees(Call(node).name, node)]
        return self._borrowed([node for node in calls if Call(node).arguments and node.statement is not node.parent])

    @cached_property
    def constants(self) -> list[str]:
        """The integers that are constant."""
        constants = (variable for variable in self.variables if variable.is_constant)
        return [variable.name for variable in constants if self._program.category(variable) == "integer"]

    @cached_property
    def reals(self) -> list[str]:
        return self.named("real")

    @cached_property
    def numbers(self) -> list[str]:
        """The reference's constants, as literals."""
        usable = [number for number in self._numbers if isinstance(number, float) or abs(number) > 1]
        return [float_literal(number) for number in usable if math.isfinite(number)][:_MOST_NUMBERS]

    @cached_property
    def sizes(self) -> list[str]:
        """The file's `sizeof` expressions of element types, the nearest first."""
        nodes = sorted(self._at.file.sizes, key=lambda node: abs(node.start - self._at.start))
        names = dict.fromkeys(node.compact[len("sizeof(") : -1] for node in nodes)
        unusable = {variable.name for variable in self._program.variables} | self._foreign_types()
        elements = [name for name in names if name not in unusable and not self._program.class_body(name, self._at)]
        return [f"sizeof({name})" for name in elements[:_MOST_SIZES] or ["float"]]

    @cached_property
    def products(self) -> list[str]:
        """The whole products of integers in the function, as in a neighbouring copy's offset."""
        products = [node for node in self._nodes("binary_expression") if node.operator == "*"]
        return self._borrowed([node for node in products if not (node.parent and node.parent.operator == "*")])

    @cached_property
    def sums(self) -> list[str]:
        """The sums and differences of integers in the function."""
        return self._borrowed([node for node in self._nodes("binary_expression") if node.operator in ("+", "-")])

    @cached_property
    def core_queries(self) -> list[str]:
        """The core's index and then the number of cores, in a function that deals with either or binds tensors."""
        names = {node.text for node in self._nodes("identifier") + self._nodes("field_identifier")}
        if self._program.is_host(self._at) or _ABOUT_CORES.isdisjoint(names):
            return []
        return [f"{api.namespace_of(self._program)}{name}()" for name in ("GetBlockIdx", "GetBlockNum")]

    def _nodes(self, kind: str) -> list[Node]:
        nodes = self._function.nodes[kind] if self._function else []
        return [node for node in nodes if node.end - node.start <= LONGEST_BORROWED]

    def _borrowed(self, nodes: list[Node]) -> list[str]:
        usable = (node for node in nodes if self._program.category_of(node) == "integer" and self.can_use(node))
        return list(dict.fromkeys(" ".join(node.text.split()) for node in usable))

    @cached_property
    def _reachable(self) -> set[Variable]:
        return set(self.variables)

    def _is_usable(self, variable: Variable) -> bool:
        if not self._is_set(variable) or not self._is_in_reach(variable):
            return False
        if self._function is None:  # among the constants of a file or a class
            return variable.is_constant and variable.declarator.file is self._at.file and self._is_earlier(variable)
        return True

    def _is_earlier(self, variable: Variable) -> bool:
        return variable.declaration.end <= self._at.start

    def _is_set(self, variable: Variable) -> bool:
        """Tells whether it can have a value here: one that this function assigns only further down has none."""
        if variable.is_parameter or self._program.category(variable) in ("queue", "buffer"):
            return True
        if variable.type.name == "TCubeTiling":  # it is copied in, word by word
            return True
        return any(not self._is_further_down(value) for value in variable.values)

    def _is_further_down(self, node: Node) -> bool:
        return self._function is not None and self._function.node.contains(node) and node.end > self._at.start

    def _is_in_reach(self, variable: Variable) -> bool:
        """Checks what the resolution of names ignores: namespaces, and the order of a file."""
        if variable.scope or variable.owner:
            return True
        if variable.declaration.file is self._at.file and not self._is_earlier(variable):
            return False
        space = variable.declaration.enclosing("namespace_definition")
        if space is None or not space.name:
            return True
        own = [holder.name for holder in self._at.ancestors() if holder.kind == "namespace_definition"]
        return space.name in own or f"namespace {space.name};" in self._at.file.text

    @cached_property
    def _fields(self) -> dict[str, Variable]:
        """The fields of the structures, such as tiling data, that this function reads."""
        owners = {}
        for node in self._nodes("field_expression"):
            field = self._program.resolve(node)
            if field and self._program.resolve(node["argument"]) in self._reachable:
                owners[node.text[: node["field"].start - node.start]] = field.owner
        return {
            prefix + variable.name: variable
            for prefix, owner in owners.items()
            for variable in self._program.variables
            if variable.owner == owner
        }

    def _spelled(self, variable: Variable) -> str:
        if variable.owner and f"this->{variable.name}" in self._at.file.text:
            return f"this->{variable.name}"
        return variable.name

    def _foreign_types(self) -> set[str]:
        """Returns the parameters of the templates that this place is not in."""
        own, foreign = set(), set()
        for template in self._at.file.templates:
            names = own if template.contains(self._at) else foreign
            names.update(node.text for node in template["parameters"].find("type_identifier"))
        return foreign - own


def are_exchangeable(program: Program, one: Variable, other: Variable) -> bool:
    """Tells whether two objects of one category have the same type, as far as their declarations show."""
    if program.category(one) == "local":
        return api.element_type_of(program, one) == api.element_type_of(program, other)
    return _type_name(one) == _type_name(other)


def _type_name(variable: Variable) -> str:
    value = variable.initialiser
    if variable.type.text != "auto" or value is None:
        return variable.type.compact.removeprefix("at::").removeprefix("torch::")
    return "Tensor" if any(call.name.startswith(_MAKING_TENSORS) for call in value.calls()) else value.compact
