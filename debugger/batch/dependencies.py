"""The files that an operator's verdict may depend on, so that a resumed run never keeps a stale one.

Tests can read anything, so the doubt goes against resuming. Every file of the project counts, except for logs, notes,
and those in another operator's folder that nothing of this operator names. Outside the project, what its code
includes, imports or names by a path counts too.
"""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import site
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ...backends.runner.cache import cache_folder, digest
from ...core.operator import Operator
from ...projects.dependents import Includes
from ..files.output import OUTPUT_FOLDER

_PASSED_OVER = {OUTPUT_FOLDER, ".git", ".hg", ".svn", "__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache"}
_PROSE = (".log", ".out", ".md", ".swp")
_SCRIPTS = (".py", ".sh")
_VARIABLES = ("CXX", "CPATH", "CPLUS_INCLUDE_PATH", "PYTHONPATH", "PYTEST_ADDOPTS", "PYTEST_PLUGINS")
# These differ from one run of a command to the next, and mean nothing.
_SHELL_VARIABLES = {"_", "PWD", "OLDPWD"}
_NOT_FILES = ("/dev", "/proc", "/sys")
# A larger file is known by its size and times, since reading it would take longer than many a verdict.
_LARGEST_READ = 16 << 20
# A string such as "/data" may name far more than any test reads.
_MOST_OUTSIDE_FILES = 10_000
_IMPORT = re.compile(r"^\s*(?:from\s+(\w+)|import\s+([\w., ]+))", re.MULTILINE)
_STRING = re.compile(r"""["']([^"'\n\0]{2,250})["']""")

_Stamp = tuple[int, int, int] | None  # a file's size and its times of change, or None if it is not there


class Dependencies:
    """Finds each operator's files, and notices when they change."""

    def __init__(self, root: Path, operators: Sequence[Operator]) -> None:
        self._root = root
        self._stamps: dict[Path, _Stamp] = {}
        self._content = functools.cache(self._read_content)
        self._named_in = functools.cache(self._read_names)
        self._outside = functools.cache(self._list_outside)
        self._includes = Includes()
        places = {root / operator.place for operator in operators} - {root}
        self._by_place: dict[Path | None, list[Path]] = defaultdict(list)
        self._by_word: dict[str, list[Path]] = defaultdict(list)  # a file's own name, or that of its operator's place
        for path in _files_under(root):
            place = next((place for place in (path, *path.parents) if place in places), None)
            self._by_place[place].append(path)
            for word in {path.stem, (place or path).stem}:
                self._by_word[word].append(path)

    def files(self, operator: Operator, given: Iterable[Path]) -> set[Path]:
        """Returns the operator's files. `given` are the tests and references that it uses, wherever they are."""
        own = self._root / operator.place
        near = (path for place in (None, own, *own.parents) for path in self._by_place.get(place, ()))
        waiting = [path for path in near if path.suffix not in _PROSE or path.name == "design.md"]
        for path in given:
            waiting += self._outside(path) or [path]
        found: set[Path] = set()
        words: set[str] = set()
        while waiting:
            if (path := waiting.pop()) in found:
                continue
            found.add(path)
            if path.suffix in _SCRIPTS:
                named, outside = self._named_in(path)
                waiting += outside
                for word in named - words:
                    waiting += self._by_word.get(word, ())
                words |= named
        return found | self._includes.files_of(operator)

    def key(self, operator: Operator, files: set[Path]) -> str:
        """Returns a digest of the files, flags, environment and packages, wherever the project lies."""
        named = set(_VARIABLES)
        for path in files:
            if path.suffix in _SCRIPTS:
                words, _ = self._named_in(path)
                named |= words
        named -= _SHELL_VARIABLES
        variables = sorted((name, value) for name, value in os.environ.items() if name in named)
        contents = sorted((self._name(path), self._content(path)) for path in files)
        flags = repr(replace(operator, project=Path())).replace(str(self._root), "")
        return digest([flags, variables, _installed(), contents])

    def have_changed(self, files: Iterable[Path]) -> bool:
        """Tells whether any was written since its key was taken."""
        return any(_stamp(path) != self._stamps[path] for path in files)

    def _name(self, path: Path) -> str:
        return str(path).removeprefix(str(self._root))

    def _read_content(self, path: Path) -> str:
        stamp = self._stamps[path] = _stamp(path)
        if stamp and stamp[0] <= _LARGEST_READ:
            with contextlib.suppress(OSError):
                return hashlib.sha256(path.read_bytes()).hexdigest()
        return repr(stamp)

    def _read_names(self, script: Path) -> tuple[frozenset[str], list[Path]]:
        """Returns the words of a script, and the files outside the project that it imports or names."""
        text = _text(script)
        strings = set(_STRING.findall(text))
        bases = dict.fromkeys((script.parent, self._root, self._root.parent))
        paths = {Path(os.path.normpath(base / os.path.expanduser(string))) for base in bases for string in strings}
        modules = {word for pair in _IMPORT.findall(text) for word in re.findall(r"\w+", " ".join(pair))}
        for folder in (script.parent, self._root.parent, *_own_module_folders()):
            paths |= {folder / f"{module}{suffix}" for module in modules for suffix in ("", ".py")}
        words = frozenset(re.findall(r"\w+", text) + re.findall(r"[\w-]+", text))
        return words, [file for path in paths for file in self._outside(path)]

    def _list_outside(self, path: Path) -> list[Path]:
        """Returns the files at or under a path, if it lies neither in nor around the project."""
        if path.is_relative_to(self._root) or self._root.is_relative_to(path) or not os.path.exists(path):
            return []
        if any(path.is_relative_to(folder) for folder in _NOT_FILES):
            return []
        return [path] if path.is_file() else list(islice(_files_under(path), _MOST_OUTSIDE_FILES))


def _files_under(top: Path) -> Iterator[Path]:
    """Lists a tree's files, but for environments, the build cache, and those that this command's output goes to."""
    seen = {cache_folder().resolve()}
    outputs = {Path(os.path.realpath(f"/proc/self/fd/{number}")) for number in (1, 2)}
    for folder, subfolders, names in os.walk(top, followlinks=True):
        real = Path(folder).resolve()
        if real in seen or "pyvenv.cfg" in names or "conda-meta" in subfolders:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(set(subfolders) - _PASSED_OVER)
        paths = (Path(folder, name) for name in sorted(names) if real / name not in outputs)
        yield from filter(os.path.isfile, paths)


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _site_folders() -> list[str]:
    """Lists the folders of installed packages, also on PYTHONPATH. Following their imports would take minutes."""
    added = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    return list(dict.fromkeys([*site.getsitepackages(), site.getusersitepackages(), *added]))


def _own_module_folders() -> list[Path]:
    """Returns where Python looks for modules that people edit in place, and that so have no version to go by."""
    installed = (os.path.dirname(os.__file__), *_site_folders())
    return [Path(entry).absolute() for entry in sys.path if entry and not entry.startswith(installed)]


def _installed() -> list[object]:
    """Returns the compiler, and the versions of Python's packages, which are in the names of their folders."""
    compiler = shutil.which(os.environ.get("CXX") or "g++")
    packages = sorted(path.name for folder in _site_folders() for path in Path(folder).glob("*-info"))
    return [sys.version, _stamp(Path(compiler)) if compiler else None, packages]
