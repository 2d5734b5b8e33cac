"""Kernels that a pybind11 or torch binding launches itself, with `<<<...>>>` or ACLRT_LAUNCH_KERNEL."""

import re
from pathlib import Path

from ...core.operator import Operator
from .extension import has_two_sides
from .tree import SOURCE_SUFFIXES, Binding, Tree

# Folders that are named for their content, and not for the operator.
_GENERIC = ("kernel", "kernels", "csrc", "src")
_MACRO = re.compile(r"#\s*define\s+\w+\(([^)]*)\)(.*)")
_PASTED = re.compile(r"\w+(?:\s*##\s*\w+)+")


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """The bindings of a folder's files. Those that reach the same kernel files make one operator."""
    bindings = tree.bindings(path for path in tree.files[folder] if path.suffix in SOURCE_SUFFIXES)
    if not bindings:
        return []
    places = [folder, *(above / name for above in (folder, folder.parent) for name in (*_GENERIC, "op_kernel"))]
    files = [path for place in dict.fromkeys(places) for path in tree.files.get(place, [])]
    files = [path for path in files if path.suffix in SOURCE_SUFFIXES and b"main(" not in tree.read(path)]
    if has_two_sides(folder.parent) and not tree.having(files, b"<<<"):
        return []
    kernels = tree.having(files, b"__global__")
    pasted = {path: _pasted_names(tree.read(path)) for path in tree.having(files, b"##")}
    groups: dict[tuple[Path, ...], list[Binding]] = {}
    for binding in bindings if kernels else ():
        if (reached := _reached(tree, binding, files, pasted)).intersection(kernels):
            groups.setdefault(tuple(sorted(reached)), []).append(binding)
    home = folder.parent if folder.name in _GENERIC and folder != tree.root else folder
    return [
        _describe(tree, home.name if len(groups) == 1 and home != tree.root else own[0].name, home, own, used, bindings)
        for used, own in groups.items()
    ]


def _reached(tree: Tree, binding: Binding, files: list[Path], pasted: dict[Path, list[re.Pattern[str]]]) -> set[Path]:
    """The files with the functions that the binding calls, at any depth."""
    functions = {path: tree.functions_in(path) for path in files}
    names, found = list(binding.mentions), set()
    for name in names:  # which grows meanwhile
        for path, defined in functions.items():
            if (own := name.removeprefix("aclrtlaunch_")) in defined and not own.isupper():
                found.add(path)
                names += defined[own].difference(names)
    return found | {path for path, patterns in pasted.items() if any(p.fullmatch(n) for p in patterns for n in names)}


def _pasted_names(data: bytes) -> list[re.Pattern[str]]:
    """What macros with a launch in them may call the functions that they define."""
    patterns = []
    for parameters, body in _MACRO.findall(re.sub(r"\\\r?\n", " ", data.decode("latin-1"))):
        for token in _PASTED.findall(body) if "<<<" in body else ():
            parts = [r"\w*" if part in re.findall(r"\w+", parameters) else part for part in re.findall(r"\w+", token)]
            patterns.append(re.compile("".join(parts)))
    return patterns


def _describe(
    tree: Tree, name: str, home: Path, own: list[Binding], files: tuple[Path, ...], bindings: list[Binding]
) -> Operator:
    names = tuple(dict.fromkeys(binding.name for binding in own))
    declaring = tree.declaring(binding for binding in bindings if binding.name in names)
    kernels = tree.having(files, b"__global__")
    units = {path: tree.unit(path, [path.parent, declaring[0].parent]) for path in (*files, *declaring)}
    return Operator(
        name=name,
        project=tree.root,
        folder=tree.relative(home),
        aliases=(*names, home.name),
        torch_names=names,
        kernels=tuple(units[path] for path in kernels),
        hosts=tuple(units[path] for path in files if path not in kernels),
        registrations=tuple(units[path] for path in declaring if path not in files),
        libraries=tree.libraries(),
        layout="direct",
        module=tree.module_of(declaring),
    )
