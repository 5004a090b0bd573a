"""Help with a reply: the answered conversations like this one, and a draft. It never posts."""

from unbraid.drafting.choose import draft
from unbraid.drafting.reply import Draft, draft_reply
from unbraid.drafting.similar import Similar, find_similar

__all__ = ["Draft", "Similar", "draft", "draft_reply", "find_similar"]
