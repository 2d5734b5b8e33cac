import pytest
from ascend_precision.backends.cpu.build.tiling_keys import TilingKeys, keys_in


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("void kernel() {}", TilingKeys((0,))),
        ("(ascend_emu::is_tiling_key(20UL)) (ascend_emu::is_tiling_key(1, 2))", TilingKeys((1, 2, 20))),
        ("(ascend_emu::tiling_key()) == (7) || (ascend_emu::tiling_key()) == 8", TilingKeys((7,))),
        ("(ascend_emu::is_tiling_key(Key(1, 2)))", TilingKeys((0,), "Key(1, 2)")),
    ],
)
def test_keys_are_read_from_the_preprocessed_text(text, keys):
    assert keys_in(text) == keys
