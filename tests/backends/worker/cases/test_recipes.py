"""A recorded reference gives on other inputs what its own code gives, as a recipe and as written Python."""

import pickle

import pytest
import torch
from ascend_precision.backends.worker.cases.recipes import NotReplayable, bind_twins
from ascend_precision.backends.worker.replay.recipe_code import recipe_lines
from support.recipes import recipe_of


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def with_assignment(x, y):
    result = x.clone()
    result[:, ::2] = y[:, ::2]
    return result


def in_place(x, y):
    x.mul_(2)
    return x + y.exp()


def long_loop(x, y):
    for _ in range(200):
        x = x + y
    return x


FORMULAS = {
    "operators": lambda x, y: (1 - x) / (2 + y * y) - (-3) * x.pow(2),
    "keywords": lambda x, y: torch.nn.functional.softmax(x, dim=-1) * y.sum(-1, keepdim=True),
    "one of several": lambda x, y: torch.sort(x + y, -1)[1],
    "list": lambda x, y: torch.cat([x, y[..., 1:]], -1),
    "cast and constant": lambda x, y: (x.half().float() + torch.tensor(0.5)).clamp(max=float("inf")) * y,
    "powers": lambda x, y: (x - y) ** 2 + 2**x,
    "attribute": lambda x, y: x.T @ y,
    "pooling": lambda x, y: torch.nn.functional.max_pool1d(x + y, 2),
    "assignment": with_assignment,
    "in place": in_place,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_recipe_and_its_code_follow_other_shapes(name):
    formula = FORMULAS[name]
    recipe = pickle.loads(pickle.dumps(recipe_of(formula, torch.randn(3, 8), torch.randn(3, 8))))
    x, y = torch.randn(5, 6), torch.randn(5, 6)
    expected = formula(x.clone(), y.clone())
    assert torch.equal(recipe([x, y]), expected)

    lines = recipe_lines(recipe, ["x", "y"], {}, lambda constant: f"torch.tensor({constant.tolist()})")
    scope = {"torch": torch}
    exec("\n    ".join(["def reference(x, y):", *lines]), scope)
    for _ in range(2):  # neither may change the inputs
        torch.testing.assert_close(scope["reference"](x, y), expected)


def test_code_reads_as_a_person_would_write_it():
    recipe = recipe_of(lambda x: (x + 0.25) * x.cpu().abs(), torch.ones(4))
    assert recipe_lines(recipe, ["x"], {0.25: "eps"}, repr) == ["return (x + eps) * x.abs()"]


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        (lambda x, y: x / x.max().item(), "Python numbers"),
        (lambda x, y: torch.from_numpy(x.numpy() * 2) + y, "numpy arrays"),
        (lambda x, y: torch.ones(4) * 2, "does not compute it from the inputs"),
        (lambda x, y: torch.nn.functional.dropout(x), "random"),
        (long_loop, "long loop"),
    ],
)
def test_what_would_not_follow_other_inputs_is_refused(formula, reason):
    with pytest.raises(NotReplayable, match=reason):
        recipe_of(formula, torch.randn(4), torch.randn(4))


def test_dropout_that_drops_nothing_is_replayed():
    x = torch.randn(64)
    assert torch.equal(recipe_of(torch.nn.Dropout().eval(), x)([x]), x)


def linear_recipe(x, **options):
    """Records the making of the model too, with the drawing of its weights."""
    models = []

    def run(x):
        models.append(torch.nn.Linear(12, 20, **options))
        return models[0](x)

    recipe = recipe_of(run, x)
    return models[0], recipe


def test_a_replayed_model_keeps_its_weights():
    other = torch.randn(5, 12)
    model, recipe = linear_recipe(torch.randn(3, 12))
    torch.manual_seed(99)
    assert torch.equal(recipe([other]), model(other))


@pytest.mark.parametrize("passed", [lambda weight: weight, lambda weight: weight.t().contiguous()])
def test_a_weight_follows_the_argument_that_has_its_values(passed):
    x = torch.randn(3, 12)
    model, recipe = linear_recipe(x, bias=False)
    recipe, weight = bind_twins(recipe, [x, passed(model.weight.detach())]), torch.randn(7, 12)
    torch.testing.assert_close(recipe([x, passed(weight)]), x @ weight.t())
