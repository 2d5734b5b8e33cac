"""Finds the code that lies between Python and an OpDef: a binding, and any hand-written aclnn functions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..core.operator import Unit
from .bindings import find_bindings, find_module, registering_files
from .folders import HEADER_SUFFIXES, SOURCE_SUFFIXES, has_host_and_kernel
from .tree import Tree

_INTERFACE_FOLDERS = ("op_api", "op_host")
_DEFINED_FUNCTION = re.compile(rb"\baclnnStatus\s+(aclnn\w+)GetWorkspaceSize\s*\([^;{]*\{", re.ASCII)
_ACLNN_NAME = re.compile(rb"\b(aclnn[A-Z]\w*?)(?:GetWorkspaceSize)?\b", re.ASCII)
_LOW_LEVEL_CALL = re.compile(rb"\bl0op::(\w+)", re.ASCII)
_INCLUDED_STEM = re.compile(rb"#\s*include\s*\"(?:[^\"]*/)?(\w+)\.h\w*\"", re.ASCII)


@dataclass(frozen=True)
class BindingCode:
    """The binding of one OpDef. It is empty if there is none."""

    names: tuple[str, ...] = ()  # in Python
    units: tuple[Unit, ...] = ()
    module: str = ""
    aclnn_calls: frozenset[str] = frozenset()


def is_interface(tree: Tree, path: Path) -> bool:
    """Tells a file of hand-written aclnn functions from an OpDef's own host code."""
    if b"OP_ADD(" in tree.read(path) or b"IMPL_OP" in tree.read(path):
        return False
    return "op_api" in path.parts[-3:] or path.name.startswith("aclnn_") or b"opdev/make_op_executor" in tree.read(path)


def aclnn_names_in(tree: Tree, paths: Iterable[Path]) -> frozenset[str]:
    """Returns the aclnn operators that these files name."""
    return frozenset(name.decode() for path in paths for name in _ACLNN_NAME.findall(tree.read(path)))


def interfaces_for(tree: Tree, folder: Path, calls: frozenset[str]) -> list[Path]:
    """Returns the operator's files that define any of these aclnn functions, and those that they may call."""
    return _files_for(tree, _hand_written(tree, folder), calls)


def borrowed_interfaces(tree: Tree, folder: Path, definition: str, calls: frozenset[str]) -> list[Path]:
    """Returns another operator's files for those of the calls that this one has no function for.

    One aclnn function may choose among several OpDefs, and lies with one of them.
    """
    lacking = calls.difference({f"aclnn{definition}", "aclnnStatus"}, *_hand_written(tree, folder).values())
    if not lacking:
        return []
    files = [path for path in tree.code_under(tree.root) if path.name.startswith("aclnn_")]
    for path in tree.containing(files, *(f"{name}GetWorkspaceSize".encode() for name in lacking)):
        home = next((up for up in path.parents if has_host_and_kernel(up) or (up / "op_api").is_dir()), None)
        found = interfaces_for(tree, home, lacking) if home else []
        if any(_launch_of(definition).search(tree.read(file)) for file in found):
            return found
    return []


def _files_for(tree: Tree, written: dict[Path, set[str]], calls: frozenset[str]) -> list[Path]:
    """Returns the files that define these calls, and those that they reach by a header or a function."""
    needed = [path for path, names in written.items() if names & calls]
    for path in needed:  # which grows meanwhile
        stems, called = _included_stems(tree, path), set(_LOW_LEVEL_CALL.findall(tree.read(path)))
        for other, names in written.items():
            is_called = not names and any(name.encode() in called for name in tree.functions_in(other))
            if other not in needed and (other.stem in stems or is_called):
                needed.append(other)
    return needed


def _launch_of(definition: str) -> re.Pattern[bytes]:
    return re.compile(rb"(?:aclnnInner|AICORE\(\s*)%b(?:\b|GetWorkspaceSize)" % definition.encode())


