"""Finds what a unit reads and defines. The preprocessor is asked, with everything outside the project left unread."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ....core.operator import Unit
from ....instrument.cpp.launches import launches_in
from ....instrument.cpp.syntax import parse
from ....instrument.probes import MACRO
from ..runtime import Runtime

_TORCH_HEADERS = ("torch", "ATen/", "c10/", "pybind11/", "pytorch_npu_helper")
_LAUNCH_HEADER = re.compile(r"aclrtlaunch_(\w+)\.h")
_ANGLE_INCLUDE = re.compile(rb"^\s*#\s*include\s*<([^>\n]+)>", re.MULTILINE)
# The name of a header that can be made inside an empty folder: it neither is absolute nor climbs out.
_PLAIN_HEADER_NAME = re.compile(r"\w[\w/]*(\.\w+)?")


@dataclass(frozen=True)
class Scan:
    """What one unit reads."""

    files: tuple[str, ...]  # those of the project
    outside: tuple[str, ...]  # the other headers that it names
    launched_kernels: tuple[str, ...] = ()  # those that it launches by name, each through a generated header

    @property
    def needs_torch(self) -> bool:
        return any(name.startswith(_TORCH_HEADERS) for name in self.outside)


def own_flags(unit: Unit) -> list[str]:
    """Returns the flags that the project's own build gives the unit."""
    return [*(f"-I{folder}" for folder in unit.include_dirs), *(f"-D{define}" for define in unit.defines)]


class Scanner:
    """Runs the preprocessor in the project itself, where it only reads."""

    def __init__(self, runtime: Runtime, project: Path) -> None:
        self._runtime = runtime
        self._project = project

    def scan(self, unit: Unit, macros: Sequence[str] = ()) -> Scan:
        """Returns what the unit reads under these `-D` flags, with its probes on or off."""
        data = (self._project / unit.path).read_bytes()
        if unit.container:
            return Scan((unit.path,), tuple(parse(unit.path, unit.code_in(data)).includes))
        list_headers = ["-MM", "-MG", "-MT", "unit", "-nostdinc"]
        with_probes = self._preprocess(unit, [*list_headers, f"-D{MACRO}", *macros])
        without_probes = self._preprocess(unit, [*list_headers, *macros])
        names = paths_in_make_rules(with_probes + without_probes)
        files = {unit.path, *(name for name in names if (self._project / name).is_file())}
        if not without_probes:  # a condition needed a macro from outside, so any header nearby may be read
            files.update(self._headers_near(unit))
        # -MM leaves out what is named in angle brackets.
        for path in files:
            names += map(os.fsdecode, _ANGLE_INCLUDE.findall((self._project / path).read_bytes()))
        outside = sorted(set(names) - files)
        return Scan(tuple(sorted(files)), tuple(outside), _launched_kernels(unit.path, data, outside))

    def entry_names(self, unit: Unit, macros: Sequence[str]) -> set[str]:
        """Returns the kernels that the unit defines.

        Each header from outside the project is replaced by an empty one. Without ours, `__global__` survives
        preprocessing, and marks each entry.
        """
        with tempfile.TemporaryDirectory(dir=self._runtime.scratch) as empty:
            for name in self._preprocess(unit, ["-M", "-MG", "-nostdinc", *macros]).split()[1:]:
                if _PLAIN_HEADER_NAME.fullmatch(name) and not (self._project / name).exists():
                    Path(empty, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(empty, name).touch()
            text = self._preprocess(unit, ["-E", "-P", "-nostdinc", "-idirafter", empty, *macros])
        signatures = [part.partition("{")[0] + "{}" for part in text.split("__global__")[1:]]
        root = parse(unit.path, os.fsencode("\n".join(signatures))).root
        return {node["declarator"].name for node in root.find("function_definition")}

    def _preprocess(self, unit: Unit, arguments: Iterable[str]) -> str:
        _, output, _ = self._runtime.compile([*arguments, *own_flags(unit), "-x", "c++", unit.path], cwd=self._project)
        return output

    def _headers_near(self, unit: Unit) -> list[str]:
        folders = [self._project / folder for folder in (os.path.dirname(unit.path), *unit.include_dirs)]
        return [os.path.relpath(path, self._project) for folder in folders for path in folder.rglob("*.h*")]


def paths_in_make_rules(rules: str) -> list[str]:
    """Returns the words of the rules that g++ writes for make, as paths without make's escapes."""
    words = re.findall(r"(?:\\.|[^\s\\])+", rules.replace("\\\n", " "))
    return [os.path.normpath(re.sub(r"\\(.)", r"\1", word).replace("$$", "$")) for word in words]


def _launched_kernels(path: str, data: bytes, included: list[str]) -> tuple[str, ...]:
    """Returns the kernels whose launch header the file includes, and those that it launches by name without one."""
    names = {match[1] for name in included if (match := _LAUNCH_HEADER.fullmatch(name))}
    for launch in launches_in(parse(path, data).root):
        if not launch.has_chevrons and launch.kernel.isidentifier():
            names.add(launch.kernel)
    return tuple(sorted(names))
