"""Finding the first step that departs, from logs that are written by hand."""

import numpy as np
import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.evidence import Evidence
from ascend_precision.core.kinds.arithmetic import NO_UPCAST
from ascend_precision.core.statistics import FirstError, Statistics
from ascend_precision.core.trace import Placement, Transfer
from ascend_precision.instrument.probes.plan import plan_probes
from ascend_precision.phases.localization.localize import localize, localize_from_log
from support.scripted_backend import ScriptedBackend, case_of, failing, launch_of, passing
from support.snippets import Snippet, kernel_with

LOAD, STORE = "DataCopy(a, x, n);", "DataCopy(y, a, n);"
# The reference is exp(2 * x) + 1. The second of two tiles of 32 elements is wrong.
STEPS = ("Muls(a, a, 2.0f, n);", "Exp(a, a, n);", "Adds(a, a, 1.0f, n);")
X = np.linspace(-1, 1, 64)
TILE = X[32:]
REFERENCE = [("mul", 2 * TILE), ("exp", np.exp(2 * TILE)), ("add", np.exp(2 * TILE) + 1)]
RIGHT = [TILE, *(values for _, values in REFERENCE)]


def log_of(source, tensors, dtype="float32", count=32):
    """Returns what the probes print if `a` holds these values after the load and after each step."""
    lines = []
    probes = [probe for probe in plan_probes(source.program) if probe.tensor]
    for number, (probe, values) in enumerate(zip(probes, [*tensors, tensors[-1]], strict=True)):
        label = f"probe={number} line={probe.call.node.location.line} tile=1 count={count} start=0 size=1024"
        if probe.call.name in ("Muls", "Adds"):
            label += f" scalar={probe.call.arguments[2].text.rstrip('f')}"
        lines += [label, f"DumpTensor: desc={probe.desc}, addr=0, data_type={dtype}, position=UB"]
        lines.append("[" + ", ".join(f"{value:.6f}" for value in values) + "]")
    return "\n".join(lines) + "\n"


def localized(tensors, steps=STEPS, intermediates=REFERENCE, outcome=failing):
    source = Snippet(kernel_with(LOAD, *steps, STORE))
    stores = [Transfer(source.site(STORE), 0, tile, True, 0, 128 * tile, 128, 0, 1) for tile in (0, 1)]
    baseline = failing(
        launches=[launch_of(allocations=[0], transfers=stores)],
        placement=Placement(0, 0, 4, 64),
        inputs={"x": X},
        expected=np.exp(2 * X) + 1,
        dtype="float32",
    )
    statistics = Statistics.__new__(Statistics)  # only its first error is read
    statistics.first_error = FirstError(32, (32,), 0.0, 0.0, core=0, tile=1, gm_offset=32, written=True)
    log = log_of(source, tensors)
    backend = ScriptedBackend(
        source.files, lambda run: outcome(launches=[launch_of(log=log)], intermediates=intermediates)
    )
    found = localize(backend, source.program, Evidence(case_of(), baseline, statistics))
    assert backend.runs[0].trial.window == range(32, 64)
    return source, found


def departure(found):
    return next(probe for probe in found.probes if probe.matches is False)


def test_right_values_match_the_input_each_step_of_the_reference_and_the_output():
    _, found = localized(RIGHT)
    assert [str(probe.note) for probe in found.probes] == [
        "holds the input from element 32",
        "matches the reference's mul",
        "matches the reference's exp",
        "matches the reference's add",
        "matches the reference",
    ]
    assert str(found.summary).endswith("the values are right until they are copied out")


def test_a_failure_that_vanishes_with_the_probes_is_called_a_race():
    assert str(localized(RIGHT, outcome=passing)[1].summary).endswith("this is a race")


def test_a_load_from_the_wrong_offset_departs_and_names_both_offsets():
    loaded = X[1:33]
    source, found = localized([loaded, 2 * loaded, np.exp(2 * loaded), np.exp(2 * loaded) + 1])
    assert departure(found).location == source.line(LOAD)
    assert str(departure(found).note) == "holds the input from element 1, but this tile's output starts at 32"


