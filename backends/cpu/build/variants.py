"""Writes the code around an OpDef's kernel, which is compiled once for each choice of types and tiling structure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ....core.errors import NotChecked
from ....core.messages import listed, say
from ....core.operator import Operator
from ....instrument.cpp.program import Program
from ....instrument.cpp.sides import head_of
from ....instrument.cpp.syntax import Node
from ....projects.names import is_same_name
from .registration import OpDefinition, OpParameter, Registrations, TemplateInstance, TilingField, TilingStructure


class _TypeNames(NamedTuple):
    framework: str  # after `DT_`
    kernel: str


# By the operator framework's numbers for them.
_TYPES = {
    0: _TypeNames("FLOAT", "float"),
    1: _TypeNames("FLOAT16", "half"),
    2: _TypeNames("INT8", "int8_t"),
    3: _TypeNames("INT32", "int32_t"),
    4: _TypeNames("UINT8", "uint8_t"),
    6: _TypeNames("INT16", "int16_t"),
    7: _TypeNames("UINT16", "uint16_t"),
    8: _TypeNames("UINT32", "uint32_t"),
    9: _TypeNames("INT64", "int64_t"),
    10: _TypeNames("UINT64", "uint64_t"),
    11: _TypeNames("DOUBLE", "double"),
    12: _TypeNames("BOOL", "bool"),
    27: _TypeNames("BF16", "bfloat16_t"),
    29: _TypeNames("INT4", "int4b_t"),
}
_FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "FRACTAL_NZ": 29, "NCDHW": 30}
_OPENING = (
    '#include "kernel_tiling/kernel_tiling.h"\n'
    + "".join(f"#define DT_{names.framework} {number}\n" for number, names in _TYPES.items())
    + "".join(f"#define FORMAT_{name} {number}\n" for name, number in _FORMATS.items())
)
# The tiling structures of high-level calls, which kernel_tiling.h defines.
_KNOWN_STRUCTURES = tuple(
    f"{name}Tiling" for name in ("SoftMax", "LogSoftMax", "RmsNorm", "ConfusionTranspose", "Pad", "UnPad", "Topk")
)
# Chips as an OpDef's AddConfig names them.
_EMULATED_CHIPS = ("ascend910b", "ascend910_93")
_ASCEND_950_PREFIXES = ("ascend950", "ascend910_95")
# After its inputs and outputs, an entry takes the workspace and the tiling data.
_TRAILING_ADDRESSES = 2


@dataclass(frozen=True)
class Variant:
    """Code to put around the kernel's, for one object."""

    before: str
    after: str
    # The names under which it is launched: `Name@N` for choice N of types, or `Name@N#KEY` for one tiling key of it.
    kernels: tuple[str, ...]
    template_keys: tuple[int, ...] | None  # of a templated entry, whose text does not hold its keys


def variants_of(program: Program, kernel_code: bytes, registrations: Registrations) -> list[Variant]:
    """Returns the variants of the program's kernel. Choices of types that its code never asks about share one."""
    definition = _find_definition(program.operator, registrations)
    parameters = definition["inputs"] + definition["outputs"]
    structures = _declare_structures(registrations["structures"])
    tiling_aliases = _tiling_aliases(definition["name"], registrations["classes"])
    kernels_by_opening: dict[str, list[str]] = {}
    for number, types in enumerate(definition["combinations"]):
        if not all(type_number in _TYPES for type_number in types):
            continue
        macros = "".join(_type_macros(parameters, types, kernel_code))
        for suffix, alias in tiling_aliases.items():
            opening = _OPENING + macros + structures + alias
            kernels_by_opening.setdefault(opening, []).append(f"{definition['name']}@{number}{suffix}")

    entry, instances = _find_entry(program), definition["instances"]
    address_count = len(parameters) + _TRAILING_ADDRESSES
    run_function = _define_run(entry, instances, address_count)
    template_keys = tuple(instance["key"] for instance in instances) if _template_of(entry) else None
    return [
        Variant(opening, run_function + _register(kernels, address_count), tuple(kernels), template_keys)
        for opening, kernels in kernels_by_opening.items()
    ]


def _find_definition(operator: Operator, registrations: Registrations) -> OpDefinition:
    found = [definition for definition in registrations["operators"] if definition["name"] in operator.definitions[:1]]
    if not found:
        raise NotChecked(
            say("The host code of {name} registers no OpDef. Check that it has an OP_ADD.", name=operator.name)
        )
    chips = found[0]["chips"]
    if chips and all(chip.startswith(_ASCEND_950_PREFIXES) for chip in chips):
        raise NotChecked(
            say(
                "{name} is registered only for {chips}, and the emulator is an Atlas A2 ({emulated}). "
                "`review` still reads it.",
                name=operator.name,
                chips=listed(chips),
                emulated=listed(_EMULATED_CHIPS),
            )
        )
    return found[0]


