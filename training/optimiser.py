"""Muon for the convolutions, and Adam for their biases and normalisations."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

_RATE, _DECAY, _MOMENTUM = 5e-3, 0.05, 0.95
_QUINTIC, _ROUNDS = (3.4445, -4.775, 2.0315), 5  # Keller Jordan's.
_ADAM_SIZE = 0.2  # The root mean square of a typical step of Adam's.


class Muon(torch.optim.Optimizer):
    """PyTorch's own takes no filters, and works in bfloat16, which costs 55 ms a step on a CPU without it."""

    def __init__(self, filters: Iterable[Tensor]) -> None:
        super().__init__(filters, {"lr": _RATE})

    @torch.no_grad()
    def step(self) -> None:
        [group] = self.param_groups
        for filters in group["params"]:
            momentum = self.state[filters].setdefault("momentum", torch.zeros_like(filters))
            ahead = filters.grad.lerp(momentum.lerp_(filters.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            size = group["lr"] * _ADAM_SIZE * math.sqrt(max(ahead.shape))
            filters.mul_(1 - group["lr"] * _DECAY).sub_(
                _orthogonalised(ahead).view(filters.shape), alpha=size
            )


def optimisers_of(model: nn.Module) -> list[torch.optim.Optimizer]:
    return [
        Muon(it for it in model.parameters() if it.ndim > 1),
        torch.optim.Adam((it for it in model.parameters() if it.ndim == 1), _RATE, fused=True),
    ]


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton–Schulz iteration, which takes each singular value to about 1."""
    matrix, (a, b, c) = nn.functional.normalize(matrix, dim=(0, 1)), _QUINTIC
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
