"""Fit a network to examples, and let it label others."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from unbraid.training.triage.examples import Example
from unbraid.training.triage.network import Batch, Network

_WARM_UP_STEPS = 30


def fit(
    network: Network,
    examples: Sequence[Example],
    *,
    rate: float = 1.0,
    rate_of_hashes: float = 1.0,
    batch_size: int = 32,
    nudge: float = 0.0,
) -> None:
    """One pass, in the order given.

    With `nudge`, each batch is learned again with its tokens moved that far in the direction that
    hurts most (Miyato et al. 2017). With few labels, that is worth twice the time.
    """
    dense = [weights for weights in network.parameters() if weights is not network.hashed]
    optimisers = (
        torch.optim.AdamW(dense, 4e-3 * rate, weight_decay=0.1, fused=True),
        # A large start keeps a rare word from learning its one message by heart.
        torch.optim.Adagrad(
            [network.hashed], 0.3 * rate_of_hashes, initial_accumulator_value=0.002
        ),
    )
    batches = [examples[at : at + batch_size] for at in range(0, len(examples), batch_size)]

    def share(step: int) -> float:
        return min((step + 1) / _WARM_UP_STEPS, 1) * (1.02 - step / len(batches))

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, share) for optimiser in optimisers]
    network.train()
    for batch in map(Batch.of, batches):
        network.zero_grad()
        tokens = network.embed(batch)
        free = tokens.detach().requires_grad_()
        _loss(network, batch, free).backward()
        assert free.grad is not None
        if nudge:
            sizes = free.grad.norm(dim=1, keepdim=True)
            _loss(network, batch, free + nudge * free.grad / (sizes + sizes.mean())).backward()
        tokens.backward(free.grad)
        with torch.sparse.check_sparse_tensor_invariants(False):
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                schedule.step()


@torch.no_grad()
def label(teachers: Sequence[Network], examples: Sequence[Example]) -> list[Example]:
    """The examples, with the teachers' mean opinion as their targets."""
    labelled = []
    for first in range(0, len(examples), 100):
        block = examples[first : first + 100]
        batch = Batch.of(block)
        opinions = [teacher.eval()(batch, teacher.embed(batch)).exp() for teacher in teachers]
        means = torch.stack(opinions).mean(dim=0).split([len(e.wordings) for e in block])
        labelled += [replace(e, targets=t.numpy()) for e, t in zip(block, means, strict=True)]
    return labelled


def _loss(network: Network, batch: Batch, tokens: torch.Tensor) -> torch.Tensor:
    loss: torch.Tensor = -(network(batch, tokens) * batch.targets).sum() / len(batch.targets)
    return loss
