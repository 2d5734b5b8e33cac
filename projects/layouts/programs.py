"""Standalone programs on the ACL runtime, with a script that makes their data and one that checks their output."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.messages import say
from ...core.operator import PROGRAM, Caller, KernelEntry, Operator, Scripts
from ...core.text import decode
from ..cmake.project import CMakeProject, chip_variables
from ..folders import SOURCE_SUFFIXES, starts_a_cmake_project, top_of_build
from ..instructions import RunInstructions, ShellCommand, read_instructions
from ..layout import Layout
from ..tree import Tree

_RUN_SCRIPT = "run.sh"
_GTEST = b"gtest/gtest.h"
_CMAKE_FILE = "CMakeLists.txt"
_SOURCE_FOLDERS = ("src", "source")
# These name the language or the content, and the folder above names the operator.
_GENERIC_FOLDERS = ("ascendc", "ascend_c", "src")
_READMES = ("README.md", "README_en.md")


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """Returns the programs with a kernel that the folder holds, or that its CMake file builds from a folder below."""
    has_build = (folder / _CMAKE_FILE).is_file()
    if (
        folder != tree.root
        and folder.name in _SOURCE_FOLDERS
        and not has_build
        and (folder.parent / _CMAKE_FILE).is_file()
    ):
        return []
    own = tree.code_in(folder)
    if has_build:
        own += [path for name in _SOURCE_FOLDERS for path in tree.code_in(folder / name)]
    mains = [path for path in tree.containing(own, b"main(", b"main (") if "main" in tree.functions_in(path)]
    gtests = tree.containing(tree.containing(own, _GTEST), b"TEST(", b"TEST_F(")
    mains += gtests
    if not mains:
        return []
    variables = dict(tree.variables)
    documents = [read_instructions(decode(tree.read(folder / name)), variables) for name in (_RUN_SCRIPT, *_READMES)]
    configured = next((document.cmake_variables for document in documents if document.cmake_variables), {})
    cmake = _build_of(tree, folder, configured)

    is_a_part = cmake is tree.cmake or cmake.root != folder
    programs = _built_programs(cmake, folder, takes_every_library=not is_a_part)
    programs = {name: files for name, files in programs.items() if _kernel_files(tree, cmake, files)}
    programs = {name: files for name, files in programs.items() if tree.containing(files, b"main", _GTEST)}
    if not programs:
        beside = [path for path in own if path.parent == mains[0].parent]
        included = {path.parent / name for path in beside for name in tree.includes_in(path)}
        programs = {"": [path for path in beside if path not in included]}
    is_one_of_many = len(programs) > 1 or is_a_part
    operators = []
    for target, files in programs.items():
        kernels = tree.containing(files, b"__global__", b"<<<") or _kernel_files(tree, cmake, files)
        if not kernels:
            continue
        units = {path: tree.unit(path, [folder, path.parent], cmake) for path in files}
        home = folder.parent if folder.name in _GENERIC_FOLDERS and folder != tree.root else folder
        names = [target] if is_one_of_many else list(cmake.targets)
        if not target:  # a custom command may build it, under its folder's name
            names.append(folder.name)
        operator = Operator(
            name=target if operators else home.name,  # the first is the folder's own
            project=tree.root,
            folder=tree.relative(folder),
            aliases=tuple(dict.fromkeys(filter(None, (*(path.stem for path in kernels), target)))),
            torch_names=(PROGRAM,),
            kernels=tuple(units[path] for path in kernels),
            hosts=tuple(units[path] for path in files if path not in kernels),
            registrations=(),
            entry=KernelEntry.DIRECT,
            caller=Caller.PROGRAM,
            default_test=replace(_find_scripts(tree, folder, documents, names), is_gtest=bool(gtests)),
            notes=cmake.notes,
        )
        operators.append(operator)
    return operators


def _build_of(tree: Tree, folder: Path, configured: Mapping[str, str]) -> CMakeProject:
    """Returns the folder's own build, unless its CMake file is only a part of one further up."""
    is_a_part = folder != tree.root and not starts_a_cmake_project(folder)
    if is_a_part and any(target.folder == folder for target in tree.cmake.targets.values()):
        return tree.cmake
    top = top_of_build(folder)
    if is_a_part and tree.root in top.parents and top != folder:
        outer = tree.cmake_at(top)
        if any(target.folder == folder for target in outer.targets.values()):
            return outer
    # Its instructions may be for another chip than the one that it is to run on.
    return CMakeProject(folder, tree.soc, {**configured, **chip_variables(tree.soc), **tree.variables})


