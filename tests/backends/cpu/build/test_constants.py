import pytest
from ascend_precision.backends.cpu.build.constants import constants_for


def test_a_constant_is_declared_for_a_kernel_that_only_uses_it():
    declared = constants_for([b"if (x == PI) {", b"n / B32_BYTE_SIZE"])
    assert declared.count("constexpr") == 2
    assert "uint8_t B32_BYTE_SIZE=4;" in declared


@pytest.mark.parametrize("own", [b"constexpr float PI = 3;", b"#define PI 3", b"const float PI{3};"])
def test_the_kernels_own_definition_is_left_alone(own):
    assert constants_for([own, b"x * PI"]) == ""


def test_a_longer_name_is_another():
    assert constants_for([b"PIPE_V HALF_PI"]) == ""


def test_a_limit_of_the_c_library_gives_way_to_the_kernels_own():
    assert constants_for([b"constexpr int32_t INT_MAX = 7; const int most = INT_MIN;"]) == "#undef INT_MAX\n"
