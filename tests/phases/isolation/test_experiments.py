"""The four experiments on a scripted backend, and the choice among them."""

import re
from dataclasses import replace

import numpy as np
import pytest
from ascend_precision.core.evidence import Evidence, NeededEvent
from ascend_precision.core.kinds.memory import UB_FAULT
from ascend_precision.core.kinds.ordering import MISSING_SYNC
from ascend_precision.core.messages import say
from ascend_precision.core.pipes import Event, Pipe
from ascend_precision.core.signature import Mark
from ascend_precision.core.trace import Placement, Transfer
from ascend_precision.core.trial import Outcome, Trial
from ascend_precision.phases.isolation.isolate import run_experiments, run_relevant_experiments
from support.reports import finding_of
from support.scripted_backend import ELEMENTS, ScriptedBackend, case_of, failing, hazard_of, launch_of, passing
from support.snippets import Snippet, compact, kernel_with

LOAD, STEP, STORE = "DataCopy(a, x, n);", "Abs(b, a, n);", "DataCopy(y, b, n);"
SOURCE = Snippet(kernel_with(LOAD, STEP, STORE), "void host() {\nint cores = 8;\nEXEC_KERNEL_CMD(op, cores);\n}")


def investigation(script, case=None, signature=(), **options):
    backend = ScriptedBackend(SOURCE.files, script, [case or case_of()], **options)
    (baseline,) = backend.replay(backend.sources, backend.cases[0], [Trial(detail=True)])
    return backend, Evidence(backend.cases[0], baseline, signature=set(signature))


def experiment(name, script, **options):
    """Returns the experiment's outcome, its conclusion, and the evidence after it."""
    backend, evidence = investigation(script, **options)
    run_experiments(backend, SOURCE.program, evidence, [name])
    (result,) = evidence.experiments
    return result.outcome, str(result.conclusion), evidence


def on_cores(blocks, is_right, *ranges, hazards=()):
    """Returns a run in which each core stores one range of elements."""
    stores = [
        Transfer(SOURCE.site(STORE), core, 0, True, 0, begin=4 * first, bytes=4 * (end - first), step=0, count=1)
        for core, (first, end) in enumerate(ranges)
    ]
    launch = launch_of(*hazards, blocks=blocks, allocations=[0], transfers=stores)
    return (passing if is_right else failing)(launches=[launch], placement=Placement(0, 0, 4, ELEMENTS))


def test_blockdim_names_the_fewest_cores_that_fail_and_their_ranges():
    def script(run):
        cores = run.trial.conditions.cores or 8
        return on_cores(cores, cores < 3, (0, 400), (300, 700), (700, 990))

    outcome, conclusion, evidence = experiment("blockdim", script)
    assert (outcome, Mark.ONE_CORE_PASSES in evidence.signature) == ("passes", True)
    assert conclusion.endswith("is 3: cores 0 and 1 both write elements 300-399, and none writes 990-999.")
    assert str(evidence.experiments[0].baseline) == "[1000] on 8 cores fails"


@pytest.mark.parametrize(("share", "is_ruled_out"), [(ELEMENTS, True), (300, False)])
def test_one_core_that_fails_too_rules_out_the_split_unless_its_share_is_too_short(share, is_ruled_out):
    outcome, _, evidence = experiment(
        "blockdim", lambda run: on_cores(run.trial.conditions.cores or 8, False, (0, share))
    )
    assert (outcome, bool(evidence.experiments[0].ruled_out)) == ("still-fails", is_ruled_out)


def test_the_split_is_not_ruled_out_if_one_core_gets_fewer_elements_wrong():
    def script(run):
        cores = run.trial.conditions.cores or 8
        return replace(on_cores(cores, False, (0, ELEMENTS)), mismatches=10 * cores)

    outcome, _, evidence = experiment("blockdim", script)
    assert (outcome, bool(evidence.experiments[0].ruled_out)) == ("still-fails", False)


@pytest.mark.parametrize("has_race", [False, True])
def test_barriers_that_do_not_help_rule_out_a_missing_event_unless_the_run_shows_one(has_race):
    backend, evidence = investigation(lambda run: False)
    evidence.findings = [finding_of(MISSING_SYNC, 1)] if has_race else []
    run_experiments(backend, SOURCE.program, evidence, ["sync"])
    (result,) = evidence.experiments
    assert (bool(result.ruled_out), "a second one" in str(result.conclusion)) == (not has_race, has_race)


@pytest.mark.parametrize("blocks", [1, 8])
def test_only_a_failure_within_one_tile_of_one_core_rules_out_their_boundaries(blocks):
    outcome, _, evidence = experiment("shape", lambda run: failing(launches=[launch_of(blocks=blocks)]))
    assert (outcome, bool(evidence.experiments[0].ruled_out)) == ("still-fails", blocks == 1)


def test_one_forced_block_that_covers_a_fraction_is_no_result_so_the_hosts_constant_is_edited():
    def script(run):
        if run.trial.conditions.forced_blocks:
            return on_cores(1, False, (0, 125))
        cores = int(re.search(r"cores=(\d+)", run.code)[1])
        return on_cores(cores, cores == 1, (0, ELEMENTS))

    outcome, conclusion, _ = experiment("blockdim", script)
    assert outcome == "passes"
    assert "in place of the 8 at op_host/op.cpp:2" in conclusion


def test_a_new_fault_on_one_core_is_not_the_old_failure():
    def script(run):
        if run.trial.conditions.cores:
            return on_cores(1, False, (0, ELEMENTS), hazards=[hazard_of(UB_FAULT, fatal=True)])
        return on_cores(8, False)

    assert experiment("blockdim", script)[0] == "not-applicable"


