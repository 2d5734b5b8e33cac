"""Registered (msopgen) operators: op_host/ holds an OpDef and its tiling function, and op_kernel/ the kernel."""

from functools import lru_cache
from pathlib import Path

from ...core.operator import Operator
from ...instrument.cpp.syntax import SourceFile
from .extension import has_two_sides, helpers_for
from .tree import HEADER_SUFFIXES, SOURCE_SUFFIXES, Binding, Tree, loosely, snake_case, sources_in

# Hand-written aclnn interfaces need the vendor's own operators, and arch35 is for Ascend 950.
_OTHER_FOLDERS = {"op_api", "arch35"}


def definitions_in(file: SourceFile) -> list[str]:
    """`OP_ADD(Name);` may be read as a call, a declaration or an error, so only its tokens are relied on."""
    leaves = [node.text for node in file.root.walk() if not node.children]
    return [leaves[at + 1] for at, text in enumerate(leaves[:-1]) if text == "OP_ADD"]


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    files = sources_in(folder / "op_host") if has_two_sides(folder) else []
    files = [path for path in files if not _OTHER_FOLDERS.intersection(path.relative_to(folder).parts)]
    files = [path for path in files if b'"opdev/' not in tree.read(path)]
    defining = {path: names for path in tree.having(files, b"OP_ADD") if (names := definitions_in(tree.parse(path)))}
    others = [path for path in files if path not in defining]
    found = []
    for path, names in defining.items():
        for name in names:
            own = [path, *(others if len(defining) == 1 else tree.having(others, f"({name})".encode()))]
            own += helpers_for(tree, own, [other for other in others if other not in own])
            found.append(_describe(tree, folder, (name, *(other for other in names if other != name)), own))
    return found


def _describe(tree: Tree, folder: Path, definitions: tuple[str, ...], hosts: list[Path]) -> Operator:
    name = snake_case(definitions[0])
    bindings, calling = _bindings_of(tree, folder, f"aclnn{definitions[0]}")
    files = sorted({*tree.declaring(bindings), *(p for p in calling if p.suffix in SOURCE_SUFFIXES)})
    headers = [folder / "op_host", folder / "op_kernel", folder, folder.parent]
    headers += [above / inner for above in folder.parents for inner in ("common/inc", "common/include", "common")]
    return Operator(
        name=name,
        project=tree.root,
        folder=tree.relative(folder),
        aliases=tuple(dict.fromkeys((definitions[0], folder.name, *(binding.name for binding in bindings)))),
        torch_names=tuple(dict.fromkeys((*(binding.name for binding in bindings), name))),
        kernels=tuple(tree.unit(path, [*headers[1::-1], *headers[2:]]) for path in _kernel_file(tree, folder, name)),
        hosts=tuple(tree.unit(path, headers) for path in hosts),
        registrations=tuple(tree.unit(path, [path.parent]) for path in files if bindings),
        libraries=tree.libraries(),
        layout="registered",
        definitions=definitions,
        module=tree.module_of(files),
    )


def _kernel_file(tree: Tree, folder: Path, name: str) -> list[Path]:
    entries = tree.having(sources_in(folder / "op_kernel", recursive=False), b"__global__")
    named = [path for path in entries if loosely(path.stem) == loosely(name)]
    return (named or [p for p in entries if loosely(name) in map(loosely, tree.functions_in(p))] or entries)[:1]


def _bindings_of(tree: Tree, folder: Path, api: str) -> tuple[list[Binding], list[Path]]:
    """Those nearest to the operator's folder, and the files whose functions call the operator for them."""
    mentioning = tree.having(_calling_files(tree), api.encode())
    for top in (above for above in (folder, *folder.parents) if above in tree.files):
        names = {api, f"{api}GetWorkspaceSize"}
        functions = {
            function: path
            for path in mentioning
            if top in path.parents
            for function, mentions in tree.functions_in(path).items()
            if mentions & names
        }
        candidates = tree.bindings(tree.code_under(top)) if functions else []
        if bindings := [binding for binding in candidates if binding.mentions & (functions.keys() | names)]:
            bound = {binding.name for binding in bindings}
            return [binding for binding in candidates if binding.name in bound], list(functions.values())
    return [], []


@lru_cache(maxsize=1)
def _calling_files(tree: Tree) -> list[Path]:
    return tree.having(tree.having(tree.code_under(tree.root, SOURCE_SUFFIXES + HEADER_SUFFIXES), b"aclnn"), b"Tensor")
