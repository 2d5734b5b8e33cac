"""The charts of the HTML report."""

import numpy as np
import pytest
from ascend_precision.core.chips import find_chip
from ascend_precision.core.evidence import Evidence, Timelines
from ascend_precision.core.kinds.memory import UB_OVER_CAPACITY, UB_OVERRUN
from ascend_precision.core.kinds.ordering import PIPE_RACE
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trace import Buffer, Execution, Hazard, Placement, Site, Transfer
from ascend_precision.debugger.render.documents import html_report
from ascend_precision.debugger.render.drawings import add_drawings
from ascend_precision.debugger.render.drawings.timelines import draw_timelines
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


def test_a_matrix_is_drawn_by_rows_and_columns():
    expected = np.ones((4, 8), np.float32)
    actual = expected.copy()
    actual[2, 6:] = 0
    errors = drawn(launch_of(), actual=actual, expected=expected).errors
    assert errors.rows == ["0", "1", "2", "3"]
    assert [(bar.row, bar.start, bar.width) for bar in errors.bars if bar.style != "shade0"] == [(2, 0.75, 0.25)]


LOAD, COMPUTE, STORE = site(3), site(4), site(5)


def steps(*visits):
    names = {LOAD: ("DataCopy", Pipe.MTE2), COMPUTE: ("Abs", Pipe.V), STORE: ("DataCopy", Pipe.MTE3)}
    return [Execution(at, names[at][0], 0, names[at][1], visit) for at, visit in visits]


def orders(charts):
    return [[bar.label for bar in sorted(chart.bars, key=lambda bar: bar.start)] for chart in charts]


def test_a_race_is_drawn_in_the_two_orders_that_were_run():
    """The next load overtakes the vector call, and the store that waits for that call stays behind it."""
    in_order = steps((LOAD, 0), (COMPUTE, 0), (STORE, 0), (LOAD, 1), (COMPUTE, 1), (STORE, 1))
    turned = steps((LOAD, 0), (LOAD, 1), (COMPUTE, 0), (STORE, 0), (COMPUTE, 1), (STORE, 1))
    charts = draw_timelines(Timelines(in_order, hazard(PIPE_RACE, LOAD, COMPUTE, {"from": "V", "to": "MTE2"}), turned))
    assert orders(charts) == [["Abs :4", "DataCopy :5", "DataCopy :3"], ["DataCopy :3", "Abs :4", "DataCopy :5"]]
    assert charts[0].rows == ["MTE2", "V", "MTE3"]
    assert "with no V_MTE2 to hold the MTE2 pipe back" in html_report(
        patched_report(drawings=Drawings(timelines=charts))
    )


def test_no_order_is_drawn_that_was_not_run():
    in_order = steps((LOAD, 0), (COMPUTE, 0))
    assert draw_timelines(Timelines(in_order, hazard(PIPE_RACE, COMPUTE, LOAD, {}), in_order)) == []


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