def needs_order_after_load(run):
    """Passes if a full barrier or the event MTE2_V lies between the load and the step."""
    between = run.code.partition(compact(LOAD))[2].partition(compact(STEP))[0]
    if switch := re.search(r"choice&(\d+)", between):
        return bool(run.trial.conditions.choice & int(switch[1]))
    return "PIPE_ALL" in between or "WaitFlag<HardEvent::MTE2_V>" in between


@pytest.mark.parametrize("is_emulated", [True, False])
def test_sync_narrows_the_barriers_down_to_one_event(is_emulated):
    outcome, conclusion, evidence = experiment("sync", needs_order_after_load, is_emulated=is_emulated)
    assert outcome == "passes"
    assert evidence.needed_events == [NeededEvent(Event(Pipe.MTE2, Pipe.V), SOURCE.line(LOAD), is_after=True)]
    assert f"Of 4 barriers, it needs only the one after op.cpp:{SOURCE.line(LOAD).line}." in conclusion


def test_sync_names_no_event_if_only_a_full_barrier_will_do():
    _, conclusion, evidence = experiment("sync", lambda run: "PIPE_ALL" in run.code and needs_order_after_load(run))
    assert conclusion.endswith("No single event does in its place.")
    assert not evidence.needed_events


def test_sync_rules_out_a_missing_event_only_if_it_ran():
    def refusing_barriers(sources):
        return "error" if b"PIPE_ALL" in b"".join(sources.values()) else ""

    assert experiment("sync", lambda run: False)[0] == "still-fails"
    outcome, _, evidence = experiment("sync", lambda run: False, compiler=refusing_barriers)
    assert (outcome, bool(evidence.experiments[0].ruled_out)) == ("not-applicable", False)


@pytest.mark.parametrize(
    ("passing_fills", "outcome", "ruled_out"),
    [
        ((), "still-fails", "a range of values"),
        (("constant", "arange"), "passes", "addressing"),
        (("constant",), "passes", ""),
    ],
)
def test_input_rules_out_what_the_passing_values_allow(passing_fills, outcome, ruled_out):
    result, _, evidence = experiment("input", lambda run: run.trial.inputs.fill in passing_fills)
    assert (result, str(evidence.experiments[0].ruled_out)) == (outcome, ruled_out)


def test_addressing_is_not_ruled_out_by_a_ramp_that_repeats():
    def script(run):
        change = run.trial.inputs
        if change.fill == "constant":
            return passing(inputs={"x": np.full(4, 1.5)})
        return change.fill == "arange" and change.period < ELEMENTS

    (result,) = experiment("input", script)[2].experiments
    assert not result.ruled_out
    assert "x = 1.5" in str(result.change)


def doubling_from(positions):
    """Returns a script for y = 2 * x, in which each element is read from these positions."""

    def script(run):
        change = run.trial.inputs
        if change.fill == "constant":
            return passing()
        x = 1 + np.arange(ELEMENTS) % change.period / change.period
        return failing(actual=2 * x[positions], expected=2 * x, inputs={"x": x})

    return script


def test_input_decodes_which_element_was_read_however_far_away():
    positions = np.arange(ELEMENTS)
    positions[700:] -= 690
    conclusion = experiment("input", doubling_from(positions))[1]
    assert conclusion.endswith("output element 700 is made from element 10 of `x`.")


def test_input_takes_one_stray_element_for_chance():
    positions = np.arange(ELEMENTS)
    positions[700] = 10
    assert "is made from" not in experiment("input", doubling_from(positions))[1]


@pytest.mark.parametrize("name", ["input", "shape"])
def test_other_inputs_and_shapes_need_a_reference(name):
    case = case_of(no_reference=say("the test has none"))
    outcome, conclusion, _ = experiment(name, lambda run: False, case=case)
    assert outcome == "not-applicable"
    assert conclusion.endswith("need a reference, and the test has none. Give one with --reference.")


def size_of(run):
    return (run.trial.inputs.shape or (ELEMENTS,))[0]


def test_shape_finds_the_smallest_that_fails_and_its_neighbour():
    outcome, conclusion, _ = experiment("shape", lambda run: size_of(run) <= 256)
    assert (outcome, conclusion) == (
        "passes",
        "The smallest shape that fails in this way is [257], on 8 cores; [256] passes.",
    )


def test_shapes_that_the_host_refuses_neither_pass_nor_fail():
    def script(run):
        return False if size_of(run) == ELEMENTS else Outcome("invalid", say("the host wants 1000"))

    assert experiment("shape", script)[:2] == ("not-applicable", "No other shape could be tried: the host wants 1000.")


def test_shape_looks_for_a_failure_if_the_case_passes():
    assert experiment("shape", lambda run: size_of(run) != 32)[:2] == (
        "still-fails",
        "[32] fails, which no test tries.",
    )


@pytest.mark.parametrize(("script", "skipped"), [(needs_order_after_load, ["input", "shape"]), (lambda run: False, [])])
def test_experiments_that_the_signature_does_not_call_for_run_only_if_no_other_passes(script, skipped):
    backend, evidence = investigation(script, signature=[Mark.RUNS_DIFFER])
    run_relevant_experiments(backend, SOURCE.program, evidence)
    assert [result.name for result in evidence.experiments] == ["blockdim", "sync", "input", "shape"]
    assert [result.name for result in evidence.experiments if result.skipped] == skipped
