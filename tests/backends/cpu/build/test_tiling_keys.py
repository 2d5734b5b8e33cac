import pytest
from ascend_precision.backends.cpu.build.tiling_keys import TilingKeys, keys_in, with_other_keys_discarded


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("void kernel() {}", TilingKeys((0,))),
        ("(ascend_emu::is_tiling_key(20UL)) (ascend_emu::is_tiling_key(1, 2))", TilingKeys((1, 2, 20))),
        ("TILING_KEY_VAR == (7) || TILING_KEY_VAR == 8", TilingKeys((7,))),
        ("(ascend_emu::is_tiling_key(Key(1, 2)))", TilingKeys((0,), "Key(1, 2)")),
    ],
)
def test_keys_are_read_from_the_preprocessed_text(text, keys):
    assert keys_in(text) == keys


def test_only_a_condition_of_keys_alone_is_decided_by_the_compiler():
    code = b"if (TILING_KEY_IS(1) || TILING_KEY_IS(2)) a(); else if (TILING_KEY_IS(3) && big) b();"
    assert with_other_keys_discarded({"k": code})["k"] == code.replace(b"if", b"if constexpr", 1)
