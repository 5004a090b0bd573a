"""What a file's name and folders say about its channel and its day."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path

from unbraid.readers.base import Origin
from unbraid.readers.decoding import without_surrogates

_ENDINGS = re.compile(
    r"(\.(raw|ascii|log))?(\.(parquet|html?|txt|text|log|weechatlog|jsonl?|ndjson|[ct]sv|tab|zip))?"
    r"(\.\d{1,3})?(\.(gz|bz2|xz))?$",
    re.IGNORECASE,
)
_DAY = r"((?:19|20)\d\d)[-_./]?([01]\d)[-_./]?([0-3]\d)"
# The day alone or after the channel, or before a name that is plainly a channel's.
_DAILY = re.compile(
    rf"(?:.*?[-_. ])??{_DAY}|{_DAY}(?:[-_. ]#.*|[-_ ][^\W\d][^.]*)|#.*?{_DAY}(?:[-_. ]\D*)?"
)
_WEEKDAY = re.compile(r"(?<=\d)[-_. ](mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?$", re.I)
# Eggdrop's 05Mar2024, and 05.03.2024.
_DAY_FIRST = re.compile(r"(?<!\d)([0-3]\d)(?:[-_]?([A-Za-z]{3})[-_]?|\.([01]\d)\.)((?:19|20)\d\d)$")
# The date's first part in folders: 2024/03/05.log, 2024-03/05.log, 2024/03-05.log.
_DAY_ACROSS_FOLDERS = re.compile(r"/((?:19|20)\d\d)[-/]([01]\d)[-/]?([0-3]\d)$")
_DAY_IN_FOLDERS = re.compile(rf"/{_DAY}$")
_DATED_FOLDERS = re.compile(r"(/(19|20)\d\d([-_./]?[0-3]\d){0,2})$")
# What WhatsApp and DiscordChatExporter put around a chat's name.
_WRAPPING = re.compile(
    r"^WhatsApp[- ]Chat (with|mit|-) |^(Chat de|Conversa do|Discussion|Chat) WhatsApp "
    r"(con|com|avec) | \[part \d+\]$| \((after |before |\d{4}-\d\d-\d\d to )[\d-]+\)"
)
_DISCORD = re.compile(r"(?:.* - )?(.+) \[(\d{15,})\]")
_IPHONE = re.compile(r"_chat(?:[ -]\d+)?")
# What browsers and file managers add. A bare number, as in "room 2", can be part of the name.
_COPY = re.compile(
    r"^Copy of (?=.)|(?<=.)(?: - (?:Copy|Kopie|Copie|[Cc][oó]pia)(?: \(\d{1,3}\))?| copy(?: \d+)?"
    r"| \((?:another )?copy\)|(?P<number> ?\(\d\d?\)))+$"
)


def origin_of(path: Path) -> Origin:
    folder = without_surrogates(path.parent.as_posix())
    own_folder = without_surrogates(path.as_posix())
    name, copy = _stem(path.name), _COPY.search(_ENDINGS.sub("", path.name, count=1))
    if _IPHONE.fullmatch(name):
        # Every iPhone export has this name, in a zip or a folder with the chat's.
        if path.parent.suffix.lower() == ".zip" or _WRAPPING.match(path.parent.name):
            return origin_of(path.parent)
        # Any other folder can hold the exports of several chats.
        name, folder = "chat", folder if name == "_chat" and not copy else own_folder
    elif copy and copy["number"] and not _WRAPPING.match(path.name):
        # A browser numbers another download of any chat.csv, so only an overlap can show that
        # it is of the same chat.
        plain = origin_of(path.with_name(f"{name}.txt"))
        return plain if plain.day or plain.discord_id else plain._replace(key=(own_folder, name))
    if across := _DAY_ACROSS_FOLDERS.search(f"{folder}/{name}"):
        folder, name = across.string[: across.start()], "-".join(across.groups())
    name = _DAY_FIRST.sub(_year_first, _WEEKDAY.sub("", name.replace("%23", "#")))
    day = None
    daily = _DAILY.fullmatch(name)
    if dated := daily or _DAY_IN_FOLDERS.search(folder):
        with suppress(ValueError):
            day = date(*(int(part) for part in dated.groups() if part))
    if day:
        folder = _DATED_FOLDERS.sub("", folder)
    if day and daily:
        name = _stem(re.sub(rf"[-_. ]?{_DAY}", "", name).strip("-_. "))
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
    network = home if mark and network else ""
    return Origin(channel, (folder, name), day, home, network, discord and discord[2])


def _year_first(day: re.Match[str]) -> str:
    months = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
    if day[2] and day[2].lower() not in months:
        return day[0]
    return f"{day[4]}-{day[3] or f'{months.index(day[2].lower()) + 1:02}'}-{day[1]}"


def _stem(name: str) -> str:
    return without_surrogates(_WRAPPING.sub("", _COPY.sub("", _ENDINGS.sub("", name, count=1))))