def binding_of(tree: Tree, folder: Path, definition: str) -> BindingCode:
    """Returns the binding that is nearest to the operator's folder, among those that call it."""
    own = {f"aclnn{definition}", *(f"aclnn{definition}V{version}" for version in _versions_in(tree, folder))}
    written = _hand_written(tree, folder)
    for path, names in written.items():
        files = _files_for(tree, written, frozenset(names))
        if any(_launch_of(definition).search(tree.read(file)) for file in (path, *files)):
            own |= names
    api_names = own | {f"{name}GetWorkspaceSize" for name in own}
    mentioning = tree.containing(_files_that_call_aclnn(tree), *(name.encode() for name in own))
    for top in (folder, *folder.parents):
        if top not in tree.files or not (callers := _callers_of(tree, api_names, mentioning, top)):
            continue
        candidates = find_bindings(tree, tree.code_under(top))
        names = [binding.name for binding in candidates if binding.mentions & (callers.keys() | api_names)]
        if not names:
            continue
        calling = [path for path in callers.values() if path.suffix in SOURCE_SUFFIXES]
        files = sorted({*registering_files(tree, (one for one in candidates if one.name in names)), *calling})
        files += _companion_sources(tree, files)
        units = tuple(tree.unit(path, [path.parent]) for path in files)
        return BindingCode(tuple(dict.fromkeys(names)), units, find_module(tree, files), frozenset(own))
    return BindingCode()


def _versions_in(tree: Tree, folder: Path) -> range:
    """Returns the versions that may be generated of the operator's aclnn function, one for each `Version` at most."""
    return range(1, 1 + sum(tree.read(path).count(b".Version(") for path in tree.code_under(folder / "op_host")))


def _hand_written(tree: Tree, folder: Path) -> dict[Path, set[str]]:
    """Returns each file of the operator's hand-written interface, with the aclnn operators that it defines."""
    paths = [path for name in _INTERFACE_FOLDERS for path in tree.code_under(folder / name) if is_interface(tree, path)]
    return {path: {name.decode() for name in _DEFINED_FUNCTION.findall(tree.read(path))} for path in paths}


def _included_stems(tree: Tree, path: Path) -> set[str]:
    return {stem.decode() for stem in _INCLUDED_STEM.findall(tree.read(path))}


def _callers_of(tree: Tree, names: set[str], files: list[Path], top: Path) -> dict[str, Path]:
    """Returns the functions under `top` that mention any of the names or, in the same file, one that does."""
    callers = {}
    for path in files:
        if top not in path.parents:
            continue
        functions, reaching = tree.functions_in(path), set(names)
        # A macro with a body, such as TORCH_LIBRARY, is parsed as a function.
        while more := [name for name, used in functions.items() if used & reaching and name not in reaching]:
            callers |= {name: path for name in more if name and not name.isupper()}
            reaching.update(more)
    return callers


def _companion_sources(tree: Tree, files: list[Path]) -> list[Path]:
    """Returns the sources that implement the headers which a binding includes, such as those of its shared helper."""
    headers, found = list(files), []
    for path in headers:  # which grows meanwhile
        folders = [path.parent, *(tree.root / folder for file in files for folder in tree.unit(file).include_dirs)]
        for name in tree.includes_in(path):
            header = next((folder / name for folder in folders if (folder / name).is_file()), None)
            if header is None or header in headers or header.suffix not in HEADER_SUFFIXES:
                continue
            headers.append(header)
            sources = [folder / f"{header.stem}.cpp" for folder in (header.parent, *(file.parent for file in files))]
            # One that calls operators is another operator's binding.
            found += [source for source in sources if source.is_file() and not _calls_an_operator(tree, source)]
    return [path for path in dict.fromkeys(found) if path not in files]


def _calls_an_operator(tree: Tree, path: Path) -> bool:
    return bool(aclnn_names_in(tree, [path]) - {"aclnnStatus"}) or b"<<<" in tree.read(path)


@lru_cache(maxsize=1)
def _files_that_call_aclnn(tree: Tree) -> list[Path]:
    """Returns the files that may call an operator for torch."""
    code = tree.code_under(tree.root, SOURCE_SUFFIXES + HEADER_SUFFIXES)
    return tree.containing(tree.containing(code, b"aclnn"), b"::Tensor", b" Tensor", b"(Tensor")
