"""Finds what a unit reads and defines. The preprocessor is asked, with everything outside the project left unread."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ....core.chips import Architecture
from ....core.operator import ExtraHeaders, Unit
from ....instrument.cpp.launches import launches_in
from ....instrument.cpp.syntax import parse
from ....instrument.probes import MACRO
from ....projects.folders import is_for_another_chip
from ..runtime import Runtime
from ..stand_ins import kernel_headers
from .header_search import HeaderSearch

# The include folder of the headers that we write. It lies this deep so that their names can climb out of it.
FORWARDING = "a/b/c/d/e"
_TORCH_HEADERS = ("torch", "ATen/", "c10/", "pybind11/", "pytorch_npu_helper")
_LAUNCH_HEADER = re.compile(r"aclrtlaunch_(\w+)\.h")
_INCLUDE = re.compile(rb"^[ \t]*#\s*include\s*[<\"]([^>\"\n]+)[>\"]", re.MULTILINE)
# These macros differ by call or by kind of core, so a file that asks for them may read any of its includes.
_ASKS_ABOUT_THE_CALL = re.compile(rb"^[ \t]*#\s*(?:el)?if[^\n]*(?:DTYPE_|FORMAT_|TILING_KEY_VAR|__DAV_)", re.MULTILINE)
# The name of a header that can be made inside an empty folder: it neither is absolute nor climbs out.
_PLAIN_HEADER_NAME = re.compile(r"\w[\w/]*(\.\w+)?")
_KERNEL_WORDS = re.compile(rb"__aicore__|\bAscendC\b|kernel_operator\.h")
_HOST_WORDS = re.compile(rb"\b(?:gert|ge|at|torch|c10_npu|at_npu|optiling)::|\bnamespace (?:gert|ge|optiling)\b")


@dataclass(frozen=True)
class Scan:
    """What one unit reads."""

    files: tuple[str, ...]  # those of the project, and of the folders given with -I
    outside: tuple[str, ...]  # the other headers that it names
    launched_kernels: tuple[str, ...] = ()  # those that it launches by name, each through a generated header
    found: Mapping[str, str] = field(default_factory=dict)  # the files that had to be searched for, by their names
    first: tuple[str, ...] = ()  # those of --include that are for its side

    @property
    def needs_torch(self) -> bool:
        return any(name.startswith(_TORCH_HEADERS) for name in self.outside)


def own_flags(unit: Unit) -> list[str]:
    """Returns the flags that the project's own build gives the unit."""
    return [*(f"-I{folder}" for folder in unit.include_dirs), *(f"-D{define}" for define in unit.defines)]


def forwarding_path(name: str) -> str | None:
    """Returns where a header of ours must lie to be found by this name, or None if it cannot be."""
    path = os.path.normpath(os.path.join(FORWARDING, name))
    return None if path.startswith(("/", "..")) else path


