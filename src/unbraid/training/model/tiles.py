"""Run a step of the exported network on a few rows at a time, so that they stay in the cache."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch._higher_order_ops import scan
from torch.nn import functional

TILE = 128


def padded(values: Tensor, axis: int = 0) -> Tensor:
    """Zeros fill the last tile. To the network, each such row is alone in its channel."""
    count = values.shape[axis]
    missing = (count + TILE - 1) // TILE * TILE - count
    return functional.pad(values, (0, 0) * (values.ndim - 1 - axis) + (0, missing))


def in_tiles(step: Callable[..., tuple[Tensor, ...]], *by_row: Tensor) -> tuple[Tensor, ...]:
    """`step(*by_row)`, for a step that treats each row alone. For export, rows must be `padded`."""
    if not torch.compiler.is_exporting():
        return step(*by_row)
    tiles = [values.view(-1, TILE, *values.shape[1:]) for values in by_row]
    # A scan must carry something from one tile to the next.
    _, results = scan(lambda carried, tile: (carried.clone(), step(*tile)), torch.zeros(1), tiles)
    return tuple(result.flatten(0, 1) for result in results)
