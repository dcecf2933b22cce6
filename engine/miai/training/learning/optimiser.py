"""Muon for the wide kernels and Adam for the rest, or plain SGD. A step never waits for the device."""

import math
from collections.abc import Iterable
from itertools import groupby

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

MOMENTUM, SQUARES_DECAY = 0.95, 0.99
ADAM_RATE_FRACTION = 0.25
WEIGHT_DECAY = 0.02
MAX_GRADIENT_NORM = 5.0
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
MIN_MUON_CHANNELS = 16


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move every singular value of each matrix towards 1, by Newton-Schulz iteration."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = (matrices.mT if is_tall else matrices) / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    a, b, c = NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if is_tall else x


class Optimiser:
    """The parameters become views of one vector, grouped by shape, so that a step takes few kernel launches."""

    def __init__(self, parameters: Iterable[Tensor], kind: str) -> None:
        indexed = sorted(enumerate(parameters), key=lambda pair: (-pair[1].numel(), pair[1].shape))
        self.kind, self.parameters = kind, [parameter for _, parameter in indexed]
        self.weights = parameters_to_vector(self.parameters).detach()
        vector_to_parameters(self.weights, self.parameters)
        self._mean, self._square = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.state = {"steps": self.weights.new_zeros(())}
        for name, vector in (("mean", self._mean), ("square", self._square)):
            pieces = zip(indexed, vector.split([parameter.numel() for parameter in self.parameters]), strict=True)
            self.state |= {f"{name}.{index}": piece.view_as(parameter) for (index, parameter), piece in pieces}
        self._stacks, offset = [], 0
        for shape, group in groupby(parameter.shape for parameter in self.parameters):
            span = slice(offset, offset := offset + len(list(group)) * shape.numel())
            if len(shape) == 4 and min(shape[2:]) >= MIN_MUON_CHANNELS:
                self._stacks.append((span, (-1, math.prod(shape[:3]), shape[3])))

    def step(self, gradient: Tensor, rate: Tensor) -> None:
        """A gradient that is not finite counts as zero."""
        norm = gradient.norm()
        gradient = (gradient * (MAX_GRADIENT_NORM / (norm + 1e-9)).clamp(max=1)).where(norm.isfinite(), 0)
        self.state["steps"] += 1
        self.weights -= rate * (gradient if self.kind == "sgd" else self._compute_direction(gradient))

    def _compute_direction(self, gradient: Tensor) -> Tensor:
        mean, square = self._mean.lerp_(gradient, 1 - MOMENTUM), self._square.lerp_(gradient**2, 1 - SQUARES_DECAY)
        unbiased = square / -torch.expm1(self.state["steps"] * math.log(SQUARES_DECAY))
        direction = ADAM_RATE_FRACTION * mean / (unbiased.sqrt() + 1e-8)
        nesterov_momentum = gradient.lerp(mean, MOMENTUM)
        for span, shape in self._stacks:
            direction[span] = (
                orthogonalise(nesterov_momentum[span].view(shape)).flatten() + WEIGHT_DECAY * self.weights[span]
            )
        return direction
