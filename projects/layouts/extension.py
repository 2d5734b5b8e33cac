"""Torch extensions: op_host/ launches the kernels of op_kernel/ through EXEC_KERNEL_CMD or ACLRT_LAUNCH_KERNEL."""

from functools import lru_cache
from pathlib import Path

from ...core.messages import say
from ...core.operator import KernelEntry, Operator
from ...instrument.cpp.launches import launches_in
from ..bindings import Binding, find_bindings, find_module, registering_files
from ..folders import HEADER_SUFFIXES, has_host_and_kernel, sources_in
from ..layout import Layout
from ..tree import Tree


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """Returns one operator for each host file that launches a kernel. The other host files serve them all."""
    hosts = sources_in(folder / "op_host") if has_host_and_kernel(folder) else []
    if not hosts:
        return []
    launching = _launching(tree, hosts)
    if len(launching) <= 1:
        return [_describe(tree, folder.name, folder, hosts)]
    helpers = [path for path in hosts if path not in launching]
    return [_describe(tree, path.stem, folder, [path, *tree.called_by([path], helpers)]) for path in launching]


def _launching(tree: Tree, hosts: list[Path]) -> list[Path]:
    return [path for path in hosts if any(launches_in(tree.parse(path).root))]


def _describe(tree: Tree, name: str, folder: Path, hosts: list[Path]) -> Operator:
    # The bound function may lie in a header beside op_host/, which the file with the bindings includes.
    adapters = [path for path in tree.files.get(folder, []) if path.suffix in HEADER_SUFFIXES]
    functions = {function for path in (*hosts, *adapters) for function in tree.functions_in(path)}
    bindings = _project_bindings(tree)
    own = [binding for binding in bindings if binding.mentions & functions or binding.file in hosts]
    torch_names = tuple(dict.fromkeys(binding.name for binding in own))
    registering = registering_files(tree, (binding for binding in bindings if binding.name in torch_names))

    present = sources_in(folder / "op_kernel")
    built_by_cmake = [path for path in present if tree.cmake.flags_for(path).sources]
    is_launched_directly = tree.containing(present, b"<<<") and not _launching(tree, hosts)
    header_folders = (folder / "op_host", folder / "op_kernel")
    return Operator(
        name=name,
        project=tree.root,
        folder=tree.relative(folder),
        aliases=tuple(dict.fromkeys((*torch_names, hosts[0].stem))),
        torch_names=torch_names,
        kernels=tuple(tree.unit(path, header_folders) for path in built_by_cmake or present),
        hosts=tuple(tree.unit(path, header_folders) for path in hosts),
        registrations=tuple(tree.unit(path) for path in registering if path not in hosts),
        libraries=tree.libraries(),
        module=find_module(tree, registering),
        entry=KernelEntry.DIRECT if is_launched_directly else KernelEntry.BY_NAME,
        host_needs_torch=True,
        header_patterns=("op_*/**/*.h*",),
        trusts_test_names=True,
    )


@lru_cache(maxsize=1)
def _project_bindings(tree: Tree) -> list[Binding]:
    """Returns the bindings directly under csrc/ and csrc/ops/, and those in the folders of all operators."""
    folders = [folder for folder in tree.files if folder.name not in ("op_host", "op_kernel")]
    folders = [folder for folder in folders if has_host_and_kernel(folder)]
    places = dict.fromkeys([tree.root / "csrc", tree.root / "csrc" / "ops", *folders])
    files = [path for place in places for path in sources_in(place, recursive=False)]
    files += [path for folder in folders for path in sources_in(folder / "op_host")]
    return find_bindings(tree, files)


LAYOUT = Layout(order=20, known_by=say("a folder with op_host/ and op_kernel/"), operators_in=operators_in)
