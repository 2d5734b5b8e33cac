"""The rules on the trace of a run, for an operator that no dry run can start on."""

from pathlib import Path

import pytest
from ascend_precision.core.case import Case, TensorInfo
from ascend_precision.core.finding import Finding, Location
from ascend_precision.core.kinds.arithmetic import NON_FINITE_RESULT
from ascend_precision.core.kinds.memory import (
    GM_FAULT,
    GM_WRITE_OVERRUN,
    POISON_IN_OUTPUT,
    UB_OVER_CAPACITY,
    UB_OVERRUN,
    UNWRITTEN_OUTPUT,
)
from ascend_precision.core.kinds.ordering import CORE_RACE, PIPE_RACE
from ascend_precision.core.kinds.tiling import SHORT_COPY, TRUNCATED
from ascend_precision.core.messages import say
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.trace import Buffer, Hazard, Instruction, Launch, Placement, Site, Transfer
from ascend_precision.core.trial import Outcome
from ascend_precision.phases.review.review import Observed
from support.axpy import FOLDER, files, reviewed

CONTENTS = files(arithmetic="Div(a, a, b, n);\nReduceSum(work, a, b, n);")
CONTENTS["op_host/axpy.cpp"] = CONTENTS["op_host/axpy.cpp"].replace("const at::Tensor&", "Handle")
X, Y, Z = 0x1000, 0x2000, 0x3000
CASE = Case("test", (TensorInfo((2, 64), "float16"),) * 2, Path(), None, self_contained=True, no_reference=None)
# They need the formula, the host's arithmetic, or other inputs.
BEYOND_THIS_TRACE = {"formula-mismatch", "int32-overflow", "design-table", "unguarded-domain", "reduces-padding"}


def site(start):
    """Returns the site of the kernel's line that starts like this."""
    lines = CONTENTS["op_kernel/axpy.cpp"].split("\n")
    line = next(number for number, text in enumerate(lines, 1) if text.startswith(start))
    return Site(line, (), (Location(f"{FOLDER}/op_kernel/axpy.cpp", line),))


LOAD_X, LOAD_Y, STORE = site("DataCopyPad(x"), site("DataCopyPad(y"), site("DataCopyPad(zGm")
DIVIDE, REDUCE = site("Div("), site("ReduceSum(")
A_BUFFER, WORK_BUFFER = site("pipe.InitBuffer(aBuffer"), site("pipe.InitBuffer(workBuffer")


def rows(at, allocation, starts=(0, 128), length=128):
    """Returns one transfer for each of two cores."""
    return [
        Transfer(at, core, 0, allocation == Z, allocation, start, length, 0, 1) for core, start in enumerate(starts)
    ]


def hazard(kind, at, other=None, **facts):
    return Hazard(kind, at, other, core=0, tile=0, occurrences=1, facts=facts)


def review_of(tmp_path, *hazards, loads=None, stores=None, findings=()):
    steps = [
        (LOAD_X, "DataCopyPad", Pipe.MTE2, None),
        (LOAD_Y, "DataCopyPad", Pipe.MTE2, None),
        (DIVIDE, "Div", Pipe.V, A_BUFFER),
        (REDUCE, "ReduceSum", Pipe.V, WORK_BUFFER),
        (STORE, "DataCopyPad", Pipe.MTE3, None),
    ]
    launch = Launch(
        "axpy",
        blocks=2,
        allocations=[X, Y, Z],
        allocation_bytes=dict.fromkeys((X, Y, Z), 256),
        written=frozenset({Z}),
        hazards=list(hazards),
        buffers=[Buffer(A_BUFFER, 0, 1, 256), Buffer(WORK_BUFFER, 256, 1, 128)],
        instructions=[Instruction(at, api, pipe, "float16", 2, False, (to, None, None)) for at, api, pipe, to in steps],
        transfers=rows(LOAD_X, X) + (loads or rows(LOAD_Y, Y)) + (stores or rows(STORE, Z)),
    )
    run = Outcome("fail", launches=[launch], placement=Placement(Z, 0, 2, 128))
    return reviewed(tmp_path, CONTENTS, Observed(set(), findings, finished=False, run=run, case=CASE))


def rules_that_are(state, review):
    return {item.rule for item in review.checklist if item.state == state}


def test_a_sound_run_clears_what_a_trace_can_show_and_no_more(tmp_path):
    assert len(rules_that_are("not-checked", reviewed(tmp_path, CONTENTS))) >= 14
    review = review_of(tmp_path)
    assert review.findings == []
    assert rules_that_are("not-checked", review) == BEYOND_THIS_TRACE


