"""The functions, classes and variables that some files declare, and what a name means at a given place."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from .syntax import Call, Node, SourceFile

CLASSES = ("class_specifier", "struct_specifier")
_SCOPES = ("compound_statement", "for_statement", "for_range_loop", "function_definition", "lambda_expression")


@dataclass(eq=False)
class Variable:
    """A local, a parameter, a member or a global."""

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
    def is_global(self) -> bool:
        return self.scope is None and not self.owner

    @property
    def qualifiers(self) -> set[str]:
        kinds = ("type_qualifier", "storage_class_specifier")
        return {child.text for child in self.declaration.children if child.kind in kinds}

    @property
    def is_constant(self) -> bool:
        return "constexpr" in self.qualifiers or self.is_global

    @property
    def initialiser(self) -> Node | None:
        return self.declarator.get("value") or self.declaration.get("default_value")


@dataclass(eq=False)
class Function:
    """A function's definition."""

    name: str
    owner: str  # the class, for a method
    node: Node
    parameters: list[Variable | None] = field(default_factory=list)  # None for one with no name

    @cached_property
    def nodes(self) -> dict[str, list[Node]]:
        """Everything in it, by kind."""
        found = defaultdict(list)
        for node in self.node.walk():
            found[node.kind].append(node)
        return found

    @property
    def results(self) -> list[Node]:
        """The expressions that it returns."""
        return [value for statement in self.nodes["return_statement"] for value in statement.children]


