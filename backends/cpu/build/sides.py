"""Joins the two objects of a kernel that is compiled once for each kind of core.

emulator/kernel/ascend_emu/cube_side.h has the other half of this.
"""

import re
from pathlib import Path

from ....core.errors import BuildError
from ....core.messages import say
from ..runtime import Runtime

BOTH_SIDES_FLAGS = ("-DASCEND_EMU_TWO_SIDES",)
CUBE_ALONE_FLAGS = ("-DASCEND_EMU_CUBE_ALONE",)
# Nothing on the cube's side keeps a global name, and host code that nothing there calls is dropped.
CUBE_SIDE_FLAGS = ("-fwhole-program",)

_REGISTRATION = re.compile(rb"\b(?=(?:TORCH_LIBRARY(?:_IMPL|_FRAGMENT)?|PYBIND11_MODULE)\s*\()")
_VECTOR_WORK = "ascend_emu::issue("
_CUBE_WORK = "ascend_emu::issue_cube_work("


def for_cube_side(code: bytes) -> bytes:
    """Returns the code without the effect of its registrations with torch, which the other side makes."""
    return _REGISTRATION.sub(b"ASCEND_EMU_UNUSED_", code)


def join_sides(runtime: Runtime, vector: Path, cube: Path, joined: Path, work: str) -> None:
    """Makes one object of the two, and tells it which cores a kernel gets that declares no type.

    `work` is what the compiler's options say of that, if anything.
    """
    work = work or _work_in(runtime, vector, cube)
    commands = (
        ["objcopy", "--localize-symbol=main", cube],
        ["ld", "-r", "--allow-multiple-definition", cube, vector, "-o", joined],
        ["objcopy", f"--redefine-sym=ascend_emu_undeclared_mix=ascend_emu_{work}_work", joined],
    )
    for command in commands:
        status, _, errors = runtime.children.run(command)
        if status:
            raise BuildError(say("The kernel code does not link: {error}", error=errors.strip()), errors)
    vector.unlink()
    cube.unlink()


def _work_in(runtime: Runtime, vector: Path, cube: Path) -> str:
    """Goes by the instructions which each object holds, as the vendor's build does.

    A client of a Matmul object gives work to both kinds of core.
    """
    on_vector, on_cube = (runtime.children.run(["nm", "-u", "-C", side])[1] for side in (vector, cube))
    if _CUBE_WORK in on_vector:
        return "mixed"
    if _CUBE_WORK in on_cube:
        return "mixed" if _VECTOR_WORK in on_vector else "cube"
    return "vector"
