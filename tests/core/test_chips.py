import pytest
from ascend_precision.core.chips import CHIPS, DEFAULT_CHIP, find_chip
from ascend_precision.core.errors import NotChecked


@pytest.mark.parametrize("name", ["910B4", "Ascend910B4", "ascend910b4"])
def test_a_chip_is_found_however_its_name_is_written(name):
    chip = find_chip(name)
    assert (chip.name, chip.vector_cores, chip.cube_cores, chip.ub_bytes) == ("Ascend910B4", 40, 20, 196608)


def test_each_chip_is_found_by_its_own_name():
    assert [find_chip(chip.name) for chip in CHIPS] == list(CHIPS)
    assert find_chip(DEFAULT_CHIP).vector_cores == 48


def test_an_unknown_chip_is_refused_with_the_known_ones():
    with pytest.raises(NotChecked, match=r"--soc 310P is not emulated.*910B3"):
        find_chip("310P")
