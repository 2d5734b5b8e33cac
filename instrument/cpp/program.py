"""An operator's host and kernel sources as one program: its functions, variables and launches."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Literal

from ...core.finding import Location
from ...core.operator import Operator, Sources
from .sides import sides_of
from .syntax import Call, Node, SourceFile, parse

Category = Literal["integer", "real", "local", "global", "queue", "buffer", "pointer", "other"]

_CATEGORIES: dict[str, Category] = {
    "LocalTensor": "local",
    "GlobalTensor": "global",
    "TQue": "queue",
    "TQueBind": "queue",
    "TBuf": "buffer",
    "GM_ADDR": "pointer",
    **dict.fromkeys(("float", "double", "half", "bfloat16_t"), "real"),
    **dict.fromkeys(("int", "size_t"), "integer"),
    **{f"{sign}int{bits}_t": "integer" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
TENSOR_GETTERS = frozenset({"AllocTensor", "DeQue", "Get", "GetWithOffset", "ReinterpretCast"})
_COUNTING = re.compile(r"size|numel|dim|stride|element_size|itemsize|nbytes|[Gg]et_?\w+")
_SCOPES = ("compound_statement", "for_statement", "for_range_loop", "function_definition", "lambda_expression")
_SETS_BLOCKS = ("SetBlockDim", "SetSimdNumBlocks")
_OPERATIONS = ("binary_expression", "unary_expression", "conditional_expression")
_CLASSES = ("class_specifier", "struct_specifier")


@dataclass(eq=False)
class Variable:
    name: str
    declaration: Node
    declarator: Node
    scope: Node | None  # the block or function that it lives in
    owner: str = ""  # the class, for a member
    # Every expression that may flow into it: initialisers, assignments and arguments.
    values: list[Node] = field(default_factory=list)

    @property
    def type(self) -> Node:
        return self.declaration["type"]

    @property
    def is_parameter(self) -> bool:
        return self.declaration.kind.endswith("parameter_declaration")

    @property
    def qualifiers(self) -> set[str]:
        return {c.text for c in self.declaration.children if c.kind in ("type_qualifier", "storage_class_specifier")}

    @property
    def is_constant(self) -> bool:
        return "constexpr" in self.qualifiers or (self.scope is None and not self.owner)

    @property
    def initialiser(self) -> Node | None:
        return self.declarator.get("value") or self.declaration.get("default_value")


@dataclass(eq=False)
class Function:
    name: str
    owner: str
    node: Node
    parameters: list[Variable | None] = field(default_factory=list)

    @cached_property
    def nodes(self) -> dict[str, list[Node]]:
        """By kind."""
        found = defaultdict(list)
        for node in self.node.walk():
            found[node.kind].append(node)
        return found


@dataclass(frozen=True)
class KernelLaunch:
    kernel: str  # empty where the operator framework launches it
    call: Call
    blocks: Node
    arguments: list[Node]

    @property
    def has_chevrons(self) -> bool:
        return self.call.function.text.endswith(">>>")


def launches_in(root: Node) -> Iterator[KernelLaunch]:
    for call in root.calls():
        arguments = call.arguments
        if call.name in _SETS_BLOCKS and call.receiver and arguments:
            yield KernelLaunch("", call, arguments[0], [])
        elif call.function.kind == "call_expression" and call.function.text.endswith(">>>"):
            grid = Call(call.function)
            yield from (KernelLaunch(grid.name, call, blocks, arguments) for blocks in grid.arguments[:1])
        elif len(arguments) < 2:
            continue
        elif call.name == "EXEC_KERNEL_CMD":
            yield KernelLaunch(arguments[0].text, call, arguments[1], arguments[2:])
        elif call.name.startswith("aclrtlaunch_"):
            yield KernelLaunch(call.name.removeprefix("aclrtlaunch_"), call, arguments[0], arguments[2:])
        elif call.function.kind == "call_expression" and (macro := Call(call.function)).name == "ACLRT_LAUNCH_KERNEL":
            yield KernelLaunch(macro.arguments[0].text, call, arguments[0], arguments[2:])


def _operands(expression: Node) -> Iterator[Node]:
    """Yields the values that a chain of operators combines. Generated code has chains too long to recurse over."""
    pending = [expression]
    while pending:
        node = pending.pop()
        if node.kind in _OPERATIONS:
            pending += node.children[1:] if node.kind == "conditional_expression" else node.children
        else:
            yield node


def _is_named(path: str, included: str) -> bool:
    return f"/{path}".endswith("/" + included.rpartition("../")[2].removeprefix("./"))


class Program:
    """Names are resolved by scope and not by type: a field is any field of that name."""

    def __init__(self, operator: Operator, sources: Sources, with_shared_headers: bool = False) -> None:
        """Headers outside the operator's folder are others' too, so code that edits leaves them out."""
        self.operator, self.sources = operator, sources
        sides = [sides_of(operator, path, data) for path, data in sources.items() if operator.owns(path)]
        self.host_files = [host for host, _ in sides if host]
        self.kernel_files = [kernel for _, kernel in sides if kernel]
        own = [file for pair in sides for file in pair if file]
        if with_shared_headers:
            for side in (self.kernel_files, self.host_files):
                for file in side:  # which grows meanwhile
                    found = [parse(p, sources[p]) for name in file.includes for p in sources if _is_named(p, name)]
                    side += [header for header in dict.fromkeys(found) if all(header.path != f.path for f in own)]
                    own += [header for header in side if header not in own]
        self._hosts = set(self.host_files)
        self.functions: dict[Node, Function] = {}
        self._variables: dict[str, list[Variable]] = defaultdict(list)
        self._fields: dict[str, list[Variable]] = defaultdict(list)  # by class, in order
        self._named: dict[str, list[Function]] = defaultdict(list)
        self._classes: dict[str, list[Node]] = defaultdict(list)
        self._aliases: dict[str, list[Node]] = defaultdict(list)
        self.integer_macros: dict[str, Node] = {}
        self._resolved: dict[Node, Variable | None] = {}
        for file in own:
            self._declare(file)
        self.launches = [launch for file in self.host_files for launch in launches_in(file.root)]
        for file in own:
            self._connect(file)
        self._connect_references()

    def is_host(self, node: Node) -> bool:
        return node.file in self._hosts

    @cached_property
    def kernel_calls(self) -> list[Call]:
        return [call for file in self.kernel_files for call in file.root.calls() if self.function_of(call.node)]

    @property
    def variables(self) -> list[Variable]:
        return [variable for named in self._variables.values() for variable in named]

    def call_at(self, location: Location | None, *names: str) -> Call | None:
        """The call on that line with one of these names."""
        found = [call for call in self.kernel_calls if location and call.name in names and call.node.spans(location)]
        return found[0] if found else None

    def function_of(self, node: Node) -> Function | None:
        definition = node if node.kind == "function_definition" else node.enclosing("function_definition")
        return self.functions.get(definition) if definition else None

    def class_body(self, name: str, at: Node) -> Node | None:
        """A kernel's class often has the name of its OpDef."""
        return min(self._classes.get(name, []), key=lambda body: self.is_host(body) != self.is_host(at), default=None)

    def callees(self, name: str, caller: Node) -> list[Function]:
        side = self.is_host(caller)
        return [function for function in self._named[name] if self.is_host(function.node) == side]

    def callers(self, function: Function) -> list[Call]:
        return self._calls_by_name.get(function.name, [])

    @cached_property
    def _calls_by_name(self) -> dict[str, list[Call]]:
        found = defaultdict(list)
        for call in self.kernel_calls:
            found[call.name].append(call)
        return found

    def resolve(self, node: Node) -> Variable | None:
        """The variable that a name or a member access refers to."""
        if node not in self._resolved:
            self._resolved[node] = self._look_up(node)
        return self._resolved[node]

    def _look_up(self, node: Node) -> Variable | None:
        if node.kind in ("identifier", "qualified_identifier"):
            return self.visible(node.name, node)
        if node.kind not in ("field_expression", "field_identifier"):
            return None
        members = [variable for variable in self._variables.get(node.name, []) if variable.owner]
        function = self.function_of(node)
        own = node.kind == "field_identifier" or node["argument"].kind == "this"
        return min(members, key=lambda v: (function is not None and v.owner == function.owner) != own, default=None)

    def visible(self, name: str, at: Node) -> Variable | None:
        named = self._variables.get(name, [])
        local = [v for v in named if v.scope and v.scope.contains(at) and v.declarator.start <= at.start]
        if local:
            return max(local, key=lambda variable: variable.declarator.start)
        function = self.function_of(at)
        owners = self._with_bases(function.owner, at) if function else []
        outer = [v for v in named if v.owner in owners] or [v for v in named if v.scope is None and not v.owner]
        outer = [
            v
            for v in outer
            if self.is_host(v.declarator) == self.is_host(at)
            or v.declarator.file.path[-1] == "h"
            or (v.declarator.file.path == at.file.path and self.is_host(at))
        ]
        return min(outer, key=lambda variable: variable.declarator.file is not at.file, default=None)

    def in_scope(self, at: Node) -> list[Variable]:
        """What an expression at this place could use, leaving out a variable being declared there."""
        found = (self.visible(name, at) for name in list(self._variables))
        return [variable for variable in found if variable and not variable.declarator.contains(at)]

    def fresh_name(self, stem: str, at: Node, taken: Collection[str] = ()) -> str:
        function = self.function_of(at)
        used = {*taken, *(node.text for node in (function.node if function else at.file.root).find("identifier"))}
        names = (stem + (str(number) if number > 1 else "") for number in count(1))
        return next(name for name in names if name not in used and not self.visible(name, at))

    def _with_bases(self, name: str, at: Node) -> list[str]:
        body = self.class_body(name, at)
        clauses = [c for c in body.parent.children if c.kind == "base_class_clause"] if body and body.parent else []
        return [name] * bool(name) + [base.name for clause in clauses for base in clause.children if base.name]

    def uses(self, expression: Node) -> list[tuple[Node, Variable]]:
        """The variables that an expression mentions, each with the node that does."""
        found, pending = [], [expression]
        while pending:
            node = pending.pop()
            if node.kind != "field_identifier" and (variable := self.resolve(node)):
                found.append((node, variable))
            elif node.kind not in ("sizeof_expression", "template_argument_list"):
                pending += reversed(node.children)
        return found

    def base_of(self, tensor: Node) -> Variable | None:
        """The variable behind `x`, `x[i]` or `x.ReinterpretCast<T>()`, or the buffer behind `buf.Get<T>()`."""
        tensor = tensor.stripped()
        if tensor.kind == "subscript_expression":
            return self.base_of(tensor["argument"])
        if tensor.kind == "call_expression" and (receiver := Call(tensor).receiver):
            return self.base_of(receiver)
        return self.resolve(tensor)

    def category(self, variable: Variable | None, depth: int = 0) -> Category:
        if variable is None or depth > 8:
            return "other"
        declarator = variable.declarator.get("declarator") if "value" in variable.declarator.fields else None
        shape = (declarator or variable.declarator).kind
        if shape in ("pointer_declarator", "array_declarator"):
            return "pointer" if shape == "pointer_declarator" else "other"
        declared = self.type_of(variable)
        if declared.kind == "sized_type_specifier":
            return "integer"
        if variable.type.kind == "placeholder_type_specifier" and variable.initialiser:
            return self.category_of(variable.initialiser, depth + 1)
        return _CATEGORIES.get(declared.name or declared.text, "other")

    def type_of(self, variable: Variable) -> Node:
        """Past an alias that has only one meaning in the operator."""
        meanings = self._aliases.get(variable.type.text, [])
        return meanings[0] if len({meaning.compact for meaning in meanings}) == 1 else variable.type

    def category_of(self, expression: Node, depth: int = 0) -> Category:
        kind = expression.kind
        if kind == "number_literal":
            digits = expression.text.lower()
            return "real" if "." in digits or ("e" in digits and not digits.startswith("0x")) else "integer"
        if kind == "sizeof_expression" or (kind == "identifier" and expression.text in self.integer_macros):
            return "integer"
        if kind == "subscript_expression":
            inner = self.category_of(expression["argument"], depth)
            return inner if inner in ("local", "global") else "other"
        if kind == "call_expression" and Call(expression).name in TENSOR_GETTERS:
            return "local"
        inner = expression.stripped()
        if inner is not expression:
            return self.category_of(inner, depth)
        if kind == "call_expression":
            return self._category_of_result(Call(expression), depth)
        if kind in _OPERATIONS:
            found = {self.category_of(operand, depth) for operand in _operands(expression)}
            ranked: tuple[Category, ...] = ("pointer", "local", "real", "integer")
            return min(found.intersection(ranked), key=ranked.index, default="other")  # type: ignore[return-value]
        return self.category(self.resolve(expression), depth)

    def _category_of_result(self, call: Call, depth: int) -> Category:
        if call.name == "GetValue":
            holder = call.receiver and self.base_of(call.receiver)
            named = [node for node in self.type_of(holder).walk() if not node.children] if holder else []
            return _CATEGORIES.get(named[-1].text if named else "", "other")
        declared = {f.node["type"].text for f in self.callees(call.name, call.node) if "type" in f.node.fields}
        for name in (name for name in declared if len(declared) == 1 and (name in _CATEGORIES or "Params" in name)):
            return _CATEGORIES.get(name, "other")
        if call.receiver and not declared and call.receiver.kind != "this":
            return "integer" if _COUNTING.fullmatch(call.name) else "other"
        found = {self.category_of(argument, depth) for argument in call.arguments}
        if call.name in ("sqrt", "float", "half") or (call.name in ("min", "max", "abs") and "real" in found):
            return "real"
        is_object = call.name.endswith(("Params", "Instance", "Stream"))
        return "integer" if found <= {"integer"} and not is_object else "other"

    def _declare(self, file: SourceFile) -> None:
        for node in file.root.walk():
            if node.kind in _CLASSES and "body" in node.fields:
                self._classes[node.name].append(node["body"])
            elif node.kind == "alias_declaration" and "type" in node.fields and "type" in node["type"].fields:
                self._aliases[node.name] += [node["type"]["type"]] * ("declarator" not in node["type"].fields)
            elif node.kind == "preproc_def" and "value" in node.fields and node["value"].text.strip().isdigit():
                self.integer_macros[node.name] = node
            elif node.kind == "function_definition" and "body" in node.fields:
                self._declare_function(node)
            elif node.kind in ("declaration", "field_declaration", "for_range_loop") and "type" in node.fields:
                holder = node.enclosing(*_CLASSES) if node.kind == "field_declaration" else None
                scope = None if holder else node if node.kind == "for_range_loop" else node.enclosing(*_SCOPES)
                for declarator in node.fields.get("declarator", []):
                    if declarator.name and not declarator.find("function_declarator"):
                        self._add(Variable(declarator.name, node, declarator, scope, holder.name if holder else ""))

    def _declare_function(self, node: Node) -> None:
        signatures = node["declarator"].find("function_declarator")
        if not signatures:
            return
        name, holder = signatures[0]["declarator"], node.enclosing(*_CLASSES)
        scopes = [part["scope"].name for part in name.find("qualified_identifier") if "scope" in part.fields]
        function = self.functions[node] = Function(
            name.name, scopes[-1] if scopes else holder.name if holder else "", node
        )
        self._named[function.name].append(function)
        for parameter in signatures[0]["parameters"].children:
            declarator = parameter.get("declarator")
            named = declarator is not None and declarator.name and "type" in parameter.fields
            function.parameters.append(
                self._add(Variable(declarator.name, parameter, declarator, node)) if declarator and named else None
            )

    def _add(self, variable: Variable) -> Variable:
        self._variables[variable.name].append(variable)
        self._fields[variable.owner].append(variable)
        if variable.initialiser:
            variable.values.append(variable.initialiser)
        return variable

    def _connect(self, file: SourceFile) -> None:
        for node in file.root.walk():
            if node.kind == "assignment_expression":
                self._assign(node["left"], node["right"])
            elif node.kind == "field_initializer" and len(node.children) == 2:
                for value in node.children[1].children:
                    self._flow(self.resolve(node.children[0]), value)
            elif node.kind == "init_declarator" and node["value"].kind in ("argument_list", "initializer_list"):
                self._construct(node.statement["type"].name if "type" in node.statement.fields else "", node["value"])
            elif node.kind == "call_expression":
                self._connect_call(Call(node))
        for launch in self.launches:
            if launch.call.node.file is file:
                for entry in self.functions.values():
                    if entry.name == launch.kernel and not self.is_host(entry.node):
                        self._pass(entry.parameters, launch.arguments)

    def _assign(self, target: Node, value: Node) -> None:
        variable = self.base_of(target)
        if variable is None and target.kind == "field_expression":  # a field of a vendor structure
            variable = self.base_of(target["argument"])
        self._flow(variable, value)

    def _construct(self, type_name: str, values: Node) -> None:
        constructors = [f for f in self.callees(type_name, values) if f.owner == type_name]
        for constructor in constructors:
            self._pass(constructor.parameters, values.children)
        if constructors or not type_name:
            return
        fields = self._fields.get(type_name, [])
        for position, value in enumerate(values.children):
            if value.kind == "initializer_pair":
                name = value.children[0].text.lstrip(". ")
                self._flow(next((field for field in fields if field.name == name), None), value["value"])
            elif position < len(fields):
                self._flow(fields[position], value)

    def _connect_call(self, call: Call) -> None:
        if call.name == "SetGlobalBuffer" and call.receiver and call.arguments:
            self._flow(self.base_of(call.receiver), call.arguments[0])
        elif call.name == "InitBuffer" and len(call.arguments) > 1:
            self._flow(self.base_of(call.arguments[0]), call.arguments[-1])
        elif call.name.startswith("set_") and (member := self._tiling_field(call)):
            for value in call.arguments:
                self._flow(member, value)
        else:
            callees, caller = self.callees(call.name, call.node), self.function_of(call.node)
            on_itself = caller is not None and (call.receiver is None or call.receiver.kind == "this")
            own = [function for function in callees if on_itself and caller and function.owner == caller.owner]
            for function in own or callees:
                self._pass(function.parameters, call.arguments)

    def _tiling_field(self, call: Call) -> Variable | None:
        """The tiling macros give each field a `set_` function."""
        fields = self._variables.get(call.name[len("set_") :], []) if call.receiver else []
        return next((v for v in fields if v.declaration.text.endswith(")") and self.is_host(v.declarator)), None)

    def _connect_references(self) -> None:
        """What a function assigns to a reference parameter reaches the caller's variable."""
        for function in self.functions.values():
            for parameter in function.parameters:
                if parameter is None or parameter.declarator.kind != "reference_declarator":
                    continue
                assigned = [value for value in parameter.values if function.node["body"].contains(value)]
                for argument in [value for value in parameter.values if value not in assigned]:
                    for value in assigned:
                        self._flow(self.resolve(argument), value)

    def _pass(self, parameters: list[Variable | None], arguments: list[Node]) -> None:
        if len(arguments) <= len(parameters):
            for parameter, argument in zip(parameters, arguments, strict=False):
                self._flow(parameter, argument)

    @staticmethod
    def _flow(variable: Variable | None, value: Node) -> None:
        if variable is not None and value not in variable.values:
            variable.values.append(value)
