"""A project's files, as the layouts read them."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path

from ..core.chips import find_chip
from ..core.operator import Unit
from ..instrument.cpp.syntax import SourceFile, parse
from .cmake.project import CMakeProject
from .folders import SOURCE_SUFFIXES, walk

_ARCH_OPTIONS = ("--npu-arch=", "--cce-aicore-arch=")
QUOTED_INCLUDE = re.compile(rb'^[ \t]*#\s*include\s*"([^"\n]+)"', re.MULTILINE)

_ANY_INCLUDE = re.compile(rb'^[ \t]*#\s*include\s*["<]([^">\n]+)[">]', re.MULTILINE)


class Tree:
    """The files under a project's root, each read once, and what its CMake files say of them."""

    def __init__(self, root: Path, soc: str, variables: Mapping[str, str], header_folders: Iterable[str] = ()) -> None:
        """Takes as `header_folders` those that the user has given, from the root."""
        self.root = root
        self._header_folders = [root / folder for folder in header_folders]
        self.soc = soc
        self.architecture = find_chip(soc).architecture
        self.variables = variables
        self.cmake = CMakeProject(root, soc, variables)
        self.cmake_at = cache(lambda folder: CMakeProject(folder, soc, variables))
        self.read = cache(_read_or_nothing)
        # A build may take headers from anywhere in its repository. Any others are the toolkit's or the system's.
        self._repository = next((up for up in (root, *root.parents) if (up / ".git").exists()), root)

    @cached_property
    def files(self) -> dict[Path, list[Path]]:
        """The files of each folder, outer folders first."""
        return {folder: [folder / name for name in names] for folder, names in walk(self.root)}

    def code_in(self, folder: Path) -> list[Path]:
        """Returns the sources that lie directly in this folder."""
        return [path for path in self.files.get(folder, []) if path.suffix in SOURCE_SUFFIXES]

    def code_under(self, top: Path, suffixes: tuple[str, ...] = SOURCE_SUFFIXES) -> list[Path]:
        """Returns the files with these suffixes, at any depth."""
        return [path for folder in self.folders_under(top) for path in self.files[folder] if path.suffix in suffixes]

    def folders_under(self, top: Path) -> list[Path]:
        """Returns this folder and all below it, if it is one of the project's."""
        folders = [top] if top in self.files else []
        return folders + [below for inner in self._subfolders.get(top, ()) for below in self.folders_under(inner)]

    @cached_property
    def _subfolders(self) -> dict[Path, list[Path]]:
        found: dict[Path, list[Path]] = {}
        for folder in list(self.files)[1:]:
            found.setdefault(folder.parent, []).append(folder)
        return found

    def containing(self, paths: Iterable[Path], *words: bytes) -> list[Path]:
        """Returns the files that contain any of the words. This spares most files from being parsed."""
        return [path for path in paths if any(word in self.read(path) for word in words)]

    def includes_in(self, path: Path) -> list[str]:
        """Returns the names that the file includes in quotes, under any condition."""
        return [os.fsdecode(name) for name in QUOTED_INCLUDE.findall(self.read(path))]

    def reaches(self, path: Path, folders: Iterable[Path], word: bytes) -> bool:
        """Tells whether the word is in this file, or in one that it includes through any number of others."""
        searched = [*folders, self.root / "include", *self._header_folders]
        waiting, seen = [path], {path}
        while waiting:
            including = waiting.pop()
            if word in self.read(including):
                return True
            for name in map(os.fsdecode, _ANY_INCLUDE.findall(self.read(including))):
                places = (Path(os.path.normpath(folder / name)) for folder in (including.parent, *searched))
                found = next(filter(os.path.isfile, places), None)
                if found and found not in seen:
                    seen.add(found)
                    waiting.append(found)
        return False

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
        inside = [folder for folder in searched if folder.is_dir() and folder.is_relative_to(self._repository)]
        return Unit(
            self.relative(path),
            include_dirs=tuple(dict.fromkeys(map(self.relative, inside))),
            defines=(*flags.defines, *(["__PTO_AUTO__"] if "--cce-pto-auto-enable" in flags.options else [])),
            auto_sync=_has_auto_sync(flags.options),
            device_arch=next(
                (option.partition("=")[2] for option in flags.options if option.startswith(_ARCH_OPTIONS)), ""
            ),
        )

    def libraries(self) -> tuple[str, ...]:
        """Returns the file names of the libraries that the project's own build may make."""
        return tuple(f"lib{target}.so" for target in self.cmake.targets)


def _has_auto_sync(options: list[str]) -> bool:
    """The builds of AscendC ask the compiler to insert events. One that calls it for plain CCE must do so itself."""
    if "-xcce" in options and "--cce-auto-sync" not in options:
        return False
    return "--cce-auto-sync=off" not in options


def _read_or_nothing(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
