"""How the shapes of a case's inputs follow each other."""

import pytest
from ascend_precision.core.case import tied_shape


@pytest.mark.parametrize(
    ("shape", "tied"),
    [((4, 8, 16), (5, 9, 17)), ((16,), (17,)), ((4, 16), (5, 17)), ((4, 8, 1), (5, 9, 1)), ((3,), (3,)), ((), ())],
)
def test_an_axis_follows_the_largest_input_where_it_matched(shape, tied):
    assert tied_shape(shape, (4, 8, 16), (5, 9, 17)) == tied


@pytest.mark.parametrize(
    ("shape", "tied"), [((16, 3), (17, 3)), ((3, 8), (3, 9)), ((3, 16), (3, 17)), ((3, 5), (3, 5))]
)
def test_the_inner_side_of_a_product_follows_the_other_factor(shape, tied):
    assert tied_shape(shape, (8, 16), (9, 17)) == tied
