"""Prints docs/api.md, from the emulator's headers as the compiler sees them. Run it with `make docs`."""

import itertools
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ascend_precision.backends.cpu.build.chip_flags import kernel_flags_for
from ascend_precision.backends.cpu.runtime import INCLUDE
from ascend_precision.core.chips import DEFAULT_CHIP, find_chip
from ascend_precision.instrument.cpp.syntax import Node, parse

_INTRODUCTION = """# Kernel API

Generated from the emulator's headers by `make docs`; do not edit. A name that is not here gives "not checked".

The types are those that Atlas A2 has for a call, and any other is a compile error. A call marked *mask* also has
the forms with a mask or a bit mask, repeats and strides. One marked *approximated* may differ from the device
by more than rounding; see [the differences](emulator.md#where-it-differs-from-a-device).
"""
_PUBLIC_NAMESPACES = ("AscendC", "Std", "Pattern::Reduce")
_TYPES = ("class_specifier", "struct_specifier", "enum_specifier")
_CAST_TYPES = ("float", "half", "bfloat16_t", "int4b_t", "int8_t", "uint8_t", "int16_t", "int32_t", "int64_t")
_CAST_MODES = ("NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD")
_COMPILER = ("g++", "-std=c++17", f"-I{INCLUDE}", *kernel_flags_for(find_chip(DEFAULT_CHIP)))
_LINE_MARKER = re.compile(r'^# \d+ "(.*)".*$', re.MULTILINE)


@dataclass
class ApiFunction:
    types: list[str] = field(default_factory=list)
    remarks: set[str] = field(default_factory=set)
    is_absent: bool = False


@dataclass
class Section:
    functions: dict[str, ApiFunction] = field(default_factory=lambda: defaultdict(ApiFunction))
    classes: dict[str, list[str]] = field(default_factory=dict)  # with their public methods
    others: list[str] = field(default_factory=list)


