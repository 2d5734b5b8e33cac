"""`doctor`: what is installed, and what to do about what is not."""

import importlib.util
import os
import platform
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...backends.cpu.toolchain import find_compiler, find_torch
from ...backends.runner.cache import CACHE_VARIABLE, Cache
from ...core.errors import NotChecked, ReasonKind
from ...core.messages import Message, say, sentences, verbatim
from ..report.installation import Component, Installation
from .request import CommandRequest, RequestContext

_MEGABYTE = 1 << 20
_NEEDED_BYTES = 1 << 30  # twice what the cache takes for one version of torch
_CANN_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME")
_USUAL_CANN_HOME = "/usr/local/Ascend/ascend-toolkit"


@dataclass(frozen=True)
class DoctorRequest(CommandRequest[Installation]):
    """Checks what the emulator needs, and notes what only a real device needs."""

    def perform(self, context: RequestContext) -> Installation:
        return examine()


def examine() -> Installation:
    """Looks for every component."""
    homes = [*(os.environ.get(name) for name in _CANN_VARIABLES), _USUAL_CANN_HOME]
    cann = next((home for home in homes if home and Path(home).is_dir()), None)
    torch_npu = importlib.util.find_spec("torch_npu")
    cards = sorted(path.name for path in Path("/dev").glob("davinci[0-9]*"))
    return Installation(
        [
            Component("Python", "ok", verbatim(platform.python_version())),
            _required("compiler", _describe_compiler),
            _required("torch", _describe_torch),
            _required("cache", _describe_cache),
            _optional("CANN", cann, say("For --backend npu, install the toolkit and source its set_env.sh.")),
            _optional(
                "torch_npu",
                torch_npu.origin if torch_npu else None,
                say("For --backend npu and capture, install the release that matches your torch."),
            ),
            _optional("NPU", ", ".join(cards), say("On a machine that has one, check the driver with `npu-smi info`.")),
        ]
    )


def _required(name: str, describe: Callable[[], Message]) -> Component:
    try:
        return Component(name, "ok", describe())
    except NotChecked as error:
        return Component(name, "missing", error.message)


def _optional(name: str, found: str | None, remedy: Message) -> Component:
    if found:
        return Component(name, "ok", say("{found}; the emulator leaves it alone", found=found))
    return Component(name, "absent", sentences(say("The emulator does not need it."), remedy))


def _describe_compiler() -> Message:
    compiler = find_compiler()
    return say(
        "{command} {version} for {target}, with addr2line and nm",
        command=" ".join(compiler.command),
        version=compiler.version,
        target=compiler.target,
    )


def _describe_torch() -> Message:
    torch = find_torch()
    if torch.standard == "c++20":
        return say("{version}, built against as c++20 (its headers need g++ 11 or later)", version=torch.version)
    return say("{version}, built against as {standard}", version=torch.version, standard=torch.standard)


def _describe_cache() -> Message:
    cache = Cache()
    used, free = cache.size(), shutil.disk_usage(cache.folder).free
    if free + used < _NEEDED_BYTES:
        raise NotChecked(
            say(
                "{folder} has {free} MB free and needs about 1 GB. Free some, or point {variable} elsewhere.",
                folder=cache.folder,
                free=free // _MEGABYTE,
                variable=CACHE_VARIABLE,
            ),
            ReasonKind.ENVIRONMENT,
        )
    limit = cache.limit // _MEGABYTE
    if not used:
        return say(
            "{folder}, 0 of {limit} MB in use; the first run builds the emulator, in under a minute",
            folder=cache.folder,
            limit=limit,
        )
    return say("{folder}, {used} of {limit} MB in use", folder=cache.folder, used=used // _MEGABYTE, limit=limit)
