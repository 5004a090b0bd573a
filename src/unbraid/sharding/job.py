"""One worker's part: read some files, split some of their channels, and write each to its file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, TypedDict

from unbraid.chat import Message
from unbraid.chat.naming import plain_name
from unbraid.engine.batch import place
from unbraid.errors import UnbraidError
from unbraid.methods.base import Method
from unbraid.methods.choose import load_method
from unbraid.readers.base import Hints
from unbraid.readers.joining import join
from unbraid.readers.selection import Selection
from unbraid.sharding.folder import Folder, Version, file_name
from unbraid.sharding.inputs import Input, exports_of
from unbraid.sharding.survey import channel_key, digest
from unbraid.writers import Choices, render
from unbraid.writers.layout import Layout
from unbraid.writers.spool import channels_in_turn


@dataclass(frozen=True, slots=True)
class Orders:
    """What every job of a run shares."""

    folder: Folder
    hints: Hints
    selecting: dict[str, Any]  # The arguments of `Selection`.
    # The model's settings, for a worker to load it by, or else a method for this process.
    # None keeps the places that a store has.
    method: Method | tuple[tuple[str, Any], ...] | None
    ignore_replies: bool
    to: str
    layout: Layout
    choices: Choices
    salt: str
    protected: frozenset[str]  # The inputs that lie in the folder.


@dataclass(frozen=True, slots=True)
class Job:
    inputs: list[Input]
    channels: list[str]  # By key.
    recipe: str  # A digest of all that its output depends on.


class Done(TypedDict):
    """The note that a channel is finished. Several channels can share a key."""

    recipe: str
    files: dict[str, Version]
    names: list[str]  # Digests of its channels' labels, to check --channel against.
    messages: int


def run_jobs(jobs: list[Job], orders: Orders) -> dict[str, Done]:
    """Doing a job twice does no harm, so Dask may repeat one whose worker was lost."""
    return {key: done for job in jobs for key, done in _run(job, orders).items()}


def _run(job: Job, orders: Orders) -> dict[str, Done]:
    notes = {key: Done(recipe=job.recipe, files={}, names=[], messages=0) for key in job.channels}
    keys: dict[str, str] = {}
    unwritten = defaultdict(set)  # For each key, its channels' labels.

    def is_ours(message: Message) -> bool:
        if (key := keys.get(message.channel)) is None:
            key = keys[message.channel] = channel_key(message, orders.salt)
            unwritten[key].add(message.channel)
            if key in notes:
                notes[key]["names"].append(digest(orders.salt, plain_name(message.channel)))
        return key in notes

    with ExitStack() as cleanup:
        exports = list(chain.from_iterable(exports_of(job.inputs, orders.hints, cleanup, [])))
        messages = filter(is_ours, exports[0].messages() if len(exports) == 1 else join(exports))
        if any(orders.selecting.values()):
            messages = filter(Selection(**orders.selecting).keeps, messages)
        unnoted, taken = set(notes), set[str]()
        for label, channel in channels_in_turn(messages):
            key = keys[label]
            _write(label, channel, notes[key], taken, orders)
            # All input is read before the first channel is yielded, so every label is known by now.
            unwritten[key].discard(label)
            if not unwritten[key]:
                orders.folder.note(key, notes[key])
                unnoted.discard(key)
    for key in unnoted:
        orders.folder.note(key, notes[key])
    return notes


def _write(
    label: str, messages: Iterable[Message], done: Done, taken: set[str], orders: Orders
) -> None:
    def counted(placed: Iterable[Message]) -> Iterator[Message]:
        for message in placed:
            done["messages"] += 1
            yield message

    method = _model(orders.method) if isinstance(orders.method, tuple) else orders.method
    placed = place(messages, method, ignore_replies=orders.ignore_replies) if method else messages
    name = file_name(_as_written(label, orders.choices), orders.to, taken)
    if (path := orders.folder.path(name)) in orders.protected:
        raise UnbraidError(f"{path}: is part of the input. Choose another folder for the output.")
    pieces = render(counted(placed), orders.to, orders.layout, **orders.choices)
    done["files"][name] = orders.folder.write(name, pieces)


def _as_written(label: str, choices: Choices) -> str:
    """The channel's label for a file name, with pseudonyms applied as they are in its rows.

    Two labels can become the same, so a changed one gets a digest as a suffix.
    """
    secret, people = choices.get("secret"), choices.get("people")
    if not (choices.get("pseudonyms") and secret and people):
        return label
    from unbraid.writers.pseudonyms import hidden_label

    hidden = hidden_label(label, secret, people)
    return hidden if hidden == label else f"{hidden}~{digest(secret, label)[:8]}"


@lru_cache(maxsize=1)
def _model(settings: tuple[tuple[str, Any], ...]) -> Method:
    return load_method("model", **dict(settings))
