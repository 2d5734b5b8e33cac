"""What a patch makes dead is removed, and nothing else."""

import pytest
from ascend_precision.instrument.rewrite.dead_code import without_dead_code
from support.scripted_backend import KERNEL, as_sources, operator_of

TEXT = """constexpr int32_t SPARE = 64;
constexpr int32_t NEVER_USED = 1;
class Kernel {
    void Init(int32_t n, float alpha) {
        pipe.InitBuffer(aBuf, n * 4);
        pipe.InitBuffer(bBuf, SPARE * 4);
        this->gain = alpha * 2;
    }
    void Run(int32_t n) {
        LocalTensor<float> a = aBuf.Get<float>();
        LocalTensor<float> b = bBuf.Get<float>();
        int32_t idle = n + 1;
        Exp(a, a, n);
        PipeBarrier<PIPE_V>();
        Muls(b, a, gain, n);
        PipeBarrier<PIPE_V>();
        Add(a, a, b, n);
        DataCopy(y, a, n);
    }
    TPipe pipe;
    TBuf<TPosition::VECCALC> aBuf, bBuf;
    GlobalTensor<float> y;
    float gain;
};
"""
WITHOUT_B = ("Add(a, a, b, n)", "Add(a, a, a, n)")


def removed(old, new, text=TEXT):
    """Returns the lines that go after an edit, and what is left."""
    patched = text.replace(old, new)
    left = without_dead_code(operator_of([KERNEL]), as_sources({KERNEL: text}), as_sources({KERNEL: patched}))
    kept = left[KERNEL].decode()
    return [line.strip() for line in patched.splitlines() if line not in kept.splitlines()], kept


def test_a_step_takes_its_tensor_buffer_size_member_and_barrier_with_it():
    gone, kept = removed(*WITHOUT_B)
    assert gone == [
        "constexpr int32_t SPARE = 64;",
        "pipe.InitBuffer(bBuf, SPARE * 4);",
        "this->gain = alpha * 2;",
        "LocalTensor<float> b = bBuf.Get<float>();",
        "Muls(b, a, gain, n);",
        "TBuf<TPosition::VECCALC> aBuf, bBuf;",
        "float gain;",
    ]
    assert "TBuf<TPosition::VECCALC> aBuf;" in kept
    assert kept.count("PipeBarrier") == 1


def test_what_was_dead_before_stays():
    assert removed("Exp(a", "Ln(a")[0] == []


def test_a_step_that_the_patch_overwrites_goes():
    gone, _ = removed("Add(a, a, b, n);", "Abs(b, a, n);\n        Add(a, a, b, n);")
    assert "Muls(b, a, gain, n);" in gone
    assert not any("bBuf" in line for line in gone)


@pytest.mark.parametrize(
    "between",
    ["Abs(b, a, 8);", "Abs(b, b, n);", "if (n > 8) { Abs(b, a, n); }", "n = 8; Abs(b, a, n);", "Abs(b[8], a, n);"],
)
def test_a_step_that_is_overwritten_only_in_part_or_sometimes_stays(between):
    assert removed("Add(a, a, b, n);", f"{between}\n        Add(a, a, b, n);")[0] == []


@pytest.mark.parametrize(
    "reader",
    [
        "void Store() { DataCopy(y, bBuf.Get<float>(), 8); }",
        "#define PEEK bBuf.Get<float>().GetValue(0)\n",
    ],
    ids=["another view", "a macro"],
)
def test_a_buffer_that_is_reached_in_another_way_stays(reader):
    _, kept = removed(*WITHOUT_B, TEXT.replace("    TPipe pipe;", f"{reader}\n    TPipe pipe;"))
    assert "InitBuffer(bBuf" in kept
    assert "Muls(b, a, gain, n);" in kept


def test_a_value_with_an_effect_stays():
    text = TEXT.replace("Exp(a, a, n);", "int32_t count = Next();\n        Exp(a, a, count);")
    assert removed("Exp(a, a, count)", "Exp(a, a, n)", text)[0] == []
    assert removed("Exp(a, a, count)", "Exp(a, a, n)", text.replace("Next()", "n / 2"))[0] == ["int32_t count = n / 2;"]
