"""The coordinator: list the files, have them surveyed, and hand out what is not finished."""

import logging
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, Unpack

from unbraid.api import only_store
from unbraid.chat.naming import plain_name
from unbraid.chat.people import People
from unbraid.errors import UnbraidError
from unbraid.methods.base import Method
from unbraid.methods.choose import load_method
from unbraid.readers.base import Hints
from unbraid.readers.columns import parse_columns
from unbraid.readers.options import ReadOptions
from unbraid.readers.reading import files_and_causes
from unbraid.readers.selection import Selection
from unbraid.readers.times import parse_moment
from unbraid.sharding import plan
from unbraid.sharding.folder import NOTES, Folder, suffix_of
from unbraid.sharding.inputs import Input, list_inputs
from unbraid.sharding.job import Done, Job, Orders, run_jobs
from unbraid.sharding.plan import Group
from unbraid.sharding.pools import Pool, open_pool
from unbraid.sharding.survey import Piece, digest, survey
from unbraid.writers import Choices, render
from unbraid.writers.layout import DEFAULT_MAX_CHARS, Layout

_log = logging.getLogger(__name__)

Task = TypeVar("Task")
Progress = Callable[..., Iterable[Any]]

_TASKS_FOR_EACH_WORKER = 8  # So that the last one to finish holds the others up only briefly.
_BYTES_IN_A_SURVEY = 64 << 20
_MESSAGES_IN_A_TASK = 200_000


class Written(NamedTuple):
    files: list[str]  # Their names in the folder, including those from an earlier run.
    skipped: int  # How many of them an earlier run had finished.
    messages: int  # Split in this run.


def split_to_folder(
    source: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    folder: str | os.PathLike[str],
    method: Method | Mapping[str, Any] | None = None,
    *,
    to: str = "jsonl",
    workers: int = 1,
    cluster: str | None = None,
    ignore_replies: bool = False,
    max_chars: int = DEFAULT_MAX_CHARS,
    reading: ReadOptions | None = None,
    progress: Progress | None = None,
    **choices: Unpack[Choices],
) -> Written:
    """Write a file for each channel, and skip those that an earlier run finished.

    `method` is the model's settings for `load_method`, such as {"model": "my.model"}, or else any
    method, which then runs in this process. `reading` has the options of `unbraid.read`, and
    `choices` are those of `unbraid.write`.
    """
    if isinstance(method, Method) and (workers > 1 or cluster):
        raise UnbraidError("With --out-dir, --workers and --cluster apply only to --method model.")
    given = [source] if isinstance(source, str | os.PathLike) else source
    sources = [os.fspath(each) for each in given]
    output, inputs = Folder(os.fspath(folder)), list_inputs(sources)
    for each in filter(output.lies_in, sources):
        raise UnbraidError(f"{folder}: lies in {each}, so a rerun would read it. Choose another.")
    if choices.get("pseudonyms") and not choices.get("secret"):
        _log.info("These pseudonyms hold for this run only. Set UNBRAID_SECRET to keep them.")
        choices["secret"] = secrets.token_hex()
    layout = Layout(max_chars, download=True)
    render([], to, layout, **choices)  # Refuses a wrong choice before anything is read.

    hints, selecting = _reading(reading or {})
    settings = {} if isinstance(method, Method) else dict(method or {})
    if settings.get("model"):
        settings["model"] = str(Path(settings["model"]).absolute())
    identity = (method if isinstance(method, Method) else load_method(**settings)).identity
    keeps_places = not method and not ignore_replies and only_store(sources)
    orders = Orders(
        output,
        hints,
        selecting,
        method if isinstance(method, Method) else None if keeps_places else tuple(settings.items()),
        ignore_replies,
        to,
        layout,
        choices,
        salt=digest(choices.get("secret")) if choices.get("pseudonyms") else "",
        protected=frozenset(Folder(e.name).location for e in inputs if output.holds(e.name)),
    )
    output.create()
    with closing(open_pool(workers, cluster)) as pool:
        # A method with no identity, such as an LLM, is not repeatable, so nothing is skipped.
        return _Run(inputs, orders, identity or secrets.token_hex(), pool, progress).finish()


def _reading(options: ReadOptions) -> tuple[Hints, dict[str, Any]]:
    columns = parse_columns(options.get("columns"))
    hints = Hints(options.get("format"), columns, options.get("date_order"), options.get("pattern"))
    since, until = options.get("since"), options.get("until")
    selecting: dict[str, Any] = {
        # Settled here, so that "7d" is one moment for every worker.
        "since": since and parse_moment(since),
        "until": until and parse_moment(until, end_of_day=True),
    }
    for name, given in ("channels", options.get("channels")), ("bots", options.get("bots")):
        selecting[name] = [given] if isinstance(given, str) else sorted(given or ())
    Selection(**selecting)  # Refuses a period that ends before it begins.
    return hints, selecting


