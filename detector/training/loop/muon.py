"""Muon (Jordan et al. 2024), which needs far fewer steps than Adam on small networks.

PyTorch's own takes no convolutions and always computes in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()  # The same, from the smaller Gram matrix.
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        factor = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
        matrix = matrix.addmm(factor, matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(
        self, weights: Iterable[Tensor], lr: float, weight_decay: float, bfloat16: bool = False
    ) -> None:
        self._precision = torch.bfloat16 if bfloat16 else torch.float32
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.1)
                direction = weight.grad.lerp(momentum, 0.9).flatten(1)
                update = _orthogonalised(direction.to(self._precision))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.view(weight.shape), alpha=-group["lr"])