RACE = {"from": "V", "to": "MTE3", "space": "UB", "buffer": A_BUFFER}
COLLISION = {"allocation": Z, "other_core": 1, "other_writes": True, "atomic": False, "begin": 128}
SHOWN = {
    "unaligned-tail": (hazard(SHORT_COPY, STORE, asked=20, copied=16), STORE, "asked for 20 elements and moves 16"),
    "store-overrun": (
        hazard(GM_WRITE_OVERRUN, STORE, begin=128, bytes=256, size=256),
        STORE,
        "up to element 192 of an output of 128",
    ),
    "buffer-overrun": (
        hazard(UB_OVERRUN, DIVIDE, A_BUFFER, api="Div", write=True, begin=0, bytes=512, size=256),
        A_BUFFER,
        "`aBuffer` has 256 bytes, and Div writes up to byte 512",
    ),
    "ub-budget": (hazard(UB_OVER_CAPACITY, WORK_BUFFER, allocated=200000, space="UB"), A_BUFFER, "need 200000 bytes"),
    "unordered-buffer": (hazard(PIPE_RACE, STORE, DIVIDE, **RACE), STORE, "`aBuffer`: the event V_MTE3 is missing"),
    "core-overlap": (hazard(CORE_RACE, STORE, STORE, **COLLISION), STORE, "cores 0 and 1 both store element 64"),
    "narrow-field": (
        hazard(TRUNCATED, DIVIDE, field="repeat count", given=256, kept=0),
        DIVIDE,
        "256 does not fit the repeat count",
    ),
    "unguarded-domain": (hazard(NON_FINITE_RESULT, DIVIDE, api="Div"), DIVIDE, "Div makes NaN or Inf"),
    "reduces-padding": (hazard(POISON_IN_OUTPUT, REDUCE, api="ReduceSum"), REDUCE, "that nothing has written"),
}


@pytest.mark.parametrize("rule", SHOWN)
def test_a_hazard_makes_its_rule_a_suspect(rule, tmp_path):
    shown, blamed, words = SHOWN[rule]
    reported = [Finding(PIPE_RACE.finding, "error", STORE.location, say("A race."))] if shown.kind is PIPE_RACE else []
    (finding,) = review_of(tmp_path, shown, findings=reported).suspects
    assert (finding.rule, finding.location) == (rule, blamed.location)
    assert words in str(finding.message)


@pytest.mark.parametrize(
    "harmless",
    [
        hazard(CORE_RACE, STORE, STORE, **COLLISION | {"atomic": True}),
        hazard(CORE_RACE, STORE, STORE, **COLLISION | {"allocation": 0x4000}),
        hazard(UB_OVERRUN, DIVIDE, A_BUFFER, api="Div", write=False, begin=0, bytes=512, size=256),
        hazard(PIPE_RACE, STORE, LOAD_X, **RACE | {"space": "GM"}),
    ],
)
def test_a_look_alike_does_not(harmless, tmp_path):
    assert review_of(tmp_path, harmless).findings == []


def test_a_gap_counts_only_if_the_host_has_not_filled_it(tmp_path):
    short = rows(STORE, Z, length=96)
    assert review_of(tmp_path, stores=short).findings == []
    review = review_of(tmp_path, hazard(UNWRITTEN_OUTPUT, STORE), stores=short)
    (finding,) = review.findings
    assert finding.rule == "core-coverage"
    assert "elements 48 to 63" in str(finding.message)
    assert "input-not-read" in rules_that_are("not-checked", review)


def test_an_input_is_a_suspect_only_if_every_core_reads_its_start(tmp_path):
    (finding,) = review_of(tmp_path, loads=rows(LOAD_Y, Y, starts=(0, 0))).new_suspects
    assert (finding.rule, finding.location) == ("input-not-read", LOAD_Y.location)
    assert "elements 64 to 127 of `yGm`" in str(finding.message)
    as_a_table = review_of(tmp_path, loads=rows(LOAD_Y, Y, length=32))
    assert "input-not-read" in rules_that_are("not-checked", as_a_table)


def test_a_run_that_stops_clears_nothing(tmp_path):
    fault = hazard(GM_FAULT, STORE)
    fault.fatal = True
    without_trace = rules_that_are("not-checked", reviewed(tmp_path, CONTENTS))
    assert rules_that_are("not-checked", review_of(tmp_path, fault)) == without_trace


def test_a_hazard_that_the_run_has_reported_is_no_new_suspect(tmp_path):
    race, _, _ = SHOWN["unordered-buffer"]
    reported = Finding(PIPE_RACE.finding, "error", STORE.location, say("A race."))
    review = review_of(tmp_path, race, findings=[reported])
    assert (len(review.suspects), review.new_suspects) == (1, [])


def test_a_missing_event_is_dismissed_if_the_case_fails_in_program_order(tmp_path):
    race, _, _ = SHOWN["unordered-buffer"]
    review = review_of(tmp_path, race)
    assert (review.suspects, rules_that_are("dismissed", review)) == ([], {"unordered-buffer"})
