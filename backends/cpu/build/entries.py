"""Finds the file that defines each kernel which host code launches by its name."""

from collections.abc import Callable, Mapping, Sequence

from ....core.errors import NotChecked, ReasonKind
from ....core.messages import say
from ....core.operator import KernelEntry, Operator, Unit
from .scanning import Scan

EntryNames = Callable[[Unit], set[str]]


def find_entries(
    operators: Sequence[Operator], host_scans: Mapping[Unit, Scan], entry_names: EntryNames
) -> dict[Unit, list[str]]:
    """Returns the kernel files that are compiled once, each with the kernels that are launched from it by name.

    The kernel of an OpDef is not among them, since it is compiled for each choice of types. `entry_names` asks the
    preprocessor, as entry points may come out of macros, and so is called only where there is a choice of files.
    """
    entries: dict[Unit, list[str]] = {}
    for operator in operators:
        launched = sorted({name for unit in operator.hosts for name in host_scans[unit].launched_kernels})
        _require_a_kernel(operator, launched)
        if operator.has_op_def:
            continue
        if operator.entry in (KernelEntry.DIRECT, KernelEntry.TASK):
            for unit in operator.kernels:
                entries.setdefault(unit, [])
        for name, unit in _defining_files(operator, launched, entry_names).items():
            names = entries.setdefault(unit, [])
            if name not in names:
                names.append(name)
    return entries


def _require_a_kernel(operator: Operator, launched: list[str]) -> None:
    if operator.has_op_def and not operator.kernels:
        raise NotChecked(
            say("{folder} has no file with a __global__ function.", folder=operator.path_of("op_kernel")),
            ReasonKind.USER_BUILD,
        )
    if operator.entry is KernelEntry.BY_NAME and not launched:
        raise NotChecked(
            say(
                "The host code of {name} has no OpDef, and launches no kernel through EXEC_KERNEL_CMD or "
                "ACLRT_LAUNCH_KERNEL. Check that the project's root is the folder given to --project.",
                name=operator.name,
            ),
            ReasonKind.USER_BUILD,
        )


def _defining_files(operator: Operator, launched: list[str], entry_names: EntryNames) -> dict[str, Unit]:
    if not launched:
        return {}
    if len(operator.kernels) == 1:
        return dict.fromkeys(launched, operator.kernels[0])
    defined = {unit: entry_names(unit) for unit in operator.kernels}
    files = {}
    for name in launched:
        unit = next((unit for unit in operator.kernels if name in defined[unit]), None)
        if unit is None:
            raise NotChecked(
                say(
                    "The host launches the kernel {kernel}, but no file in {folder} that can be preprocessed here "
                    "defines it. Check its name, and the headers that its file includes.",
                    kernel=name,
                    folder=operator.path_of("op_kernel"),
                ),
                ReasonKind.USER_BUILD,
            )
        files[name] = unit
    return files
