"""Repairs of scalar code."""

from dataclasses import replace

import pytest
from ascend_precision.core.finding import Related
from ascend_precision.core.kinds.arithmetic import LOGIC, TYPE_MISMATCH
from ascend_precision.core.kinds.memory import UNSET_VARIABLE
from ascend_precision.core.kinds.ordering import SHARED_LINE
from ascend_precision.core.messages import NOTHING
from ascend_precision.phases.repair.strategies import add_brackets, assign_earlier, reinterpret_index, store_by_copy
from support.snippets import Snippet, kernel_with


def test_an_assignment_moves_above_the_first_read():
    source = Snippet(kernel_with("int32_t per;", "int32_t blocks = n / per;", "per = 8;", "Abs(a, a, blocks);"))
    suspect = replace(source.finding(UNSET_VARIABLE, "n / per"), related=(Related(source.line("per = 8"), NOTHING),))
    (candidate,) = source.candidates(assign_earlier, suspects=[suspect])
    assert source.writes(candidate, "per = 8;", "int32_t blocks = n / per;", "Abs(")
    assert not source.candidates(assign_earlier)


def test_an_index_is_read_as_an_integer_into_an_integer():
    source = Snippet(kernel_with("ReduceMax(b, a, work, n, true);", "float at = b.GetValue(1);"))
    (candidate,) = source.candidates(reinterpret_index, suspects=[source.finding(TYPE_MISMATCH, "float at")])
    assert source.writes(candidate, "int32_t at = b.ReinterpretCast<int32_t>().GetValue(1);")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("top / low == 0 ? 1.0f : low", "top / (low == 0 ? 1.0f : low)"),
        ("n & 7 == 0", "(n & 7) == 0"),
        ("top / low > 1 ? top : 0", None),
    ],
)
def test_brackets_go_round_what_was_meant_to_come_first(written, meant):
    source = Snippet(kernel_with(f"float value = {written};"))
    suspect = replace(source.finding(LOGIC, "float value"), rule="operator-precedence")
    candidates = source.candidates(add_brackets, suspects=[suspect])
    assert [source.writes(candidate, f"float value = {meant};") for candidate in candidates] == (
        [True] if meant else []
    )


def test_a_kernel_with_no_pipe_gets_one_to_store_through():
    loop = "for (int32_t i = 0; i < 9; i++) {\ny.SetValue(i, 1.0f);\n}"
    source = Snippet(
        f"using namespace AscendC;\n__global__ __aicore__ void op() {{\nGlobalTensor<float> y;\n{loop}\n}}"
    )
    (candidate,) = source.candidates(store_by_copy, source.hazard(SHARED_LINE, "y.SetValue"))
    assert source.writes(candidate, "pipe.InitBuffer(cellBuf, 32);", "for (")


ROWS_WITHOUT_A_PIPE = """using namespace AscendC;
class Rows {
public:
    __aicore__ inline void Init(GM_ADDR out) {
        BINDING
    }
    __aicore__ inline void Process() {
        for (int row = 0; row < 9; ++row) {
            Store(row);
        }
    }
    __aicore__ inline void Store(int row) {
        y.SetValue(row, 1.0f);
        y.SetValue(row + 9, 2.0f);
    }
private:
    GlobalTensor<float> y;
};
"""
BINDING = "y.SetGlobalBuffer((__gm__ float*)out);"


def test_stores_in_a_method_that_runs_again_share_one_new_pipe_of_their_class():
    source = Snippet(ROWS_WITHOUT_A_PIPE.replace("BINDING", BINDING))
    hazards = source.hazard(SHARED_LINE, "1.0f"), source.hazard(SHARED_LINE, "2.0f")
    (candidate,) = source.candidates(store_by_copy, *hazards)
    assert source.writes(candidate, BINDING, "pipe.InitBuffer(cellBuf, 32);", "pipe.InitBuffer(cell2Buf, 32);", "}")
    buffers = "TBuf<TPosition::VECCALC> cellBuf;", "TBuf<TPosition::VECCALC> cell2Buf;"
    assert source.writes(candidate, "GlobalTensor<float> y;", "TPipe pipe;", *buffers, "};")


def test_a_buffer_is_not_set_up_under_a_condition():
    source = Snippet(ROWS_WITHOUT_A_PIPE.replace("BINDING", f"if (out) {{\n{BINDING}\n}}"))
    assert not source.candidates(store_by_copy, source.hazard(SHARED_LINE, "1.0f"))
