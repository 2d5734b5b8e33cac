"""A rounding that a patch adds is written with the file's own helper and names."""

import pytest
from ascend_precision.instrument.rewrite.roundings import respellings
from support.scripted_backend import KERNEL, as_sources, operator_of

UP = "inline uint32_t Widen(uint32_t x, uint32_t to) { return (x + to - 1u) / to * to; }"
PIECES = "template <class T> T Pieces(T a, T b) { return b == 0 ? a : (a + b - 1) / b; }"
GRAIN = "constexpr int LANES = 8; int Old(int m) { return m / LANES * LANES; }"


def spelled(top, new):
    def version(value):
        return as_sources({KERNEL: f"{top}\nvoid Run(int n, int k) {{\nint size = {value};\n}}\n"})

    found = respellings(operator_of([KERNEL]), version("n"), version(new))
    return [sources[KERNEL].decode().rpartition("int size = ")[2].partition(";")[0] for sources in found]


@pytest.mark.parametrize(
    ("top", "new", "expected"),
    [
        (UP, "(n + 7) / 8 * 8", ["Widen(n, 8)"]),
        (PIECES, "(n + k - 1) / k", ["Pieces(n, k)"]),
        ("#define UP(x, a) (((x) + (a) - 1) / (a) * (a))", "(n + 7) / 8 * 8", ["UP(n, 8)"]),
        (GRAIN, "(n + 7) / 8 * 8", ["(n + LANES - 1) / LANES * LANES"]),
        (UP + GRAIN, "(n + 7) / 8 * 8", ["Widen(n, LANES)", "(n + LANES - 1) / LANES * LANES"]),
        ("constexpr int PER_BLOCK = 32 / sizeof(half);", "n / 16 * 16", ["n / PER_BLOCK * PER_BLOCK"]),
        ("int Old() { return 32 / sizeof(T); }", "n / 8 * 8", ["n / (32 / sizeof(T)) * (32 / sizeof(T))"]),
    ],
)
def test_the_files_own_words_are_used(top, new, expected):
    assert spelled(top, new) == expected


@pytest.mark.parametrize(
    "top",
    ["constexpr int CORES = 8;", "constexpr int PER_BLOCK = 32 / sizeof(half);", PIECES, UP.replace(" - 1u", ""), ""],
    ids=["another meaning", "another size", "another rounding", "only the name", "nothing"],
)
def test_a_look_alike_is_not(top):
    assert spelled(top, "(n + 7) / 8 * 8") == []


def test_the_authors_own_rounding_stays():
    assert spelled(UP + "int Old(int m) { return (m + 7) / 8 * 8; }", "k") == []
