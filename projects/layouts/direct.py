"""Kernels that a pybind11 or torch binding launches itself, with `<<<...>>>` or ACLRT_LAUNCH_KERNEL."""

import re
from pathlib import Path

from ...core.messages import say
from ...core.operator import KernelEntry, Operator
from ...core.text import decode
from ..bindings import Binding, find_bindings, find_module, registering_files
from ..folders import has_host_and_kernel
from ..layout import Layout
from ..tree import Tree

# Folders that are named for their content, and not for the operator.
_GENERIC_FOLDERS = ("kernel", "kernels", "csrc", "src")
_MACRO = re.compile(r"#\s*define\s+\w+\(([^)]*)\)(.*)")
_PASTED_TOKENS = re.compile(r"\w+(?:\s*##\s*\w+)+")


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """Returns the operators that the folder's files bind. Bindings that reach the same files make one operator."""
    bindings = find_bindings(tree, tree.code_in(folder))
    if not bindings:
        return []
    files = _sources_near(tree, folder)
    if has_host_and_kernel(folder.parent) and not tree.containing(files, b"<<<"):
        return []  # these bindings are those of the operator in the folder above
    groups = _group_by_files_reached(tree, bindings, files)

    home = folder
    if folder.name in _GENERIC_FOLDERS and folder != tree.root:
        home = folder.parent
    is_named_by_folder = len(groups) == 1 and home != tree.root
    operators = []
    for reached, group in groups.items():
        names = tuple(dict.fromkeys(binding.name for binding in group))
        # A name's `m.def` reaches no kernel, and may be in another file than its `m.impl`.
        registering = registering_files(tree, (binding for binding in bindings if binding.name in names))
        name = home.name if is_named_by_folder else names[0]
        operators.append(_describe(tree, name, home, torch_names=names, files=reached, registering=registering))
    return operators


def _sources_near(tree: Tree, folder: Path) -> list[Path]:
    """Returns the sources in which the folder's bindings may find their kernels. Programs are left out."""
    places = [folder]
    for parent in (folder, folder.parent):
        places += [parent / name for name in (*_GENERIC_FOLDERS, "op_kernel")]
    files = [path for place in dict.fromkeys(places) for path in tree.code_in(place)]
    return [path for path in files if b"main(" not in tree.read(path)]


def _group_by_files_reached(
    tree: Tree, bindings: list[Binding], files: list[Path]
) -> dict[tuple[Path, ...], list[Binding]]:
    """Groups the bindings that lead to a kernel."""
    kernel_files = tree.containing(files, b"__global__")
    if not kernel_files:
        return {}
    functions = {path: tree.functions_in(path) for path in files}
    pasted = {path: _pasted_names(tree.read(path)) for path in tree.containing(files, b"##")}
    groups: dict[tuple[Path, ...], list[Binding]] = {}
    for binding in bindings:
        reached, names = _follow_calls(binding, functions)
        for path, patterns in pasted.items():
            if any(pattern.fullmatch(name) for pattern in patterns for name in names):
                reached.add(path)
        if not reached.isdisjoint(kernel_files):
            groups.setdefault(tuple(sorted(reached)), []).append(binding)
    return groups


def _follow_calls(binding: Binding, functions: dict[Path, dict[str, set[str]]]) -> tuple[set[Path], set[str]]:
    """Returns the files with the functions that the binding calls at any depth, and all the names met on the way."""
    reached: set[Path] = set()
    names = set(binding.mentions)
    waiting = list(names)
    while waiting:
        name = waiting.pop().removeprefix("aclrtlaunch_")
        if name.isupper():
            continue  # a macro with a body, such as TORCH_LIBRARY, is parsed as a function
        for path, defined in functions.items():
            if name in defined:
                reached.add(path)
                waiting += defined[name] - names
                names |= defined[name]
    return reached, names


def _pasted_names(data: bytes) -> list[re.Pattern[str]]:
    """Returns patterns for the names of the functions that macros with a launch in them may define."""
    joined_lines = re.sub(r"\\\r?\n", " ", decode(data))
    patterns = []
    for parameter_list, body in _MACRO.findall(joined_lines):
        if "<<<" not in body:
            continue
        parameters = re.findall(r"\w+", parameter_list)
        for pasted in _PASTED_TOKENS.findall(body):
            parts = [r"\w*" if token in parameters else token for token in re.findall(r"\w+", pasted)]
            patterns.append(re.compile("".join(parts)))
    return patterns


def _describe(
    tree: Tree, name: str, home: Path, *, torch_names: tuple[str, ...], files: tuple[Path, ...], registering: list[Path]
) -> Operator:
    kernels = tree.containing(files, b"__global__")
    units = {path: tree.unit(path, [path.parent, registering[0].parent]) for path in (*files, *registering)}
    return Operator(
        name=name,
        project=tree.root,
        folder=tree.relative(home),
        aliases=(*torch_names, home.name),
        torch_names=torch_names,
        kernels=tuple(units[path] for path in kernels),
        hosts=tuple(units[path] for path in files if path not in kernels),
        registrations=tuple(units[path] for path in registering if path not in files),
        libraries=tree.libraries(),
        module=find_module(tree, registering),
        entry=KernelEntry.DIRECT,
    )


LAYOUT = Layout(order=30, known_by=say("a binding that launches a kernel"), operators_in=operators_in)
