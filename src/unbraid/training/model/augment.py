"""Vary labelled chat into the kinds that we have no labels for."""

import math
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from operator import attrgetter, itemgetter
from random import Random

from unbraid.methods.model.transcript import excerpt
from unbraid.training.mix import interleave
from unbraid.training.model.lines import Line

_author = attrgetter("author")


@dataclass(slots=True)
class Scene:
    """Lines as one training example shows them."""

    lines: list[Line]
    texts: list[str]
    authors: list[str]
    clocks: list[float] | None
    linked: list[int] = field(default_factory=list)  # Rows whose parent is given, as by an app.
    foreign: bool = False  # Its words are to look like those of an unknown language.
    noise: float = 0.0  # How much its word vectors are blurred, so that none is learned by heart.


def as_written(lines: list[Line]) -> Scene:
    clocks: list[float] = [line.clock for line in lines if line.clock is not None]
    return Scene(lines, [line.text for line in lines], list(map(_author, lines)), clocks or None)


def varied(lines: list[Line], other: list[Line], random: Random) -> Scene:
    """The lines as another community might have written them. `other` is more of like chat."""
    scene = as_written(_thinned(lines, random) if random.random() < 0.3 else lines)
    if random.random() < 0.2:
        scene = _overlaid(scene, as_written(_thinned(other, random)), random)
    unaddressed = random.uniform(0.2, 1.3) if random.random() < 0.45 else 0
    linked = random.uniform(0.05, 0.5) if random.random() < 0.12 else 0
    for row, line in enumerate(scene.lines):
        if linked and random.random() < linked:
            scene.linked.append(row)
            scene.texts[row] = line.unaddressed
        elif unaddressed and random.random() < unaddressed:
            scene.texts[row] = line.unaddressed
    scene.clocks = _repaced(scene.clocks, random)
    if random.random() < 0.01:
        scene.authors = [""] * len(scene.lines)
    scene.foreign = random.random() < 0.12
    return scene


def with_some_links(lines: list[Line], other: list[Line], random: Random) -> Scene:
    """Chat in which only reply links are known: with none or most of them given, and busier."""
    scene = as_written(lines)
    if random.random() < 0.5:
        scene = _overlaid(_hurried(scene, random), _hurried(as_written(other), random), random)
    else:
        scene.clocks = _repaced(scene.clocks, random)
    if random.random() < 0.3:
        share = random.uniform(0.3, 0.8)
        scene.linked = [row for row in range(len(scene.lines)) if random.random() < share]
    scene.foreign = random.random() < 0.1
    return scene


def _hurried(scene: Scene, random: Random) -> Scene:
    """Without its long silences, so that two channels laid together really mingle."""
    if scene.clocks:
        usual = random.uniform(10, 120)
        pauses = (later - earlier for earlier, later in pairwise(scene.clocks))
        scene.clocks = [0, *accumulate(usual * math.log1p(pause / usual) for pause in pauses)]
    return scene


def unhurried(lines: list[Line], random: Random) -> Scene:
    """The conversations as a slow channel has them: whole posts, hours apart, seldom tangled."""
    reply_pause = random.uniform(math.log(20), math.log(3600))
    start_pause = reply_pause + random.uniform(2, 5)
    spread, addressed = random.uniform(1, 2.2), random.uniform(0, 0.5)
    posts, start = [], 0.0
    for thread in threads_of(lines):
        if len(thread) == 1 and random.random() < 0.5:
            continue
        clock = start = start + random.expovariate(math.exp(-start_pause))
        for _, (first, *rest) in groupby(thread, _author):
            merged = random.randint(0, 4)
            opening = first.text if random.random() < addressed else first.unaddressed
            text = " ".join([opening, *(line.unaddressed for line in rest[:merged])])
            posts.append((clock, first, excerpt(text)))
            for line in rest[merged:]:
                clock += random.lognormvariate(reply_pause - 1, spread)
                posts.append((clock, line, line.unaddressed))
            clock += random.lognormvariate(reply_pause, spread)
    posts.sort(key=itemgetter(0))
    scene = as_written([line for _, line, _ in posts])
    scene.clocks = [clock for clock, _, _ in posts]
    scene.texts = [text for _, _, text in posts]
    scene.foreign = random.random() < 0.15
    return scene


