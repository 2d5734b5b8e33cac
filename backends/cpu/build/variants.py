"""Writes the code around an OpDef's kernel, which is compiled once for each choice of types and tiling key."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ....core.chips import A950, find_chip
from ....core.errors import NotChecked, ReasonKind
from ....core.messages import listed, say
from ....core.operator import Operator
from ....instrument.cpp.program import Program
from ....instrument.cpp.sides import head_of
from ....instrument.cpp.syntax import Node
from ....projects.names import is_same_name
from .compiling import Surroundings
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
    16: _TypeNames("COMPLEX64", "ascend_emu::Complex64"),
    27: _TypeNames("BF16", "bfloat16_t"),
    29: _TypeNames("INT4", "int4b_t"),
    33: _TypeNames("COMPLEX32", "ascend_emu::Complex32"),
    34: _TypeNames("HIFLOAT8", "hifloat8_t"),
    35: _TypeNames("FLOAT8_E5M2", "fp8_e5m2_t"),
    36: _TypeNames("FLOAT8_E4M3FN", "fp8_e4m3fn_t"),
    37: _TypeNames("FLOAT8_E8M0", "fp8_e8m0_t"),
    40: _TypeNames("FLOAT4_E2M1", "fp4x2_e2m1_t"),
    41: _TypeNames("FLOAT4_E1M2", "fp4x2_e1m2_t"),
}
_TYPES_WITHOUT_A_NAME = {"UINT1": 30, "INT2": 31, "UINT2": 32, "COMPLEX128": 17}  # in a kernel
_FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "FRACTAL_NZ": 29, "NCDHW": 30}
_OPENING = (
    '#include "kernel_tiling/kernel_tiling.h"\n'
    "#define DirectLaunch UnusedLaunch\n"
    + "".join(f"#define DT_{names.framework} {number}\n" for number, names in _TYPES.items())
    + "".join(f"#define DT_{name} {number}\n" for name, number in _TYPES_WITHOUT_A_NAME.items())
    + "".join(f"#define FORMAT_{name} {number}\n" for name, number in _FORMATS.items())
)
# The tiling structures of high-level calls, which kernel_tiling.h defines.
_KNOWN_STRUCTURES = tuple(
    f"{name}Tiling"
    for name in ("SoftMax", "LogSoftMax", "RmsNorm", "ConfusionTranspose", "Pad", "UnPad", "Topk", "TCube")
)
# After its inputs and outputs, an entry takes the workspace and the tiling data.
_TRAILING_ADDRESSES = 2


class Variants:
    """The forms in which one OpDef's kernel can be compiled."""

    def __init__(self, program: Program, kernel_code: bytes, registrations: Registrations) -> None:
        definition = _find_definition(program.operator, registrations)
        self._name, self._combinations = definition["name"], definition["combinations"]
        self._parameters, self._formats = definition["inputs"] + definition["outputs"], definition["formats"]
        self._kernel_code = kernel_code
        self._structures = _declare_structures(registrations["structures"])
        self._classes = registrations["classes"]
        self._entry = _find_entry(program, is_templated=bool(definition["instances"]))
        self._instances = {instance["key"]: instance for instance in definition["instances"]}

    @property
    def template_keys(self) -> tuple[int, ...] | None:
        """The keys of a templated entry, whose text does not hold them."""
        return tuple(self._instances) if _template_of(self._entry) else None

    @cached_property
    def distinct(self) -> list[int]:
        """The choices of types that differ in what the kernel's code asks about."""
        usable = [number for number, types in enumerate(self._combinations) if set(types) <= _TYPES.keys()]
        return sorted({self.first_like(number) for number in usable})

    def first_like(self, combination: int) -> int:
        """Returns the first choice of types that gives the kernel the same macros as this one."""
        return self._macros.index(self._macros[combination])

    @cached_property
    def _macros(self) -> list[str]:
        choices = zip(self._combinations, self._formats, strict=True)
        return ["".join(_type_macros(self._parameters, *choice, self._kernel_code)) for choice in choices]

    def kernel_name(self, combination: int, key: int) -> str:
        """Returns the name under which the engine launches that variant."""
        return f"{self._name}@{combination}#{key}"

    def for_any_key(self, combination: int) -> Surroundings:
        """Returns what the kernel is read with, to find its keys and its errors. It is never run so."""
        calls = [self._call(key) for key in self.template_keys or (0,)]
        return Surroundings(self._opening(combination, None), _define_run("".join(calls)))

    def for_key(self, combination: int, key: int, keys_are_constants: bool) -> Surroundings:
        """Returns what the kernel is compiled with for one choice of types and one tiling key."""
        count = len(self._parameters) + _TRAILING_ADDRESSES
        registration = f'register_operator<ascend_emu_run>("{self.kernel_name(combination, key)}", {count})'
        return Surroundings(
            before=f"#define ASCEND_EMU_TILING_KEY {key}UL\n{self._opening(combination, key)}",
            after=f"{_define_run(self._call(key))}static const bool ascend_emu_known = ascend_emu::{registration};\n",
            has_one_key=keys_are_constants,
        )

    def _opening(self, combination: int, key: int | None) -> str:
        # The tiling data may be a plain struct that nothing registers.
        structure = self._classes.get(f"{self._name}_{key}") or self._classes.get(self._name)
        alias = f"using AscendEmuTiling = {structure};\n" if structure else ""
        return _OPENING + self._macros[combination] + self._structures + alias

    def _call(self, key: int) -> str:
        """Returns the statement that calls the entry. For a template, the tiling key chooses the instance."""
        name, template = self._entry["declarator"].name, _template_of(self._entry)
        if template is not None:
            values = _template_arguments(template, self._instances[key])
            if values is None:
                return 'ascend_emu::unsupported("a type among the template arguments of this kernel");'
            name = f"{name}<{values}>"
        count = len(self._parameters) + _TRAILING_ADDRESSES
        arguments = ", ".join(f"ascend_emu::Address{{given[{number}]}}" for number in range(count))
        return f"{name}({arguments});"


