"""Reads what C++ code makes known to Python or to the operator framework: bindings, modules and OpDefs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.operator import Operator
from ..instrument.cpp.syntax import SourceFile, parse
from .tree import Tree

_BLOCK_MACROS = (b"TORCH_LIBRARY", b"PYBIND11_MODULE")
# A helper function that adds to a pybind11 module has such a parameter.
_MODULE_PARAMETERS = (b"module&", b"module &", b"module_&", b"module_ &")
# The name in the vendor's sample, which generated bindings keep.
_USUAL_MODULE = "custom_ops_lib"
_EXTENSION_IN_SETUP = re.compile(rb"Extension\(\s*(?:name\s*=\s*)?[\"'](?:\w+\.)*(\w+)[\"']")


@dataclass(frozen=True)
class Binding:
    """An `m.impl` or `m.def`: an operator's name in Python, and the C++ names that its implementation mentions."""

    name: str
    mentions: frozenset[str]
    file: Path


def definitions_in(file: SourceFile) -> list[str]:
    """Returns the names of the OpDefs that the file registers.

    `OP_ADD(Name);` may be parsed as a call, a declaration or an error, so only its tokens are relied on.
    """
    tokens = [node.text for node in file.root.walk() if not node.children]
    return [tokens[position + 1] for position, text in enumerate(tokens[:-1]) if text == "OP_ADD"]


def bindings_in(file: SourceFile, path: Path) -> list[Binding]:
    """Returns the file's bindings."""
    found = []
    for call in file.root.calls():
        if call.name not in ("impl", "def") or not call.receiver or not call.arguments:
            continue
        first, *others = call.arguments
        if strings := first.find("string_literal"):
            mentions = frozenset(node.text for argument in others for node in argument.find("identifier"))
            found.append(Binding(_name_in_schema(strings[0].text.strip('"')), mentions, path))
    return found


def _name_in_schema(schema: str) -> str:
    """Returns the `name` of `namespace::name.overload(arguments)`, of which all but the name may be absent."""
    with_overload = schema.partition("(")[0]
    qualified = with_overload.partition(".")[0]
    return qualified.rpartition("::")[2].strip()


def find_bindings(tree: Tree, paths: Iterable[Path]) -> list[Binding]:
    """Returns the bindings in all these files."""
    files = tree.containing(paths, *_BLOCK_MACROS, *_MODULE_PARAMETERS)
    return [binding for path in files for binding in bindings_in(tree.parse(path), path)]


def registering_files(tree: Tree, bindings: Iterable[Binding]) -> list[Path]:
    """Returns the bindings' files and, for an `m.def` in a helper function, the file whose module calls that helper."""
    files = {binding.file for binding in bindings}
    for helper_file in files.difference(tree.containing(files, *_BLOCK_MACROS)):
        if module_file := _nearest_module_calling(tree, helper_file):
            files.add(module_file)
    return sorted(files)


def _nearest_module_calling(tree: Tree, helper_file: Path) -> Path | None:
    helpers = tree.functions_in(helper_file).keys()
    for folder in helper_file.parents:
        if folder not in tree.files:
            continue
        for path in tree.code_under(folder):
            if b"PYBIND11_MODULE" not in tree.read(path):
                continue
            if helpers & tree.functions_in(path).get("PYBIND11_MODULE", set()):
                return path
    return None


def module_in(file: SourceFile) -> str:
    """Returns the name in the file's PYBIND11_MODULE, or the usual one where the build chooses it."""
    heads = (node["declarator"] for node in file.root.find("function_definition") if "declarator" in node.fields)
    names = [head["parameters"].children[0].text for head in heads if head.name == "PYBIND11_MODULE"]
    if names in ([], ["TORCH_EXTENSION_NAME"]):
        return _USUAL_MODULE
    return names[0]


def find_module(tree: Tree, files: Iterable[Path]) -> str:
    """Returns what Python imports these files' pybind11 module as, or nothing if they have none.

    For TORCH_EXTENSION_NAME, that is the name of the extension in the nearest setup.py.
    """
    with_module = tree.containing(files, b"PYBIND11_MODULE")
    if not with_module:
        return ""
    path = with_module[0]
    name = module_in(tree.parse(path))
    if name != _USUAL_MODULE:
        return name
    setup_scripts = b"".join(tree.read(folder / "setup.py") for folder in path.parents if folder in tree.files)
    extension = _EXTENSION_IN_SETUP.search(setup_scripts)
    return extension[1].decode("ascii") if extension else name


def parameter_names(operator: Operator, bound_name: str) -> list[str]:
    """Returns the names of the parameters of the C++ function that is bound to this name, if it is found."""
    files = [parse(unit.path, unit.code_in((operator.project / unit.path).read_bytes())) for unit in operator.units]
    bindings = [binding for file in files for binding in bindings_in(file, Path(file.path))]
    mentioned = {name for binding in bindings if binding.name == bound_name for name in binding.mentions}
    for function in (node for file in files for node in file.root.find("function_definition")):
        declarator = function.get("declarator")
        if declarator and declarator.name in mentioned and (lists := declarator.find("parameter_list")):
            return [one["declarator"].name if "declarator" in one.fields else "" for one in lists[0].children]
    return []
