"""Gradients and loss scaling. Reproducers hold copies of these functions, so they use nothing but torch."""

from typing import Any

import torch


def gradients(result: "Any", inputs: "list[torch.Tensor]") -> "list[torch.Tensor]":
    """Returns the gradients of a weighted sum of the first output."""
    result = result[0] if isinstance(result, list | tuple) else result
    weights = torch.linspace(0.5, 1.5, result.numel()).reshape(result.shape).to(result)
    found: Any = torch.autograd.grad(result, inputs, weights, allow_unused=True)  # None for an unused input
    return [
        torch.zeros_like(given) if gradient is None else gradient for given, gradient in zip(inputs, found, strict=True)
    ]


def skips_step(result: "Any", parameter: "torch.Tensor", element: int, poison: float) -> "torch.Tensor":
    """Tells whether the gradient is finite and whether GradScaler takes the step, if one element's is `poison`."""
    result = result[0] if isinstance(result, list | tuple) else result
    weights = torch.ones(result.numel())
    weights[element] = poison
    scaler = torch.amp.GradScaler(parameter.device.type, init_scale=2.0)
    optimizer = torch.optim.SGD([parameter], lr=0.0)
    scaler.scale((result.float().flatten() * weights.to(result.device)).sum()).backward()
    assert parameter.grad is not None
    is_finite = bool(parameter.grad.cpu().isfinite().all())
    scaler.step(optimizer)
    scaler.update()
    takes_step = scaler.get_scale() >= 2.0  # it lowers the scale whenever it skips one
    return torch.tensor([is_finite, takes_step])
