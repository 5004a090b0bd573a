"""How probable the same text is after each of several contexts, in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer


@dataclass(frozen=True, slots=True)
class Context:
    """Tokens that the model has read."""

    tokens: tuple[int, ...]
    log_probability: float = 0.0  # Of the tokens after the opening ones.
    # Each layer's keys and values, for every token but the last. That one is read again with
    # the next text, because its output predicts the text's first token.
    cache: tuple[tuple[torch.Tensor, torch.Tensor], ...] = ()

    def compact(self) -> "Context":
        """A copy to keep, which doesn't hold the rest of its batch in memory."""
        cache = tuple((keys.clone(), values.clone()) for keys, values in self.cache)
        return Context(self.tokens, self.log_probability, cache)


class Scorer:
    """Scores text after contexts. With `cached` false, each context is recomputed every time."""

    def __init__(self, network: Any, opening: Sequence[int], *, cached: bool = True) -> None:
        self._network = network
        self._cached = cached and _has_plain_cache(network)
        self.tokens_read = 0
        start = Context(tuple(opening[:1]))
        if opening[1:]:
            start = self.extend([start], opening[1:])[0]
        self.start = Context(start.tokens, 0.0, start.cache)

    @torch.inference_mode()
    def extend(self, contexts: Sequence[Context], tokens: Sequence[int]) -> list[Context]:
        """Each context with `tokens` after it."""
        if not self._cached:
            return [self._read_again(context, tokens) for context in contexts]
        lengths = self._tensor([len(context.tokens) - 1 for context in contexts])
        width = int(lengths.max())
        # Padding on the left keeps distances true, which a sliding window relies on.
        positions = self._tensor(range(-width, len(tokens))) + lengths[:, None]
        cache: Any = _stacked(contexts, width)
        logits = self._network(
            input_ids=self._tensor([[context.tokens[-1], *tokens[:-1]] for context in contexts]),
            attention_mask=(positions >= 0).long(),
            position_ids=positions[:, width:],
            cache=cache,
            use_cache=True,
        ).logits
        self.tokens_read += len(contexts) * len(tokens)
        return [
            Context(
                (*context.tokens, *tokens),
                context.log_probability + self._log_probability(logits[row], tokens),
                tuple(
                    (layer.keys[row, :, padding:], layer.values[row, :, padding:])
                    for layer in cache.layers
                ),
            )
            for row, (context, padding) in enumerate(
                zip(contexts, (width - lengths).tolist(), strict=True)
            )
        ]

    def _read_again(self, context: Context, tokens: Sequence[int]) -> Context:
        whole = (*context.tokens, *tokens)
        logits = self._network(input_ids=self._tensor([whole[:-1]]), use_cache=False).logits
        self.tokens_read += len(whole) - 1
        added = self._log_probability(logits[0, -len(tokens) :], tokens)
        return Context(whole, context.log_probability + added)

    def _log_probability(self, logits: torch.Tensor, tokens: Sequence[int]) -> float:
        loss = torch.nn.functional.cross_entropy(
            logits.float(), self._tensor(tokens), reduction="sum"
        )
        return -float(loss)

    def _tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, device=self._network.device)


def _stacked(contexts: Sequence[Context], width: int) -> DynamicCache:
    """One cache for the batch, with a row for each context."""
    stacked = DynamicCache()
    longest = max(contexts, key=lambda context: len(context.tokens))
    for layer, pair in enumerate(longest.cache):
        keys, values = (part.new_zeros(len(contexts), *part.shape) for part in pair)
        for row, context in enumerate(contexts):
            if context.cache:
                padding = width - len(context.tokens) + 1
                keys[row, :, padding:], values[row, :, padding:] = context.cache[layer]
        stacked.update(keys, values, layer)
    return stacked


@torch.inference_mode()
def _has_plain_cache(network: Any) -> bool:
    """Whether the model keeps keys and values for each token. Recurrent layers don't."""
    probe = torch.zeros((1, 1), dtype=torch.long, device=network.device)
    cache = network(input_ids=probe, use_cache=True).get("cache")
    return type(cache) is DynamicCache and all(
        type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in cache.layers
    )
