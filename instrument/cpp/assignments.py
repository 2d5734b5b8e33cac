"""Records in each variable the expressions that may flow into it, by assignments, calls and launches."""

from collections.abc import Sequence

from .launches import KernelLaunch
from .symbols import SymbolTable, Variable
from .syntax import Call, Node, SourceFile


def record_values(symbols: SymbolTable, files: Sequence[SourceFile], launches: Sequence[KernelLaunch]) -> None:
    """Fills `Variable.values`, in the order of the files and of the source."""
    for file in files:
        for node in file.root.walk():
            _record(symbols, node)
        for launch in launches:
            if launch.call.node.file is file:
                for kernel in symbols.kernels_named(launch.kernel):
                    _pass(kernel.parameters, launch.arguments)
    _record_references(symbols)


def _record(symbols: SymbolTable, node: Node) -> None:
    if node.kind == "assignment_expression":
        target = node["left"]
        variable = symbols.base_of(target)
        if variable is None and target.kind == "field_expression":  # a field of a vendor structure
            variable = symbols.base_of(target["argument"])
        _flow(variable, node["right"])
    elif node.kind == "field_initializer" and len(node.children) == 2:
        member, values = node.children
        for value in values.children:
            _flow(symbols.resolve(member), value)
    elif node.kind == "init_declarator" and node["value"].kind in ("argument_list", "initializer_list"):
        declared = node.statement.get("type")
        _record_construction(symbols, declared.name if declared else "", node["value"])
    elif node.kind == "call_expression":
        _record_call(symbols, Call(node))


def _record_construction(symbols: SymbolTable, class_name: str, values: Node) -> None:
    constructors = [function for function in symbols.callees(class_name, values) if function.owner == class_name]
    for constructor in constructors:
        _pass(constructor.parameters, values.children)
    if constructors or not class_name:
        return
    members = symbols.members_of(class_name)
    for position, value in enumerate(values.children):
        if value.kind == "initializer_pair":
            name = value.children[0].text.lstrip(". ")
            _flow(next((member for member in members if member.name == name), None), value["value"])
        elif position < len(members):
            _flow(members[position], value)


def _record_call(symbols: SymbolTable, call: Call) -> None:
    if call.name == "SetGlobalBuffer" and call.receiver and call.arguments:
        _flow(symbols.base_of(call.receiver), call.arguments[0])
    elif call.name == "InitBuffer" and len(call.arguments) > 1:
        _flow(symbols.base_of(call.arguments[0]), call.arguments[-1])
    elif member := _tiling_field_set_by(symbols, call):
        for value in call.arguments:
            _flow(member, value)
    else:
        callees, caller = symbols.callees(call.name, call.node), symbols.function_of(call.node)
        if caller and (call.receiver is None or call.receiver.kind == "this"):
            callees = [function for function in callees if function.owner == caller.owner] or callees
        for function in callees:
            _pass(function.parameters, call.arguments)


def _tiling_field_set_by(symbols: SymbolTable, call: Call) -> Variable | None:
    """Returns the field behind one of the `set_` functions that the tiling macros define."""
    if not (call.name.startswith("set_") and call.receiver):
        return None
    for variable in symbols.variables_named(call.name.removeprefix("set_")):
        if variable.declaration.text.endswith(")") and symbols.is_host(variable.declarator):
            return variable
    return None


def _record_references(symbols: SymbolTable) -> None:
    """Lets what a function assigns to a reference parameter reach the caller's variable."""
    for function in symbols.functions.values():
        for parameter in function.parameters:
            if parameter is None or parameter.declarator.kind != "reference_declarator":
                continue
            assigned = [value for value in parameter.values if function.node["body"].contains(value)]
            arguments = [value for value in parameter.values if value not in assigned]
            for argument in arguments:
                for value in assigned:
                    _flow(symbols.resolve(argument), value)


def _pass(parameters: list[Variable | None], arguments: list[Node]) -> None:
    if len(arguments) <= len(parameters):
        for parameter, argument in zip(parameters, arguments, strict=False):
            _flow(parameter, argument)


def _flow(variable: Variable | None, value: Node) -> None:
    if variable is not None and value not in variable.values:
        variable.values.append(value)
