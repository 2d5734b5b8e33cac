"""The operands of a vector call that is added to a kernel which has none."""

from ascend_precision.instrument.rewrite.edits import apply
from ascend_precision.phases.repair.explaining import as_candidate
from ascend_precision.phases.repair.search.propose import propose
from support.scripted_backend import KERNEL, as_sources
from support.small_kernel import files, situation_of

HELPER = "__aicore__ inline void count(LocalTensor<int32_t>& into, int64_t bins) { into.SetValue(bins - 1, 1); }"
LOOP = "for (int i = 0; i < n; i++) {\ncount(table, total);\n}"


def test_a_table_is_cleared_over_the_length_that_its_helper_is_given():
    sources = files(
        top=HELPER,
        locals="LocalTensor<int32_t> table = bBuffer.Get<int32_t>();",
        steps=LOOP,
        store="DataCopy(yGm[offset], table, n);",
    )
    situation = situation_of(sources)
    fills = (mutation for mutation in propose(situation) if mutation.rule.name == "MISSING_ZEROING")
    edited = (apply(as_sources(sources), as_candidate(mutation, situation).edits)[KERNEL] for mutation in fills)
    assert any(b"Duplicate(table, 0, total);\nfor" in code for code in edited)
