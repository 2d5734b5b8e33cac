"""Registered (msopgen) operators: op_host/ holds an OpDef and its tiling function, and op_kernel/ the kernel."""

from functools import lru_cache
from pathlib import Path

from ...core.messages import say
from ...core.operator import KernelEntry, Operator
from ..bindings import Binding, definitions_in, find_bindings, find_module, registering_files
from ..folders import HEADER_SUFFIXES, SOURCE_SUFFIXES, has_host_and_kernel, sources_in
from ..layout import Layout
from ..names import is_same_name, snake_case
from ..tree import Tree

# Hand-written aclnn interfaces need the vendor's own operators, and arch35 is for Ascend 950.
_SKIPPED_FOLDERS = {"op_api", "arch35"}
# Where collections of operators keep the headers that they share.
_COMMON_FOLDERS = ("common/inc", "common/include", "common")


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """Returns one operator for each OP_ADD in op_host/."""
    if not has_host_and_kernel(folder):
        return []
    files = [path for path in sources_in(folder / "op_host") if _is_built(tree, folder, path)]
    definitions = {path: definitions_in(tree.parse(path)) for path in tree.containing(files, b"OP_ADD")}
    defining = [path for path, names in definitions.items() if names]
    others = [path for path in files if path not in defining]
    operators = []
    for path in defining:
        for name in definitions[path]:
            # A file of tiling or inference names its operator in a macro, such as IMPL_OP_OPTILING(Name).
            serving = others if len(defining) == 1 else tree.containing(others, f"({name})".encode())
            hosts = [path, *serving]
            hosts += tree.called_by(hosts, [other for other in others if other not in hosts])
            names = (name, *(other for other in definitions[path] if other != name))
            operators.append(_describe(tree, folder, names, hosts))
    return operators


def _is_built(tree: Tree, folder: Path, host: Path) -> bool:
    """Tells the host files that can be built here from those that need the vendor's operators or another chip."""
    return _SKIPPED_FOLDERS.isdisjoint(host.relative_to(folder).parts) and b'"opdev/' not in tree.read(host)


def _describe(tree: Tree, folder: Path, definitions: tuple[str, ...], hosts: list[Path]) -> Operator:
    name = snake_case(definitions[0])
    bindings, calling = _find_bindings_of(tree, folder, f"aclnn{definitions[0]}")
    bound_names = [binding.name for binding in bindings]
    calling_sources = [path for path in calling if path.suffix in SOURCE_SUFFIXES]
    registering = sorted({*registering_files(tree, bindings), *calling_sources})

    shared = [folder, folder.parent, *(parent / inner for parent in folder.parents for inner in _COMMON_FOLDERS)]
    host_folders = [folder / "op_host", folder / "op_kernel", *shared]
    kernel_folders = [folder / "op_kernel", folder / "op_host", *shared]
    kernel = _find_kernel_file(tree, folder, name)
    return Operator(
        name=name,
        project=tree.root,
        folder=tree.relative(folder),
        aliases=tuple(dict.fromkeys((definitions[0], folder.name, *bound_names))),
        torch_names=tuple(dict.fromkeys((*bound_names, name))),
        kernels=(tree.unit(kernel, kernel_folders),) if kernel else (),
        hosts=tuple(tree.unit(path, host_folders) for path in hosts),
        registrations=tuple(tree.unit(path, [path.parent]) for path in registering),
        libraries=tree.libraries(),
        definitions=definitions,
        module=find_module(tree, registering),
        entry=KernelEntry.OP_DEF,
    )


def _find_kernel_file(tree: Tree, folder: Path, name: str) -> Path | None:
    """Prefers a file of the operator's name, then one with a function of that name, then any with an entry."""
    candidates = tree.containing(sources_in(folder / "op_kernel", recursive=False), b"__global__")
    for path in candidates:
        if is_same_name(path.stem, name):
            return path
    for path in candidates:
        if any(is_same_name(function, name) for function in tree.functions_in(path)):
            return path
    return candidates[0] if candidates else None


def _find_bindings_of(tree: Tree, folder: Path, api: str) -> tuple[list[Binding], list[Path]]:
    """Returns the bindings nearest to the operator's folder, and the files whose functions call `api` for them."""
    api_names = {api, f"{api}GetWorkspaceSize"}
    mentioning = tree.containing(_files_that_call_aclnn(tree), api.encode())
    for top in (folder, *folder.parents):
        if top not in tree.files:
            continue
        callers = _callers_of(tree, api_names, [path for path in mentioning if top in path.parents])
        if not callers:
            continue
        candidates = find_bindings(tree, tree.code_under(top))
        bound_names = {binding.name for binding in candidates if binding.mentions & (callers.keys() | api_names)}
        if bound_names:
            return [binding for binding in candidates if binding.name in bound_names], list(callers.values())
    return [], []


def _callers_of(tree: Tree, names: set[str], files: list[Path]) -> dict[str, Path]:
    """Returns the functions that mention any of the names, each with its file."""
    callers = {}
    for path in files:
        for function, mentions in tree.functions_in(path).items():
            if mentions & names:
                callers[function] = path
    return callers


@lru_cache(maxsize=1)
def _files_that_call_aclnn(tree: Tree) -> list[Path]:
    code = tree.code_under(tree.root, SOURCE_SUFFIXES + HEADER_SUFFIXES)
    return tree.containing(tree.containing(code, b"aclnn"), b"Tensor")


LAYOUT = Layout(order=10, known_by=say("a folder with op_host/ and op_kernel/"), operators_in=operators_in)