def _kernel_files(tree: Tree, cmake: CMakeProject, files: list[Path]) -> list[Path]:
    """Returns those that define a kernel, themselves or in a header, as a library of templates does for them."""
    return [path for path in files if tree.reaches(path, cmake.flags_for(path).include_dirs, b"__global__")]


def _built_programs(cmake: CMakeProject, folder: Path, takes_every_library: bool) -> dict[str, list[Path]]:
    """Returns the sources of each of the folder's programs, with those of the libraries.

    A program that a subfolder's CMake file declares is that folder's own. In a build of many folders, it gets only the
    libraries of its folder and those that it links.
    """
    programs = {}
    for name, program in cmake.targets.items():
        if program.declaration != "add_executable" or program.folder != folder:
            continue
        libraries = [
            target
            for library, target in cmake.targets.items()
            if target.declaration != "add_executable"
            and (takes_every_library or target.folder == folder or library in program.own.links)
        ]
        sources = dict.fromkeys(path for target in (*libraries, program) for path in target.own.sources)
        programs[name] = [path for path in sources if path.suffix in SOURCE_SUFFIXES and path.is_file()]
    return programs


def _find_scripts(tree: Tree, folder: Path, documents: Sequence[RunInstructions], programs: Collection[str]) -> Scripts:
    """Returns every run that run.sh makes of its first build. A README shows alternatives, so only its first counts."""
    files = [path for path in (*tree.files[folder], *tree.files.get(folder / "scripts", [])) if path.suffix == ".py"]
    generators = {path.name: tree.relative(path) for path in files if path.name.startswith("gen")}
    verifiers = {path.name: tree.relative(path) for path in files if path.name.startswith("verif")}
    commands = [command for document in documents for command in document.commands]
    start = next((command for command in commands if command.name in programs), None)
    usual = Scripts(
        generate=_first_use(generators, commands),
        arguments=start.arguments if start else (),
        verify=_first_use(verifiers, commands),
    )
    if start is None:
        return usual

    document = next(document for document in documents if start in document.commands)
    runs = _runs_in(document, start.name, generators, verifiers, usual)
    if document is not documents[0]:
        runs = runs[:1]
    first, *later = dict.fromkeys(runs or [usual])
    return replace(first, later=tuple(later))


def _runs_in(
    document: RunInstructions, program: str, generators: Mapping[str, str], verifiers: Mapping[str, str], usual: Scripts
) -> list[Scripts]:
    """Returns each run of the program, with the generator that came last before it and the checks that follow it."""
    runs: list[Scripts] = []
    generate = usual.generate
    for command in document.commands_of_first_build:
        if command.name in generators:
            generate = (generators[command.name], *command.arguments)
        elif command.name == program:
            runs.append(Scripts(generate, command.arguments, verify=()))
        elif command.name in verifiers and runs:
            check = (verifiers[command.name], *command.arguments)
            if runs[-1].verify:
                runs[-1] = replace(runs[-1], more_checks=(*runs[-1].more_checks, check))
            else:
                runs[-1] = replace(runs[-1], verify=check)
    return [replace(run, verify=run.verify or usual.verify) for run in runs]


def _first_use(scripts: Mapping[str, str], commands: Sequence[ShellCommand]) -> tuple[str, ...]:
    """Returns the first of the scripts that a command runs, with its arguments; failing that, the first by name."""
    for command in commands:
        if command.name in scripts:
            return (scripts[command.name], *command.arguments)
    return (min(scripts.values()),) if scripts else ()


LAYOUT = Layout(order=40, known_by=say("a program that launches a kernel"), operators_in=operators_in)
