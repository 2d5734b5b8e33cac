"""Builds an operator's kernels and host code as two libraries, each cached by the content that went into it."""

import os
import re
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import BuildError, NotChecked
from ...core.operator import Operator, Sources, Unit
from ...instrument.probes import MACRO
from ...instrument.program import launches_in
from ...instrument.syntax import parse
from .cache import digest
from .diagnostics import explain_build_error
from .runtime import EXACT_FLAGS, HOST_INCLUDE, INCLUDE, LIGHT_TORCH, Runtime

_KERNEL_FLAGS = (
    *EXACT_FLAGS,
    # The device compiler accepts `Add<half>(...)` without its namespace, which g++ does only from C++20.
    "-std=c++2a",
    *("-O1", "-g1", "-w", "-fpermissive", "-fwrapv", "-fno-strict-aliasing"),
    # Keep one call instruction per source call, and a frame for every function.
    *("-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls", "-fno-shrink-wrap"),
)
_DEVICE_MACROS = ("-D__CCE_AICORE__=220", "-D__NPU_ARCH__=2201", "-D__DAV_C220_VEC__", "-D__DAV_VEC__")
_LAUNCH_HEADER = """#pragma once
#include "acl/acl_base.h"
#include "ascend_emu/value.h"
template <typename... Arguments>
uint32_t aclrtlaunch_{0}(uint32_t blocks, aclrtStream, const Arguments&... arguments) {{
    return ascend_emu::launch_with("{0}", blocks, arguments...);
}}
"""
_MISSING_FUNCTION = (
    'extern "C" void missing_{0}() asm("{1}");\nvoid missing_{0}() {{ ascend_emu::not_built("{2}"); }}\n'
)
_PROVIDED = re.compile(
    r"(?:\w+ for |.*thunk to )?(?:\S+ )?(?:std|at|c10|torch|caffe2|pybind11|ascend_emu|__\w+)::|operator "
)


@dataclass(frozen=True)
class Libraries:
    kernels: Path
    host: Path


@dataclass(frozen=True)
class _Scan:
    files: tuple[str, ...]  # the project's files that a unit reads
    launch_headers: tuple[str, ...]  # kernel names, from the generated headers that it includes


