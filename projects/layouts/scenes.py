"""A `SceneTestCase` of simpler: a class that lists an orchestration, the kernels of its tasks, and its cases."""

import ast
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.chips import A950
from ...core.messages import say
from ...core.operator import SCENE, Caller, KernelEntry, Operator, SceneTest, Unit
from ..constants import Constants
from ..layout import Layout
from ..names import snake_case
from ..python_files import last_name, syntax_of
from ..tree import Tree

_RUNTIME_FOLDERS = ("runtime", "common", "orchestration")
_SHARED_FOLDERS = ("src/common/task_interface", "src/common/platform/include", "src/common", "simpler_setup/incore")
_NOTE = say(
    "The orchestration ran against a stand-in for simpler's runtime, which launches each task as it is submitted and "
    "waits for it. Not checked: the dependencies between tasks, the lifetimes of scopes, the sizes of the runtime's "
    "rings, and its scheduler."
)


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """Returns an operator for each scene of the folder. The only one takes the folder's name."""
    files = tree.containing((path for path in tree.files[folder] if path.suffix == ".py"), b"SceneTestCase")
    found = [operator for path in files for operator in operators_in_file(tree, path)]
    return [replace(found[0], name=folder.name)] if len(found) == 1 else found


def operators_in_file(tree: Tree, path: Path) -> list[Operator]:
    """Returns the file's scenes that run on one chip, and whose sources can be told without running it."""
    if path.suffix != ".py" or b"SceneTestCase" not in tree.read(path):
        return []
    syntax = syntax_of(path)
    constants = Constants(path, syntax)
    scenes = (_scene_of(tree, path, node, constants) for node in syntax.body if isinstance(node, ast.ClassDef))
    return [scene for scene in scenes if scene]


def _scene_of(tree: Tree, path: Path, definition: ast.ClassDef, constants: Constants) -> Operator | None:
    marks = [mark for mark in definition.decorator_list if isinstance(mark, ast.Call)]
    keywords = [word for mark in marks if last_name(mark.func) == "scene_test" for word in mark.keywords]
    runtime = next((constants.value_of(word.value) for word in keywords if word.arg == "runtime"), None)
    members = constants.assigned_in(definition.body)
    match members.get("CALLABLE"):
        case {"orchestration": {"source": str() | Path(), "function_name": str()} as host, "incores": [_, *_] as cores}:
            if not isinstance(runtime, str) or not all(map(_is_kernel, cores)):
                return None
        case _:
            return None

    cases = [case for case in members.get("CASES") or [] if isinstance(case, dict)]
    platforms = {str(platform) for case in cases for platform in case.get("platforms") or []}
    platform = "a5" if tree.architecture is A950 else "a2a3"
    repository = next((up for up in path.parents if (up / "simpler_setup").is_dir()), tree.root)
    sources = repository / "src" / platform
    folders = [sources / "runtime" / runtime / name for name in _RUNTIME_FOLDERS]
    folders += [sources / "platform" / "include", *(repository / name for name in _SHARED_FOLDERS)]

    def unit_of(entry: dict[str, Any]) -> Unit:
        source = Path(os.path.normpath(path.parent / entry["source"]))
        own = [path.parent / folder for folder in entry.get("extra_include_dirs") or [] if folder]
        include_dirs = (tree.relative(folder) for folder in (*own, *folders) if folder.is_dir())
        return Unit(tree.relative(source), tuple(include_dirs), auto_sync=False)

    ending = f'#include "ascend_emu_host/scene_runtime.h"\nASCEND_EMU_ORCHESTRATION({host["function_name"]})\n'
    name = snake_case(definition.name.removeprefix("Test"))
    return Operator(
        name=name,
        project=tree.root,
        folder=tree.relative(path.parent),
        aliases=(name, definition.name),
        torch_names=(SCENE,),
        kernels=_kernel_units(cores, [unit_of(entry) for entry in cores], platform),
        hosts=(replace(unit_of(host), ending=ending),),
        registrations=(),
        entry=KernelEntry.TASK,
        caller=Caller.PROGRAM,
        default_test=SceneTest(tree.relative(path), definition.name, platform, tree.relative(repository)),
        notes=(_NOTE,),
        is_only_for_950=bool(platforms) and all(one.startswith("a5") for one in platforms),
    )


def _is_kernel(entry: Any) -> bool:
    match entry:
        case {"func_id": int(), "source": str() | Path(), "core_type": "aic" | "aiv"}:
            return True
    return False


def _kernel_units(entries: Sequence[dict[str, Any]], units: list[Unit], platform: str) -> tuple[Unit, ...]:
    """Returns one unit for each file and kind of core. Several ids may name it."""
    chip = "dav-c310" if platform == "a5" else "dav-c220"
    # On A2, simpler's way of starting a kernel leaves the register with the lane at 0.
    defines = ("MEMORY_BASE",) if platform == "a5" else ("MEMORY_BASE", "ASCEND_EMU_LANES_UNTOLD")
    endings: dict[Unit, str] = {}
    for entry, unit in zip(entries, units, strict=True):
        compiled = replace(
            unit, defines=defines, device_arch=f"{chip}-{'cube' if entry['core_type'] == 'aic' else 'vec'}"
        )
        opening = endings.get(compiled, '#include "ascend_emu/tasks.h"\n')
        endings[compiled] = f"{opening}ASCEND_EMU_TASK_FUNCTION({entry['func_id']})\n"
    return tuple(replace(unit, ending=ending) for unit, ending in endings.items())


LAYOUT = Layout(
    order=5, known_by=say("a scene test of simpler"), operators_in=operators_in, operators_in_file=operators_in_file
)
