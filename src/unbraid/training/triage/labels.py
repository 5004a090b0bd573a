"""Read the project's labels: moments of real chat, everyday chats, and phrases."""

import csv
import json
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from unbraid.chat import Message, seconds_between
from unbraid.evaluation.corpus import read_labelled
from unbraid.readers import read
from unbraid.training.triage.examples import Conversation, Said

Phrases = dict[str, list[str]]  # One language's, by what they do.

# Gitter's archive has these where the chat had a link or a block of code.
_PLACEHOLDERS = {"[<-LINK->]": "https://example.org", "[<-ISSUE->]": "https://example.org"}
_PLACEHOLDERS["[<-CODE->]"] = "```code```"


class Labelled(NamedTuple):
    """A conversation, or its beginning, with a code for each message."""

    file: Path
    corpus: str
    messages: list[Message]
    codes: list[str]

    def conversation(self) -> Conversation:
        return conversation_of(self.messages, self.codes)


def conversation_of(messages: Sequence[Message], codes: Iterable[str]) -> Conversation:
    return [
        Said(message.who, message.text, seconds_between(before.time, message.time), code)
        for before, message, code in zip([messages[0], *messages], messages, codes, strict=False)
    ]


def moments(table: Path, corpora: Path) -> Iterator[Labelled]:
    """The table holds only ids, so the words come from the corpora."""
    with table.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            path = corpora / row["file"]
            messages = [channel(path)[id] for id in row["ids"].split()]
            yield Labelled(path, row["file"].partition("/")[0], messages, row["codes"].split())


@cache
def channel(path: Path) -> dict[str, Message]:
    """A corpus file's messages by their id, in order."""
    is_log = path.name.endswith(".annotation.txt")
    messages = read_labelled(path)[0].messages if is_log else list(read(path))
    return {message.id: message for message in with_placeholders_filled(messages)}


def with_placeholders_filled(messages: list[Message]) -> list[Message]:
    for message in messages:
        if "[<-" in message.text:
            for placeholder, text in _PLACEHOLDERS.items():
                message.text = message.text.replace(placeholder, text)
    return messages


def everyday(folder: Path) -> Iterator[Labelled]:
    for path in sorted(folder.glob("*.jsonl")):
        threads: dict[str, Labelled] = {}
        for row in map(json.loads, path.read_bytes().splitlines()):
            thread = threads.setdefault(row["thread"], Labelled(path, "everyday", [], []))
            thread.messages.append(channel(path)[row["id"]])
            marks = f"{row.get('urgency', '')}{'*' * row.get('best_answer', False)}"
            thread.codes.append(f"{row['act']}{row['state'][0]}{marks}")
        yield from threads.values()


def phrases(folder: Path) -> dict[str, Phrases]:
    files = sorted(folder.glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text(encoding="utf-8")) for path in files}
