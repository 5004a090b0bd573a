"""Follow chat as it is written, and keep it in a store."""

from unbraid.inbox import Feed, Receipt
from unbraid.live.watch import Watch
from unbraid.live.webhook import Webhook

__all__ = ["Feed", "Receipt", "Watch", "Webhook"]