def rebraided(lines: list[Line], random: Random) -> Scene:
    """Each conversation at its own real pace, but begun at a new time, among new neighbours."""
    threads = threads_of(lines)
    random.shuffle(threads)
    start_pause = math.exp(random.uniform(math.log(1800), math.log(5 * 24 * 3600)))
    stretch = random.lognormvariate(0, 1)
    posts, start = [], 0.0
    for thread in threads:
        start += random.expovariate(1 / start_pause)
        began = thread[0].clock or 0
        posts += [(start + ((line.clock or 0) - began) * stretch, line) for line in thread]
    posts.sort(key=itemgetter(0))
    scene = as_written([line for _, line in posts])
    scene.clocks = [clock for clock, _ in posts]
    if random.random() < 0.4:
        scene.texts = [line.unaddressed for line in scene.lines]
    scene.foreign = random.random() < 0.15
    return scene


def glimpse(lines: list[Line], random: Random) -> Scene:
    """The first messages of a few neighbouring conversations, as in a channel just opened."""
    threads = [thread for thread in threads_of(lines) if thread[0].starts]
    at = random.randrange(len(threads) + 1)
    chosen = threads[max(at - random.randint(1, 4), 0) : at + 1]
    kept = {line for thread in chosen for line in thread[: random.randint(2, 6)]}
    scene = as_written([line for line in lines if line in kept])
    if random.random() < 0.5:
        scene.texts = [line.unaddressed for line in scene.lines]
    scene.clocks = _repaced(scene.clocks, random)
    return scene


def script(lines: list[Line], random: Random, off_topic: float = 0) -> Scene:
    """A few dialogues shuffled together with no times or names, like scenes from several films.

    Drama keeps to its subject far less than a help channel, so a share of the lines is `off_topic`.
    """
    dialogues = []
    for thread in threads_of(lines):
        turns = [next(run) for _, run in groupby(thread, _author)]
        start = random.randrange(max(len(turns) - 6, 1)) if random.random() < 0.5 else 0
        if len(turns) >= 4:
            dialogues.append(turns[start : start + random.randint(5, 14)])
    chosen = random.sample(dialogues, min(len(dialogues), random.randint(2, 4)))
    mixed = list(interleave(chosen, random))
    texts = [
        (random.choice(lines) if random.random() < off_topic else line).unaddressed
        for line in mixed
    ]
    authors = [f"{line.thread}x{line.author}" for line in mixed]
    return Scene(mixed, texts, authors, None, foreign=random.random() < 0.15)


def threads_of(lines: list[Line]) -> list[list[Line]]:
    threads: dict[int | None, list[Line]] = {}
    for line in lines:
        if line.taught:
            threads.setdefault(line.thread, []).append(line)
    return list(threads.values())


def _thinned(lines: list[Line], random: Random) -> list[Line]:
    """Fewer conversations at once, as in a quieter channel."""
    share = random.uniform(0.15, 0.8)
    kept = {thread[0].thread for thread in threads_of(lines) if random.random() < share}
    return [line for line in lines if line.thread in kept] or lines


def _overlaid(scene: Scene, other: Scene, random: Random) -> Scene:
    """More conversations at once: a second stretch of chat, running over the same hours."""
    shared = {line.thread for line in scene.lines} & {line.thread for line in other.lines}
    shared |= {line.key for line in scene.lines} & {line.key for line in other.lines}
    if not scene.clocks or not other.clocks or shared - {None}:
        return scene
    rows = list(zip(scene.clocks, scene.lines, strict=True))
    span = [clock for clock, line in rows if line.taught] or scene.clocks
    shift = span[0] - other.clocks[0] + random.uniform(0, 60)
    shifted = zip((clock + shift for clock in other.clocks), other.lines, strict=True)
    rows = sorted([*rows, *(row for row in shifted if row[0] < span[-1])], key=itemgetter(0))
    merged = as_written([line for _, line in rows])
    merged.clocks = [clock for clock, _ in rows]
    return merged


def _repaced(clocks: list[float] | None, random: Random) -> list[float] | None:
    if clocks is None or random.random() < 0.05:
        return None
    if all(clock % 60 == 0 for clock in clocks[:20]):
        if random.random() < 0.3:
            return clocks
        # The log kept only minutes, so the seconds are made up.
        clocks = sorted(clock + random.uniform(0, 60) for clock in clocks)
    stretch = random.lognormvariate(0, 0.9)
    step = 60 if random.random() < 0.15 else 1
    return [clock * stretch // step * step for clock in clocks]
