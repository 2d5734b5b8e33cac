from ascend_precision.instrument.cpp.numbers import written_numbers
from support.scripted_backend import KERNEL, program_of


def numbers_of(code):
    return set(written_numbers(program_of({KERNEL: code})))


def test_numbers_are_read_in_every_spelling_and_not_from_names_comments_or_strings():
    code = 'int32_t x2 = 16 * 1024u, y = 1 << 12, z = 0x20; float f = 2.5e-1f, g = 1\'000; // 77\nauto s = "88";'
    assert numbers_of(code) == {0.25, 1, 12, 16, 32, 1000, 1024, 4096, 16384}


def test_constants_are_followed_and_integers_divide_as_in_cpp():
    assert numbers_of("#define SIDE 7\nconstexpr int A = SIDE * SIDE; constexpr int B = A / 2;") == {2, 7, 24, 49}
