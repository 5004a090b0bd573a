"""Follow chat as it is written, and keep it in a store."""

from unbraid.live.feed import Feed, Receipt

__all__ = ["Feed", "Receipt"]