def guessed_surroundings(kernel_code: bytes) -> Surroundings:
    """Returns what a kernel can be read with when its host code does not build, and so cannot name its types."""
    names = sorted({name.decode() for name in re.findall(rb"\bDTYPE_(\w+)", kernel_code, re.ASCII)})
    return Surroundings(_OPENING + "".join(f"#define DTYPE_{name} float\n" for name in names))


def _find_definition(operator: Operator, registrations: Registrations) -> OpDefinition:
    found = [definition for definition in registrations["operators"] if definition["name"] in operator.definitions[:1]]
    if not found:
        raise NotChecked(
            say("The host code of {name} registers no OpDef. Check that it has an OP_ADD.", name=operator.name),
            ReasonKind.USER_BUILD,
        )
    chips, family = found[0]["chips"], find_chip(operator.soc).architecture
    if family is not A950 and chips and all(chip.startswith(A950.op_def_names) for chip in chips):
        raise NotChecked(
            say(
                "{name} is registered only for {chips}, and this run is for an {family}. Give --soc 950.",
                name=operator.name,
                chips=listed(chips),
                family=family.title,
            )
        )
    return found[0]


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


def _type_macros(
    parameters: list[OpParameter], types: list[int], formats: list[int], kernel_code: bytes
) -> Iterator[str]:
    """Yields the definitions of those `DTYPE_*` and `FORMAT_*` macros that the kernel may use."""
    for parameter, type_number, format_number in zip(parameters, types, formats, strict=True):
        name, type_names = parameter["name"].upper(), _TYPES.get(type_number)
        if type_names and (f"DTYPE_{name}".encode() in kernel_code or b"DTYPE_##" in kernel_code):
            yield f"#define DTYPE_{name} {type_names.kernel}\n#define ORIG_DTYPE_{name} DT_{type_names.framework}\n"
        if f"FORMAT_{name}".encode() in kernel_code:
            yield f"#define FORMAT_{name} {format_number}\n"


def _find_entry(program: Program, is_templated: bool) -> Node:
    """Returns the `__global__` function that is named after the OpDef, or else the first.

    A file may have a plain entry for unit tests beside the template whose keys the host has declared.
    """
    operator = program.operator
    entries = [
        function
        for function in program.functions.values()
        if not program.is_host(function.node) and "__global__" in head_of(function.node)
    ]
    if not entries:
        raise NotChecked(
            say("No __global__ function was found for {name}. Check its file in op_kernel/.", name=operator.name),
            ReasonKind.USER_BUILD,
        )
    entries.sort(key=lambda function: bool(_template_of(function.node)) != is_templated)
    named = (function for function in entries if is_same_name(function.name, operator.definitions[0]))
    return next(named, entries[0]).node


def _template_of(entry: Node) -> Node | None:
    return entry.parent if entry.parent and entry.parent.kind == "template_declaration" else None


def _define_run(statements: str) -> str:
    return f"static void ascend_emu_run(const ascend_emu::Value* given) {{ {statements} }}\n"


def _template_arguments(template: Node, instance: TemplateInstance) -> str | None:
    """Returns the instance's arguments as C++, or None if one is a type that kernels do not have here."""
    parameters, arguments = list(template["parameters"].children), []
    # A macro may stand for several numbers.
    macro = next((at for at, parameter in enumerate(parameters) if parameter.text.isidentifier()), None)
    if macro is not None:
        parameters[macro:macro] = [parameters[macro]] * (len(instance["values"]) - len(parameters))
    for parameter, value in zip(parameters, instance["values"], strict=False):
        if "type_parameter" not in parameter.kind:
            arguments.append(str(value))
        elif value in _TYPES:
            arguments.append(_TYPES[value].kernel)
        else:
            return None
    return ", ".join(arguments)
