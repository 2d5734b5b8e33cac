"""Works out the arguments of an OpDef from a `Model`: its inputs, its weights and its settings.

A guess could raise a false alarm, so whatever neither a name nor the order decides is left for the user to give.
"""

import inspect
from collections.abc import Sequence
from typing import Any

import torch

from ....core.messages import listed, say
from ..cases.tensors import leaves
from .definitions import attribute_values, without_trailing_defaults


def arguments_from(
    definition: Any,
    name: str,
    model: torch.nn.Module,
    given: tuple[Sequence[Any], Sequence[Any]],
    texts: dict[str, str],
) -> list[Any]:
    """Returns the OpDef's inputs and attributes. `given` are the arguments of `forward`, and of the constructor."""
    of_forward, of_constructor = _named(model.forward, given[0]), _named(type(model), given[1])
    tensors = {key: value for key, value in of_forward.items() if leaves(value)}
    tensors |= {
        key.rpartition(".")[2] if _is_unique(key, model) else key: value for key, value in model.state_dict().items()
    }
    settings = {key: value for key, value in (of_constructor | of_forward).items() if not leaves(value)}

    inputs = _assigned(definition.inputs, tensors, are_all_needed=True)
    if inputs is None:
        raise TypeError(
            say(
                "the model has the tensors {has}, and the OpDef takes {takes}. Write a ModelNew that calls it",
                has=listed(tensors),
                takes=listed(parameter["name"] for parameter in definition.inputs),
            )
        )
    schema = getattr(torch.ops.ascend, name).default._schema
    types = {one.name: str(one.type) for one in schema.arguments if "Tensor" not in str(one.type)}
    chosen = attribute_values(types, texts)
    for key in types.keys() - chosen.keys() - {key for key in types if _plain(key) in map(_plain, settings)}:
        if isinstance(value := getattr(model, key, None), int | float | str | list | tuple):
            chosen[key] = value
    open_attributes = [attribute for attribute in definition.attributes if attribute["name"] not in chosen]
    attributes = _assigned(open_attributes, settings, are_all_needed=False)
    if attributes is None:
        raise TypeError(
            say(
                "the model's settings ({has}) do not tell the OpDef's attributes. Give {takes} with --attr",
                has=listed(settings) or say("none"),
                takes=listed(attribute["name"] for attribute in open_attributes),
            )
        )
    values = inputs | attributes | chosen
    return without_trailing_defaults([values.get(one["name"]) for one in (*definition.inputs, *definition.attributes)])


def _named(function: Any, values: Sequence[Any]) -> dict[str, Any]:
    """Returns the arguments by their parameters' names, with the defaults of the others."""
    bound = inspect.signature(function).bind(*values)
    bound.apply_defaults()
    return {key: value for key, value in bound.arguments.items() if value is not None and not _is_empty(value)}


def _is_empty(value: Any) -> bool:
    return isinstance(value, tuple | dict) and not value


def _is_unique(key: str, model: torch.nn.Module) -> bool:
    return [other.rpartition(".")[2] for other in model.state_dict()].count(key.rpartition(".")[2]) == 1


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _assigned(parameters: list[dict[str, Any]], values: dict[str, Any], are_all_needed: bool) -> dict[str, Any] | None:
    """Gives each parameter the value of its name. The rest go in order if they are as many, and else it is None."""
    by_plain_name = {_plain(key): value for key, value in values.items()}
    found = {
        one["name"]: by_plain_name.pop(_plain(one["name"]))
        for one in parameters
        if _plain(one["name"]) in by_plain_name
    }
    left = [parameter for parameter in parameters if parameter["name"] not in found]
    required = [parameter for parameter in left if not parameter["optional"]]
    if not left and not (are_all_needed and by_plain_name):
        return found
    for places in (required, left):
        is_decided = are_all_needed or len(left) == 1 or not by_plain_name  # two numbers may be in either order
        if len(places) == len(by_plain_name) and is_decided:
            return found | {place["name"]: value for place, value in zip(places, by_plain_name.values(), strict=True)}
    return None
