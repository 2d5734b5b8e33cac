"""Where the snapshots for a line go, and which names they may show."""

import pytest
from ascend_precision.core.finding import Location
from ascend_precision.instrument.rewrite import snapshots
from support.scripted_backend import KERNEL, program_of

CODE = """struct Tiling { int rows; float scale; };
class Op {
    TQue<TPosition::VECIN, 1> queue;
    int width;
    void Run(Tiling tiling, Tiling* other) {
        float sum = 0;
        for (int row = 0; row < tiling.rows; ++row)
            sum += x.GetValue(row) * tiling.scale;

        if (sum > 1) return;
        auto twice = [&](int times) {
            sum *= times;
        };
        switch (width) { case 1: width = 2; break; }
        return;
    }
};
"""
PROGRAM = program_of({KERNEL: CODE})


def spot(line):
    return snapshots.spot_at(PROGRAM, Location(KERNEL, line))


def marked(line):
    """Returns the line that has changed, with @ for the snapshots."""
    text = snapshots.with_snapshots(PROGRAM.sources, spot(line), [])[KERNEL].decode()
    assert text.count("\n") == CODE.count("\n")
    (changed,) = set(text.split("\n")) - set(CODE.split("\n"))
    start, end = changed.index(" { if (!__builtin"), changed.index("end_visit(); } } ") + len("end_visit(); } } ")
    return f"{changed[:start]}@{changed[end:]}".strip()


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (5, "void Run(Tiling tiling, Tiling* other) {@"),
        (6, "float sum = 0;@"),
        (7, "{ @sum += x.GetValue(row) * tiling.scale; }"),
        (8, "{ sum += x.GetValue(row) * tiling.scale;@ }"),
        (9, "sum += x.GetValue(row) * tiling.scale;@"),
        (10, "@if (sum > 1) return;"),
        (12, "sum *= times;@"),
        (14, "switch (width) { case 1: width = 2;@ break; }"),
        (15, "@return;"),
        (16, "@return;"),
    ],
)
def test_values_are_read_after_a_statement_and_before_a_jump(line, text):
    assert marked(line) == text


def test_a_line_outside_every_function_has_no_spot():
    assert spot(4) is None


def test_the_names_in_scope_are_the_latest_first_and_leave_out_queues():
    assert snapshots.names_in_scope(PROGRAM, spot(8)) == ["row", "sum", "other", "tiling", "width"]
    assert "row" not in snapshots.names_in_scope(PROGRAM, spot(10))


def test_a_line_shows_its_variables_and_a_structure_its_fields():
    assert snapshots.names_on_the_line(PROGRAM, spot(8)) == ["sum", "row", "tiling.scale"]
    assert snapshots.with_fields(PROGRAM, spot(8), "tiling") == ["tiling.rows", "tiling.scale"]
    assert snapshots.with_fields(PROGRAM, spot(8), "other") == ["other->rows", "other->scale"]


@pytest.mark.parametrize("text", ["x", "t->rows", "x[i * 8 + 1]", "buf.Get<float>()", "x.size(-1)", "t.get_rows()"])
def test_an_expression_that_changes_nothing_can_be_shown(text):
    assert snapshots.is_showable(text)


@pytest.mark.parametrize("text", ["", "queue.DeQue<float>()", "x[i++]", "x = 1", "system(x)", "x); exit(0", "x[f(1)]"])
def test_one_that_may_change_something_cannot(text):
    assert not snapshots.is_showable(text)
