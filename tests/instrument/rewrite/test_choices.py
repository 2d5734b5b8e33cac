"""Reading which of many choices a compiler has refused."""

import re

import pytest
from ascend_precision.instrument.cpp.syntax import parse
from ascend_precision.instrument.rewrite.choices import Choice, with_choices, without_rejected

SOURCE = b"""constexpr int SIZE = 8;
void f(int a) {
    g(a + 1);
    h(a + 2);
}
void k(int a) {
    g(a + 3);
}
"""
ROOT = parse("k.cpp", SOURCE).root
FIRST, SECOND, THIRD = ROOT.find("binary_expression")
CHOICES = {
    1: [Choice(FIRST, "a + b")],
    2: [Choice(FIRST, "a - 1")],
    3: [Choice(SECOND, "a * b")],
    4: [Choice(THIRD, "a / b")],
    5: [Choice(ROOT.find("number_literal")[0], "16", loosened=(ROOT.children[0],))],
}
BUILT = with_choices({"k.cpp": SOURCE}, CHOICES)["k.cpp"].decode()


def line_of(text):
    return re.search(rf'#line (\d+) "alternative"\n[^\n]*\({re.escape(text)}\)', BUILT)[1]


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        (f"alternative:{line_of('a - 1')}:5: error: invalid operands", {1, 3, 4, 5}),
        (f"alternative:{line_of('a + b')}:5: error: 'b' was not declared in this scope", {2, 4, 5}),
        (f"original:{line_of('a + b')}:5: error: not a constant", {3, 4, 5}),
        ("./k.cpp:4:5: error: cannot bind a reference", {1, 2, 4, 5}),
        ("header.h:9:5: error: not a constant expression", {1, 2, 3, 4}),
    ],
)
def test_what_the_compiler_complains_of_is_dropped(output, kept):
    assert set(without_rejected(CHOICES, output)) == kept


def test_a_constant_with_a_choice_becomes_a_function():
    assert "constexpr" not in BUILT
    assert "#define SIZE SIZE_chosen()" in BUILT
