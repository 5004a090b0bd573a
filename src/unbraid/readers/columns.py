"""Which column holds which field of a message, and what its cells can be."""

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from unbraid.chat import Person, Reaction
from unbraid.errors import UnbraidError
from unbraid.readers.decoding import without_surrogates
from unbraid.readers.people import person_of, reactions_of

# For each field, its usual names from best to worst, without case, spaces or punctuation.
_USUAL_NAMES = {
    "text": "text message content body msg utterance messagetext messagecontent "
    "messagebody comment",
    "author": "author user username sender from nick name speaker nickname authorname sendername "
    "fromname displayname authorusername u commenter fromuser creator screenname "
    "userid authorid senderid",
    "time": "time timestamp ts date datetime createdat createdutc created sentat sent timestampms "
    "createtime messagedate createat createddate sentdate postedat publishedat",
    "date": "date day",
    "id": "messageid msgid id commentid",
    "reply_to": "replyto inreplyto replytoid inreplytoid replytomessageid replytomsgid "
    "parentid messagereference tmid rootid",
    "channel": "channel channelname room roomname subreddit channelid roomid chatid rid",
    "system": "system issystem",
    "bot": "bot isbot",
    "url": "url permalink",
    "topic": "sourcetopic",
    "section": "sourcesection",
    "label": "thread",
    "attachments": "attachments",
    "author_id": "authorid userid senderid fromid",
    "channel_id": "channelid roomid chatid rid",
    "edited": "editedat edited editat editedtimestamp timestampedited",
    "reactions": "reactions",
    "solved": "sourcesolved",
}
# Where a person, a channel or a message is an object, these are tried in turn.
_INNER_NAMES = ("display_name", "displayName", "nickname", "name", "username", "login", "id")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False)
# How databases and spreadsheets write an empty cell. In a text or a name these are just words.
BLANKS = frozenset(
    ("", "null", "NULL", "None", "nan", "NaN", "NaT", "NA", "N/A", "#N/A", "\\N", "-")
)


class Rows(NamedTuple):
    """A block of records, taken a column at a time because that is several times quicker."""

    names: tuple[Hashable, ...]
    cells: Callable[[Any], Sequence[Any]]
    numbers: Sequence[int]  # Each record's line or position, for errors.

    @classmethod
    def of_dicts(cls, records: Sequence[Mapping[Any, Any]], numbers: Sequence[int]) -> "Rows":
        names = set[Hashable]().union(*records)

        def cells(name: Any) -> list[Any]:
            return [record.get(name) for record in records]

        return cls(tuple(sorted(names, key=str)), cells, numbers)