class SymbolTable:
    """Resolves names by scope and not by type: a field is any field of that name."""

    def __init__(self, files: Iterable[SourceFile], host_files: Iterable[SourceFile]) -> None:
        self._hosts = set(host_files)
        self.functions: dict[Node, Function] = {}
        self.integer_macros: dict[str, Node] = {}
        self._variables: dict[str, list[Variable]] = defaultdict(list)
        self._members: dict[str, list[Variable]] = defaultdict(list)  # by class, in order
        self._functions_by_name: dict[str, list[Function]] = defaultdict(list)
        self._classes: dict[str, list[Node]] = defaultdict(list)
        self._aliases: dict[str, list[Node]] = defaultdict(list)
        self._resolved: dict[Node, Variable | None] = {}
        for file in files:
            for node in file.root.walk():
                self._declare(node)

    def is_host(self, node: Node) -> bool:
        return node.file in self._hosts

    @property
    def variables(self) -> list[Variable]:
        return [variable for named in self._variables.values() for variable in named]

    def variables_named(self, name: str) -> list[Variable]:
        return self._variables.get(name, [])

    def members_of(self, class_name: str) -> list[Variable]:
        """Returns a class's fields, in order."""
        return self._members.get(class_name, [])

    def function_of(self, node: Node) -> Function | None:
        """Returns the function that holds this node."""
        definition = node if node.kind == "function_definition" else node.enclosing("function_definition")
        return self.functions.get(definition) if definition else None

    def class_body(self, name: str, at: Node) -> Node | None:
        """Returns a class's body, from the side of `at` if both have one: a kernel's class often shares its OpDef's."""
        return min(self._classes.get(name, []), key=lambda body: self.is_host(body) != self.is_host(at), default=None)

    def callees(self, name: str, caller: Node) -> list[Function]:
        """Returns the functions of this name on the caller's side."""
        side = self.is_host(caller)
        return [function for function in self._functions_by_name[name] if self.is_host(function.node) == side]

    def kernels_named(self, name: str) -> list[Function]:
        """Returns the free functions of this name on the kernel's side."""
        return [one for one in self._functions_by_name[name] if not one.owner and not self.is_host(one.node)]

    def resolve(self, node: Node) -> Variable | None:
        """Returns the variable that a name or a member access refers to."""
        if node not in self._resolved:
            self._resolved[node] = self._look_up(node)
        return self._resolved[node]

    def _look_up(self, node: Node) -> Variable | None:
        if node.kind in ("identifier", "qualified_identifier"):
            return self.visible(node.name, node)
        if node.kind not in ("field_expression", "field_identifier"):
            return None
        members = [variable for variable in self.variables_named(node.name) if variable.owner]
        function = self.function_of(node)
        own_class = function.owner if function else None
        # `this->x` is likeliest a member of the enclosing class, and `other.x` one of another class.
        wants_own = node.kind == "field_identifier" or node["argument"].kind == "this"
        return min(members, key=lambda member: (member.owner == own_class) != wants_own, default=None)

    def visible(self, name: str, at: Node) -> Variable | None:
        """Returns what a plain name means at this place: a local, else a member, else a global."""
        named = self.variables_named(name)
        local = [each for each in named if each.scope and each.scope.contains(at) and each.declarator.start <= at.start]
        if local:
            return max(local, key=lambda variable: variable.declarator.start)
        function = self.function_of(at)
        owners = self.with_bases(function.owner, at) if function else []
        outer = [each for each in named if each.owner in owners] or [each for each in named if each.is_global]
        reachable = [variable for variable in outer if self._is_reachable(variable, at)]
        return min(reachable, key=lambda variable: variable.declarator.file is not at.file, default=None)

    def _is_reachable(self, variable: Variable, at: Node) -> bool:
        """Tells whether a variable is on the same side, in a header, or in a file that the host shares."""
        path = variable.declarator.file.path
        if self.is_host(variable.declarator) == self.is_host(at) or path.endswith("h"):
            return True
        return path == at.file.path and self.is_host(at)

    def with_bases(self, name: str, at: Node) -> list[str]:
        """Returns a class and those that it derives from directly."""
        names = [name] if name else []
        body = self.class_body(name, at)
        if body and body.parent:
            clauses = [child for child in body.parent.children if child.kind == "base_class_clause"]
            names += [base.name for clause in clauses for base in clause.children if base.name]
        return names

    def in_scope(self, at: Node) -> list[Variable]:
        """Returns what an expression at this place could use, leaving out a variable being declared there."""
        found = (self.visible(name, at) for name in self._variables)
        return [variable for variable in found if variable and not variable.declarator.contains(at)]

    def fresh_name(self, stem: str, at: Node, taken: Collection[str] = ()) -> str:
        """Returns the stem, with a number if a variable of that name could not be declared at this place."""
        function = self.function_of(at)
        holder = function.node if function else at.file.root
        used = {*taken, *(node.text for node in holder.find("identifier"))}
        names = (stem if number == 1 else f"{stem}{number}" for number in count(1))
        return next(name for name in names if name not in used and not self.visible(name, at))

    def uses(self, expression: Node) -> list[tuple[Node, Variable]]:
        """Returns the variables that an expression mentions, each with the node that does."""
        found, pending = [], [expression]
        while pending:
            node = pending.pop()
            if node.kind != "field_identifier" and (variable := self.resolve(node)):
                found.append((node, variable))
            elif node.kind not in ("sizeof_expression", "template_argument_list"):
                pending += reversed(node.children)
        return found

    def base_of(self, tensor: Node) -> Variable | None:
        """Returns the variable behind `x`, `x[i]` or `x.ReinterpretCast<T>()`, or the buffer behind `buf.Get<T>()`."""
        tensor = tensor.stripped()
        if tensor.kind == "subscript_expression":
            return self.base_of(tensor["argument"])
        if tensor.kind == "call_expression" and (receiver := Call(tensor).receiver):
            return self.base_of(receiver)
        return self.resolve(tensor)

    def type_of(self, variable: Variable) -> Node:
        """Returns a variable's type, past an alias that has only one meaning in the operator."""
        meanings = self._aliases.get(variable.type.text, [])
        return meanings[0] if len({meaning.compact for meaning in meanings}) == 1 else variable.type

    def _declare(self, node: Node) -> None:
        if node.kind in CLASSES and "body" in node.fields:
            self._classes[node.name].append(node["body"])
        elif node.kind == "alias_declaration" and "type" in node.fields:
            descriptor = node["type"]
            if "type" in descriptor.fields and "declarator" not in descriptor.fields:  # which would make it a pointer
                self._aliases[node.name].append(descriptor["type"])
        elif node.kind == "preproc_def" and "value" in node.fields and node["value"].text.strip().isdigit():
            self.integer_macros[node.name] = node
        elif node.kind == "function_definition" and "body" in node.fields:
            self._declare_function(node)
        elif node.kind in ("declaration", "field_declaration", "for_range_loop") and "type" in node.fields:
            self._declare_variables(node)

    def _declare_variables(self, declaration: Node) -> None:
        holder = declaration.enclosing(*CLASSES) if declaration.kind == "field_declaration" else None
        if holder:
            scope, owner = None, holder.name
        elif declaration.kind == "for_range_loop":
            scope, owner = declaration, ""
        else:
            scope, owner = declaration.enclosing(*_SCOPES), ""
        for declarator in declaration.fields.get("declarator", []):
            if declarator.name and not declarator.find("function_declarator"):
                self._add(Variable(declarator.name, declaration, declarator, scope, owner))

    def _declare_function(self, node: Node) -> None:
        signatures = node["declarator"].find("function_declarator")
        if not signatures:
            return
        name, holder = signatures[0]["declarator"], node.enclosing(*CLASSES)
        owner = class_qualifying(name)
        if owner is None:
            owner = holder.name if holder else ""
        function = self.functions[node] = Function(name.name, owner, node)
        self._functions_by_name[function.name].append(function)
        for parameter in signatures[0]["parameters"].children:
            declarator = parameter.get("declarator")
            if declarator and declarator.name and "type" in parameter.fields:
                function.parameters.append(self._add(Variable(declarator.name, parameter, declarator, node)))
            else:
                function.parameters.append(None)

    def _add(self, variable: Variable) -> Variable:
        self._variables[variable.name].append(variable)
        self._members[variable.owner].append(variable)
        if variable.initialiser:
            variable.values.append(variable.initialiser)
        return variable


def class_qualifying(name: Node) -> str | None:
    """Returns the `Kernel` of a function that is defined as `Kernel<T>::Process`."""
    scopes = [part["scope"].name for part in name.find("qualified_identifier") if "scope" in part.fields]
    return scopes[-1] if scopes else None
