"""Links objects into libraries."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ....core.errors import BuildError
from ....core.messages import Template
from ...runner.cache import digest
from ..runtime import Runtime
from ..stand_ins import HOST_INCLUDE, INCLUDE

# Sends every call of ascend_emu::launch past the emulated task queue, which notes the launches that overtake it.
_WATCH_LAUNCHES = "-Wl,--wrap=_ZN10ascend_emu6launchEPKcjPKNS_5ValueEj"
# Bindings look for an operator with dlopen, in the vendor's library or in their own package's.
_OPEN_OPERATORS_HERE = "-Wl,--wrap=dlopen"
_STUB = 'extern "C" void missing_{number}() asm("{symbol}");\nvoid missing_{number}() {{ {body} }}\n'
# The readable names of what the C++ library, torch and the emulator define. Those are found at load time.
_PROVIDED = re.compile(
    r"(?:\w+ for |.*thunk to )?(?:\S+ )?(?:std|at|c10|torch|caffe2|pybind11|ascend_emu|__\w+)::|operator "
)
_FAILURES = {
    "kernels": Template("The kernel code does not link: {error}"),
    "host": Template("The host code does not link: {error}"),
}


def link_kernels(runtime: Runtime, objects: Sequence[Path], options: Sequence[str]) -> Path:
    """Returns the library of all kernels."""
    # Each kernel file is its own program on the device, so helpers may be defined in several.
    arguments = [*options, "-Wl,--allow-multiple-definition", *(objects or ["-x", "c++", os.devnull])]
    return _link(runtime, "kernels", [options, *cache_keys_of(objects)], lambda: arguments)


def link_host(
    runtime: Runtime,
    objects: Sequence[Path],
    *,
    kernels: Sequence[Path],
    options: Sequence[str],
    aclnn_calls: Sequence[str],
) -> Path:
    """Returns the library of the host code, which exports the two aclnn functions of each of those operators.

    `kernels` are the objects of the other library that may hold host functions too. torch is not linked, which would
    take half a second; its symbols are found at load time.
    """
    if aclnn_calls:
        objects = [*objects, runtime.framework.result()]
        # Operators of one library often have helpers of one name, which come from one header.
        options = [*options, _OPEN_OPERATORS_HERE, "-Wl,--allow-multiple-definition"]

    def arguments() -> list[str | Path]:
        defined = _defined_symbols(runtime, objects)
        generated = [name for name in aclnn_calls if f"aclnn{name}GetWorkspaceSize" not in defined]
        glue = _exports(generated) + stubs_for_missing_functions(runtime, objects, kernels)
        return [*options, *objects, object_of_glue(runtime, glue)]

    return _link(runtime, "host", [options, aclnn_calls, *cache_keys_of([*objects, *kernels])], arguments)


def link_example(runtime: Runtime, example: Path, options: Sequence[str]) -> Path:
    """Returns the library of one program that calls the operator. Each has its own `main` and its own helpers."""
    return _link(runtime, "host", [options, *cache_keys_of([example])], lambda: [*options, example])


def object_of_glue(runtime: Runtime, code: str) -> Path:
    """Returns the object of some code that we have written. It seldom changes when the user's code does."""

    def make(folder: Path) -> None:
        (folder / "glue.cpp").write_text(code, encoding="utf-8")
        flags = ["-std=c++17", "-fPIC", f"-I{INCLUDE}", f"-I{HOST_INCLUDE}"]
        status, _, errors = runtime.compile([*flags, "-c", folder / "glue.cpp", "-o", folder / "glue.o"])
        if status:
            raise BuildError(_FAILURES["host"](error=first_lines(errors)), errors)

    return runtime.cache.get("glue", digest([runtime.host_key, code]), make) / "glue.o"


def cache_keys_of(objects: Sequence[Path]) -> list[str]:
    """Returns what identifies each object: the name of its entry in the cache."""
    return [path.parent.name for path in objects]


def first_lines(errors: str) -> str:
    """Returns the start of a linker's complaint: the function that needs a symbol, and the symbol."""
    return " ".join(errors.strip().splitlines()[:2])


def _link(runtime: Runtime, name: str, key: list[object], arguments: Callable[[], Sequence[str | Path]]) -> Path:
    def make(folder: Path) -> None:
        command = ["-shared", "-Wl,-Bsymbolic", _WATCH_LAUNCHES, *arguments(), "-o", folder / f"{name}.so"]
        status, _, errors = runtime.compile(command)
        if status:
            raise BuildError(_FAILURES[name](error=first_lines(errors)), errors)

    return runtime.cache.get(f"{name}-library", digest([*key, _WATCH_LAUNCHES]), make) / f"{name}.so"


def _exports(operators: Sequence[str]) -> str:
    """Returns code that exports each operator's aclnn functions."""
    if not operators:
        return '#include "ascend_emu/host_abi.h"\n'
    return '#include "ascend_emu_host/aclnn.h"\n' + "".join(
        f"ASCEND_EMU_EXPORT_OPERATOR({name})\n" for name in operators
    )


def stubs_for_missing_functions(runtime: Runtime, objects: Sequence[Path], kernels: Sequence[Path]) -> str:
    """Returns code that defines each function of the user's which is referred to, and is in no object.

    The registration file names every operator of the project. Those that are not built say so when they are called.
    """
    stubs = []
    for symbol, signature in _undefined_functions(runtime, objects, kernels).items():
        name, _, parameters = signature.partition("(")
        if _PROVIDED.search(name):
            continue
        # A function that takes the module adds other operators to it, and is called on import.
        body = "" if parameters.startswith("pybind11::module_&") else f'ascend_emu::not_built("{name}");'
        stubs.append(_STUB.format(number=len(stubs), symbol=symbol, body=body))
    return "".join(stubs)


def _undefined_functions(runtime: Runtime, objects: Sequence[Path], kernels: Sequence[Path]) -> dict[str, str]:
    """Returns the C++ symbols that the objects need and that nothing defines, each with its readable signature."""
    mangled, readable = _symbol_table(runtime, objects), _symbol_table(runtime, objects, "-C")
    defined = _defined_symbols(runtime, [*objects, *kernels])
    undefined = {}
    for row, readable_row in zip(mangled, readable, strict=True):
        if row[:1] != ["U"] or row[1] in defined:
            continue
        symbol = row[1]
        is_table_of_a_class = symbol.startswith("_ZT")
        if symbol.startswith("_Z") and not is_table_of_a_class:
            undefined[symbol] = " ".join(readable_row[1:])
    return undefined


def _defined_symbols(runtime: Runtime, objects: Sequence[Path]) -> set[str]:
    # A row of `nm` is an address, a letter and a name. That of an undefined symbol has no address.
    return {row[2] for row in _symbol_table(runtime, objects) if len(row) == 3}


def _symbol_table(runtime: Runtime, objects: Sequence[Path], *flags: str) -> list[list[str]]:
    """Returns the rows that `nm` prints. An object never changes, and most are in every version of the host."""
    rows = []
    for path in objects:
        if (path, flags) not in runtime.symbol_tables:
            _, listing, _ = runtime.children.run(["nm", "-p", *flags, path])
            runtime.symbol_tables[path, flags] = [line.split(maxsplit=2) for line in listing.splitlines()]
        rows += runtime.symbol_tables[path, flags]
    return rows
