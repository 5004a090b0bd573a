"""What a file's name and folders say about its channel and its day."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from unicodedata import normalize

from unbraid.readers.base import Origin
from unbraid.readers.decoding import without_surrogates

_ENDINGS = re.compile(
    r"(\.(raw|ascii))?(\.(txt|text|log|weechatlog|jsonl?|ndjson|[ct]sv|tab|zip))?"
    r"(\.\d{1,3})?(\.(gz|bz2|xz))?$",
    re.IGNORECASE,
)
_DAY = r"((?:19|20)\d\d)[-_./]?([01]\d)[-_./]?([0-3]\d)"
# The day alone or after the channel, or before a name that is plainly a channel's.
_DAILY = re.compile(rf"(?:.*?[-_. ])??{_DAY}|{_DAY}(?:[-_. ]#.*|[-_ ][^\W\d][^.]*)")
_DAY_IN_FOLDERS = re.compile(rf"/{_DAY}$")
_DATED_FOLDERS = re.compile(r"(/(19|20)\d\d([-_./]?[0-3]\d){0,2})$")
# What WhatsApp and DiscordChatExporter put around a chat's name.
_WRAPPING = re.compile(
    r"^WhatsApp[- ]Chat (with|mit|-) |^(Chat de|Conversa do|Discussion|Chat) WhatsApp "
    r"(con|com|avec) | \[part \d+\]$| \((after |before |\d{4}-\d\d-\d\d to )[\d-]+\)"
)
_DISCORD = re.compile(r"(?:.* - )?(.+) \[\d{15,}\]")


def origin_of(path: Path) -> Origin:
    folder = path.parent.as_posix()
    name = _stem(path.name)
    if name == "_chat":  # Every iPhone export has this name, in a zip or folder with the chat's.
        folder, name = path.parent.parent.as_posix(), _stem(path.parent.name)
    day = None
    daily = _DAILY.fullmatch(name)
    if dated := daily or _DAY_IN_FOLDERS.search(folder):
        with suppress(ValueError):
            day = date(*(int(part) for part in dated.groups() if part))
    if day:
        folder = _DATED_FOLDERS.sub("", folder)
    if day and daily:
        name = re.sub(_DAY, "", name).strip("-_. ")
        if not name:
            folder, _, name = folder.rpartition("/")
            name = _stem(name)
    # WeeChat and ZNC put the network first: irc.libera.#help.
    network, mark, channel = name.partition("#")
    if discord := _DISCORD.fullmatch(name):
        channel = discord[1]
    else:
        channel = mark + channel if channel and network[-1:] in "._-" else name
    home = network.strip("-_. ") if mark and network else folder.rpartition("/")[2]
    return Origin(channel, (folder, name), day, without_surrogates(home))


def plain_name(channel: str) -> str:
    """What is left of a channel's name however a person types it."""
    return normalize("NFC", channel).casefold().removeprefix("#")


def _stem(name: str) -> str:
    return without_surrogates(_WRAPPING.sub("", _ENDINGS.sub("", name, count=1)))
