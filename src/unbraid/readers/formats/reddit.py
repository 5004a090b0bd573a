"""Reddit comment dumps: JSON Lines that need a little more than the usual column names."""

from collections.abc import Iterable
from functools import lru_cache

from unbraid.chat import ChannelInfo, Message
from unbraid.readers.decoding import unescape


def finish_comments(comments: list[Message], posts: Iterable[str | None]) -> None:
    for comment, post in zip(comments, posts, strict=True):
        if comment.channel_info and comment.channel_info.folder is None:
            comment.channel_info = _subreddit(comment.channel)
        comment.topic = post or None
        comment.text = unescape(comment.text)
        comment.bot = comment.bot or comment.author == "AutoModerator"
        # "t1_" marks a comment. A post keeps its "t3_", because its id can equal a comment's.
        comment.id = comment.id.removeprefix("t1_")
        comment.reply_to = comment.reply_to and comment.reply_to.removeprefix("t1_")
        if comment.url and comment.url.startswith("/"):
            comment.url = f"https://www.reddit.com{comment.url}"
        elif post and comment.id and not comment.url:
            page = post.removeprefix("t3_")
            comment.url = f"https://www.reddit.com/comments/{page}/_/{comment.id}/"


@lru_cache(maxsize=1 << 14)
def _subreddit(name: str) -> ChannelInfo:
    return ChannelInfo("reddit", name.lower(), name)