def _tiling_aliases(name: str, classes: dict[str, str]) -> dict[str, str]:
    """Returns the code that names a kernel's tiling structure, by the end of that kernel's name.

    The plain name always has a kernel, since the tiling data may be a plain struct that nothing registers.
    """
    aliases = {"": ""}
    for registered_for, structure in classes.items():
        if registered_for == name or registered_for.removeprefix(f"{name}_").isdecimal():
            suffix = registered_for.removeprefix(name).replace("_", "#")
            aliases[suffix] = f"using AscendEmuTiling = {structure};\n" if structure else ""
    return aliases


def _declare_structures(structures: list[TilingStructure]) -> str:
    """Returns the host's tiling structures as plain C++. One that several host files have registered comes once."""
    declarations = []
    for structure in structures:
        if structure["name"] not in _KNOWN_STRUCTURES:
            members = "".join(map(_declare_field, structure["fields"]))
            declarations.append(f"struct alignas(8) {structure['name']} {{ {members}}};\n")
    return "".join(dict.fromkeys(declarations))


def _declare_field(field: TilingField) -> str:
    alignment = "alignas(8) " if field["type"] in _KNOWN_STRUCTURES else ""
    extent = f"[{field['length']}]" if field["length"] else ""
    return f"{alignment}{field['type']} {field['name']}{extent}; "


def _type_macros(parameters: list[OpParameter], types: list[int], kernel_code: bytes) -> Iterator[str]:
    """Yields the definitions of those `DTYPE_*` and `FORMAT_*` macros that the kernel may use."""
    for parameter, type_number in zip(parameters, types, strict=True):
        name, type_names = parameter["name"].upper(), _TYPES[type_number]
        if f"DTYPE_{name}".encode() in kernel_code or b"DTYPE_##" in kernel_code:
            yield f"#define DTYPE_{name} {type_names.kernel}\n#define ORIG_DTYPE_{name} DT_{type_names.framework}\n"
        if f"FORMAT_{name}".encode() in kernel_code:
            yield f"#define FORMAT_{name} {parameter['format']}\n"


def _find_entry(program: Program) -> Node:
    """Returns the `__global__` function that is named after the OpDef, or else the first."""
    operator = program.operator
    entries = [
        function
        for function in program.functions.values()
        if not program.is_host(function.node) and "__global__" in head_of(function.node)
    ]
    if not entries:
        raise NotChecked(
            say("No __global__ function was found for {name}. Check its file in op_kernel/.", name=operator.name)
        )
    named = (function for function in entries if is_same_name(function.name, operator.definitions[0]))
    return next(named, entries[0]).node


def _template_of(entry: Node) -> Node | None:
    return entry.parent if entry.parent and entry.parent.kind == "template_declaration" else None


def _define_run(entry: Node, instances: list[TemplateInstance], address_count: int) -> str:
    """Returns the function that calls the entry. For a template, the tiling key chooses the instance."""
    name = entry["declarator"].name
    arguments = ", ".join(f"ascend_emu::Address{{given[{number}]}}" for number in range(address_count))
    template = _template_of(entry)
    statements = []
    if template is None:
        statements.append(f"{name}({arguments});")
    else:
        for instance in instances:
            values = _template_arguments(template, instance)
            if values is not None:
                statements.append(f"if (TILING_KEY_IS({instance['key']}u)) return {name}<{values}>({arguments});")
        statements.append('ascend_emu::refuse("instance of this kernel for the tiling key that the host has set");')
    body = "".join(f"    {statement}\n" for statement in statements)
    return f"static void ascend_emu_run(const ascend_emu::Value* given) {{\n{body}}}\n"


def _template_arguments(template: Node, instance: TemplateInstance) -> str | None:
    """Returns the instance's arguments as C++, or None if one is a type that kernels do not have here."""
    arguments = []
    for parameter, value in zip(template["parameters"].children, instance["values"], strict=False):
        if "type_parameter" not in parameter.kind:
            arguments.append(str(value))
        elif value in _TYPES:
            arguments.append(_TYPES[value].kernel)
        else:
            return None
    return ", ".join(arguments)


def _register(kernels: list[str], address_count: int) -> str:
    calls = ", ".join(f'ascend_emu::register_operator("{name}", {address_count}, ascend_emu_run)' for name in kernels)
    return f"static const bool ascend_emu_registered[] = {{{calls}}};\n"
