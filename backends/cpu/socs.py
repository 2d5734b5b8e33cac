"""The chips that the emulator can stand in for. All share the A2 vector instruction set."""

from dataclasses import dataclass

from ...core.errors import NotChecked


@dataclass(frozen=True)
class Soc:
    name: str
    vector_cores: int
    ub_bytes: int = 192 * 1024

    @property
    def engine_options(self) -> dict[str, int]:
        return {"vector_cores": self.vector_cores, "cube_cores": self.vector_cores // 2, "ub_bytes": self.ub_bytes}


DEFAULT_SOC = "910B"
# Core counts are from third-party reports; the vendor does not publish them per model.
_VECTOR_CORES = {
    **dict.fromkeys(("910B", "910B1", "910B2", "910B2C", "910_9391", "910_9392", "910_9381", "910_9382"), 48),
    **dict.fromkeys(("910B3", "910B4", "910B4-1", "910_9372", "910_9362"), 40),
}


def find_soc(name: str) -> Soc:
    model = name.upper().removeprefix("ASCEND")
    if model not in _VECTOR_CORES:
        raise NotChecked(f"--soc {name} is not emulated. Choose one of: {', '.join(_VECTOR_CORES)}.")
    return Soc(f"Ascend{model}", _VECTOR_CORES[model])
