"""Loss functions for the policy, outcome, ownership, score and hint heads."""

import torch
from torch import Tensor
from torch.nn import functional

from miai.go.coordinates import BoardSize
from miai.network.backends.pytorch.modules import GraphModule
from miai.network.evaluation import HINT_CHANNELS, MASKED_LOGIT
from miai.network.graph import SCORE_UNIT
from miai.training.data.examples import HINT_UNIT

# Keys of `compute_losses` are stored in metrics.jsonl.
POLICY_WEIGHT = 1.0
VALUE_WEIGHTS = {"outcome": 1.0, "score": 0.5}
OWNERSHIP_WEIGHT = 4.0
AUXILIARY_WEIGHTS = {"hints": 10.0, "soft policy": 2.0}
SCORE_HUBER_DELTA = 0.25  # in SCORE_UNITs
SOFT_POLICY_TEMPERATURE = 3


def compute_losses(module: GraphModule, examples: dict[str, Tensor], size: BoardSize) -> dict[str, Tensor]:
    """Return mean losses and monitoring metrics, given the fields of Example. Unknown targets contribute zero."""
    outputs = module(examples["planes"], examples["globals"], size)
    metrics = {}
    if "policy" in outputs:
        pass_logit = outputs.get("pass", torch.full_like(outputs["policy"][:, :1], MASKED_LOGIT))
        target, allowed = examples["policy"][:, : size.area + 1].float(), examples["allowed"][:, : size.area + 1]
        logits = torch.cat([outputs["policy"], pass_logit], 1)
        metrics["policy"] = _compute_policy_loss(logits, target, allowed)
        best_moves = logits.detach().masked_fill(allowed == 0, -torch.inf).argmax(1)
        metrics["top-1"] = (best_moves == target.argmax(1)).float().mean()
        if "soft_policy" in outputs:
            target = functional.normalize(target[:, :-1] ** (1 / SOFT_POLICY_TEMPERATURE), p=1)
            metrics["soft policy"] = _compute_policy_loss(outputs["soft_policy"], target, allowed[:, :-1])
    if "outcome" in outputs:
        logit, target = outputs["outcome"][:, 0], examples["outcome"][:, 0]
        metrics["outcome"] = _compute_binary_loss(logit, target)
        metrics["value error"] = ((torch.tanh(logit.detach() / 2) - target) ** 2).nanmean().nan_to_num()
    if "ownership" in outputs:
        target = examples["ownership"][:, : size.area].float()
        metrics["ownership"] = _compute_binary_loss(2 * outputs["ownership"], target)
    if "score" in outputs:
        mean, deviation, lead = outputs["score"].unbind(1)
        score, target = torch.stack([mean, functional.softplus(deviation), lead], 1), examples["score"] / SCORE_UNIT
        # Without a teacher's deviation, the target is the absolute error of the mean.
        target[:, 1] = target[:, 1].where(target[:, 1].isfinite(), (mean.detach() - target[:, 0]).abs())
        errors = functional.smooth_l1_loss(score, target.nan_to_num(), reduction="none", beta=SCORE_HUBER_DELTA)
        metrics["score"] = (errors * target.isfinite()).mean()
        metrics["lead error"] = SCORE_UNIT * (lead.detach() - target[:, 2]).abs().nanmean().nan_to_num()
    if "hints" in outputs and "hints" in examples:
        target = examples["hints"][:, : size.area * HINT_CHANNELS]
        metrics["hints"] = functional.mse_loss(outputs["hints"], target * HINT_UNIT)
    return metrics


def sum_losses(metrics: dict[str, Tensor], value_weight: float, rate_fraction: Tensor) -> Tensor:
    """Auxiliary heads are discarded after training, so their weights decay with the learning rate."""
    weights: dict[str, float | Tensor] = {"policy": POLICY_WEIGHT, "ownership": OWNERSHIP_WEIGHT}
    weights |= {name: weight * value_weight for name, weight in VALUE_WEIGHTS.items()}
    weights |= {name: weight * rate_fraction for name, weight in AUXILIARY_WEIGHTS.items()}
    return torch.stack([weight * metrics[name] for name, weight in weights.items() if name in metrics]).sum()


def _compute_policy_loss(logits: Tensor, target: Tensor, allowed: Tensor) -> Tensor:
    return -(target * logits.masked_fill(allowed == 0, 2 * MASKED_LOGIT).log_softmax(1)).sum(1).mean()


def _compute_binary_loss(logit: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy for a `target` from -1 to 1."""
    losses = functional.binary_cross_entropy_with_logits(logit, (target.nan_to_num() + 1) / 2, reduction="none")
    return (losses * target.isfinite()).mean()
