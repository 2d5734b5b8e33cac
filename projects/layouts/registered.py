"""Registered (msopgen) operators: op_host/ holds an OpDef and its tiling function, and op_kernel/ the kernel."""

import re
from dataclasses import replace
from pathlib import Path

from ...core.chips import A950
from ...core.messages import say
from ...core.operator import KernelEntry, Operator, Unit
from ..aclnn_callers import binding_of, interfaces_for, is_interface
from ..bindings import definitions_in
from ..folders import fit_for, has_host_and_kernel, is_for_another_chip, sources_in
from ..layout import Layout
from ..names import is_same_name, snake_case
from ..shipped_tests import golden_test_of, task_binding, task_of, task_test
from ..tree import Tree

# Where collections of operators keep the headers that they share.
_COMMON_FOLDERS = ("common/inc", "common/include", "common")
_CONFIGURED_CHIP = re.compile(rb'"(ascend\w+|kirin\w+|mc\d\w+)"')
# In a benchmark's task, this folder has the skeleton that an answer starts from.
_SKELETON = "question"


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """Returns one operator for each OP_ADD in op_host/. Of two with one name, that for another chip gives way."""
    if not has_host_and_kernel(folder):
        return []
    files = [path for path in sources_in(folder / "op_host") if not is_interface(tree, path)]
    definitions = {path: definitions_in(tree.parse(path)) for path in tree.containing(files, b"OP_ADD")}
    definitions = {path: names for path, names in definitions.items() if names}
    foreign = [path for path in definitions if not _is_for_this_chip(tree, folder, path)]
    own_names = {name for path, names in definitions.items() if path not in foreign for name in names}
    replaced = [path for path in foreign if own_names.issuperset(definitions[path])]
    defining = [path for path in definitions if path not in replaced]
    # A definition in a folder of its own has its tiling there too.
    closed = {path.parent for path in replaced} - {path.parent for path in defining} - {folder / "op_host"}
    others = [path for path in files if path not in definitions and closed.isdisjoint(path.parents)]

    operators = []
    for path in defining:
        usable = others if path in foreign else _for_this_chip(tree, folder, others)
        for name in definitions[path]:
            # A file of tiling or inference names its operator in a macro, such as IMPL_OP_OPTILING(Name).
            serving = (
                usable if len(defining) == 1 else tree.containing(usable, f"({name})".encode(), f'"{name}"'.encode())
            )
            hosts = [path, *serving]
            hosts += tree.called_by(hosts, [other for other in usable if other not in hosts])
            names = (name, *(other for other in definitions[path] if other != name))
            operator = _describe(tree, folder, names, hosts)
            gives_way = path in foreign or folder.name == _SKELETON
            is_for_950 = not _chips_in(tree, path).isdisjoint(A950.op_def_names)
            operators.append(replace(operator, gives_way=gives_way, is_only_for_950=path in foreign and is_for_950))
    return operators


def _for_this_chip(tree: Tree, folder: Path, hosts: list[Path]) -> list[Path]:
    """Leaves out the host files of other chips, and a general tiling function that one for this chip replaces."""
    fits = {path: fit_for(path.relative_to(folder), tree.architecture) for path in hosts}
    tilings = tree.containing(hosts, b"IMPL_OP_OPTILING")
    replaced = [path for path in tilings if fits[path] == 0] if any(fits[path] > 0 for path in tilings) else []
    return [path for path in hosts if fits[path] >= 0 and path not in replaced]


def _chips_in(tree: Tree, definition: Path) -> set[str]:
    return {name.decode() for name in _CONFIGURED_CHIP.findall(re.sub(rb"//[^\n]*", b"", tree.read(definition)))}


def _is_for_this_chip(tree: Tree, folder: Path, definition: Path) -> bool:
    architecture = tree.architecture
    if chips := _chips_in(tree, definition):
        is_in_its_place = not is_for_another_chip(definition.parent.relative_to(folder), architecture)
        return is_in_its_place and not chips.isdisjoint(architecture.op_def_names)
    return not is_for_another_chip(definition.relative_to(folder), architecture)


def _describe(tree: Tree, folder: Path, definitions: tuple[str, ...], hosts: list[Path]) -> Operator:
    name = snake_case(definitions[0])
    shared = [folder, folder.parent, *(parent / inner for parent in folder.parents for inner in _COMMON_FOLDERS)]
    host_folders = [folder / "op_host", folder / "op_kernel", *shared]
    kernel_folders = [folder / "op_kernel", folder / "op_host", *shared]
    kernel = _find_kernel_file(tree, folder, definitions)

    def host_unit(path: Path) -> Unit:
        return tree.unit(path, host_folders)

    task = task_of(folder)
    if task:
        binding = task_binding(tree, task, definitions[0], kernel.stem if kernel else name)
    else:
        binding = binding_of(tree, folder, definitions[0])
    operator = Operator(
        name=name,
        project=tree.root,
        folder=tree.relative(folder),
        aliases=tuple(dict.fromkeys((definitions[0], (task or folder).name, *binding.names))),
        torch_names=tuple(dict.fromkeys((*binding.names, name))),
        kernels=(tree.unit(kernel, kernel_folders),) if kernel else (),
        hosts=tuple(map(host_unit, hosts)),
        registrations=binding.units,
        interfaces=tuple(map(host_unit, interfaces_for(tree, folder, binding.aclnn_calls))),
        libraries=tree.libraries(),
        definitions=definitions,
        module=binding.module,
        entry=KernelEntry.OP_DEF,
    )
    shipped = task_test(tree, task) if task else golden_test_of(tree, folder, definitions[0], host_unit)
    return replace(operator, default_test=shipped) if shipped else operator


def _find_kernel_file(tree: Tree, folder: Path, definitions: tuple[str, ...]) -> Path | None:
    """Prefers a file for this chip; and then one of the operator's name, one with such a function, or any entry.

    A library's build gathers all kernels by their names, so one may lie in a folder beside that of its OpDef.
    """
    name, *other_names = map(snake_case, definitions)

    def bears(path: Path, wanted: str) -> bool:
        return any(is_same_name(found, wanted) for found in (path.stem, *tree.functions_in(path)))

    def preference(path: Path) -> tuple[int, bool, bool, int]:
        fit = fit_for(path.relative_to(folder), tree.architecture)
        return (
            -fit if fit < 0 or bears(path, name) else 0,
            not is_same_name(path.stem, name),
            not bears(path, name),
            len(path.parts),
        )

    candidates = tree.containing(sources_in(folder / "op_kernel"), b"__global__")
    if other_names and not any(bears(path, name) for path in candidates):
        if beside := sorted(folder.parent.glob(f"*/op_kernel/{name}.cpp")):
            return beside[0]
        candidates = [path for path in candidates if not any(bears(path, other) for other in other_names)]
    return min(candidates, key=preference) if len(candidates) > 1 else next(iter(candidates), None)


LAYOUT = Layout(order=10, known_by=say("a folder with op_host/ and op_kernel/"), operators_in=operators_in)
