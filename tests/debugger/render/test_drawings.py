"""The charts of the HTML report."""

import numpy as np
import pytest
from ascend_precision.core.chips import find_chip
from ascend_precision.core.evidence import Evidence
from ascend_precision.core.kinds.memory import UB_OVER_CAPACITY, UB_OVERRUN
from ascend_precision.core.kinds.ordering import PIPE_RACE
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trace import Buffer, Hazard, Instruction, Placement, Site, Transfer
from ascend_precision.debugger.render.documents import html_report
from ascend_precision.debugger.render.drawings import add_drawings
from ascend_precision.debugger.report.drawings import Drawings
from support.reports import at, patched_report
from support.scripted_backend import KERNEL, case_of, failing, launch_of, program_of

PROGRAM = program_of({KERNEL: "void Init() {\n    pipe.InitBuffer(xQueue, 2, 256);\n}\n"})


def site(line):
    return Site(line, (), (at(line),))


def drawn(launch, **outcome):
    drawings = Drawings()
    evidence = Evidence(case_of(tolerance=Tolerance(0.0, 0.0)), failing(launches=[launch], **outcome))
    add_drawings(drawings, PROGRAM, evidence, find_chip("910B"))
    return drawings


def hazard(kind, here, other, facts):
    return Hazard(kind, here, other, core=0, tile=0, occurrences=1, facts=facts, changed_elements=1)


def test_the_error_map_has_a_row_for_each_core_and_shades_the_wrong_tile():
    expected = np.ones(512, np.float32)
    actual = expected.copy()
    actual[384:] = 0
    stores = [
        Transfer(
            site(1), core, tile, write=True, allocation=1, begin=1024 * core + 512 * tile, bytes=512, step=0, count=1
        )
        for core in (0, 1)
        for tile in (0, 1)
    ]
    launch = launch_of(allocations=[1], transfers=stores)
    errors = drawn(launch, actual=actual, expected=expected, placement=Placement(1, 0, 4, 512)).errors
    assert errors.rows == ["0", "256"]
    assert [(bar.row, bar.start, bar.width, bar.style) for bar in errors.bars] == [
        (0, 0, 1, "shade0"),
        (1, 0, 0.5, "shade0"),
        (1, 0.5, 0.5, "shade4"),
        (0, 0, 0, "core"),
        (0, 0.5, 0, "tile"),
        (1, 0, 0, "core"),
        (1, 0.5, 0, "tile"),
    ]
    assert drawn(launch, actual=expected, expected=expected).errors is None


def test_a_race_is_drawn_as_written_and_with_its_first_instruction_late():
    load, compute = site(3), site(4)
    steps = [
        Instruction(load, "DataCopy", Pipe.MTE2, "float32", 1, False, ()),
        Instruction(compute, "Abs", Pipe.V, "float32", 1, False, ()),
    ]
    drawings = drawn(launch_of(hazard(PIPE_RACE, compute, load, {"from": "MTE2", "to": "V"}), instructions=steps))
    orders = [[bar.label for bar in sorted(chart.bars, key=lambda bar: bar.start)] for chart in drawings.race]
    assert orders == [["DataCopy :3", "Abs :4"], ["Abs :4", "DataCopy :3"]]
    assert drawings.race[0].rows == ["MTE2", "V"]
    assert "with no MTE2_V to hold the V pipe back" in html_report(patched_report(drawings=drawings))


def test_an_overrun_is_drawn_from_its_own_buffer_into_the_next():
    first, second = Buffer(site(2), 0, 2, 256), Buffer(site(9), 512, 1, 256)
    overrun = hazard(UB_OVERRUN, site(5), first.site, {"begin": 256, "bytes": 512, "api": "Abs"})
    layout = drawn(launch_of(overrun, buffers=[first, second])).memory
    assert [str(row) for row in layout.rows] == ["xQueue", "a buffer", "Abs :5"]
    _, second_slot, neighbour, stray = layout.bars
    assert stray.start == second_slot.start
    assert stray.start + stray.width == pytest.approx(neighbour.start + neighbour.width)


def test_buffers_that_do_not_fit_are_drawn_across_the_end_of_ub():
    launch = launch_of(hazard(UB_OVER_CAPACITY, site(2), None, {}), buffers=[Buffer(site(2), 0, 1, 256 * 1024)])
    buffer, end_of_ub = drawn(launch).memory.bars
    assert end_of_ub.start / buffer.width == pytest.approx(192 / 256)
