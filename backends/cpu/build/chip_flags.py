"""Tells the compiler which chip the code is for."""

from ....core.chips import Chip


def host_flags_for(chip: Chip) -> list[str]:
    """Returns the chip's sizes, which our headers read. Host code may include those headers too.

    g++ still takes the precompiled torch header with these, since nothing in that header names them.
    """
    return [f"-DASCEND_EMU_UB_BYTES={chip.ub_bytes}", f"-DASCEND_EMU_ARCH={chip.architecture.number}"]


def kernel_flags_for(chip: Chip) -> list[str]:
    """Returns the macros that the device compiler defines for a vector core, and the chip's sizes."""
    family = chip.architecture
    return [*(f"-D{macro}" for macro in (*family.macros, *family.vector_macros)), *host_flags_for(chip)]


def cube_flags_for(chip: Chip) -> list[str]:
    """Returns what is added to a kernel's flags to compile it for a cube core instead."""
    family = chip.architecture
    return [*(f"-U{macro}" for macro in family.vector_macros), *(f"-D{macro}" for macro in family.cube_macros)]
