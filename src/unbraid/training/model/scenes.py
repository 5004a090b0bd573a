"""Choose what training sees next: which corpus, which part of it, and varied in what way."""

from collections.abc import Iterator, Sequence
from random import Random

from unbraid.errors import UnbraidError
from unbraid.methods.model.design import Windows
from unbraid.training.model.augment import (
    Scene,
    as_written,
    glimpse,
    rebraided,
    script,
    unhurried,
    varied,
    with_some_links,
)
from unbraid.training.model.everyday import everyday
from unbraid.training.model.insertions import (
    asked_again,
    feed,
    greetings,
    inserted,
    notices,
    reminders,
)
from unbraid.training.model.lines import Line, are_short

NETWORK_CONTEXT = 24  # Less than in use, since few parents are further back.
_ROWS_IN_A_SCENE = 256
_SLOW_SECONDS = 60  # A corpus is slow if its mean pause is longer.
_SHORT_CHATS_IN_A_DRAW, _SHORT_CHATS_WEIGHT = 5, 1.1
_GLIMPSES_IN_A_DRAW, _FEEDS_IN_A_DRAW = 10, 5
_FAST_WEIGHT = 1.9  # Tangled chat has the most to teach.
_LINKS_WEIGHT = 1.3  # Few of its messages have a label.
_NOISE, _NOISE_OF_SHORT_CHATS = 0.4, 0.8
# How often each kind of varied scene comes.
_FAST_KINDS = {
    "notices": 5,
    "feeds": 5,
    "scripts": 6,
    "unhurried": 4,
    "glimpses": 14,
    "written": 15,
    "varied": 70,
}
_SLOW_KINDS = {"notices": 4, "feeds": 4, "scripts": 5, "glimpses": 5, "rebraided": 30, "varied": 60}
_INSERTIONS = {asked_again: 0.15, greetings: 0.04, reminders: 0.12}  # The chance of each.

Scenes = Iterator[Scene]


def scenes_of(
    corpora: Sequence[Sequence[list[Line]]], windows: Windows, seed: int, variety: float
) -> Scenes:
    """An endless, seeded supply. `variety` is the share of scenes that are varied."""
    random = Random(seed)
    sources = [source for logs in corpora for source in _sources(logs, windows, random)]
    if not sources:
        raise UnbraidError("No label is on a person's message, so there is nothing to learn.")

    def endless() -> Scenes:
        weights = [source.weight for source in sources]
        while True:
            (source,) = random.choices(sources, weights)
            drawn = source.varied() if random.random() < variety else [as_written(source.cut())]
            for scene in drawn:
                scene.noise = source.noise * random.uniform(0.4, 1.6)
                if any(line.taught for line in scene.lines):
                    yield scene

    return endless()


def _sources(logs: Sequence[list[Line]], windows: Windows, random: Random) -> Iterator["_Source"]:
    """One for a corpus's logs whose conversations are known, and one for those with bare links."""
    for whole in (True, False):
        chosen = [
            lines
            for lines in logs
            if any(line.taught and (line.thread is not None) == whole for line in lines)
        ]
        if chosen:
            yield _Source(chosen, windows, random, whole=whole)


class _Source:
    """Logs of one kind."""

    def __init__(
        self, logs: list[list[Line]], windows: Windows, random: Random, *, whole: bool
    ) -> None:
        self._logs, self._windows, self._random, self._whole = logs, windows, random, whole
        self._places = [(log, row) for log in logs for row, line in enumerate(log) if line.taught]
        count = sum(map(len, logs))
        self._slow = sum(log[-1].clock or 0 for log in logs) > _SLOW_SECONDS * count
        self._short = are_short(logs)
        # By size alone the largest corpus would set every habit, and many logs teach more than one.
        self.weight = len(self._places) ** 0.4 * len(logs) ** 0.2
        self.noise = _NOISE
        if not whole:
            self.weight *= _LINKS_WEIGHT
        elif not self._slow:
            self.weight *= _FAST_WEIGHT
        if self._short:
            self.weight *= _SHORT_CHATS_WEIGHT
            self.noise = _NOISE_OF_SHORT_CHATS

    def varied(self) -> list[Scene]:
        random = self._random
        if self._short:
            return [
                everyday(self.cut(context=False), random.choices(self._logs, k=3), random)
                for _ in range(_SHORT_CHATS_IN_A_DRAW)
            ]
        other = self.cut(context=False)
        if not self._whole:
            return [with_some_links(self.cut(), other, random)]
        kinds = _SLOW_KINDS if self._slow else _FAST_KINDS
        (kind,) = random.choices(list(kinds), list(kinds.values()))
        if kind == "scripts":
            off_topic = (random.uniform(0.3, 1.2) * (random.random() < 0.5) for _ in range(4))
            return [script(self.cut(context=False), random, share) for share in off_topic]
        if kind == "glimpses":
            scenes = (glimpse(other, random) for _ in range(_GLIMPSES_IN_A_DRAW))
            return [
                inserted(asked_again, scene, other, random) if random.random() < 0.2 else scene
                for scene in scenes
            ]
        if kind == "feeds":
            return [feed(other, random) for _ in range(_FEEDS_IN_A_DRAW)]
        if kind == "written":
            return [as_written(self.cut())]
        if kind == "rebraided":
            scene = rebraided(self.cut(context=False), random)
        elif kind == "unhurried":
            scene = unhurried(self.cut(context=False), random)
        else:
            scene = varied(self.cut(), other, random)
        if kind == "notices":
            return [inserted(notices, scene, other, random)]
        for insertion, chance in _INSERTIONS.items():
            if random.random() < chance:
                return [inserted(insertion, scene, other, random)]
        return [scene]

    def cut(self, context: bool = True) -> list[Line]:
        """Some taught lines, with the lines around them as context."""
        random = self._random
        lines, row = random.choice(self._places)
        start = 0 if len(lines) <= _ROWS_IN_A_SCENE else row - random.randrange(_ROWS_IN_A_SCENE)
        start = max(start, 0)
        stop = start + _ROWS_IN_A_SCENE
        if not context:
            return lines[start:stop]
        if not self._short and random.random() < 0.15:  # A short log, or the start of a live one.
            return lines[row : row + random.randint(8, 80)]
        before = lines[max(start - self._windows.memory - NETWORK_CONTEXT, 0) : start]
        after = lines[stop : stop + self._windows.look_ahead]
        return [*map(Line.as_context, before), *lines[start:stop], *map(Line.as_context, after)]
