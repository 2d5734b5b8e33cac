"""Forms that the device compiler takes and g++ refuses. Each program asserts what Clang makes of it."""

import subprocess

import pytest
from ascend_precision.instrument.rewrite.clang_forms import without_clang_forms

PROGRAMS = {
    "member function by value": """
        struct Stage {
            template <int kind = 0> constexpr int run() const { return 1; }
            template <>
            constexpr int run<2>() const { return 2; }
        };
        static_assert(Stage{}.run() == 1 && Stage{}.run<1>() == 1 && Stage{}.run<2>() == 2);""",
    "member function by type": """
        template <typename> struct Stage {
            template <typename T> constexpr int run(T) const { return 1; }
            template <> constexpr int run<float>(float) const { return 2; }
        };
        static_assert(Stage<int>{}.run(1) == 1 && Stage<int>{}.run(1.0f) == 2);""",
    "member class": """
        struct Outer {
            template <bool> struct Inner { static constexpr int value = 1; };
            template <> struct Inner<true> { static constexpr int value = 2; };
        };
        static_assert(Outer::Inner<false>::value == 1 && Outer::Inner<true>::value == 2);""",
    "sides": """
        constexpr [host, aicore] int second(const int* row, int aicore) { return row[aicore]; }
        constexpr int row[] = {4, 5};
        static_assert(second(row, 1) == 5);""",
    "aggregate": """
        struct Shape { int m, n; Shape() = default; };
        static_assert(Shape{2, 3}.n == 3);""",
    "repeated const": "const int const one = 1; static_assert(one == 1);",
}


def compiles(code):
    command = ["g++", "-std=c++20", "-fsyntax-only", "-x", "c++", "-"]
    return subprocess.run(command, input=code, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_compiles_with_its_meaning_and_its_lines(name):
    code = PROGRAMS[name].encode()
    rewritten = without_clang_forms(code)
    assert (compiles(code), compiles(rewritten)) == (False, True)
    assert rewritten.count(b"\n") == code.count(b"\n")


@pytest.mark.parametrize(
    "code",
    [
        b"template <int> int run(); namespace stage { template <> int run<1>() { return 1; } }",
        b"struct Shape { Shape() = default; Shape(int side); };",
        b"struct Stage { /* template <> void run<1>() {} */ };",
    ],
)
def test_what_both_compilers_take_stays(code):
    assert without_clang_forms(code) == code
