"""Follow chat as it is written, and keep it in a store."""

from unbraid.live.feed import Feed, Receipt
from unbraid.live.watch import Watch

__all__ = ["Feed", "Receipt", "Watch"]
