"""The training loop."""

import copy
from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn import functional

from unbraid.training.model.examples import Example
from unbraid.training.model.muon import Muon
from unbraid.training.model.network import IMPOSSIBLE, Network, Scores

_WARM_UP = 0.03
_FIRST_ROUND_WEIGHT = 0.5
_PARENT_WEIGHT = 0.5
_REPLY_WEIGHT = 1.5
_NO_START_WEIGHT = 0.2


def fit(
    network: Network,
    next_batch: Callable[[], Example],
    steps: int,
    rate: float,
    decay: float,
    progress: Callable[[range], Iterable[int]] = iter,
    *,
    adapting: bool = False,
) -> None:
    """When `adapting`, messages without a label are held to what the network said before."""
    before = copy.deepcopy(network).eval().requires_grad_(False) if adapting else None
    weights = list(network.parameters())
    muon = Muon(filter(_is_matrix, weights), decay)
    rest = [weight for weight in weights if not _is_matrix(weight)]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.0, fused=True)
    network.train()
    for step in progress(range(steps)):
        example = next_batch()
        inputs = list(map(torch.from_numpy, example.inputs))
        scores = network(*inputs, torch.from_numpy(example.noise))
        loss = _loss(scores, example)
        if before:
            loss = loss + _drift(scores, before.probabilities(*inputs), example)
        network.zero_grad()
        (loss / max(int(example.taught.sum()), len(example.taught) // 2)).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        rate_now = rate * min((step + 1) / (_WARM_UP * steps), 1) * (1 - step / steps)
        adam.param_groups[0]["lr"] = rate_now
        adam.step()
        muon.step(rate_now)
    network.eval()


def _is_matrix(weight: Tensor) -> bool:
    return weight.dim() == 2 and min(weight.shape) > 2


def _loss(scores: Scores, example: Example) -> Tensor:
    is_parent, in_thread, taught, whole = map(
        torch.from_numpy, (example.is_parent, example.in_thread, example.taught, example.whole)
    )
    first = _choice_loss(scores.first, is_parent, in_thread, whole)
    is_parent, of_finalists = (mask.gather(1, scores.finalists) for mask in (is_parent, in_thread))
    second = _choice_loss(scores.second, is_parent, of_finalists, whole)
    # Each candidate by itself is in the true conversation or not.
    known = torch.from_numpy(example.inputs.distances > 0) & whole[:, None]
    kinship = functional.binary_cross_entropy_with_logits(
        scores.kinship, in_thread.float(), known, reduction="none"
    )
    return ((_FIRST_ROUND_WEIGHT * first + second + kinship.mean(dim=1)) * taught).sum()


def _choice_loss(logits: Tensor, is_parent: Tensor, in_thread: Tensor, whole: Tensor) -> Tensor:
    """By row. Where its conversation is known `whole`, any message of that is nearly right.

    A bare reply link says which message is the parent, and little of how often conversations
    start, since no message that starts one has a link.
    """
    chances = logits.softmax(dim=1)

    def surprise(right: Tensor) -> Tensor:
        return -((chances * right).sum(dim=1) + 1e-9).log()

    # With the true conversation out of sight, to start a new one does the least harm.
    is_start = torch.arange(logits.shape[1]) == 0
    in_thread = in_thread | is_start & ~in_thread.any(dim=1, keepdim=True)
    has_parent = is_parent.any(dim=1)
    parent, thread, no_start = surprise(is_parent), surprise(in_thread), surprise(~is_start)
    of_thread = thread + _PARENT_WEIGHT * torch.where(has_parent, parent, thread)
    of_reply = (_REPLY_WEIGHT * (parent - no_start) + _NO_START_WEIGHT * no_start) * has_parent
    return torch.where(whole, of_thread, of_reply)


def _drift(scores: Scores, before: Tensor, example: Example) -> Tensor:
    """Taught only a few replies, a network would forget how conversations start and go on."""
    first = scores.first.log_softmax(dim=1).clamp(min=IMPOSSIBLE / 100) * before
    second = scores.second.log_softmax(dim=1).clamp(min=IMPOSSIBLE / 100)
    second = second * before.gather(1, scores.finalists)
    drift = -_FIRST_ROUND_WEIGHT * first.sum(dim=1) - second.sum(dim=1)
    return (drift * torch.from_numpy(example.unlabelled)).sum()
