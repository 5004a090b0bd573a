"""The Muon optimiser (Jordan et al., 2024).

torch's own works in bfloat16, which most CPUs must imitate, slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ITERATIONS = 5


class Muon:
    """Steps along each matrix's momentum, with its singular values all brought near 1."""

    def __init__(self, matrices: Iterable[Tensor], decay: float) -> None:
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        self._decay = decay

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, momentum in self._momenta.items():
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM))
            # Scaled to the size of AdamW's steps, so that one rate serves both.
            size = rate * 0.2 * max(matrix.shape) ** 0.5
            matrix.mul_(1 - rate * self._decay).sub_(direction, alpha=size)


def _orthogonal(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        square = matrix @ matrix.T
        matrix = matrix.addmm(square.addmm(square, square, beta=b, alpha=c), matrix, beta=a)
    return matrix