def parse_columns(columns: str | Mapping[str, str] | None) -> dict[str, str]:
    """The user's names for columns, from a mapping or from `text=Body,author=From`."""
    if isinstance(columns, str):
        pairs = (pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", columns))
        columns = {field.strip().lower(): name.strip() for field, _, name in pairs}
    named = {
        "label" if field == "thread" else field: name for field, name in (columns or {}).items()
    }
    for field in named:
        if field not in _USUAL_NAMES:
            raise UnbraidError(
                f'--columns: "{field}" is not a field. Write pairs like text=Body,author=From '
                f"with these fields: {', '.join(_USUAL_NAMES)}."
            )
    return named


@lru_cache(maxsize=256)
def find_columns(
    names: Collection[Hashable], chosen: tuple[tuple[str, str], ...] = ()
) -> dict[str, list[Hashable]]:
    """For each field that is there, the columns that can hold it, best first."""
    spellings: dict[str, list[Hashable]] = {}
    for name in names:
        spellings.setdefault(_plain(name), []).append(name)
    found = {}
    for field, name in chosen:
        # An empty name turns the field off, and `user.login` looks inside the column `user`.
        outer = spellings.get(_plain(name.partition(".")[0]), [])
        found[field] = [name] if name in names else name and (spellings.get(_plain(name)) or outer)
    if "threadts" in spellings and "ts" in spellings and "id" not in spellings:  # From Slack.
        found = {
            "id": spellings["ts"],
            "time": spellings["ts"],
            "reply_to": spellings["threadts"],
        } | found
    taken = {name for field, columns in found.items() if field != "date" for name in columns}
    for field, usual in _USUAL_NAMES.items():
        matching = (name for word in usual.split() for name in spellings.get(word, ()))
        found.setdefault(field, [name for name in matching if name not in taken])
    for field in "author", "channel":  # An id that stands in for the name is not a second field.
        if found[field] and found[field][0] in found[f"{field}_id"]:
            found[f"{field}_id"] = []
    return {field: list(columns) for field, columns in found.items() if columns}


def is_missing(cell: Any) -> bool:
    # pandas has three more ways to say None: NaN, NaT and NA.
    if isinstance(cell, float):
        return cell != cell
    return cell is None or type(cell).__name__ in ("NaTType", "NAType")


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return without_surrogates(str(cell))
    if is_missing(cell):
        return ""
    if isinstance(cell, Mapping):
        cell = next((cell[key] for key in ("text", "body", "content") if key in cell), cell)
    parts = cell if isinstance(cell, list) else [cell]
    parts = [part.get("text", part) if isinstance(part, Mapping) else part for part in parts]
    if any(isinstance(part, Collection) and not isinstance(part, str) for part in parts):
        raise ValueError(f"holds a {type(cell).__name__} where text should be")
    return without_surrogates("".join(str(part) for part in parts if part is not None))


def as_name(cell: Any) -> str:
    if isinstance(cell, Mapping):
        cell = next((cell[key] for key in _INNER_NAMES if cell.get(key) is not None), cell or None)
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else as_text(cell)


def as_id(cell: Any) -> str:
    if isinstance(cell, Mapping):
        cell = next(
            (cell[key] for key in ("id", "message_id", "_id", "$oid") if key in cell), cell or None
        )
    if isinstance(cell, float) and abs(cell) > 2**53:
        raise ValueError(f"the id {cell} has lost digits as a float. Keep ids as text")
    return "" if cell is False else as_name(cell)


def as_person(cell: Any, author: str) -> Person | None:
    """The id and the other names of an author that is an object."""
    if not isinstance(cell, Mapping):
        return None
    parts = [cell.get("id", cell.get("_id")), *(cell.get(key) for key in _INNER_NAMES[:-1])]
    id, *names = (as_text(part) if isinstance(part, str | int) else None for part in parts)
    return person_of(id, author, *names)


def as_reactions(cell: Any) -> tuple[Reaction, ...]:
    """From `{"tada": 2}`, a list of objects, or DiscordChatExporter's `🎉 (2),👍 (1)`."""
    try:
        if isinstance(cell, str) and cell.startswith(("[", "{")):
            cell = orjson.loads(cell)
        if isinstance(cell, Mapping):
            return reactions_of(_reaction(name, value) for name, value in cell.items())
        if isinstance(cell, str):
            found = re.findall(r"(?:^|,) ?([^\s,]{1,100}) \((\d{1,9})\)", cell)
            return reactions_of((name, count, ()) for name, count in found)
        return reactions_of(_reaction(as_name(r.get("emoji", r.get("name"))), r) for r in cell)
    except (TypeError, ValueError, AttributeError, OverflowError):
        return ()  # A column of this name can hold anything, such as a total.


def _reaction(name: Any, value: Any) -> tuple[str, Any, list[str]]:
    if not isinstance(value, Mapping):
        return as_text(name), len(value) if isinstance(value, list) else value or 0, []
    people = [as_id(who) for who in value.get("users") or value.get("usernames") or ()]
    return as_text(name), value.get("count", len(people) or 1), people


def as_flag(cell: Any) -> bool:
    word = as_text(cell).strip()
    if word not in BLANKS and word.lower() not in _FLAGS:
        raise ValueError(f'"{word[:60]}" is neither true nor false')
    return _FLAGS.get(word.lower(), False)


def _plain(name: Hashable) -> str:
    """`Created At (UTC)` and `created_at` are the same name."""
    words = unicodedata.normalize("NFKC", str(name)[:200]).casefold()
    return re.sub(r"(?<=.)[(\[].*|[\W_]", "", re.sub("#$", "id", words))
