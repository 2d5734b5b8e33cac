"""The evidence points at some lines, and at what those depend on."""

import pytest
from ascend_precision.core.evidence import ProbeResult
from ascend_precision.core.finding import Finding
from ascend_precision.core.kinds.memory import GM_READ_OVERRUN
from ascend_precision.core.kinds.ordering import PIPE_RACE
from ascend_precision.core.kinds.tiling import GM_OFFSET
from ascend_precision.core.messages import NOTHING
from ascend_precision.core.signature import Mark
from support.scripted_backend import failing, hazard_of
from support.small_kernel import files, line_of, situation_of

SOURCES = files()
LOAD, STEP, STORE, OFFSET, GAIN, BLOCKS = (
    line_of(SOURCES, text)
    for text in ("DataCopy(a", "Muls(", "DataCopy(yGm", "int64_t offset", "float gain", "int64_t blocks")
)


def probe(location, desc):
    return ProbeResult(location, desc, 0, 0, "a", False, NOTHING)


def ranking(**evidence):
    return [score.location for score in situation_of(SOURCES, **evidence).evidence.line_scores]


@pytest.mark.parametrize(
    ("evidence", "first"),
    [
        ({}, {STEP}),
        ({"signature": {Mark.NEVER_WRITTEN}}, {STORE, line_of(SOURCES, "EXEC_KERNEL_CMD")}),
        ({"signature": {Mark.CONSTANT_PASSES}}, {LOAD}),
        ({"probes": [probe(LOAD, 0), probe(STEP, 1)]}, {LOAD}),
        ({"probes": [probe(STORE, 2)]}, {STEP}),
        ({"baseline": failing(hazard_of(GM_READ_OVERRUN, LOAD))}, {LOAD}),
        ({"baseline": failing(hazard_of(PIPE_RACE, LOAD))}, {STEP}),
        ({"baseline": failing(launches=[])}, {BLOCKS, line_of(SOURCES, "EXEC_KERNEL_CMD"), line_of(SOURCES, "196608")}),
        ({"suspects": [Finding(GM_OFFSET, "warning", GAIN, NOTHING)]}, {GAIN}),
    ],
)
def test_the_most_suspect_line(evidence, first):
    assert ranking(**evidence)[0] in first


def test_suspicion_follows_the_data_back_into_the_host():
    lines = ranking(baseline=failing(hazard_of(GM_READ_OVERRUN, LOAD)))
    assert lines.index(OFFSET) < lines.index(line_of(SOURCES, "196608")) < lines.index(GAIN)
    assert line_of(SOURCES, "int64_t logged") not in lines