def test_a_step_that_does_not_follow_from_its_operands_departs_at_its_first_wrong_lane():
    stale = np.concatenate([np.exp(2 * TILE[:8]), 2 * TILE[8:]])
    source, found = localized([TILE, 2 * TILE, stale, stale + 1])
    assert [probe.matches for probe in found.probes] == [True, True, False, True, False]
    assert departure(found).location == source.line("Exp(")
    assert departure(found).expected[0] == pytest.approx(np.exp(2 * TILE[8]), abs=1e-5)


WRONG_FORMULA = {"steps": (STEPS[0], "Tanh(a, a, n);", STEPS[2])}
WITH_TANH = [TILE, 2 * TILE, np.tanh(2 * TILE), np.tanh(2 * TILE) + 1]


def test_a_wrong_formula_departs_at_the_first_result_that_the_reference_never_holds():
    source, found = localized(WITH_TANH, **WRONG_FORMULA)
    assert found.unaligned == [source.line("Tanh("), source.line("Adds(")]
    assert departure(found).location == source.line("Tanh(")


def test_a_coarser_reference_blames_no_step():
    source, found = localized(WITH_TANH, intermediates=REFERENCE[-1:], **WRONG_FORMULA)
    assert len(found.unaligned) == 3
    assert departure(found).location == source.line(STORE)


def test_a_step_that_leads_to_a_value_of_the_references_is_on_its_path():
    """The kernel doubles by way of -x, which the reference never holds."""
    steps = ("Muls(a, a, -1.0f, n);", "Muls(a, a, -2.0f, n);", "Tanh(a, a, n);")
    source, found = localized([TILE, -TILE, 2 * TILE, np.tanh(2 * TILE)], steps)
    assert found.unaligned == [source.line("Tanh(")]


def from_log(source, log):
    return localize_from_log(source.program, source.program, log, "run.log")


def test_in_half_the_step_whose_rounding_is_magnified_is_blamed():
    """(x + 1000) - 1000 keeps x only to the nearest half, though each step rounds correctly."""
    source = Snippet(kernel_with(LOAD, "Adds(a, a, 1000.0f, n);", "Adds(a, a, -1000.0f, n);", STORE, element="half"))
    x, large = TILE.astype(np.float16), np.float16(1000)
    found = from_log(source, log_of(source, [x, x + large, x + large - large], "float16"))
    assert departure(found).location == source.line("-1000.0f")
    assert (found.rounding.kind, found.rounding.location) == (NO_UPCAST, source.line(" 1000.0f"))


def test_lanes_past_the_count_are_leftovers():
    source = Snippet(kernel_with(LOAD, STEPS[0], STORE))
    tensors = [TILE, np.concatenate([2 * TILE[:20], TILE[20:]])]
    assert from_log(source, log_of(source, tensors, count=20)).probes[1].matches is True
    assert from_log(source, log_of(source, tensors, count=21)).probes[1].matches is False


def test_only_the_first_launch_of_a_log_is_read():
    source = Snippet(kernel_with(LOAD, STEPS[0], STORE))
    found = from_log(source, log_of(source, [TILE, 2 * TILE]) + log_of(source, [TILE, 3 * TILE]))
    assert str(found.summary) == "read 3 probes from run.log; 1 could be recomputed, and none departs"


def test_the_users_own_dump_is_shown_at_its_line():
    source = Snippet(kernel_with(LOAD, "DumpTensor(a, 7, 8);"))
    (probe,) = from_log(source, "DumpTensor: desc=7, addr=0, data_type=float32\n[1.5, 2.5]\n").probes
    assert (probe.location, probe.tensor, probe.values) == (source.line("DumpTensor"), "a", [1.5, 2.5])


@pytest.mark.parametrize(
    ("log", "remedy"), [("probe=0 line=999 tile=0\n", "make a new log"), ("nothing\n", "Build with the probes on")]
)
def test_a_log_of_another_source_or_of_no_probe_is_refused_with_the_remedy(log, remedy):
    with pytest.raises(NotChecked, match=remedy):
        from_log(Snippet(kernel_with(LOAD, STORE)), log)
