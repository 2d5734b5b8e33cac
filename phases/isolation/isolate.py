"""Phase 3: the four experiments, by name."""

from collections.abc import Callable

from ...core.evidence import Evidence, Experiment
from ...core.trial import Bench
from ...instrument.program import Program
from .blockdim import one_core
from .inputs import other_inputs
from .shapes import other_shapes
from .sync import full_barriers

EXPERIMENTS: dict[str, Callable[[Bench, Program, Evidence], Experiment]] = {
    "blockdim": one_core,
    "sync": full_barriers,
    "input": other_inputs,
    "shape": other_shapes,
}
