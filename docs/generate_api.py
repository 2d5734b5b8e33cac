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
from ascend_precision.core.chips import DEFAULT_CHIP, PLAIN_950, find_chip
from ascend_precision.instrument.cpp.syntax import Node, parse

_INTRODUCTION = """# Kernel API

Generated from the emulator's headers by `make docs`; do not edit. A name that is not here gives "not checked".

The types are those that Atlas A2 has for a call, and any other is a compile error. A call marked *mask* also has
the forms with a mask or a bit mask, repeats and strides. One marked *approximated* may differ from the device
by more than rounding; see [the differences](emulator.md#where-it-differs-from-a-device).
"""
_OF_950 = """# Ascend 950

It has these too, and more types for the calls above; see [its page](ascend-950.md).
"""
_PUBLIC_NAMESPACES = ("AscendC", "Std", "Pattern::Reduce", "Reg", "AscendC::Reg", "AscendC::Simt")
_TYPES = ("class_specifier", "struct_specifier", "enum_specifier")
_CAST_TYPES = ("float", "half", "bfloat16_t", "int4b_t", "int8_t", "uint8_t", "int16_t", "int32_t", "int64_t")
_CAST_MODES = ("NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD")
_INEXACT = ("kApproximated", "kCoarse")
_TOPS = {DEFAULT_CHIP: ("lib/matmul_intf.h",), PLAIN_950: ("lib/matmul_intf.h", "simt/functions.h")}
_QUALIFIER = re.compile(r"^#define (?:__|LAUNCH_BOUND).*\n", re.MULTILINE)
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


def compiler_for(soc: str) -> list[str]:
    return ["g++", "-std=c++2a", f"-I{INCLUDE}", *kernel_flags_for(find_chip(soc))]


def preprocessed(soc: str, *tops: str) -> dict[Path, str]:
    """Returns each header's own text, with macros expanded and their definitions kept."""
    extras = [f"-include{header}" for header in (*sorted(INCLUDE.glob("ascendc/**/*.h")), *tops)]
    command = [*compiler_for(soc), "-E", "-dD", *extras, "-x", "c++", os.devnull]
    _, *parts = _LINE_MARKER.split(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    texts: dict[Path, str] = defaultdict(str)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        header = Path(os.path.normpath(name))  # one header is reached by several relative paths
        if header.is_relative_to(INCLUDE):
            # An empty macro would swallow the next line.
            texts[header] += _QUALIFIER.sub("", text.replace(" \n", "\n"))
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
    function.remarks |= {"approximated" for node in definition.find("identifier") if node.text in _INEXACT}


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
            elif not space and node.children[-1].compact.startswith("AscendC::"):
                section.others.append(node.children[-1].name)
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
    return "\n\n".join(filter(None, [f"## {title}", table, "\n".join(items)]))


def cast_table() -> str:
    """Returns the modes of each cast. It asks the compiled header, since the pairs are a function and not a list."""
    pairs = list(itertools.product(_CAST_TYPES, repeat=2))
    prints = "".join(f'__builtin_printf("%u ", ascend_emu::cast_modes<{to}, {source}>());' for source, to in pairs)
    with tempfile.TemporaryDirectory() as folder:
        program = f'#include "basic/cast.h"\nusing AscendC::int4b_t;\nint main() {{ {prints} }}'
        command = [*compiler_for(DEFAULT_CHIP), "-x", "c++", "-", "-o", f"{folder}/modes"]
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


def type_families(nodes: list[Node]) -> dict[str, list[str]]:
    """Returns the types that each predicate admits on A2. It lists them, or starts from another predicate."""
    families: dict[str, list[str]] = {}
    for node in (node for node in nodes if node.kind == "init_declarator"):
        found = re.match(r"(?:kOn950\|\|)?(\w+)<T,?([^>]*)>", node["value"].compact)
        if found and (types := found[2].split(",") if found[1] == "one_of" else families.get(found[1])):
            families[node["declarator"].name] = types
    return families


def sections_for(soc: str) -> dict[str, Section]:
    """Returns what each header declares for this chip, by its first line."""
    texts, intrinsics = preprocessed(soc, *_TOPS[soc]), preprocessed(soc, "intrinsics/all.h")
    texts |= {header: text for header, text in intrinsics.items() if header.parent.name == "intrinsics"}
    roots = {header: parse(header.name, text.encode()).root for header, text in texts.items()}
    everything = [node for root in roots.values() for node in root.walk()]
    defined = (node for node in everything if node.kind in _TYPES and node.get("body") and node.get("name"))
    classes = {node.name: node for node in defined if not node.enclosing("field_declaration_list")}
    families = type_families(everything)
    titles = {header.read_text().partition("\n")[0].removeprefix("// "): root for header, root in roots.items()}
    return {title: read_section(titles[title], families, classes) for title in sorted(titles)}


def beyond(section: Section, known: Section) -> Section:
    """Returns the names that the other lacks or refuses. Their types are left out, since those read are A2's."""
    present = {name for name, function in known.functions.items() if not function.is_absent}
    return Section(
        {name: ApiFunction() for name in section.functions if name not in present},
        {name: methods for name, methods in section.classes.items() if name not in known.classes},
        [name for name in section.others if name not in known.others],
    )


def page() -> str:
    of_a2 = sections_for(DEFAULT_CHIP)
    of_950 = {title: beyond(one, of_a2.get(title, Section())) for title, one in sections_for(PLAIN_950).items()}
    parts = []
    for opening, sections in ((_INTRODUCTION, of_a2), (_OF_950, of_950)):
        parts.append(opening.rstrip())
        for title, section in sections.items():
            if section != Section():
                parts.append(render(title, section))
            if sections is of_a2 and "Cast" in section.functions:
                parts.append(cast_table())
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
