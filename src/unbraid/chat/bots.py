"""Which messages a program wrote, and who wrote those that a bridge passes on."""

import re
from functools import lru_cache

from unbraid.chat.message import Message

# Prefix of the id that we give a webhook author. The name that it posts under follows.
WEBHOOK = "webhook:"
# IRC has no flag for a bot. Talbot and Abbot are people.
_BOT_NAME = re.compile(
    r"(?<!tal)(?<!ab)(?<!ca)(?<!cha)bot[\d_\]]*$|^bot[\W_]"
    r"|^(?:ubott?u\d*|chanserv|nickserv|mee6|dyno|greeter|welcomer)$"
)
# Accounts that only pass on what people write, and those that may.
_BRIDGE_NAME = re.compile(r"bridge|relay|matrix")
_NETWORK_NAME = re.compile(r"discord|telegram|gitter|slack(?!bot)|irc(?![a-z])")
_SERVICE_NAME = re.compile(
    r"git(?:hub|lab)|hook|alert|notif|monitor|status|uptime|feed|news|release|welcome|jenkins|jira"
    r"|sentry|grafana|datadog|pagerduty|zapier|ifttt|\b(?:ci|logs?|rss|server|system)\b|#"
)
# Matches "<ana> hi", "[irc] <ana> hi" and "**<ana>** hi", but not Slack's and Discord's own tags.
_NICK = re.compile(
    r"(?:\[\w+\] ?)?[*`]{0,2}<(?![@#!:/]|\w+:)[+~]?([^<>\n]{1,40})>[*`]{0,2}:?\s+(?=\S)"
)
# "[ana] hi", "`ana` hi", "**ana**: hi" and "ana on Matrix: hi". Other bots write so too.
_LOOSE_NICK = re.compile(
    r"(?:\[\w+\] (?=[\[`*]))?(?:\[([^\[\]\n]{1,40})\]|`([^`\n]{1,40})`|\*\*([^*\n]{1,40}?):?\*\*"
    r"|([^\s:]{1,40}) (?:on \w+|\(\w+\)):):?\s+(?=\S)"
)


def is_bot(message: Message) -> bool:
    """Whether the source flags its author, or the name looks like a bot's, and it relays nobody."""
    return (message.bot or named_like_a_bot(message.author)) and relayed(message) is None


def relayed(message: Message) -> tuple[str, str] | None:
    """The name and the words of the person whom a bridge speaks for, if this message is one."""
    author, text = message.author, message.text
    automatic = message.bot or named_like_a_bot(author)
    folded = author.casefold()
    is_bridge = _BRIDGE_NAME.search(folded)
    if automatic and (is_bridge or _NETWORK_NAME.search(folded)):
        found = _NICK.match(text) or _LOOSE_NICK.match(text)
    elif may_relay(author) or automatic:
        found = _NICK.match(text)
    else:
        return None
    if found:
        author, text = found[found.lastindex or 0].replace("\u200b", ""), text[found.end() :]
        return None if named_like_a_bot(author) else (author.strip(), text)
    if _SERVICE_NAME.search(folded):
        return None
    return (author, text) if (automatic and is_bridge) or _is_a_persons_webhook(message) else None


def _is_a_persons_webhook(message: Message) -> bool:
    """Whether this came through a bridge's webhook, which posts under each person's name."""
    return message.who.startswith(WEBHOOK) and not named_like_a_bot(message.author)


@lru_cache(maxsize=4096)
def named_like_a_bot(author: str) -> bool:
    return _BOT_NAME.search(author.strip().removeprefix("@").casefold()) is not None


@lru_cache(maxsize=4096)
def may_relay(author: str) -> bool:
    """A quick filter: false for nearly every person, so their messages skip `relayed`."""
    folded = author.casefold()
    return named_like_a_bot(author) or any(n.search(folded) for n in (_BRIDGE_NAME, _NETWORK_NAME))
