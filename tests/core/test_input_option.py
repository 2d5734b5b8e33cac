"""The forms of `--input`."""

import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.input_option import GivenInput, read_input


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("float16[8,1024]", GivenInput(None, "float16", (8, 1024))),
        ("index=int32[8]:0..99", GivenInput("index", "int32", (8,), (0, 99))),
        ("float32[]:-1.5..1e3", GivenInput(None, "float32", (), (-1.5, 1000))),
        ("bias=None", GivenInput("bias")),
    ],
)
def test_an_input_is_read(text, given):
    assert read_input(text) == given


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("absent.npy", "no such file"),
        ("real[8]", "not understood"),
        ("float32[8]:2..1", "range is empty"),
        ("int32[8]", "give their range"),
    ],
)
def test_a_bad_input_is_refused(text, problem):
    with pytest.raises(NotChecked, match=problem):
        read_input(text)
