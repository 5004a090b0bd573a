"""The heaviest one-to-one matching in a sparse table, by the Hungarian method.

SciPy has this, but would double the size of an install.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence


def heaviest_matching(weights: Sequence[Mapping[int, int]]) -> list[int]:
    """The weight matched to each row. Weights are positive, and columns are numbered from 0."""
    # Each row has a spare column of its own, which stands for no match.
    costs = [{c: -w for c, w in row.items()} | {-1 - n: 0} for n, row in enumerate(weights)]
    prices: defaultdict[int, int] = defaultdict(int)
    row_of: dict[int, int] = {}
    column_of: dict[int, int] = {}
    for new, options in enumerate(costs):
        # Dijkstra's search for the cheapest augmenting path.
        queue = [(cost - prices[c], c in row_of, c, new) for c, cost in options.items()]
        heapq.heapify(queue)
        reached: dict[int, tuple[int, int]] = {}
        while True:
            distance, taken, column, row = heapq.heappop(queue)
            if column in reached:
                continue
            reached[column] = distance, row
            if not taken:
                break
            row = row_of[column]
            base = distance - costs[row][column] + prices[column]
            for c, cost in costs[row].items():
                if c not in reached:
                    heapq.heappush(queue, (base + cost - prices[c], c in row_of, c, row))
        for c, (so_far, _) in reached.items():
            prices[c] += so_far - distance
        while new not in column_of:
            row = row_of[column] = reached[column][1]
            column_of[row], column = column, column_of.get(row, column)
    return [-options[column_of[row]] for row, options in enumerate(costs)]
