"""`doctor`: what is installed, and what to do about what is not."""

import importlib.util
import os
import platform
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...backends.cpu.toolchain import find_compiler, find_torch
from ...backends.runner.cache import CACHE_VARIABLE, Cache
from ...core.errors import NotChecked

_NEEDED_BYTES = 1 << 30
_OPTIONAL = "The emulator does not need it"


@dataclass(frozen=True)
class Item:
    name: str
    state: Literal["ok", "missing", "absent"]  # absent: not there, and not needed
    detail: str


def _required(name: str, describe: Callable[[], str]) -> Item:
    try:
        return Item(name, "ok", describe())
    except NotChecked as error:
        return Item(name, "missing", str(error))


def _compiler() -> str:
    compiler = find_compiler()
    return f"{' '.join(compiler.command)} {compiler.version} for {compiler.target}, with addr2line and nm"


def _torch() -> str:
    torch, compiler_note = find_torch(), ""
    if torch.standard == "c++20":
        compiler_note = " (its headers need g++ 11 or later)"
    return f"{torch.version}, built against as {torch.standard}{compiler_note}"


def _cache() -> str:
    cache = Cache()
    folder, used = cache.folder, cache.size()
    free = shutil.disk_usage(folder).free
    if free + used < _NEEDED_BYTES:
        raise NotChecked(
            f"{folder} has {free >> 20} MB free and needs about 1 GB. Free some, or point {CACHE_VARIABLE} elsewhere."
        )
    return f"{folder}, {used >> 20} of {cache.limit >> 20} MB in use" + (
        "" if used else "; the first run builds the emulator, in under a minute"
    )


def _optional(name: str, found: object, remedy: str) -> Item:
    if found:
        return Item(name, "ok", f"{found}; the emulator leaves it alone")
    return Item(name, "absent", f"{_OPTIONAL}. {remedy}")


def examine() -> list[Item]:
    homes = [os.environ.get(name) for name in ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME")] + [
        "/usr/local/Ascend/ascend-toolkit"
    ]
    torch_npu = importlib.util.find_spec("torch_npu")
    cards = sorted(path.name for path in Path("/dev").glob("davinci[0-9]*"))
    return [
        Item("Python", "ok", platform.python_version()),
        _required("compiler", _compiler),
        _required("torch", _torch),
        _required("cache", _cache),
        _optional(
            "CANN",
            next((home for home in homes if home and Path(home).is_dir()), None),
            "For --backend npu, install the toolkit and source its set_env.sh.",
        ),
        _optional(
            "torch_npu",
            torch_npu and torch_npu.origin,
            "For --backend npu and capture, install the release that matches your torch.",
        ),
        _optional("NPU", ", ".join(cards), "On a machine that has one, check the driver with `npu-smi info`."),
    ]
