"""Error codes are found in a device's messages."""

import pytest
from ascend_precision.backends.runner.device_errors import code_in, explained


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("synchronize stream failed, error code is 507035", 507035),
        ("pid 123456, error code:161002", 161002),
        ("the greatest difference is 0.507035", None),
        ("5070350 elements", None),
    ],
)
def test_only_a_known_code_that_stands_alone_is_read(text, code):
    assert code_in(text) == code


def test_an_error_is_quoted_before_it_is_explained():
    assert str(explained("code 561002")) == "code 561002 Error 561002: the operator's tiling function failed."
    assert str(explained("out of {memory}")) == "out of {memory}"
