"""Read labelled chat: annotated IRC logs, `thread` fields, or an export's own replies."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unbraid.chat import Message, by_channel
from unbraid.errors import UnbraidError
from unbraid.evaluation.links import Link, components, read_links
from unbraid.readers import read

_ANNOTATION = ".annotation.txt"
_LOG_ENDINGS = (".raw.txt", ".ascii.txt")


@dataclass
class LabelledLog:
    """One channel. Messages of one true conversation share a `label`; the rest have None."""

    name: str
    messages: list[Message]
    scored: list[int]  # Indices of the labelled part. Context can have labels too.
    links: set[Link]  # True parents, where the labels name them.
    partial: bool  # Only what the source happens to link is labelled.
    # Messages that only single replies tie together, as in Discord. Their label names a chain of
    # replies, which says nothing of where a conversation starts or ends.
    chained: set[int] = field(default_factory=set)
    given: set[int] = field(default_factory=set)  # Messages whose reply link a method may see.

    @property
    def whole(self) -> list[int]:
        """The scored messages whose conversation is known."""
        return [index for index in self.scored if index not in self.chained]

    def unlabelled(self) -> list[Message]:
        """The messages as a method may see them: with no label or topic, and no link not given."""
        messages = [
            Message(m.text, m.author, m.time, m.id, m.channel, m.system, m.bot, person=m.person)
            for m in self.messages
        ]
        for index in self.given:
            messages[index].reply_to = self.messages[index].reply_to
        return messages


def log_name(file_name: str) -> str:
    """What an annotated log and its annotation file both start with."""
    name = Path(file_name).name
    for ending in (_ANNOTATION, *_LOG_ENDINGS):
        name = name.removesuffix(ending)
    return name


def read_labelled(path: str | Path, **options: Any) -> list[LabelledLog]:
    """The labelled logs in a file or a folder. `options` are those of `unbraid.read`."""
    logs = [log for file in _files(Path(path)) for log in _read_file(file, options) if log.scored]
    if not logs:
        raise UnbraidError(
            f'{path}: no labels. They come from a "thread" field, reply links, topics, or a '
            f"NAME{_ANNOTATION} beside NAME{_LOG_ENDINGS[0]}."
        )
    return logs


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Any other folder is one export, such as Slack's.
    return sorted([*path.rglob(f"*{_ANNOTATION}"), *path.rglob("*.jsonl")]) or [path]


def _read_file(path: Path, options: dict[str, Any]) -> Iterator[LabelledLog]:
    annotation = path.with_name(log_name(path.name) + _ANNOTATION) if path.name else path
    if annotation.is_file():
        yield _annotated_log(path, annotation, options)
        return
    for name, messages in by_channel(read(path, **options)).items():
        yield _self_labelled_log(name or path.stem, messages)


def _annotated_log(path: Path, annotation: Path, options: dict[str, Any]) -> LabelledLog:
    name = log_name(path.name)
    if path == annotation:
        beside = [path.with_name(name + ending) for ending in _LOG_ENDINGS]
        path = next(filter(Path.is_file, beside), beside[0])
    messages = list(read(path, **options))
    index_of_line = {message.id: index for index, message in enumerate(messages)}
    links = set()
    for reply, parent in set().union(*read_links(annotation).values()):
        if str(reply) not in index_of_line:
            raise UnbraidError(f"{annotation}: line {reply} of {path.name} is not a message.")
        index = index_of_line[str(reply)]
        links.add((index, index_of_line.get(str(parent), index)))
    _label(messages, links)
    return LabelledLog(name, messages, sorted({reply for reply, _ in links}), links, partial=False)


def _self_labelled_log(name: str, messages: list[Message]) -> LabelledLog:
    index_of = {message.id: index for index, message in enumerate(messages)}
    replies = {
        (index, index_of[message.reply_to])
        for index, message in enumerate(messages)
        if message.reply_to in index_of and index_of[message.reply_to] < index
    }
    first_with: dict[str, int] = {}
    groups = {
        (index, first_with.setdefault(label, index))
        for index, message in enumerate(messages)
        if (label := message.label or message.topic or message.section)
    }
    grouped = {index for index, _ in groups}
    partial = any(index not in grouped and not m.system for index, m in enumerate(messages))
    scored = _label(messages, groups | {link for link in replies if link[0] not in grouped})
    # Slack's links all point at a thread's root, which says nothing of the parent.
    names_parents = not {reply for reply, _ in replies}.isdisjoint(p for _, p in replies)
    if not names_parents:
        return LabelledLog(name, messages, scored, set(), partial)
    known = {messages[index].label for index in grouped}
    chained = {index for index in scored if messages[index].label not in known}
    return LabelledLog(name, messages, scored, replies, partial, chained)


def _label(messages: list[Message], links: set[Link]) -> list[int]:
    """Label each linked message with the id of its conversation's first. Returns their indices."""
    first = components(links)
    for index, message in enumerate(messages):
        message.label = messages[first[index]].id if index in first else None
    return sorted(first)
