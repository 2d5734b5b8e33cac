"""A project's files, as the layouts read them."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from ...core.operator import Unit
from ...instrument.cpp.syntax import SourceFile, parse
from ..cmake.project import CMakeProject

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".asc")
HEADER_SUFFIXES = (".h", ".hpp")
_SKIPPED = frozenset({"__pycache__", "node_modules", "build", "build_out", "dist", "third_party", "site-packages"})
_MOST_FOLDERS = 50_000
_OPENINGS = (b"TORCH_LIBRARY", b"PYBIND11_MODULE")
# The name in the vendor's sample, which generated bindings keep.
_USUAL_MODULE = "custom_ops_lib"


@dataclass(frozen=True)
class Binding:
    """An `m.impl` or `m.def`: an operator's name in Python, and the C++ names that its implementation mentions."""

    name: str
    mentions: frozenset[str]
    file: Path


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def loosely(name: str) -> str:
    """Tools disagree on where the underscores go in names such as Conv3D."""
    return name.lower().replace("_", "")


def sources_in(folder: Path, recursive: bool = True) -> list[Path]:
    found = folder.glob("**/*" if recursive else "*")
    return sorted(path for path in found if path.suffix in SOURCE_SUFFIXES and path.is_file())


def bindings_in(file: SourceFile, path: Path) -> list[Binding]:
    found = []
    for call in file.root.calls():
        strings = call.arguments[0].find("string_literal") if call.arguments else []
        if call.name in ("impl", "def") and call.receiver and strings:
            name = strings[0].text.strip('"').partition("(")[0].partition(".")[0].rpartition("::")[2].strip()
            mentions = {node.text for argument in call.arguments[1:] for node in argument.find("identifier")}
            found.append(Binding(name, frozenset(mentions), path))
    return found


def module_in(file: SourceFile) -> str:
    heads = (node["declarator"] for node in file.root.find("function_definition") if "declarator" in node.fields)
    named = [head["parameters"].children[0].text for head in heads if head.name == "PYBIND11_MODULE"]
    return _USUAL_MODULE if named in ([], ["TORCH_EXTENSION_NAME"]) else named[0]


class Tree:
    def __init__(self, root: Path, soc: str, variables: Mapping[str, str]) -> None:
        self.root, self.soc, self.variables = root, soc, variables
        self.cmake = CMakeProject(root, soc, variables)
        self.read = cache(self._read)

    @cached_property
    def files(self) -> dict[Path, list[Path]]:
        """By folder, outer folders first."""
        found: dict[Path, list[Path]] = {}
        for folder, subfolders, names in os.walk(self.root):
            is_environment = "pyvenv.cfg" in names or "conda-meta" in subfolders
            wanted = [name for name in subfolders if name not in _SKIPPED and not name.startswith(".")]
            subfolders[:] = [] if is_environment or len(found) > _MOST_FOLDERS else sorted(wanted)
            found[Path(folder)] = [Path(folder, name) for name in sorted(names)]
        return found

    def code_under(self, top: Path, suffixes: tuple[str, ...] = SOURCE_SUFFIXES) -> list[Path]:
        inside = str(top) + os.sep
        folders = (files for folder, files in self.files.items() if folder == top or str(folder).startswith(inside))
        return [path for files in folders for path in files if path.suffix in suffixes]

    @staticmethod
    def _read(path: Path) -> bytes:
        try:
            return path.read_bytes()
        except OSError:
            return b""

    def having(self, paths: Iterable[Path], *words: bytes) -> list[Path]:
        """A quick sieve before anything is parsed."""
        return [path for path in paths if any(word in self.read(path) for word in words)]

    def parse(self, path: Path) -> SourceFile:
        return parse(self.relative(path), self.read(path))

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def bindings(self, paths: Iterable[Path]) -> list[Binding]:
        files = self.having(paths, *_OPENINGS, b"module&", b"module &", b"module_&", b"module_ &")
        return [binding for path in files for binding in bindings_in(self.parse(path), path)]

    def declaring(self, bindings: Iterable[Binding]) -> list[Path]:
        """Their files and, for an `m.def` in a helper function, the nearest file whose module calls that helper."""
        files = {binding.file for binding in bindings}
        for path in files.difference(self.having(files, *_OPENINGS)):
            helpers = self.functions_in(path).keys()
            nearby = (other for top in path.parents if top in self.files for other in self.code_under(top))
            modules = (other for other in nearby if b"PYBIND11_MODULE" in self.read(other))
            callers = (other for other in modules if helpers & self.functions_in(other).get("PYBIND11_MODULE", set()))
            files.update(islice(callers, 1))
        return sorted(files)

    def functions_in(self, path: Path) -> dict[str, set[str]]:
        """Each with the names that it mentions."""
        found: dict[str, set[str]] = {}
        for node in self.parse(path).root.find("function_definition"):
            name = node["declarator"].name if "declarator" in node.fields else ""
            found.setdefault(name, set()).update(inner.text for inner in node.find("identifier", "type_identifier"))
        return found

    def module_of(self, files: Iterable[Path]) -> str:
        """The name in PYBIND11_MODULE or, for TORCH_EXTENSION_NAME, that of the extension in the nearest setup.py."""
        for path in self.having(files, b"PYBIND11_MODULE"):
            if (name := module_in(self.parse(path))) != _USUAL_MODULE:
                return name
            scripts = b"".join(self.read(folder / "setup.py") for folder in path.parents if folder in self.files)
            named = re.search(rb"Extension\(\s*(?:name\s*=\s*)?[\"'](?:\w+\.)*(\w+)[\"']", scripts)
            return named[1].decode() if named else name
        return ""

    def unit(self, path: Path, folders: Iterable[Path] = (), cmake: CMakeProject | None = None) -> Unit:
        """`folders` are searched for headers after those that the build names, and the customary ones."""
        flags = (cmake or self.cmake).flags_for(path)
        customary = [self.root / "csrc" / "utils", self.root / "csrc", self.root / "include", *folders]
        inside = [d for d in (*flags.include_dirs, *customary) if d.is_dir() and self.root in (d, *d.parents)]
        return Unit(
            self.relative(path),
            tuple(dict.fromkeys(map(self.relative, inside))),
            tuple(flags.defines),
            auto_sync="--cce-auto-sync=off" not in flags.options,
        )

    def libraries(self) -> tuple[str, ...]:
        return tuple(f"lib{target}.so" for target in self.cmake.targets)
