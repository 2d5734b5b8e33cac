"""A registered operator's kernel is compiled once for each choice of types, with code that its host code decides.

As in the vendor's build, the definitions are learnt by running the host's registrations, and not by reading them.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....core.errors import BuildError, NotChecked
from ....core.operator import Operator
from ....instrument.cpp.program import Program
from ....instrument.cpp.sides import head_of
from ....instrument.cpp.syntax import Node
from ....projects.names import is_same_name
from ...runner.cache import digest
from ..runtime import Runtime

# By the framework's number for it: a type's name there, and in a kernel.
_TYPES = {0: ("FLOAT", "float"), 1: ("FLOAT16", "half"), 27: ("BF16", "bfloat16_t"), 11: ("DOUBLE", "double")}
_TYPES |= {12: ("BOOL", "bool"), 29: ("INT4", "int4b_t")}
_WHOLE = {2: "int8", 4: "uint8", 6: "int16", 7: "uint16", 3: "int32", 8: "uint32", 9: "int64", 10: "uint64"}
_TYPES |= {number: (name.upper(), f"{name}_t") for number, name in _WHOLE.items()}
_FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "FRACTAL_NZ": 29, "NCDHW": 30}
_OPENING = '#include "kernel_tiling/kernel_tiling.h"\n' + "".join(
    [f"#define DT_{name} {number}\n" for number, (name, _) in _TYPES.items()]
    + [f"#define FORMAT_{name} {number}\n" for name, number in _FORMATS.items()]
)
_KNOWN_STRUCTURES = tuple(
    f"{name}Tiling" for name in ("SoftMax", "LogSoftMax", "RmsNorm", "ConfusionTranspose", "Pad", "UnPad", "Topk")
)
_CHIPS = ("ascend910b", "ascend910_93")
_MAIN = (
    'extern "C" const char* ascend_emu_describe();\nint main() { __builtin_printf("\\n%s", ascend_emu_describe()); }\n'
)


@dataclass(frozen=True)
class Variant:
    """Code to put around the kernel's."""

    before: str
    after: str
    kernels: tuple[str, ...]  # the names under which it is launched
    template_keys: tuple[int, ...] | None  # of a templated entry, whose text does not hold its keys


def describe(runtime: Runtime, objects: Sequence[Path]) -> dict[str, Any]:
    """See ascend_emu_describe in framework/prototype.cpp."""

    def make(folder: Path) -> None:
        (folder / "main.cpp").write_text(_MAIN, encoding="utf-8")
        own = (runtime.framework, runtime.host_runtime, runtime.engine)
        inputs = [folder / "main.cpp", *objects, *(part.result() for part in own)]
        lenient = "-Wl,--unresolved-symbols=ignore-all,-z,lazy"
        status, output, errors = runtime.compile([*inputs, lenient, "-o", folder / "describe"])
        if status == 0:
            status, output, errors = runtime.children.run([folder / "describe"])
            (folder / "describe").unlink()
        if status:
            reason = " ".join(errors.strip().splitlines()[:2]) or f"it ended with status {status}"
            raise BuildError(f"The host code could not register its operator: {reason}", errors)
        (folder / "described.json").write_text(output.rpartition("\n")[2], encoding="utf-8")

    key = digest([runtime.host_key, runtime.framework.result().parent.name, *(path.parent.name for path in objects)])
    return json.loads((runtime.cache.get("description", key, make) / "described.json").read_bytes())


def variants_of(operator: Operator, program: Program, kernel_text: bytes, described: dict[str, Any]) -> list[Variant]:
    """Choices of types that the kernel never asks about share one."""
    definition = _definition(operator, described)
    name, parameters = definition["name"], definition["inputs"] + definition["outputs"]
    structures = "".join(dict.fromkeys(_structures(described)))
    classes = {
        key.removeprefix(name).replace("_", "#"): structure
        for key, structure in described["classes"].items()
        if key == name or key.removeprefix(f"{name}_").isdecimal()
    }
    served: dict[str, list[str]] = {}
    for number, types in enumerate(definition["combinations"]):
        macros = "".join(_type_macros(parameters, types, kernel_text))
        for key, structure in ({"": None} | classes).items():
            alias = f"using AscendEmuTiling = {structure};\n" if structure else ""
            if all(kind in _TYPES for kind in types):
                served.setdefault(_OPENING + macros + structures + alias, []).append(f"{name}@{number}{key}")
    entry, instances = _entry(operator, program), definition["instances"]
    calls = _calls(entry, instances, len(parameters) + 2)
    keys = tuple(instance["key"] for instance in instances) if _template_of(entry) else None
    run = f"static void ascend_emu_run(const ascend_emu::Value* given) {{\n{calls}}}\n"
    return [
        Variant(before, run + _registrations(names, len(parameters) + 2), tuple(names), keys)
        for before, names in served.items()
    ]


