"""A project's files, as the layouts read them."""

import os
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path

from ..core.operator import Unit
from ..instrument.cpp.syntax import SourceFile, parse
from .cmake.project import CMakeProject
from .folders import SOURCE_SUFFIXES

_SKIPPED = frozenset({"__pycache__", "node_modules", "build", "build_out", "dist", "third_party", "site-packages"})
# Far more than any project has. It ends the walk when the root is a home folder, or `/`.
_MOST_FOLDERS = 50_000


class Tree:
    """The files under a project's root, each read once, and what its CMake files say of them."""

    def __init__(self, root: Path, soc: str, variables: Mapping[str, str]) -> None:
        self.root = root
        self.soc = soc
        self.variables = variables
        self.cmake = CMakeProject(root, soc, variables)
        self.read = cache(_read_or_nothing)

    @cached_property
    def files(self) -> dict[Path, list[Path]]:
        """The files of each folder, outer folders first. Builds, environments and hidden folders are not entered."""
        found: dict[Path, list[Path]] = {}
        for folder, subfolders, names in os.walk(self.root):
            is_environment = "pyvenv.cfg" in names or "conda-meta" in subfolders
            if is_environment or len(found) > _MOST_FOLDERS:
                subfolders.clear()
            subfolders[:] = sorted(name for name in subfolders if name not in _SKIPPED and not name.startswith("."))
            found[Path(folder)] = [Path(folder, name) for name in sorted(names)]
        return found

    def code_in(self, folder: Path) -> list[Path]:
        """Returns the sources that lie directly in this folder."""
        return [path for path in self.files.get(folder, []) if path.suffix in SOURCE_SUFFIXES]

    def code_under(self, top: Path, suffixes: tuple[str, ...] = SOURCE_SUFFIXES) -> list[Path]:
        """Returns the files with these suffixes, at any depth."""
        inside = str(top) + os.sep
        found = []
        for folder, files in self.files.items():
            if folder == top or str(folder).startswith(inside):
                found += [path for path in files if path.suffix in suffixes]
        return found

    def containing(self, paths: Iterable[Path], *words: bytes) -> list[Path]:
        """Returns the files that contain any of the words. This spares most files from being parsed."""
        return [path for path in paths if any(word in self.read(path) for word in words)]

    def parse(self, path: Path) -> SourceFile:
        return parse(self.relative(path), self.read(path))

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def functions_in(self, path: Path) -> dict[str, set[str]]:
        """Returns the functions that the file defines, each with the names that it mentions."""
        found: dict[str, set[str]] = {}
        for node in self.parse(path).root.find("function_definition"):
            name = node["declarator"].name if "declarator" in node.fields else ""
            found.setdefault(name, set()).update(inner.text for inner in node.find("identifier", "type_identifier"))
        return found

    def called_by(self, callers: list[Path], candidates: list[Path]) -> list[Path]:
        """Returns the candidates that define a function which one of the callers calls."""
        called = {call.name for caller in callers for call in self.parse(caller).root.calls()}
        return [path for path in candidates if not called.isdisjoint(self.functions_in(path))]

    def unit(self, path: Path, folders: Iterable[Path] = (), cmake: CMakeProject | None = None) -> Unit:
        """Returns the file as a translation unit, with the flags of its CMake target.

        `folders` are searched for headers after those that the build names, and after the customary ones.
        """
        flags = (cmake or self.cmake).flags_for(path)
        customary = [self.root / "csrc" / "utils", self.root / "csrc", self.root / "include"]
        searched = [*flags.include_dirs, *customary, *folders]
        inside = [folder for folder in searched if folder.is_dir() and folder.is_relative_to(self.root)]
        return Unit(
            self.relative(path),
            include_dirs=tuple(dict.fromkeys(map(self.relative, inside))),
            defines=tuple(flags.defines),
            auto_sync="--cce-auto-sync=off" not in flags.options,
        )

    def libraries(self) -> tuple[str, ...]:
        """Returns the file names of the libraries that the project's own build may make."""
        return tuple(f"lib{target}.so" for target in self.cmake.targets)


def _read_or_nothing(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
