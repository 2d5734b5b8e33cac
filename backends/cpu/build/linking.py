"""Links objects into the two libraries."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ....core.errors import BuildError
from ...runner.cache import digest
from ..runtime import HOST_INCLUDE, INCLUDE, Runtime
from .tiling_keys import TilingKeys

# Sends every call of ascend_emu::launch past the task queue; see host_runtime/task_queue.cpp.
_WATCH_LAUNCHES = "-Wl,--wrap=_ZN10ascend_emu6launchEPKcjPKNS_5ValueEj"
_MISSING_FUNCTION = 'extern "C" void missing_{0}() asm("{1}");\nvoid missing_{0}() {{ {2} }}\n'
_PROVIDED = re.compile(
    r"(?:\w+ for |.*thunk to )?(?:\S+ )?(?:std|at|c10|torch|caffe2|pybind11|ascend_emu|__\w+)::|operator "
)


def link_kernels(runtime: Runtime, objects: Sequence[Path], options: Sequence[str]) -> Path:
    # Each kernel file is its own program on the device, so helpers may be defined in several.
    arguments = [*options, "-Wl,--allow-multiple-definition", *objects]
    key = digest([options, *(path.parent.name for path in objects)])
    return _link(runtime, "kernels", key, lambda folder: arguments)


def link_host(
    runtime: Runtime,
    objects: Sequence[Path],
    kernels: Sequence[Path],
    options: Sequence[str],
    operators: Sequence[str],
    keys: Mapping[str, TilingKeys],
) -> Path:
    """`kernels` may hold host functions too. torch's symbols are found at load time: linking it takes half a second."""

    def arguments(folder: Path) -> list[str | Path]:
        header = "ascend_emu_host/aclnn.h" if operators else "ascend_emu/host_abi.h"
        text = f'#include "{header}"\n' + "".join(f"ASCEND_EMU_EXPORT_OPERATOR({name})\n" for name in operators)
        if operators:
            text += _table_of(keys)
        (folder / "glue.cpp").write_text(text + _missing_functions(runtime, objects, kernels), encoding="utf-8")
        # Copies of torch_npu's helper look for an operator with dlopen, which knows a loaded library by this name.
        named = ["-Wl,-soname,libopapi.so"] * bool(operators)
        return [
            *options,
            *named,
            *objects,
            "-std=c++17",
            "-fPIC",
            f"-I{INCLUDE}",
            f"-I{HOST_INCLUDE}",
            folder / "glue.cpp",
        ]

    key = digest([options, operators, keys, *(path.parent.name for path in (*objects, *kernels))])
    return _link(runtime, "host", key, arguments)


def _table_of(keys: Mapping[str, TilingKeys]) -> str:
    """Defines `built_keys` of aclnn.h."""
    rows = "".join(
        f'{{"{kernel}", " {" ".join(map(str, own.built))} ", {json.dumps(own.ignored)}}},\n'
        for kernel, own in keys.items()
    )
    table = f"static const ascend_emu::BuiltKeys table[] = {{\n{rows}{{}}}};\n"
    return table + "const ascend_emu::BuiltKeys* ascend_emu::built_keys() { return table; }\n"


def _link(runtime: Runtime, kind: str, key: str, arguments: Callable[[Path], Sequence[str | Path]]) -> Path:
    def make(folder: Path) -> None:
        status, _, errors = runtime.compile(
            ["-shared", "-Wl,-Bsymbolic", _WATCH_LAUNCHES, *arguments(folder), "-o", folder / f"{kind}.so"]
        )
        if status:
            raise BuildError(f"The {kind} code does not link: {' '.join(errors.strip().splitlines()[:2])}", errors)

    return runtime.cache.get(f"{kind}-library", digest([key, _WATCH_LAUNCHES]), make) / f"{kind}.so"


def _missing_functions(runtime: Runtime, objects: Sequence[Path], kernels: Sequence[Path]) -> str:
    """The registration file names every operator of the project. Those not built say so when called."""

    def symbols(files: Sequence[Path], *flags: str) -> list[list[str]]:
        listing = runtime.children.run(["nm", "-p", *flags, *files])[1] if files else ""
        return [line.split(maxsplit=2) for line in listing.splitlines()]

    plain = symbols(objects)
    defined = {words[2] for words in (*plain, *symbols(kernels)) if len(words) == 3}
    missing = {
        words[1]: " ".join(readable[1:]).partition("(")
        for words, readable in zip(plain, symbols(objects, "-C"), strict=True)
        if words[:1] == ["U"]
        and words[1].startswith("_Z")
        and not words[1].startswith("_ZT")
        and words[1] not in defined
    }
    # A function that takes the module adds other operators to it, and is called on import.
    ours = [
        (symbol, "" if parameters.startswith("pybind11::module_&") else f'ascend_emu::not_built("{name}");')
        for symbol, (name, _, parameters) in missing.items()
        if not _PROVIDED.search(name)
    ]
    return "".join(_MISSING_FUNCTION.format(number, *entry) for number, entry in enumerate(ours))
