"""The chip reaches the compiler. This builds one small kernel."""

from dataclasses import replace

import pytest
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.build.builder import Builder
from ascend_precision.core.chips import find_chip
from ascend_precision.core.errors import BuildError
from ascend_precision.core.progress import Progress
from support.trees import copy_sample, only_operator

# The vendor documents both figures for Atlas A2.
EXPECTS_A2 = """
static_assert(__CCE_AICORE__ == 220, "another core");
static_assert(ASCEND_EMU_UB_BYTES == 192 * 1024, "another UB");
"""


@pytest.mark.parametrize(
    ("difference", "said"),
    [({"macros": ("__CCE_AICORE__=310",)}, "another core"), ({"ub_bytes": 1 << 18}, "another UB")],
)
def test_another_chip_gets_its_own_macros_and_not_the_cached_object(tmp_path, difference, said):
    root = copy_sample("program", tmp_path)
    with (root / "ramp.asc").open("a") as source:
        source.write(EXPECTS_A2)
    operators, chip = [only_operator(root)], find_chip("910B")
    other = replace(chip, architecture=replace(chip.architecture, **difference))
    with open_runtime(Progress()) as runtime:
        builder = Builder(runtime, operators, chip)
        builder.build(builder.sources)
        with pytest.raises(BuildError, match=said):
            Builder(runtime, operators, other).build(builder.sources)