class _Run:
    def __init__(
        self,
        inputs: list[Input],
        orders: Orders,
        identity: str,
        pool: Pool,
        progress: Progress | None,
    ) -> None:
        self._inputs, self._orders, self._pool, self._progress = inputs, orders, pool, progress
        self._folder, self._said = orders.folder, set[str]()
        self._hides = bool(orders.choices.get("pseudonyms"))
        self._input_version = digest(version("unbraid"), inputs, orders.hints, orders.salt)
        choices = {name: value for name, value in orders.choices.items() if name != "secret"}
        self._settings_version = digest(
            *(version("unbraid"), identity, orders.hints, orders.selecting, orders.ignore_replies),
            *(orders.method is None, orders.to, orders.layout, sorted(choices.items())),
            orders.salt,
            # With pseudonyms, a new author in any input can change every channel's output.
            self._hides and inputs,
        )

    def finish(self) -> Written:
        saved = self._folder.noted("plan")
        is_planned = isinstance(saved, dict) and saved.get("input") == self._input_version
        groups = [Group(*group) for group in saved["groups"]] if is_planned else self._plan()
        done = self._finished(groups)
        skipped = sum(len(each["files"]) for each in done.values())
        tasks = self._tasks(groups, done)
        if tasks and is_planned and self._hides:
            self._plan()  # Survey again to learn the names to hide, which the notes do not keep.

        messages = 0
        try:
            for _, new in self._each(run_jobs, tasks, "parts", self._orders):
                done |= new
                messages += sum(each["messages"] for each in new.values())
        finally:
            self._folder.clear_drafts(name for each in done.values() for name in each["files"])
        files = sorted(name for each in done.values() for name in each["files"])
        self._check(done, files)
        return Written(files, skipped, messages)

    def _plan(self) -> list[Group]:
        orders, people, skipped = self._orders, People(), []
        sizes = [each.size + 4096 for each in self._inputs]  # Opening a file costs something too.
        batches = _batches(self._inputs, sizes, self._portion(sum(sizes), _BYTES_IN_A_SURVEY))
        pieces: dict[Input, list[Piece]] = {}
        shared = orders.hints, orders.salt, self._hides
        for batch, found in self._each(survey, batches, "surveys", *shared):
            pieces.update(zip(batch, found.pieces, strict=True))
            people.authors |= found.people.authors
            skipped += found.skipped
        groups = plan.groups([pieces[each] for each in self._inputs])
        if not groups:
            raise UnbraidError(f"The input holds no chat. {min(skipped, default='')}".strip())
        if skipped:
            _log.warning(f"Skipped {files_and_causes(sorted(skipped))}")
        if self._hides:
            self._orders = replace(orders, choices=orders.choices | {"people": people})
        self._folder.note("plan", {"input": self._input_version, "groups": list(map(list, groups))})
        return groups

    def _recipe(self, group: Group) -> str:
        return digest(self._settings_version, [self._inputs[number] for number in group.inputs])

    def _finished(self, groups: list[Group]) -> dict[str, Done]:
        """The channels whose files are up to date with this input and these settings."""
        noted, present = self._folder.versions(NOTES), self._folder.versions()
        finished = {}
        for group in groups:
            recipe = self._recipe(group)
            for key in group.channels.keys() & noted.keys():
                note = self._folder.noted(key)
                is_current = isinstance(note, dict) and note.get("recipe") == recipe
                if is_current and all(present.get(n) == tuple(v) for n, v in note["files"].items()):
                    finished[key] = note
        return finished

    def _tasks(self, groups: list[Group], done: Mapping[str, Done]) -> list[list[Job]]:
        """Largest first. Small jobs share a task, and a large group's channels are shared out."""
        left = [
            {k: size for k, size in group.channels.items() if k not in done} for group in groups
        ]
        total = sum(sum(channels.values()) for channels in left)
        sized = []
        for group, channels in zip(groups, left, strict=True):
            # Each share reads all of the group's files, so make only enough to keep the workers
            # busy.
            count = -(-sum(channels.values()) * self._pool.size // max(total, 1))
            inputs, recipe = [self._inputs[number] for number in group.inputs], self._recipe(group)
            for share in plan.shares(channels, count):
                sized.append((sum(map(channels.__getitem__, share)), Job(inputs, share, recipe)))
        sized.sort(key=lambda pair: -pair[0])
        jobs, sizes = [job for _, job in sized], [size for size, _ in sized]
        return _batches(jobs, sizes, self._portion(total, _MESSAGES_IN_A_TASK))

    def _portion(self, total: int, most: int) -> int:
        return min(total // (self._pool.size * _TASKS_FOR_EACH_WORKER), most)

    def _each(
        self, function: Callable[..., Any], tasks: Sequence[Task], unit: str, *shared: Any
    ) -> Iterator[tuple[Task, Any]]:
        """Each task with its result. A failure is raised once the other tasks have finished."""
        outcomes = self._pool.run(function, tasks, *shared)
        failures = []
        for outcome in self._progress(outcomes, unit, len(tasks)) if self._progress else outcomes:
            for level, note in outcome.notes:
                if note not in self._said:
                    self._said.add(note)
                    _log.log(level, "%s", note)
            if outcome.error:
                failures.append((outcome.number, str(outcome.error)))
            else:
                yield tasks[outcome.number], outcome.value
        if failures:
            raise UnbraidError(min(failures)[1])

    def _check(self, done: Mapping[str, Done], files: list[str]) -> None:
        for name, uses in Counter(files).items():
            if uses > 1:  # A channel's own name equals another's with its server as a prefix.
                raise UnbraidError(f"{name}: two channels would have this file. Split them apart.")
        known = {name for each in done.values() for name in each["names"]}
        for name in self._orders.selecting["channels"]:
            if digest(self._orders.salt, plain_name(name)) not in known:
                raise UnbraidError(f'No channel is called "{name}".')
        suffix = suffix_of(self._orders.to)
        if others := sorted(
            n for n in self._folder.versions().keys() - files if n.endswith(suffix)
        ):
            _log.warning(
                f"{self._folder.location}: also has {len(others):,} file(s) that this run does not "
                f"give, such as {others[0]}. They were left alone."
            )


def _batches(items: Sequence[Task], sizes: Sequence[int], portion: int) -> list[list[Task]]:
    """Consecutive items, in lists that end once they have reached `portion`."""
    batches: list[list[Task]] = []
    filled = portion
    for item, size in zip(items, sizes, strict=True):
        if filled >= portion:
            batches.append([])
            filled = 0
        batches[-1].append(item)
        filled += size
    return batches
