from ascend_precision.instrument.cpp.literals import numbers_in


def test_numbers_are_read_in_every_spelling_and_not_from_names_comments_or_strings():
    code = b'int32_t x2 = 16 * 1024u, y = 1 << 12, z = 0x10; float f = 2.5e-1f + 1\'000; // 77\nlog("88");'
    assert sorted(numbers_in(code)) == [0.25, 1, 12, 16, 16, 1000, 1024, 4096, 16384]
