import pytest
import torch
from ascend_precision.backends.worker.large_calls.resizer import Resizer
from ascend_precision.backends.worker.large_calls.rows import row_by_row
from ascend_precision.backends.worker.large_calls.stored_elements import check_stored, stored_elements
from ascend_precision.core.kinds.ordering import CORE_RACE
from ascend_precision.core.resizing import Resizing
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trace import Site, Transfer
from support.scripted_backend import hazard_of, launch_of


def test_every_way_of_giving_a_factory_its_shape_is_resized():
    with Resizer(Resizing((((64, 8), (4, 8)),))) as resizer:
        made = [
            torch.rand(64, 8),
            torch.randn((64, 8)),
            torch.zeros(size=[64, 8]),
            torch.randint(64, 99, (64, 8)),
            torch.full((64, 8), 64),
            torch.normal(0.0, 1.0, (64, 8)),
        ]
        other = torch.ones(8, 64)
    assert {tensor.shape for tensor in made} == {(4, 8)}
    assert other.shape == (8, 64)
    assert list(resizer.made) == [(64, 8), (8, 64)]


@pytest.mark.parametrize(
    ("formula", "is_by_row"),
    [
        (lambda x: x.softmax(1), True),
        (lambda x: x.sum(1), True),
        (lambda x: x.softmax(0), False),
        (lambda x: x.cumsum(0), False),
        (lambda x: x / len(x), False),
        (lambda x: x + torch.arange(len(x))[:, None], False),
        (lambda x: x @ x.T, False),
        (lambda x: x.sum(), False),
        (lambda x: x.view(64, 8), False),
    ],
)
def test_some_rows_have_a_reference_only_if_it_does_not_mix_them(formula, is_by_row):
    x = torch.randn(4, 8, generator=torch.Generator().manual_seed(0))
    assert (row_by_row(lambda inputs: formula(*inputs), [x], [0]) is not None) == is_by_row


def unfinished(output, *hazards, **fields):
    """Core 0 has stored the first row and ended. Core 1 has stored every other element of the second."""
    base, site = output.untyped_storage().data_ptr(), Site(7, ())
    stores = [Transfer(site, 0, 0, True, base, 0, 16, 0, 1), Transfer(site, 1, 0, True, base, 16, 4, 8, 2)]
    return launch_of(*hazards, stores=stores, finished_cores=frozenset({0}), **fields)


def test_only_stored_elements_are_judged_in_any_view():
    whole = torch.ones(3, 4)
    launch, output = unfinished(whole), whole.T
    states = stored_elements(output, launch)
    assert states.T.tolist() == [[2, 2, 2, 2], [1, 0, 1, 0], [0, 0, 0, 0]]
    expected = torch.tensor([[1.0, 5, 1, 1], [5, 5, 1, 5], [5, 5, 5, 5]]).T
    found = check_stored(output, expected, states, Tolerance(), launch)
    assert (found.judged, found.wrong, found.wrong_for_good, found.sites) == (6, 2, 1, {7})


def test_what_cores_share_is_not_judged_before_the_last_has_ended():
    output = torch.ones(3, 4)
    assert not stored_elements(output, unfinished(output, has_atomics=True)).any()
    assert not stored_elements(output, unfinished(output, hazard_of(CORE_RACE))).any()
