"""Standalone programs on the ACL runtime, with a script that makes their data and one that checks their output."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from ...core.operator import Operator, Scripts
from ..cmake.project import CMakeProject
from .tree import SOURCE_SUFFIXES, Tree

# Stands for the program as an operator of torch; see cpu/programs.py.
PROGRAM = "run_program"
_INSTRUCTIONS = ("run.sh", "README.md", "README_en.md")


@dataclass
class _Instructions:
    """The commands that a folder's run.sh or README gives. They are read, and never run by a shell."""

    variables: dict[str, str]
    cmake: dict[str, str] = field(default_factory=dict)
    arguments: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by the name of a script or program

    def read(self, text: str) -> None:
        for written in _commands(text):
            first, *rest = (Template(word).safe_substitute(self.variables) for word in written)
            name, equals, value = first.partition("=")
            if equals and name.isidentifier() and not rest:
                self.variables.setdefault(name, value)
            elif any("$" in word for word in rest):
                continue
            elif first == "cmake" and not self.cmake:
                self.cmake = dict(word[2:].split("=", 1) for word in rest if word.startswith("-D") and "=" in word)
            elif first.startswith("python") and rest:
                self.arguments.setdefault(Path(rest[0]).name, tuple(rest[1:]))
            elif first.startswith("./"):
                self.arguments.setdefault(Path(first).name, tuple(rest))


def _commands(text: str) -> Iterator[list[str]]:
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|>")
        lexer.whitespace_split, words = True, []
        try:
            for word in (*lexer, ";"):
                if word.strip(";&|>"):
                    words.append(word)
                elif words:
                    yield words
                    words = []
        except ValueError:
            continue  # prose, with an apostrophe


def operators_in(tree: Tree, folder: Path) -> list[Operator]:
    own = [path for path in tree.files[folder] if path.suffix in SOURCE_SUFFIXES]
    if not any("main" in tree.functions_in(path) for path in tree.having(own, b"main(", b"main (")):
        return []
    instructions = _Instructions(dict(tree.variables))
    for name in _INSTRUCTIONS:
        instructions.read(tree.read(folder / name).decode(errors="replace"))
    cmake = CMakeProject(folder, tree.soc, {**instructions.cmake, **tree.variables})
    # A program in a subfolder is one of its own.
    targets = [t for t in cmake.targets.values() if t.folder == folder or t.declaration != "add_executable"]
    built = [path for target in targets for path in target.own.sources if path.suffix in SOURCE_SUFFIXES]
    files = [path for path in dict.fromkeys(built) if path.is_file()]
    files = files if tree.having(files, b"__global__") and tree.having(files, b"main") else own
    if not (kernels := tree.having(files, b"__global__", b"<<<")):
        return []
    units = {path: tree.unit(path, [folder], cmake) for path in files}
    programs = (instructions.arguments[name] for name in cmake.targets if name in instructions.arguments)
    scripts = Scripts(
        _script(tree, folder, instructions, "gen"), next(programs, ()), _script(tree, folder, instructions, "verif")
    )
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
        scripts=scripts,
    )
    return [operator]


def _script(tree: Tree, folder: Path, instructions: _Instructions, purpose: str) -> tuple[str, ...]:
    files = [*tree.files.get(folder / "scripts", []), *tree.files[folder]]
    found = [path for path in files if path.suffix == ".py" and path.name.startswith(purpose)]
    chosen = min(found, key=lambda path: path.name not in instructions.arguments, default=None)
    return (tree.relative(chosen), *instructions.arguments.get(chosen.name, ())) if chosen else ()
