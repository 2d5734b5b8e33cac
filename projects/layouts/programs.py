"""Standalone programs on the ACL runtime, with a script that makes their data and one that checks their output."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.operator import Operator, Scripts
from ..cmake.project import CMakeProject
from .instructions import Instructions, Step
from .tree import SOURCE_SUFFIXES, Tree

# Stands for the program as an operator of torch; see cpu/programs.py.
PROGRAM = "run_program"
_INSTRUCTIONS = ("run.sh", "README.md", "README_en.md")


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    own = [path for path in tree.files[folder] if path.suffix in SOURCE_SUFFIXES]
    if not any("main" in tree.functions_in(path) for path in tree.having(own, b"main(", b"main (")):
        return []
    variables = dict(tree.variables)
    texts = [Instructions.read(tree.read(folder / name).decode(errors="replace"), variables) for name in _INSTRUCTIONS]
    configured = next((text.cmake for text in texts if text.cmake), {})
    cmake = CMakeProject(folder, tree.soc, {**configured, **tree.variables})
    # A program in a subfolder is one of its own.
    targets = [t for t in cmake.targets.values() if t.folder == folder or t.declaration != "add_executable"]
    built = [path for target in targets for path in target.own.sources if path.suffix in SOURCE_SUFFIXES]
    files = [path for path in dict.fromkeys(built) if path.is_file()]
    files = files if tree.having(files, b"__global__") and tree.having(files, b"main") else own
    if not (kernels := tree.having(files, b"__global__", b"<<<")):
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
        layout="program",
        scripts=_scripts(tree, folder, texts, cmake.targets),
    )
    return [operator]


def _scripts(tree: Tree, folder: Path, texts: Sequence[Instructions], programs: Collection[str]) -> Scripts:
    """Gives every run that run.sh makes of its first build. A README shows alternatives, so only its first counts."""
    files = [path for path in (*tree.files[folder], *tree.files.get(folder / "scripts", [])) if path.suffix == ".py"]
    makers = {path.name: tree.relative(path) for path in files if path.name.startswith("gen")}
    checkers = {path.name: tree.relative(path) for path in files if path.name.startswith("verif")}
    steps = [step for text in texts for step in text.steps]
    program = next((step for step in steps if step.name in programs), Step("", ()))
    usual = Scripts(_first_use(makers, steps), program.arguments, _first_use(checkers, steps))
    source = next((text for text in texts if program in text.steps), Instructions())

    runs: list[Scripts] = []
    generate = usual.generate
    for step in source.steps[: source.first_build]:
        if step.name in makers:
            generate = (makers[step.name], *step.arguments)
        elif step.name == program.name:
            runs.append(Scripts(generate, step.arguments, ()))
        elif step.name in checkers and runs:
            check, run = (checkers[step.name], *step.arguments), runs[-1]
            runs[-1] = replace(run, more_checks=(*run.more_checks, check)) if run.verify else replace(run, verify=check)
    runs = [replace(run, verify=run.verify or usual.verify) for run in (runs if source is texts[0] else runs[:1])]
    first, *later = dict.fromkeys(runs or [usual])
    return replace(first, later=tuple(later))


def _first_use(scripts: dict[str, str], steps: Sequence[Step]) -> tuple[str, ...]:
    for step in steps:
        if step.name in scripts:
            return (scripts[step.name], *step.arguments)
    return tuple(sorted(scripts.values())[:1])
