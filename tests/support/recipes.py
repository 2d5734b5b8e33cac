"""Records torch code as a recipe."""

from ascend_precision.backends.worker.cases.op_graph import OpGraph, watched_call
from ascend_precision.backends.worker.cases.recipes import make_recipe
from torch.overrides import TorchFunctionMode


class _Recording(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.graph = OpGraph()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, is_random = watched_call(function, args, kwargs or {})
        self.graph.record(function, args, kwargs or {}, result, is_random)
        return result


def recipe_of(function, *inputs):
    """Returns the recipe for what the function computes from these tensors."""
    with _Recording() as recording:
        result = function(*inputs)
    bindings = {id(tensor): (index, tensor.dtype) for index, tensor in enumerate(inputs)}
    return make_recipe(recording.graph.origin(result), bindings, recording.graph.escapes)
