"""Each rule on a mistake and on a valid look-alike."""

from pathlib import Path

import pytest
from ascend_precision.core.operator import Operator
from ascend_precision.instrument.program import Program
from ascend_precision.phases.review.review import all_rules

KERNEL = """
template <typename T> class K {{
    __aicore__ inline void Run(int64_t total, int32_t size) {{
        for (int32_t i = 0; i * size < total; i++) {{
            int32_t n = total - i * size < size ? total - i * size : size;
            {}
        }}
    }}
    GlobalTensor<T> gm; LocalTensor<T> t; LocalTensor<float> wide;
    TQue<TPosition::VECIN, 1> queue; TBuf<> buffer;
}};
void entry() {{ K<half> k; }}
"""
PLAIN = "LocalTensor<T> p = buffer.Get<T>(); DataCopy(p, gm, size); {} Abs(t, p, size);"
BOTH_EVENTS = "SetFlag<HardEvent::MTE2_V>(0); SetFlag<HardEvent::V_MTE2>(0);"
EXAMPLES = [
    (
        "half-arithmetic",
        "Exp(t, t, n); Mul(t, t, t, n);",
        "Exp(wide, wide, n); Mul(wide, wide, wide, n); Add(t, t, t, n);",
    ),
    (
        "offset-in-bytes",
        "int at = i * size * sizeof(T); DataCopy(t, gm[at], size);",
        "DataCopy(t, gm[i * 32 / sizeof(T)], size);",
    ),
    (
        "offset-not-scaled",
        "DataCopy(t, gm[i], size);",
        "for (int at = 0; at < n; at += size) DataCopy(t, gm[at], size);",
    ),
    ("varying-stride", "DataCopy(gm[i * n], t, size);", "DataCopy(gm[i * size], t, n);"),
    (
        "varying-stride",
        "int mine = GetBlockIdx() < 3 ? size : 1; gm.SetGlobalBuffer(p + GetBlockIdx() * mine); DataCopy(t, gm, 8);",
        "int mine = total > 3 ? size : 1; gm.SetGlobalBuffer(p + GetBlockIdx() * mine); DataCopy(t, gm, 8);",
    ),
    (
        "length-in-elements",
        "Abs(t, t, n); DataCopyExtParams p{1, (uint32_t)n, 0, 0, 0}; DataCopyPad(gm, t, p);",
        "Abs(t, t, n); DataCopyExtParams p{1, (uint32_t)(n * 2), 0, 0, 0}; DataCopyPad(gm, t, p);",
    ),
    ("unaligned-tail", "DataCopy(gm, t, n);", "DataCopy(t, gm, (n + 15) / 16 * 16);"),
    (
        "split-drops-remainder",
        "int share = size / GetBlockNum();",
        "int share = size / GetBlockNum(), rest = size % GetBlockNum();",
    ),
    ("unpaired-queue", "queue.EnQue(t);", "queue.EnQue(t); t = queue.DeQue<T>();"),
    ("missing-event", PLAIN.format(""), PLAIN.format(BOTH_EVENTS)),
    ("missing-event", PLAIN.format("SetFlag<HardEvent::MTE2_V>(0);"), PLAIN.format("PipeBarrier<PIPE_ALL>();")),
]


def flagged_lines(rule, body):
    operator = Operator("k", Path(), "k", (), (), (), (), ())
    program = Program(operator, {"k/op_kernel/k.cpp": KERNEL.format(body).encode()})
    return [node.location.line for node, _ in all_rules()[rule].check(program)]


@pytest.mark.parametrize(("rule", "mistake", "look_alike"), EXAMPLES, ids=[example[0] for example in EXAMPLES])
def test_rule(rule, mistake, look_alike):
    assert flagged_lines(rule, mistake) == [6]
    assert flagged_lines(rule, look_alike) == []


def test_every_rule_has_an_example():
    assert set(all_rules()) == {example[0] for example in EXAMPLES}
