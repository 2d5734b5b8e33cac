"""Standalone programs on the ACL runtime, with a script that makes their data and one that checks their output."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.messages import say
from ...core.operator import PROGRAM, Caller, KernelEntry, Operator, Scripts
from ...core.text import decode
from ..cmake.project import CMakeProject
from ..folders import SOURCE_SUFFIXES
from ..instructions import RunInstructions, ShellCommand, read_instructions
from ..layout import Layout
from ..tree import Tree

_RUN_SCRIPT = "run.sh"
_READMES = ("README.md", "README_en.md")


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    """Returns the folder's program, if it has a `main` and a kernel."""
    own = tree.code_in(folder)
    if not any("main" in tree.functions_in(path) for path in tree.containing(own, b"main(", b"main (")):
        return []
    variables = dict(tree.variables)
    documents = [read_instructions(decode(tree.read(folder / name)), variables) for name in (_RUN_SCRIPT, *_READMES)]
    configured = next((document.cmake_variables for document in documents if document.cmake_variables), {})
    cmake = CMakeProject(folder, tree.soc, {**configured, **tree.variables})

    files = _built_sources(cmake, folder)
    if not (tree.containing(files, b"__global__") and tree.containing(files, b"main")):
        files = own
    kernels = tree.containing(files, b"__global__", b"<<<")
    if not kernels:
        return []
    units = {path: tree.unit(path, [folder], cmake) for path in files}
    operator = Operator(
        name=folder.name,
        project=tree.root,
        folder=tree.relative(folder),
        aliases=tuple(path.stem for path in kernels),
        torch_names=(PROGRAM,),
        kernels=tuple(units[path] for path in kernels),
        hosts=tuple(units[path] for path in files if path not in kernels),
        registrations=(),
        entry=KernelEntry.DIRECT,
        caller=Caller.PROGRAM,
        default_test=_find_scripts(tree, folder, documents, programs=cmake.targets),
    )
    return [operator]


def _built_sources(cmake: CMakeProject, folder: Path) -> list[Path]:
    """Returns the sources of the folder's programs and of all libraries. A program in a subfolder is one of its own."""
    sources = []
    for target in cmake.targets.values():
        if target.folder == folder or target.declaration != "add_executable":
            sources += [path for path in target.own.sources if path.suffix in SOURCE_SUFFIXES]
    return [path for path in dict.fromkeys(sources) if path.is_file()]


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
