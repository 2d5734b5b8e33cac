"""Makes a reference commit the mistake that a guess describes."""

import contextlib

import torch

from ....core.sample import Guess
from ..numerics.references import Function

_CLIPS = {"min": torch.clamp_min, "max": torch.clamp_max}


def misread(reference: Function, guess: Guess, data: list[int]) -> Function:
    """Returns the reference with its tensors misread.

    It must have been given the guess's scalars already. `data` has the positions of the sample's data operands.
    """

    def mistaken(*given: torch.Tensor) -> list[torch.Tensor]:
        tensors = [given[at] for at in guess.order] if guess.order else list(given)
        if guess.through:
            at, function = guess.through
            tensors[at] = getattr(torch, function)(tensors[at])
        with _saving_wrongly(guess, reference, tensors, data):
            results = reference(*tensors)
        if guess.clip:
            return [_CLIPS[guess.clip](results[0], 0), *results[1:]]
        return results

    return mistaken


def _saving_wrongly(
    guess: Guess, function: Function, tensors: list[torch.Tensor], data: list[int]
) -> contextlib.AbstractContextManager[None]:
    """Hands the backward pass another tensor than the forward pass saved, if the guess says so."""
    if guess.saved is None:
        return contextlib.nullcontext()
    at = data[0]
    with torch.no_grad():
        given, output = tensors[at].detach(), function(*tensors)[0]
        twice = function(*tensors[:at], output, *tensors[at + 1 :])[0]
    exchanges = {"input": (output, given), "output": (given, output), "output twice": (output, twice)}
    needed, instead = exchanges[guess.saved]

    def unpack(saved: torch.Tensor) -> torch.Tensor:
        return instead if saved.shape == needed.shape and torch.equal(saved, needed) else saved

    return torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, unpack)
