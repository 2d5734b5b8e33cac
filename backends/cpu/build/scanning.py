"""What a unit reads and defines. The preprocessor is asked with everything outside the project left unread."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ....core.operator import Unit
from ....instrument.cpp.program import launches_in
from ....instrument.cpp.syntax import parse
from ....instrument.probes import MACRO
from ..runtime import Runtime

_OF_TORCH = ("torch", "ATen/", "c10/", "pybind11/", "pytorch_npu_helper")


@dataclass(frozen=True)
class Scan:
    files: tuple[str, ...]  # the project's files that a unit reads
    outside: tuple[str, ...]  # the other headers that it names
    launch_headers: tuple[str, ...] = ()  # kernel names, from the generated headers that it includes

    @property
    def needs_torch(self) -> bool:
        return any(name.startswith(_OF_TORCH) for name in self.outside)


def own_flags(unit: Unit) -> list[str]:
    return [*(f"-I{folder}" for folder in unit.include_dirs), *(f"-D{define}" for define in unit.defines)]


class Scanner:
    def __init__(self, runtime: Runtime, project: Path) -> None:
        self._runtime, self._project = runtime, project

    def _preprocess(self, unit: Unit, arguments: Iterable[str]) -> str:
        return self._runtime.compile([*arguments, *own_flags(unit), "-x", "c++", unit.path], cwd=self._project)[1]

    def scan(self, unit: Unit, macros: Sequence[str] = ()) -> Scan:
        data = (self._project / unit.path).read_bytes()
        if unit.container:
            return Scan((unit.path,), tuple(parse(unit.path, unit.code_in(data)).includes))
        output = self._preprocess(unit, ["-MM", "-MG", "-MT", "unit", "-nostdinc", f"-D{MACRO}", *macros])
        plain = self._preprocess(unit, ["-MM", "-MG", "-MT", "unit", "-nostdinc", *macros])
        words = re.findall(r"(?:\\.|[^\s\\])+", (output + plain).replace("\\\n", " "))
        names = [os.path.normpath(re.sub(r"\\(.)", r"\1", word).replace("$$", "$")) for word in words]
        files = [name for name in names if (self._project / name).is_file()]
        if not plain:  # a condition needed a macro from outside: any header nearby may be read
            folders = [self._project / folder for folder in (os.path.dirname(unit.path), *unit.include_dirs)]
            files += [os.path.relpath(path, self._project) for folder in folders for path in folder.rglob("*.h*")]
        # -MM leaves out what is named in angle brackets.
        names += [name for path in {unit.path, *files} for name in self._includes(path)]
        outside = sorted(set(names).difference(files))
        generated = [match[1] for name in outside if (match := re.fullmatch(r"aclrtlaunch_(\w+)\.h", name))]
        launched = [launch.kernel for launch in launches_in(parse(unit.path, data).root) if not launch.has_chevrons]
        kernels = sorted({*generated, *filter(str.isidentifier, launched)})
        return Scan(tuple(sorted({unit.path, *files})), tuple(outside), tuple(kernels))

    def _includes(self, path: str) -> list[str]:
        data = (self._project / path).read_bytes()
        return [os.fsdecode(name) for name in re.findall(rb"(?m)^\s*#\s*include\s*<([^>\n]+)>", data)]

    def entry_names(self, unit: Unit, macros: Sequence[str]) -> set[str]:
        """Without our headers, `__global__` survives preprocessing and marks each entry."""
        with tempfile.TemporaryDirectory(dir=self._runtime.scratch) as empty:
            for name in self._preprocess(unit, ["-M", "-MG", "-nostdinc", *macros]).split()[1:]:
                if re.fullmatch(r"\w[\w/]*(\.\w+)?", name) and not (self._project / name).exists():
                    Path(empty, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(empty, name).touch()
            text = self._preprocess(unit, ["-E", "-P", "-nostdinc", "-idirafter", empty, *macros])
        signatures = [part.partition("{")[0] + "{}" for part in text.split("__global__")[1:]]
        root = parse(unit.path, os.fsencode("\n".join(signatures))).root
        return {node["declarator"].name for node in root.find("function_definition")}
