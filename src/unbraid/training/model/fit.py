"""The training loop."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn import functional

from unbraid.training.model.examples import Example, Examples
from unbraid.training.model.network import IMPOSSIBLE, Network

_WARM_UP = 0.05
_FIRST_ROUND_WEIGHT = 0.5
_PARENT_WEIGHT = 0.5


def fit(
    network: Network,
    examples: Examples,
    steps: int,
    rate: float,
    progress: Callable[[range], Iterable[int]] = iter,
) -> None:
    optimizer = torch.optim.AdamW(
        network.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.1, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (_WARM_UP * steps), 1) * (1 - step / steps)
    )
    # Half again as quick where the CPU has it, and far slower where it must be imitated.
    bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    network.train()
    for _ in progress(range(steps)):
        example = examples.batch()
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            first, kinship, second = network(*map(torch.from_numpy, example.inputs))
        loss = _FIRST_ROUND_WEIGHT * _loss(first, example) + _loss(second, example)
        loss = loss + _kinship_loss(kinship, example)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    network.eval()


def _loss(scores: Tensor, example: Example) -> Tensor:
    """Choose a true parent, or failing that any message of the true conversation."""
    log_chances = scores.log_softmax(dim=1)
    parent, thread = (
        -log_chances.masked_fill(~torch.from_numpy(right), IMPOSSIBLE).logsumexp(dim=1)
        for right in (example.is_parent, example.in_thread)
    )
    taught = torch.from_numpy(example.taught)
    return ((_PARENT_WEIGHT * parent + thread) * taught).sum() / taught.sum().clamp(min=1)


def _kinship_loss(logits: Tensor, example: Example) -> Tensor:
    """Say of each candidate by itself whether it is in the true conversation."""
    taught = torch.from_numpy((example.inputs.distances > 0) & example.taught[:, None])
    truth = torch.from_numpy(example.in_thread).float()
    total = functional.binary_cross_entropy_with_logits(logits, truth, taught, reduction="sum")
    return total / taught.sum().clamp(min=1)
