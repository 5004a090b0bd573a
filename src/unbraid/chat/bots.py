"""Which messages a program wrote, and who wrote those that a bridge passes on."""

import re
from functools import lru_cache

from unbraid.chat.message import Message

# IRC has no flag for a bot. Talbot and Abbot are people.
_BOT_NAME = re.compile(
    r"(?<!tal)(?<!ab)(?<!ca)(?<!cha)bot[\d_\]]*$|^bot[\W_]"
    r"|^(?:ubott?u\d*|chanserv|nickserv|mee6|dyno|greeter|welcomer)$"
)
_BRIDGE_NAME = re.compile(r"bridge|relay|matrix|discord|telegram|gitter|slack(?!bot)|irc(?![a-z])")
# "<ana> hi", "[irc] <ana> hi" and "**<ana>** hi". Slack's and Discord's own tags are no names.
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
    if named_like_a_bridge(message.author):
        found = _NICK.match(message.text) or _LOOSE_NICK.match(message.text)
    elif message.bot or named_like_a_bot(message.author):
        found = _NICK.match(message.text)
    else:
        return None
    if found is None or named_like_a_bot(name := found[found.lastindex or 0]):
        return None
    return name.replace("\u200b", "").strip(), message.text[found.end() :]


@lru_cache(maxsize=4096)
def named_like_a_bot(author: str) -> bool:
    return _BOT_NAME.search(author.strip().removeprefix("@").casefold()) is not None


@lru_cache(maxsize=4096)
def named_like_a_bridge(author: str) -> bool:
    return _BRIDGE_NAME.search(author.casefold()) is not None
