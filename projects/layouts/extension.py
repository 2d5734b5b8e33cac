"""Torch extensions: op_host/ launches the kernels of op_kernel/ through EXEC_KERNEL_CMD or ACLRT_LAUNCH_KERNEL."""

from functools import lru_cache
from pathlib import Path

from ...core.operator import Operator
from ...instrument.cpp.program import launches_in
from .tree import Binding, Tree, sources_in


def has_two_sides(folder: Path) -> bool:
    return (folder / "op_host").is_dir() and (folder / "op_kernel").is_dir()


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """One per host file that launches a kernel. The folder's other host files serve them all."""
    hosts = sources_in(folder / "op_host") if has_two_sides(folder) else []
    launching = [path for path in hosts if any(launches_in(tree.parse(path).root))]
    helpers = [path for path in hosts if path not in launching]
    if len(launching) <= 1:
        return [_describe(tree, folder.name, folder, hosts)] if hosts else []
    return [_describe(tree, path.stem, folder, [path, *helpers_for(tree, [path], helpers)]) for path in launching]


def helpers_for(tree: Tree, hosts: list[Path], helpers: list[Path]) -> list[Path]:
    called = {call.name for host in hosts for call in tree.parse(host).root.calls()}
    return [helper for helper in helpers if called & tree.functions_in(helper).keys()]


def _describe(tree: Tree, name: str, folder: Path, hosts: list[Path]) -> Operator:
    functions = {function for host in hosts for function in tree.functions_in(host)}
    bindings = [binding for binding in _bindings(tree) if binding.mentions & functions or binding.file in hosts]
    torch_names = tuple(dict.fromkeys(binding.name for binding in bindings))
    declaring = tree.declaring(binding for binding in _bindings(tree) if binding.name in torch_names)
    present, sides = sources_in(folder / "op_kernel"), (folder / "op_host", folder / "op_kernel")
    kernels = [path for path in present if tree.cmake.flags_for(path).sources] or present
    return Operator(
        name=name,
        project=tree.root,
        folder=tree.relative(folder),
        aliases=tuple(dict.fromkeys((*torch_names, hosts[0].stem))),
        torch_names=torch_names,
        kernels=tuple(tree.unit(path, sides) for path in kernels),
        hosts=tuple(tree.unit(path, sides) for path in hosts),
        registrations=tuple(tree.unit(path) for path in declaring if path not in hosts),
        libraries=tree.libraries(),
        module=tree.module_of(declaring),
    )


@lru_cache(maxsize=1)
def _bindings(tree: Tree) -> list[Binding]:
    folders = [folder for folder in tree.files if folder.name not in ("op_host", "op_kernel") and has_two_sides(folder)]
    places = [tree.root / "csrc", tree.root / "csrc" / "ops", *folders]
    files = [path for place in dict.fromkeys(places) for path in sources_in(place, recursive=False)]
    return tree.bindings(files + [path for folder in folders for path in sources_in(folder / "op_host")])