def _definition(operator: Operator, described: dict[str, Any]) -> dict[str, Any]:
    found = [entry for entry in described["operators"] if entry["name"] in operator.definitions[:1]]
    if not found:
        raise NotChecked(f"The host code of {operator.name} registers no OpDef. Check that it has an OP_ADD.")
    chips = found[0]["chips"]
    if chips and all(chip.startswith(("ascend950", "ascend910_95")) for chip in chips):
        raise NotChecked(
            f"{operator.name} is registered only for {', '.join(chips)}, and the emulator is an Atlas A2 "
            f"({', '.join(_CHIPS)}). `review` still reads it."
        )
    return found[0]


def _structures(described: dict[str, Any]) -> Iterator[str]:
    for structure in (entry for entry in described["structures"] if entry["name"] not in _KNOWN_STRUCTURES):
        fields = (
            f"{'alignas(8) ' * (field['type'] in _KNOWN_STRUCTURES)}{field['type']} {field['name']}"
            + f"[{field['length']}]" * bool(field["length"])
            for field in structure["fields"]
        )
        yield f"struct alignas(8) {structure['name']} {{ {''.join(f'{field}; ' for field in fields)}}};\n"


def _type_macros(parameters: list[dict[str, Any]], types: list[int], kernel_text: bytes) -> Iterator[str]:
    for parameter, kind in zip(parameters, types, strict=True):
        name = parameter["name"].upper()
        if kind in _TYPES and (f"DTYPE_{name}".encode() in kernel_text or b"DTYPE_##" in kernel_text):
            yield f"#define DTYPE_{name} {_TYPES[kind][1]}\n#define ORIG_DTYPE_{name} DT_{_TYPES[kind][0]}\n"
        if f"FORMAT_{name}".encode() in kernel_text:
            yield f"#define FORMAT_{name} {parameter['format']}\n"


def _entry(operator: Operator, program: Program) -> Node:
    entries = [f for f in program.functions.values() if not program.is_host(f.node) and "__global__" in head_of(f.node)]
    named = [function for function in entries if is_same_name(function.name, operator.definitions[0])]
    if not (named or entries):
        raise NotChecked(f"No __global__ function was found for {operator.name}. Check its file in op_kernel/.")
    return (named or entries)[0].node


def _template_of(entry: Node) -> Node | None:
    return entry.parent if entry.parent and entry.parent.kind == "template_declaration" else None


def _calls(entry: Node, instances: list[dict[str, Any]], addresses: int) -> str:
    name = entry["declarator"].name
    arguments = ", ".join(f"ascend_emu::Address{{given[{number}]}}" for number in range(addresses))
    template = _template_of(entry)
    if template is None:
        return f"    {name}({arguments});\n"
    are_types = ["type_parameter" in parameter.kind for parameter in template["parameters"].children]
    lines = []
    for instance in instances:
        pairs = list(zip(instance["values"], are_types, strict=False))
        if all(value in _TYPES for value, is_type in pairs if is_type):
            values = ", ".join(_TYPES[value][1] if is_type else str(value) for value, is_type in pairs)
            lines.append(f"    if (TILING_KEY_IS({instance['key']}u)) return {name}<{values}>({arguments});\n")
    return (
        "".join(lines) + '    ascend_emu::refuse("instance of this kernel for the tiling key that the host has set");\n'
    )


def _registrations(names: list[str], addresses: int) -> str:
    calls = ", ".join(f'ascend_emu::register_operator("{name}", {addresses}, ascend_emu_run)' for name in names)
    return f"static const bool ascend_emu_registered[] = {{{calls}}};\n"
