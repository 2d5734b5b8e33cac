"""The chips that we know. One record of each reaches the compiler, the engine and the review's rules."""

from dataclasses import dataclass, replace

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

    title: str  # as messages name it
    number: int  # by which the engine and our headers know its instructions and their numeric behaviour
    op_def_names: tuple[str, ...]  # as an OpDef's AddConfig names it
    # What the device compiler defines for any core, and beyond that for each kind.
    macros: tuple[str, ...]
    vector_macros: tuple[str, ...]
    cube_macros: tuple[str, ...]
    ub_bytes: int
    usable_ub_bytes: int  # what the host is told
    cube_memories: CubeMemories
    vector_cores_per_cube: int

    @property
    def npu_arch(self) -> str:
        """Its name for the device compiler's --npu-arch."""
        return f"dav-{self.number}"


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
    title="Atlas A2",
    number=2201,
    op_def_names=("ascend910b", "ascend910_93"),
    macros=("__CCE_AICORE__=220", "__NPU_ARCH__=2201", "__CCE__"),
    vector_macros=("__DAV_C220_VEC__", "__DAV_VEC__"),
    cube_macros=("__DAV_C220_CUBE__", "__DAV_CUBE__"),
    ub_bytes=192 * 1024,
    usable_ub_bytes=192 * 1024 - 256,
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

A950 = Architecture(
    title="Ascend 950",
    number=3510,
    op_def_names=("ascend950", "ascend910_95"),
    macros=("__CCE_AICORE__=310", "__NPU_ARCH__=3510", "__CCE__", "__DAV_C310__"),
    vector_macros=("__DAV_C310_VEC__", "__DAV_VEC__"),
    cube_macros=("__DAV_C310_CUBE__", "__DAV_CUBE__"),
    ub_bytes=256 * 1024,
    usable_ub_bytes=248 * 1024,
    cube_memories=CubeMemories(
        l1_bytes=512 * 1024,
        l0a_bytes=64 * 1024,
        l0b_bytes=64 * 1024,
        l0c_bytes=256 * 1024,
        bias_bytes=4 * 1024,
        quant_bytes=7 * 1024,
    ),
    vector_cores_per_cube=2,
)
ARCHITECTURES = (A2, A950)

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
    Chip("Ascend950", A950, vector_cores=64),
    Chip("Ascend950PR_9589", A950, vector_cores=64),
    Chip("Ascend950PR_9579", A950, vector_cores=56),
    Chip("Ascend950PR_9599", A950, vector_cores=72),
)
DEFAULT_CHIP = "910B"
PLAIN_950 = "950"
# Its other models are dozens, and get the cores of the plain one.
_MODELS_OF_950 = ("950PR", "950DT", "910_95")


def find_chip(name: str) -> Chip:
    """Returns the chip of this name, which may be in any case and may lack its `Ascend`."""
    by_model = {chip.name.removeprefix("Ascend"): chip for chip in CHIPS}
    model = name.upper().removeprefix("ASCEND")
    if model not in by_model and model.startswith(_MODELS_OF_950):
        return replace(by_model[PLAIN_950], name=f"Ascend{model}")
    if model not in by_model:
        raise NotChecked(
            say("--soc {name} is not emulated. Choose one of: {models}.", name=name, models=listed(by_model))
        )
    return by_model[model]
