"""What a proof reads from the source about an edit that was found by trial."""

import pytest
from ascend_precision.core.kinds.arithmetic import LOGIC
from ascend_precision.core.kinds.tiling import TILING
from ascend_precision.core.messages import NOTHING
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.instrument.rewrite.edits import Edit, apply
from ascend_precision.phases.repair.candidate import Candidate
from ascend_precision.phases.repair.proof.edit_scope import EditScope, scope_of
from support.snippets import Snippet, kernel_with

KERNEL = kernel_with(
    "for (int64_t at = GetBlockIdx() * n; at < total; at += TILE) {",
    "    DataCopy(a, x[at], TILE);",
    "    Muls(a, a, 0.5f, TILE);",
    "}",
)
HOST = """void host(const at::Tensor& input, const at::Tensor& output) {
    int64_t cores = platform->GetCoreNumAiv();
    int64_t total = input.numel();
    int32_t n = total / cores;
    float factor = 1.0f / total;
    int64_t blocks = cores;
    EXEC_KERNEL_CMD(op, blocks, input, output, total, n);
}
"""


def scope(before, old, new, kind=TILING, by_trial=True):
    """Returns the scope of writing `new` for the `old` that follows `before`."""
    source = Snippet(KERNEL, HOST)
    place, program = source.line(before + old), source.program
    start = source.files[place.file].index(before + old) + len(before)
    edits = (Edit(place.file, start, start + len(old), new),)
    candidate = Candidate(kind, place, NOTHING, NOTHING, edits, by_trial=by_trial)
    return scope_of(candidate, program, Program(program.operator, apply(program.sources, edits)))


def test_a_repair_with_evidence_of_its_own_has_no_scope_to_distrust():
    assert scope("TILE = ", "1024", "512", by_trial=False) == EditScope()


def test_another_tile_is_a_fixed_count_and_no_formula():
    assert scope("TILE = ", "1024", "512") == EditScope(is_by_trial=True, numbers=frozenset({512}), count="fixed")


def test_a_factor_is_of_the_formula_in_the_kernel_and_on_the_host():
    assert scope("a, a, ", "0.5f", "0.25f", LOGIC) == EditScope(True, changes_formula=True, numbers=frozenset({0.25}))
    assert scope("factor = ", "1.0f", "2.0f").changes_formula


def test_a_value_that_the_kernel_also_gets_does_more_than_set_the_blocks():
    assert scope("blocks = ", "cores", "cores / 2").only_sets_blocks
    assert not scope("cores = ", "platform->GetCoreNumAiv()", "8").only_sets_blocks


@pytest.mark.parametrize(("blocks", "is_unbounded"), [("input.size(0)", True), ("8", False), ("cores - 1", False)])
def test_blocks_that_no_longer_follow_the_chip_are_unbounded_unless_they_are_fixed(blocks, is_unbounded):
    assert scope("blocks = ", "cores", blocks).unbounds_blocks == is_unbounded
