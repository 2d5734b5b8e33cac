"""Hazards that are put on the line which chose a count or a range, and not on the instruction that got it."""

import pytest
from ascend_precision.backends.cpu.hazards import explain_hazards
from ascend_precision.core.kinds.ordering import CORE_RACE
from ascend_precision.core.kinds.tiling import TRUNCATED
from ascend_precision.core.trace import Hazard, Site
from support.scripted_backend import launch_of
from support.snippets import Snippet, kernel_with

HOST = """void op(at::Tensor x, at::Tensor y) {{
    uint64_t room;
    platform->GetCoreMemSize(CoreMemType::UB, room);
    int32_t rows = {rows};
    EXEC_KERNEL_CMD(op, 8, x, y, x.numel(), rows);
}}"""
HELPER = """__aicore__ inline void Store(GlobalTensor<float>& to, LocalTensor<float>& from, int start, int count) {{
    DataCopyExtParams params{{1, static_cast<uint32_t>({length} * sizeof(float)), 0, 0, 0}};
    DataCopyPad(to[start], from, params);
}}"""


@pytest.mark.parametrize(
    ("rows", "count", "field", "blamed"),
    [
        ("room / 32", "n", "block count", "int32_t rows"),
        ("x.size(0)", "n", "block count", "DataCopyPad"),
        ("room / 32", "n * 2", "block count", "DataCopyPad"),
        ("room / 32", "n", "length in bytes", "DataCopyPad"),
    ],
)
def test_a_block_count_that_the_host_chose_to_fill_ub_is_blamed_there(rows, count, field, blamed):
    parameters = f"DataCopyExtParams params{{static_cast<uint16_t>({count}), 4, 0, 0, 0}};"
    source = Snippet(kernel_with(parameters, "DataCopyPad(y, a, params);"), HOST.format(rows=rows))
    hazard = source.hazard(TRUNCATED, "DataCopyPad", is_error=False, field=field, given=6136, kept=2040)
    (finding,) = explain_hazards(source.program, [launch_of(hazard)])
    assert finding.location == source.line(blamed)
    assert source.line("DataCopyPad") in (finding.location, *(entry.location for entry in finding.related))


@pytest.mark.parametrize(("length", "blamed"), [("count", "Store(y"), ("(count + 7) / 8 * 8", "DataCopyPad")])
def test_an_overlap_of_cores_is_blamed_on_the_call_of_a_helper_that_only_passes_its_range_on(length, blamed):
    source = Snippet(kernel_with("Store(y, a, GetBlockIdx() * n, n + 1);", constants=HELPER.format(length=length)))
    site = Site(1, (), (source.line("DataCopyPad"), source.line("Store(y")))
    facts = {"other_writes": True, "other_core": 1, "begin": 32, "bytes": 4}
    (finding,) = explain_hazards(
        source.program, [launch_of(Hazard(CORE_RACE, site, site, 0, 0, 1, facts, changed_elements=1))]
    )
    assert (finding.location, finding.related) == (source.line(blamed), ())
