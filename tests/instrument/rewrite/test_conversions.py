"""Which conversions get a check."""

import pytest
from ascend_precision.instrument.rewrite.conversions import conversions_in, with_checks
from support.scripted_backend import KERNEL
from support.snippets import Snippet, kernel_with

HELPERS = """constexpr int32_t TILE = 1024;
__aicore__ inline void Narrow(uint16_t row) {}
__aicore__ inline void Whole(int32_t factor) {}
__aicore__ inline void Shared(uint16_t& row) {}"""


@pytest.mark.parametrize(
    ("line", "checked"),
    [
        ("uint16_t rows = n / 8;", [("n / 8", "uint16_t")]),
        ("Narrow(n + 1);", [("n + 1", "uint16_t")]),
        ("uint16_t rows = static_cast<uint16_t>(total);", [("total", "uint16_t")]),
        ("Muls(a, a, 2.0f, 64, (uint8_t)(n / 64), {});", [("(n / 64)", "uint8_t")]),
        ("DataCopyParams p; p.blockLen = n * 4;", [("n * 4", "decltype(p.blockLen)")]),
        ("float gain = a.GetValue(0); Whole(gain);", [("gain", "int32_t")]),
        ("float gain = a.GetValue(0); int32_t floor = gain; Whole(static_cast<int32_t>(gain));", []),
        ("uint8_t low = n & 0xff, high = (uint8_t)(n >> 8);", []),
        ("uint16_t blocks = TILE / 8; Narrow(blocks); Shared(blocks);", []),
        ("int32_t rows = total;", []),
    ],
)
def test_only_what_may_lose_a_number_by_mistake_is_checked(line, checked):
    program = Snippet(kernel_with(line, constants=HELPERS)).program
    assert [(one.value.text, one.type) for one in conversions_in(program)] == checked


def test_checks_may_lie_within_each_other():
    program = Snippet(kernel_with("uint8_t rows = (uint16_t)n + n;")).program
    code = "".join(with_checks(program.sources, conversions_in(program))[KERNEL].decode().split())
    assert "ascend_emu::bound_for<uint8_t>(0,(uint16_t)ascend_emu::bound_for<uint16_t>(1,n)+n);" in code
