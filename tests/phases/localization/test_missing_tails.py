"""A Matmul object that stores too much, and the side of its extent that has no tail."""

import pytest
from ascend_precision.core.finding import Finding, Location
from ascend_precision.core.kinds.ordering import CORE_OVERLAP
from ascend_precision.core.messages import NOTHING
from ascend_precision.phases.localization.origins import missing_tails
from support.scripted_backend import KERNEL, as_sources, program_of

CODE = """void Process(int height, int width, int row, int column, int share) {{
    int rows = share, columns = share;
    if (row + share > height) rows = {rows};
    if (column + share > width) columns = width - column;
    mm.SetTail(rows, columns);
    mm.IterateAll(y);
}}"""


@pytest.mark.parametrize(("rows", "lines"), [("share", [3]), ("height - row", []), ("height % share", [])])
def test_a_side_that_is_never_shorter_is_named(rows, lines):
    program = program_of(as_sources({KERNEL: CODE.format(rows=rows)}))
    overlap = Finding(CORE_OVERLAP, "error", Location(KERNEL, 6), NOTHING)
    assert [finding.location.line for finding in missing_tails(program, overlap)] == lines