def preprocessed() -> dict[Path, str]:
    """Returns each header's own text, with macros expanded and their definitions kept."""
    extras = [f"-include{header}" for header in sorted(INCLUDE.glob("ascendc/**/*.h"))]
    command = [*_COMPILER, "-E", "-dD", *extras, "-x", "c++", INCLUDE / "lib" / "matmul_intf.h"]
    _, *parts = _LINE_MARKER.split(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    texts: dict[Path, str] = defaultdict(str)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        header = Path(os.path.normpath(name))  # one header is reached by several relative paths
        if header.is_relative_to(INCLUDE):
            texts[header] += text.replace(" \n", "\n")  # or an empty macro would swallow the next line
    return texts


def declarations(scope: Node) -> Iterator[Node]:
    for node in scope.children:
        if node.kind == "namespace_definition" and node["name"].compact in _PUBLIC_NAMESPACES:
            yield from declarations(node["body"])
        elif node.kind != "namespace_definition":
            yield node.children[-1] if node.kind == "template_declaration" else node


def public_methods(definition: Node, bases: dict[str, Node]) -> list[str]:
    inherited = [base.name for clause in definition.find("base_class_clause") for base in clause.children]
    names = [name for base in inherited if base in bases for name in public_methods(bases[base], bases)]
    members = declarations(definition["body"]) if definition.get("body") else ()
    own = [member["declarator"].name for member in members if member.kind == "function_definition"]
    # Our own helpers are in lower case.
    return list(dict.fromkeys(name for name in names + own if name[:1].isupper() and name != definition.name))


def describe(definition: Node, function: ApiFunction, families: dict[str, list[str]]) -> None:
    for assertion in definition.find("static_assert_declaration"):
        function.is_absent |= assertion["condition"].compact == "sizeof(T)==0"
        function.types += [t for t in families.get(assertion["condition"].name, ()) if t not in function.types]
    parameters = definition["declarator"].find("parameter_declaration")
    function.remarks |= {"mask" for parameter in parameters if parameter["type"].name == "Mask"}
    function.remarks |= {"approximated" for node in definition.find("identifier") if node.text == "kApproximated"}


def read_section(root: Node, families: dict[str, list[str]], classes: dict[str, Node]) -> Section:
    section = Section()
    for node in declarations(root):
        if node.kind == "function_definition" and (name := node["declarator"].name):
            describe(node, section.functions[name], families)
        elif node.kind in _TYPES and node.get("name"):
            section.classes[node.name] = public_methods(node, classes)
        elif node.kind in ("declaration", "alias_declaration", "preproc_def", "preproc_function_def"):
            named = node.fields.get("declarator") or node.fields["name"]
            section.others += [part.name for part in named if not part.name.startswith(("ASCEND_EMU", "__"))]
        elif node.kind == "using_declaration":
            space = node.enclosing("namespace_definition")
            if space and space["name"].text == "Std":
                section.others.append("Std")
    if "AR" in section.classes or "RA" in section.classes:
        section.others.append("Pattern")
    return section


def code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def render(title: str, section: Section) -> str:
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, function in section.functions.items():
        remarks = "refused: A2 lacks it" if function.is_absent else ", ".join(sorted(function.remarks, reverse=True))
        groups[", ".join(function.types), remarks].append(name)
    plain = groups.pop(("", ""), [])
    rows = [f"| {code(names)} | {types} | {remarks} |" for (types, remarks), names in groups.items()]
    table = "\n".join(["| Calls | Types | Remarks |", "|---|---|---|", *rows]) if rows else ""
    items = []
    if plain:
        items.append(f"- Calls: {code(plain)}")
    items += [f"- `{name}`: {code(methods)}" for name, methods in section.classes.items() if methods]
    rest = [name for name, methods in section.classes.items() if not methods] + section.others
    if rest:
        items.append(f"- Types, constants and macros: {code(rest)}")
    casts = cast_table() if "Cast" in section.functions else ""
    return "\n\n".join(filter(None, [f"## {title}", table, "\n".join(items), casts]))


def cast_table() -> str:
    """Returns the modes of each cast. It asks the compiled header, since the pairs are a function and not a list."""
    pairs = list(itertools.product(_CAST_TYPES, repeat=2))
    prints = "".join(f'__builtin_printf("%u ", ascend_emu::cast_modes<{to}, {source}>());' for source, to in pairs)
    with tempfile.TemporaryDirectory() as folder:
        program = f'#include "basic/cast.h"\nint main() {{ {prints} }}'
        command = [*_COMPILER, "-x", "c++", "-", "-o", f"{folder}/modes"]
        subprocess.run(command, input=program, text=True, check=True)
        masks = map(int, subprocess.run([f"{folder}/modes"], capture_output=True, check=True).stdout.split())
    by_modes: dict[int, list[str]] = defaultdict(list)
    for (source, to), mask in zip(pairs, masks, strict=True):
        by_modes[mask].append(f"{source} to {to}")
    rows = [
        f"| {', '.join(mode for bit, mode in enumerate(_CAST_MODES) if mask >> bit & 1)} | {', '.join(casts)} |"
        for mask, casts in sorted(by_modes.items())
        if mask
    ]
    return "\n".join(["| Modes of `Cast` | Types |", "|---|---|", *rows])


def page() -> str:
    roots = {header: parse(header.name, text.encode()).root for header, text in preprocessed().items()}
    everything = [node for root in roots.values() for node in root.walk()]
    defined = (node for node in everything if node.kind in _TYPES and node.get("body") and node.get("name"))
    classes = {node.name: node for node in defined if not node.enclosing("field_declaration_list")}
    families = {
        node["declarator"].name: [argument.text for argument in lists[0].children[1:]]
        for node in everything
        if node.kind == "init_declarator" and node["value"].name == "one_of"
        if (lists := node["value"].find("template_argument_list"))
    }
    sections = []
    for header, root in roots.items():
        section = read_section(root, families, classes)
        if section.functions or section.classes or section.others:
            sections.append((header.read_text().partition("\n")[0].removeprefix("// "), section))
    return "\n\n".join([_INTRODUCTION.rstrip(), *(render(*entry) for entry in sorted(sections, key=lambda e: e[0]))])


if __name__ == "__main__":
    print(page())
