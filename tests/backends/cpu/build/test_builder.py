"""The chip reaches the compiler. This builds one small kernel."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.build.builder import Builder
from ascend_precision.core.chips import find_chip
from ascend_precision.core.errors import BuildError
from ascend_precision.core.progress import Progress
from support.listening import Listener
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


def test_each_version_is_built_for_itself_whichever_thread_asks_and_its_error_is_kept(tmp_path):
    operators = [only_operator(copy_sample("program", tmp_path))]
    listener = Listener()
    with open_runtime(listener) as runtime:
        builder = Builder(runtime, operators, find_chip("910B"))
        broken = {**builder.sources, "ramp.asc": builder.sources["ramp.asc"] + b"\n#error edited\n"}
        libraries = builder.build(builder.sources)
        listener.heard.clear()
        with ThreadPoolExecutor(3) as pool:
            errors = [future.exception() for future in [pool.submit(builder.build, broken) for _ in range(3)]]
        assert all(isinstance(error, BuildError) and "edited" in error.compiler_output for error in errors)
        assert listener.heard.count("Compiling ramp.asc") == 1
        assert builder.build(builder.sources) == libraries
