"""The names and values that an edit at one place can use."""

import math
from functools import cached_property

from ....instrument.ascendc import api
from ....instrument.cpp.flow import BLOCK_INDEX
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Node
from ..writing import float_literal

LONGEST_BORROWED = 200  # bytes; nobody leaves out a longer expression by a slip
_MOST_LOCALS = 150  # the latest declared. Each is tried in every place, and only generated code has more.
_MOST_NUMBERS = 8
_MAKING_TENSORS = ("contiguous", "empty", "zeros", "clone")


class Scope:
    def __init__(self, program: Program, at: Node, numbers: tuple[float, ...]) -> None:
        self._program, self._at, self._numbers = program, at, numbers
        self._function = program.function_of(at)

    def _nodes(self, kind: str) -> list[Node]:
        nodes = self._function.nodes[kind] if self._function else []
        return [node for node in nodes if node.end - node.start <= LONGEST_BORROWED]

    @cached_property
    def variables(self) -> list[Variable]:
        """The nearest first."""
        found = (variable for variable in self._program.in_scope(self._at) if self._is_set(variable))
        found = filter(self._is_in_reach, found)
        if self._function is None:  # among the constants of a file or a class
            found = (v for v in found if v.is_constant and v.declarator.file is self._at.file and self._follows(v))
        found = list(found)
        if len(local := [variable for variable in found if variable.scope]) > _MOST_LOCALS:
            far = set(sorted(local, key=lambda variable: variable.declarator.start)[:-_MOST_LOCALS])
            found = [variable for variable in found if variable not in far]
        return sorted(found, key=lambda variable: (variable.scope is None, variable.is_constant))

    def _follows(self, variable: Variable) -> bool:
        return variable.declaration.end <= self._at.start

    def _is_set(self, variable: Variable) -> bool:
        """Not a variable that only this function assigns, and only further down."""
        function = self._function
        later = [v for v in variable.values if function and function.node.contains(v) and v.end > self._at.start]
        is_object = self._program.category(variable) in ("queue", "buffer")
        return variable.is_parameter or is_object or len(later) < len(variable.values)

    def can_use(self, expression: Node) -> bool:
        names = (self._program.resolve(node) for node in expression.find("identifier"))
        return all(variable is None or variable in self._reachable for variable in names)

    @cached_property
    def _reachable(self) -> set[Variable]:
        return set(self.variables)

    def _is_in_reach(self, variable: Variable) -> bool:
        """Names are resolved without regard to namespaces and to the order of a file."""
        if variable.scope or variable.owner:
            return True
        space = variable.declaration.enclosing("namespace_definition")
        own = [holder.name for holder in self._at.ancestors() if holder.kind == "namespace_definition"]
        is_inside = not space or not space.name or space.name in own or f"namespace {space.name};" in self._at.file.text
        return is_inside and (variable.declaration.file is not self._at.file or self._follows(variable))

    def named(self, category: str) -> list[str]:
        own = [self.spelled(variable) for variable in self.variables if self._program.category(variable) == category]
        return own + [name for name, field in self._fields.items() if self._program.category(field) == category]

    @cached_property
    def integers(self) -> list[str]:
        macros = self._program.integer_macros.items()
        return self.named("integer") + [name for name, node in macros if node.file is self._at.file]

    @cached_property
    def constants(self) -> list[str]:
        return [v.name for v in self.variables if v.is_constant and self._program.category(v) == "integer"]

    @cached_property
    def reals(self) -> list[str]:
        return self.named("real")

    @cached_property
    def _fields(self) -> dict[str, Variable]:
        """Of the structures, such as tiling data, that this function reads."""
        found, holders = {}, {}
        for node in self._nodes("field_expression"):
            field = self._program.resolve(node)
            if field and self._program.resolve(node["argument"]) in self.variables:
                holders[node.text[: node["field"].start - node.start]] = field.owner
        for prefix, owner in holders.items():
            found |= {
                prefix + variable.name: variable for variable in self._program.variables if variable.owner == owner
            }
        return found

    def spelled(self, variable: Variable) -> str:
        through_this = variable.owner and f"this->{variable.name}" in self._at.file.text
        return f"this->{variable.name}" if through_this else variable.name

    def alike(self, variable: Variable, unset: bool = False) -> list[str]:
        category = self._program.category(variable)
        if category in ("integer", "real"):
            return [name for name in self.named(category) if name != self.spelled(variable)]
        return [
            self.spelled(other)
            for other in (self._program.in_scope(self._at) if unset else self.variables)
            if self._program.category(other) == category and are_exchangeable(self._program, variable, other)
        ]

    @cached_property
    def sizes(self) -> list[str]:
        """The file's `sizeof` expressions, the nearest first."""
        sizes = sorted(self._at.file.sizes, key=lambda node: abs(node.start - self._at.start))
        unusable = {variable.name for variable in self._program.variables} | self._foreign_types
        names = (node.compact[7:-1] for node in sizes)
        elements = (name for name in names if name not in unusable and not self._program.class_body(name, self._at))
        return [f"sizeof({name})" for name in dict.fromkeys(elements)][:3] or ["sizeof(float)"]

    @property
    def _foreign_types(self) -> set[str]:
        """The parameters of templates that this place is not in."""
        inside: dict[bool, set[str]] = {True: set(), False: set()}
        for template in self._at.file.templates:
            inside[template.contains(self._at)] |= {
                node.text for node in template["parameters"].find("type_identifier")
            }
        return inside[False] - inside[True]

    @cached_property
    def products(self) -> list[str]:
        """Those written elsewhere in the function, as in a neighbouring copy's offset, that mean the same here."""
        found = [
            " ".join(node.text.split())
            for node in self._nodes("binary_expression")
            if node.operator == "*"
            and not (node.parent and node.parent.operator == "*")
            and self._program.category_of(node) == "integer"
            and self.can_use(node)
        ]
        return list(dict.fromkeys(found))

    @cached_property
    def sums(self) -> list[str]:
        found = (n for n in self._nodes("binary_expression") if n.operator in ("+", "-") and self.can_use(n))
        return list(dict.fromkeys(" ".join(n.text.split()) for n in found if self._program.category_of(n) == "integer"))

    @cached_property
    def core_queries(self) -> list[str]:
        """Its own index and the number of cores, in a function that deals with either or binds tensors."""
        names = [node.text for node in self._nodes("identifier")]
        if self._program.is_host(self._at) or not (BLOCK_INDEX | {"GetBlockNum", "SetGlobalBuffer"}).intersection(
            names
        ):
            return []
        return [f"{api.namespace_of(self._program)}{name}()" for name in ("GetBlockIdx", "GetBlockNum")]

    @cached_property
    def numbers(self) -> list[str]:
        """The reference's constants, as literals."""
        usable = [number for number in self._numbers if isinstance(number, float) or abs(number) > 1]
        return [float_literal(number) for number in usable if math.isfinite(number)][:_MOST_NUMBERS]


def are_exchangeable(program: Program, one: Variable, other: Variable) -> bool:
    """Objects of one category, as far as their declarations tell."""
    if program.category(one) == "local":
        return api.element_type_of(program, one) == api.element_type_of(program, other)
    return _kind(one) == _kind(other)


def _kind(variable: Variable) -> str:
    value = variable.initialiser
    if variable.type.text != "auto" or value is None:
        return variable.type.compact.removeprefix("at::").removeprefix("torch::")
    return "Tensor" if any(call.name.startswith(_MAKING_TENSORS) for call in value.calls()) else value.compact
