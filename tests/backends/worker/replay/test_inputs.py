"""Other inputs keep to the operator's domain, and the reference follows them or refuses."""

import pytest
import torch
from ascend_precision.backends.worker.cases.calls import SavedCall
from ascend_precision.backends.worker.cases.saved_case import SavedCase
from ascend_precision.backends.worker.replay.changed_inputs import InvalidInputs, changed_case
from ascend_precision.backends.worker.replay.proof_inputs import holds_sizes, unread_inputs, varied
from ascend_precision.core.case import InputChange, Variation
from support.recipes import recipe_of

ROWS = 3 + torch.rand(6, 32, generator=torch.Generator().manual_seed(1))
BIAS = ROWS[0].clone()


def changed_call(case, change):
    return changed_case(case, change)[1]


def case_of(reference, *tensors, **scalars):
    """The operator is never called. Its schema is add(Tensor self, Tensor other, *, Scalar alpha=1)."""
    call = SavedCall.of(("aten", "add", "Tensor"), tensors, scalars)
    return SavedCase(call, [0], 0, reference(*tensors), recipe_of(reference, *tensors))


def test_other_inputs_follow_the_largest_and_keep_their_layout():
    case = case_of(torch.add, ROWS.t().contiguous().t(), BIAS)
    rows, bias = changed_call(case, InputChange(shape=(2, 40))).cpu_tensors()
    assert (rows.shape, rows.stride(), bias.shape) == ((2, 40), (1, 2), (40,))
    assert torch.equal(rows, torch.cat([ROWS[:2], ROWS[:2, :8]], -1))


@pytest.mark.parametrize("fill", ["constant", "arange", "random", "drawn"])
def test_a_fill_stays_in_range_and_spares_indices(fill):
    indices = torch.tensor([4, 0, 2])
    rows, kept = changed_call(case_of(lambda x, i: x[i], ROWS, indices), InputChange(fill=fill)).cpu_tensors()
    assert not torch.equal(rows, ROWS) and rows.min() >= 3 and rows.max() <= 4
    assert torch.equal(kept, indices)


def test_an_input_that_the_reference_does_not_read_keeps_its_values():
    case = case_of(lambda x, bias: x + BIAS.clone(), ROWS, BIAS.clone())
    assert unread_inputs(case) == [1]
    assert torch.equal(changed_call(case, InputChange(fill="constant")).cpu_tensors()[1], BIAS)


HOLDING_A_SIZE = {
    "mean": lambda x: x.sum(-1) / x.shape[-1],
    "variance": lambda x: (x * x).sum(-1) / (x.shape[-1] - 1),
    "root": lambda x: x * x.shape[-1] ** -0.5,
    "half": lambda x: x[:, : x.shape[-1] // 2],
}


@pytest.mark.parametrize("name", HOLDING_A_SIZE)
def test_a_size_in_the_reference_stops_an_experiment_and_is_guessed_in_a_proof(name):
    formula = HOLDING_A_SIZE[name]
    case, variation = case_of(formula, ROWS), Variation(shapes=((6, 50),))
    with pytest.raises(InvalidInputs, match="the size 32"):
        changed_call(case, InputChange(shape=(6, 50)))
    assert holds_sizes(case, variation)
    followed, call = varied(case, variation, is_compared=True)
    torch.testing.assert_close(followed.expected_for(call), formula(*call.cpu_tensors()))


def test_a_small_size_is_not_guessed():
    with pytest.raises(InvalidInputs, match="the size 6"):
        varied(case_of(lambda x: x.sum(0) / 6, ROWS), Variation(shapes=((9, 32),)), is_compared=True)


def test_a_proof_changes_values_but_not_a_mask():
    mask = (ROWS > 3.5).float()
    variation = Variation(redraws=True, mixes_signs=True, scale=10, zero_row=True)
    rows, kept = varied(case_of(torch.mul, ROWS, mask), variation, is_compared=True)[1].cpu_tensors()
    assert not rows[0].any() and rows.min() < 0 < rows.max()
    assert rows[1:].abs().min() >= 30 and rows.abs().max() <= 40
    assert torch.equal(kept, mask)


def test_the_reference_follows_a_scalar_only_where_its_use_is_certain():
    variation = Variation(scalar=(2, 4.0))
    followed, call = varied(case_of(lambda x, y: x + 0.3 * y, ROWS, BIAS, alpha=0.3), variation, is_compared=True)
    torch.testing.assert_close(followed.expected_for(call), ROWS + 4 * BIAS)
    torch.testing.assert_close(call.invoke()[0], ROWS + 4 * BIAS)
    for reference in (lambda x, y: 0.3 * x + 0.3 * y, lambda x, y: (1 - 0.3) * x + 0.3 * y):
        with pytest.raises(InvalidInputs):
            varied(case_of(reference, ROWS, BIAS, alpha=0.3), variation, is_compared=True)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: x.flatten().reshape(x.shape),
        lambda x: torch.nn.functional.layer_norm(x, x.shape[-1:]),
        lambda x: torch.nn.functional.rms_norm(x, [x.size(-1)]),
    ],
)
def test_what_is_plainly_a_shape_follows_an_experiment(formula):
    followed, call = changed_case(case_of(formula, ROWS), InputChange(shape=(6, 50)))
    torch.testing.assert_close(followed.expected_for(call), formula(*call.cpu_tensors()))


def test_a_shape_in_the_reference_is_guessed_in_a_proof():
    case, variation = case_of(lambda x: x.flatten().reshape(x.shape), ROWS), Variation(shapes=((6, 50),))
    assert holds_sizes(case, variation)
    followed, call = varied(case, variation, is_compared=True)
    torch.testing.assert_close(followed.expected_for(call), call.cpu_tensors()[0])
