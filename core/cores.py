"""The numbers by which cores go in a trace. Each is the core's GetBlockIdx, unless two kinds of core share those."""

from .messages import Message, say

# The engine adds this for the cube cores of a mixed kernel; see emulator/engine/core/core_kind.h.
CUBE_BESIDE_VECTORS = 1 << 20


def is_cube_beside_vectors(core: int) -> bool:
    return core >= CUBE_BESIDE_VECTORS


def block_index(core: int) -> int:
    """Returns what GetBlockIdx gives on this core."""
    return core % CUBE_BESIDE_VECTORS


def core_label(core: int) -> int | Message:
    """Returns what follows the word "core" in a sentence."""
    return say("{index} (cube)", index=block_index(core)) if is_cube_beside_vectors(core) else core