class Scanner:
    """Runs the preprocessor in the project itself, where it only reads."""

    def __init__(self, runtime: Runtime, project: Path, extra: ExtraHeaders, architecture: Architecture) -> None:
        self._runtime = runtime
        self._project = project
        self._extra = extra
        self._architecture = architecture
        self._search = HeaderSearch(project, architecture)
        self._ours = {*runtime.stand_ins.toolkit, *runtime.stand_ins.library, *kernel_headers()}

    def scan(self, unit: Unit, device_macros: Sequence[str] = ()) -> Scan:
        """Returns what the unit reads, with its probes on or off. A kernel has the device compiler's `-D` flags."""
        data = (self._project / unit.path).read_bytes()
        first = tuple(path for path in self._extra.first if self._is_read_first(path, bool(device_macros)))
        found: dict[str, str] = {}
        while True:
            files, outside = self._reads(unit, first, found, device_macros)
            unknown = sorted(outside - self._ours - found.keys())
            searched = {name: path for name in unknown if (path := self._search_for(name, unit))}
            if not searched:
                break
            found |= searched
        launched = () if unit.container else _launched_kernels(unit.path, data, outside)
        return Scan(tuple(sorted(files)), tuple(sorted(outside)), launched, found, first)

    def entry_names(self, unit: Unit, macros: Sequence[str]) -> set[str]:
        """Returns the kernels that the unit defines.

        Each header from outside the project is replaced by an empty one. Without ours, `__global__` survives
        preprocessing, and marks each entry.
        """
        with tempfile.TemporaryDirectory(dir=self._runtime.scratch) as empty:
            for name in self._preprocess(unit, ["-M", "-MG", *macros])[1].split()[1:]:
                if _PLAIN_HEADER_NAME.fullmatch(name) and not (self._project / name).exists():
                    Path(empty, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(empty, name).touch()
            _, text = self._preprocess(unit, ["-E", "-P", "-idirafter", empty, *macros])
        signatures = [part.partition("{")[0] + "{}" for part in text.split("__global__")[1:]]
        root = parse(unit.path, os.fsencode("\n".join(signatures))).root
        return {node["declarator"].name for node in root.find("function_definition")}

    def _is_read_first(self, path: str, is_kernel: bool) -> bool:
        """Tells whether a header of --include is for this side. One that asks which side it is on is for both."""
        data = (self._project / path).read_bytes()
        if b"__CCE_AICORE__" in data or b"__NPU_ARCH__" in data:
            return True
        if _KERNEL_WORDS.search(data):
            return is_kernel
        return not (is_kernel and _HOST_WORDS.search(data))

    def _reads(
        self, unit: Unit, first: Sequence[str], found: Mapping[str, str], macros: Sequence[str]
    ) -> tuple[set[str], set[str]]:
        """Returns the files that the unit reads, and the names of the headers that are not among them."""
        if unit.container:
            names = parse(unit.path, unit.code_in((self._project / unit.path).read_bytes())).includes
            resolved = {name: self._resolve(name, unit.path, unit, {}, beside=False) for name in names}
            files, outside = self._named_by(unit, {*first, *filter(None, resolved.values())}, {}, lambda data: True)
            return files | {unit.path}, outside | {name for name, path in resolved.items() if path is None}

        with tempfile.TemporaryDirectory(dir=self._runtime.scratch) as temporary:
            Path(temporary, FORWARDING).mkdir(parents=True)
            for name, path in found.items():
                forwarding = Path(temporary, forwarding_path(name) or "")
                forwarding.parent.mkdir(parents=True, exist_ok=True)
                forwarding.write_bytes(os.fsencode(f'#include "{self._project / path}"\n'))
            listing = ["-M", "-MG", "-MT", "unit", f"-I{temporary}/{FORWARDING}", *macros]
            listing += [word for path in first for word in ("-include", path)]
            _, with_probes = self._preprocess(unit, [*listing, f"-D{MACRO}"])
            has_failed, without_probes = self._preprocess(unit, listing)
        files, outside = {unit.path, *first}, set()
        for name in paths_in_make_rules(with_probes + without_probes):
            if name.startswith(f"{self._runtime.shadows}/"):
                outside.add(os.path.relpath(name, self._runtime.shadows))
            elif name == "unit:" or name.startswith(f"{temporary}/"):
                continue
            elif (self._project / name).is_file():
                files.add(os.path.relpath(self._project / name, self._project))
            else:
                outside.add(name)
        # If a condition needed a macro from outside, the preprocessor has failed, and any include may be read.
        is_open = (lambda data: True) if has_failed else _ASKS_ABOUT_THE_CALL.search
        more_files, more_outside = self._named_by(unit, files, found, is_open)
        return more_files, outside | more_outside

    def _named_by(
        self, unit: Unit, files: set[str], found: Mapping[str, str], is_open: Callable[[bytes], object]
    ) -> tuple[set[str], set[str]]:
        """Adds all that the open files include, under any condition, but for the files of another chip."""
        waiting = [path for path in sorted(files) if is_open((self._project / path).read_bytes())]
        files, outside = set(files), set()
        while waiting:
            including = waiting.pop()
            for name in map(os.fsdecode, _INCLUDE.findall((self._project / including).read_bytes())):
                if is_for_another_chip(Path(name), self._architecture):
                    continue
                path = self._resolve(name, including, unit, found)
                if path is None:
                    outside.add(name)
                elif path not in files:
                    files.add(path)
                    waiting.append(path)
        return files, outside

    def _resolve(
        self, name: str, including: str, unit: Unit, found: Mapping[str, str], beside: bool = True
    ) -> str | None:
        """Returns the file that g++ would take for this name, unless that is none of the user's."""
        folders = [os.path.dirname(including), *unit.include_dirs] if beside else []
        if name not in self._runtime.stand_ins.toolkit:
            folders += self._extra.folders
        paths = (os.path.relpath(self._project / folder / name, self._project) for folder in folders)
        return next((path for path in paths if (self._project / path).is_file()), found.get(name))

    def _search_for(self, name: str, unit: Unit) -> str | None:
        """Searches the project for a header, unless it is torch's or the system's."""
        if unit.container or name.startswith(_TORCH_HEADERS) or not forwarding_path(name):
            return None
        path = self._search.find(name, unit.path)
        if path is None:
            return None
        is_missing, _, _ = self._runtime.compile(
            ["-E", "-include", name, "-x", "c++", os.devnull], self._runtime.scratch
        )
        return path if is_missing else None

    def _preprocess(self, unit: Unit, arguments: Iterable[str]) -> tuple[int, str]:
        """Returns the preprocessor's exit status and its output."""
        folders = [f"-I{folder}" for folder in (self._runtime.shadows, *self._extra.folders)]
        command = ["-nostdinc", *own_flags(unit), *arguments, *folders, "-idirafter", ".", "-x", "c++", unit.path]
        return self._runtime.compile(command, cwd=self._project)[:2]


def paths_in_make_rules(rules: str) -> list[str]:
    """Returns the words of the rules that g++ writes for make, as paths without make's escapes."""
    words = re.findall(r"(?:\\.|[^\s\\])+", rules.replace("\\\n", " "))
    return [os.path.normpath(re.sub(r"\\(.)", r"\1", word).replace("$$", "$")) for word in words]


def _launched_kernels(path: str, data: bytes, included: Iterable[str]) -> tuple[str, ...]:
    """Returns the kernels whose launch header the file includes, and those that it launches by name without one."""
    names = {match[1] for name in included if (match := _LAUNCH_HEADER.fullmatch(name))}
    for launch in launches_in(parse(path, data).root):
        if not launch.has_chevrons and launch.kernel.isidentifier():
            names.add(launch.kernel)
    return tuple(sorted(names))
