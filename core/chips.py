"""The chips that we know. One record of each reaches the compiler, the engine and the review's rules."""

from dataclasses import dataclass

from .errors import NotChecked
from .messages import listed, say


@dataclass(frozen=True)
class CubeMemories:
    """The sizes of a cube core's memories, under the names of the engine's options."""

    l1_bytes: int
    l0a_bytes: int
    l0b_bytes: int
    l0c_bytes: int
    bias_bytes: int
    quant_bytes: int


@dataclass(frozen=True)
class Architecture:
    """What the models of one family share."""

    npu_arch: str  # as the device compiler's --npu-arch names it
    # What the device compiler defines for any core, and beyond that for each kind.
    macros: tuple[str, ...]
    vector_macros: tuple[str, ...]
    cube_macros: tuple[str, ...]
    ub_bytes: int
    cube_memories: CubeMemories
    vector_cores_per_cube: int


@dataclass(frozen=True)
class Chip:
    """One model, as `--soc` names it."""

    name: str
    architecture: Architecture
    vector_cores: int

    @property
    def cube_cores(self) -> int:
        return self.vector_cores // self.architecture.vector_cores_per_cube

    @property
    def ub_bytes(self) -> int:
        return self.architecture.ub_bytes


@dataclass(frozen=True)
class Machine:
    """A chip, and the limits under which kernels run on it."""

    chip: Chip
    seconds: float  # of processor time for one core
    auto_sync: bool | None = None  # None: as each kernel is built


# Atlas A2 and A3 share it.
A2 = Architecture(
    npu_arch="dav-2201",
    macros=("__CCE_AICORE__=220", "__NPU_ARCH__=2201", "__CCE__"),
    vector_macros=("__DAV_C220_VEC__", "__DAV_VEC__"),
    cube_macros=("__DAV_C220_CUBE__", "__DAV_CUBE__"),
    ub_bytes=192 * 1024,
    cube_memories=CubeMemories(
        l1_bytes=512 * 1024,
        l0a_bytes=64 * 1024,
        l0b_bytes=64 * 1024,
        l0c_bytes=128 * 1024,
        bias_bytes=1024,
        quant_bytes=7 * 1024,
    ),
    vector_cores_per_cube=2,
)

# Core counts are from third-party reports; the vendor does not publish them per model.
CHIPS = (
    Chip("Ascend910B", A2, vector_cores=48),
    Chip("Ascend910B1", A2, vector_cores=48),
    Chip("Ascend910B2", A2, vector_cores=48),
    Chip("Ascend910B2C", A2, vector_cores=48),
    Chip("Ascend910_9391", A2, vector_cores=48),
    Chip("Ascend910_9392", A2, vector_cores=48),
    Chip("Ascend910_9381", A2, vector_cores=48),
    Chip("Ascend910_9382", A2, vector_cores=48),
    Chip("Ascend910B3", A2, vector_cores=40),
    Chip("Ascend910B4", A2, vector_cores=40),
    Chip("Ascend910B4-1", A2, vector_cores=40),
    Chip("Ascend910_9372", A2, vector_cores=40),
    Chip("Ascend910_9362", A2, vector_cores=40),
)
DEFAULT_CHIP = "910B"


def find_chip(name: str) -> Chip:
    """Returns the chip of this name, which may be in any case and may lack its `Ascend`."""
    by_model = {chip.name.removeprefix("Ascend"): chip for chip in CHIPS}
    model = name.upper().removeprefix("ASCEND")
    if model not in by_model:
        raise NotChecked(
            say("--soc {name} is not emulated. Choose one of: {models}.", name=name, models=listed(by_model))
        )
    return by_model[model]