class Builder:
    def __init__(self, runtime: Runtime, operators: Sequence[Operator]) -> None:
        self._runtime, self._project = runtime, operators[0].project
        self._hosts = tuple(dict.fromkeys(unit for o in operators for unit in (*o.hosts, *o.registrations)))
        self._scans = {unit: self._scan(unit, ()) for unit in self._hosts}
        self._entries = self._find_entries(operators)
        self._scans |= {unit: self._scan(unit, _DEVICE_MACROS) for unit in self._entries}
        paths = sorted({path for scan in self._scans.values() for path in scan.files})
        self.sources: Sources = {path: (self._project / path).read_bytes() for path in paths}

    def build(self, sources: Sources) -> Libraries:
        pool = self._runtime.pool
        kernels = [pool.submit(self._kernel_object, unit, sources) for unit in self._entries]
        # A mistake in a kernel shows in a second, so nobody waits for torch's headers to learn of it.
        kernel_objects = (
            [future.result() for future in kernels] if not self._runtime.precompiled_header.done() else None
        )
        header = self._runtime.precompiled_header.result()
        hosts = [pool.submit(self._host_object, unit, sources, header) for unit in self._hosts]
        kernel_library = self._link("kernels", kernel_objects or [future.result() for future in kernels])
        return Libraries(kernel_library, self._link("host", [future.result() for future in hosts]))

    def _preprocess(self, unit: Unit, arguments: Iterable[str]) -> tuple[int, str, str]:
        return self._runtime.compile([*arguments, *_own_flags(unit), "-x", "c++", unit.path], cwd=self._project)

    def _scan(self, unit: Unit, macros: Sequence[str]) -> _Scan:
        """Asks the preprocessor, with everything outside the project left unread, which takes milliseconds."""
        _, output, _ = self._preprocess(unit, ["-MM", "-MG", "-MT", "unit", "-nostdinc", f"-D{MACRO}", *macros])
        _, plain, _ = self._preprocess(unit, ["-MM", "-MG", "-MT", "unit", "-nostdinc", *macros])
        words = re.findall(r"(?:\\.|[^\s\\])+", (output + plain).replace("\\\n", " "))
        names = [os.path.normpath(re.sub(r"\\(.)", r"\1", word).replace("$$", "$")) for word in words]
        files = [name for name in names if (self._project / name).is_file()]
        if not plain:  # a condition needed a macro from outside: any header nearby may be read
            folders = [self._project / folder for folder in (os.path.dirname(unit.path), *unit.include_dirs)]
            files += [os.path.relpath(path, self._project) for folder in folders for path in folder.rglob("*.h*")]
        generated = [
            match[1] for name in names if name not in files and (match := re.fullmatch(r"aclrtlaunch_(\w+)\.h", name))
        ]
        launched = [
            launch.kernel for launch in launches_in(parse(unit.path, (self._project / unit.path).read_bytes()).root)
        ]
        return _Scan(
            tuple(sorted({unit.path, *files})), tuple(sorted({*generated, *filter(str.isidentifier, launched)}))
        )

    def _find_entries(self, operators: Sequence[Operator]) -> dict[Unit, list[str]]:
        """Which kernel file defines each launched kernel. Entry points may come out of macros."""
        entries: dict[Unit, list[str]] = {}
        for operator in operators:
            wanted = sorted({name for unit in operator.hosts for name in self._scans[unit].launch_headers})
            if not wanted:
                raise NotChecked(
                    f"The host code of {operator.name} launches no kernel through EXEC_KERNEL_CMD or "
                    "ACLRT_LAUNCH_KERNEL. Other kinds of launch are not emulated yet."
                )
            defined = (
                {unit: self._entry_names(unit) for unit in operator.kernels} if len(operator.kernels) != 1 else None
            )
            for name in wanted:
                homes = [unit for unit in operator.kernels if defined is None or name in defined[unit]]
                if not homes:
                    raise NotChecked(
                        f"The host launches the kernel {name}, but no file in {operator.folder}/op_kernel that can be "
                        "preprocessed here defines it. Check its name, and the headers that its file includes."
                    )
                if name not in entries.setdefault(homes[0], []):
                    entries[homes[0]].append(name)
        return entries

    def _entry_names(self, unit: Unit) -> set[str]:
        """Without our headers, `__global__` survives preprocessing and marks each entry."""
        with tempfile.TemporaryDirectory(dir=self._runtime.scratch) as empty:
            _, rules, _ = self._preprocess(unit, ["-MM", "-MG", "-nostdinc", *_DEVICE_MACROS])
            for name in rules.split()[1:]:
                if re.fullmatch(r"\w[\w/]*(\.\w+)?", name) and not (self._project / name).exists():
                    Path(empty, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(empty, name).touch()
            _, text, _ = self._preprocess(unit, ["-E", "-P", "-nostdinc", "-idirafter", empty, *_DEVICE_MACROS])
        signatures = [part.partition("{")[0] + "{}" for part in text.split("__global__")[1:]]
        root = parse(unit.path, os.fsencode("\n".join(signatures))).root
        return {node["declarator"].name for node in root.find("function_definition")}

    def _lay_out(self, unit: Unit, sources: Sources, folder: Path) -> Path:
        """Writes a unit's files under their own relative names, which is how errors and line tables give them."""
        # Nested deeply enough for includes that climb out of the project.
        root = folder.joinpath(*["up"] * max(path.count("../") for path in self._scans[unit].files), "project")
        for directory in unit.include_dirs:
            (root / directory).mkdir(parents=True, exist_ok=True)
        for path in self._scans[unit].files:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(sources[path])
        return root

    def _cached_object(
        self,
        kind: str,
        unit: Unit,
        sources: Sources,
        salt: object,
        extra: dict[str, str],
        attempts: Sequence[Sequence[str]],
    ) -> Path:
        def make(folder: Path) -> None:
            activity = self._runtime.progress.activity(f"Compiling {unit.path.split('/', 2)[-1]}")
            with activity, tempfile.TemporaryDirectory(dir=self._runtime.scratch) as temporary:
                root = self._lay_out(unit, sources, Path(temporary))
                (root / ".generated").mkdir()
                for name, text in extra.items():
                    (root / ".generated" / name).write_text(text, encoding="utf-8", errors="surrogateescape")
                errors = ""
                for arguments in attempts:
                    flags = [*_own_flags(unit), "-I.generated", f"-fdebug-prefix-map={root}=/project"]
                    status, _, errors = self._runtime.compile([*flags, *arguments, "-c", "-o", folder / "unit.o"], root)
                    if status == 0:
                        return
                    if "torch::" not in errors and "'torch'" not in errors and "pybind11" not in errors.lower():
                        break
                raise BuildError(explain_build_error(errors, sources), errors)

        key = digest([salt, unit, extra, *((path, sources[path]) for path in self._scans[unit].files)])
        return self._runtime.cache.get(kind, key, make) / "unit.o"

    def _kernel_object(self, unit: Unit, sources: Sources) -> Path:
        entries = "".join(f"ASCEND_EMU_ENTRY({name})\n" for name in self._entries[unit])
        wrapper = f'#include "ascend_emu/builtins.h"\n#include "{unit.path}"\n#include "ascend_emu/entry.h"\n{entries}'
        flags = [*_KERNEL_FLAGS, *_DEVICE_MACROS, *(["-DASCEND_EMU_NO_AUTO_SYNC"] * (not unit.auto_sync))]
        arguments = [*flags, f"-I{INCLUDE}", "-iquote", ".", ".generated/entries.cpp"]
        return self._cached_object(
            "kernel", unit, sources, (self._runtime.kernel_key, flags), {"entries.cpp": wrapper}, [arguments]
        )

    def _host_object(self, unit: Unit, sources: Sources, header: Path) -> Path:
        runtime = self._runtime
        headers = {f"aclrtlaunch_{name}.h": _LAUNCH_HEADER.format(name) for name in self._scans[unit].launch_headers}
        common = [*runtime.host_flags, f"-I{HOST_INCLUDE}", *runtime.host_includes, "-include", str(header), unit.path]
        whole_torch = [
            f"-I{runtime.torch.folder / 'include/torch/csrc/api/include'}",
            f"-I{sysconfig.get_path('include')}",
        ]
        return self._cached_object(
            "host", unit, sources, runtime.host_key, headers, [[f"-I{LIGHT_TORCH}", *common], [*whole_torch, *common]]
        )

    def _link(self, kind: str, objects: list[Path]) -> Path:
        def make(folder: Path) -> None:
            extra: list[str | Path] = []
            if kind == "host":
                # torch's symbols are found at load time, through the device; linking against it costs half a second.
                (folder / "missing.cpp").write_text(self._missing_functions(objects), encoding="utf-8")
                extra = ["-fPIC", f"-I{INCLUDE}", folder / "missing.cpp"]
            # Each kernel file is its own program on the device, so helpers may be defined in several.
            options = ["-shared", "-Wl,-Bsymbolic", *(["-Wl,--allow-multiple-definition"] * (kind != "host"))]
            status, _, errors = self._runtime.compile([*options, *objects, *extra, "-o", folder / f"{kind}.so"])
            if status:
                raise BuildError(f"The {kind} code does not link: {' '.join(errors.strip().splitlines()[:2])}", errors)

        return (
            self._runtime.cache.get(f"{kind}-library", digest(path.parent.name for path in objects), make)
            / f"{kind}.so"
        )

    def _missing_functions(self, objects: list[Path]) -> str:
        """The registration file names every operator of the project. Those not built say so when called."""
        plain, demangled = (
            [
                line.split(maxsplit=2)
                for line in self._runtime.children.run(["nm", "-p", *flags, *objects])[1].splitlines()
            ]
            for flags in ((), ("-C",))
        )
        defined = {words[2] for words in plain if len(words) == 3}
        missing = {
            words[1]: " ".join(readable[1:]).partition("(")[0]
            for words, readable in zip(plain, demangled, strict=True)
            if words[:1] == ["U"]
            and words[1].startswith("_Z")
            and not words[1].startswith("_ZT")
            and words[1] not in defined
        }
        ours = [(symbol, name) for symbol, name in missing.items() if not _PROVIDED.search(name)]
        return '#include "ascend_emu/host_abi.h"\n' + "".join(
            _MISSING_FUNCTION.format(i, *entry) for i, entry in enumerate(ours)
        )


def _own_flags(unit: Unit) -> list[str]:
    return [*(f"-I{folder}" for folder in unit.include_dirs), *(f"-D{define}" for define in unit.defines)]
