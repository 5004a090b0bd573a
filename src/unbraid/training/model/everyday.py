"""Vary short, whole chats. There are few of them, so each must never look the same twice."""

import math
import re
from collections import Counter
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import itemgetter
from random import Random

from unbraid.training.model.augment import Scene, as_written, threads_of
from unbraid.training.model.lines import Line

_CLAUSE_END = re.compile(r"(?<=[.,!?]) |(?<=[。、，！？])(?=.)")

_REARRANGED = 0.55

_Timed = list[tuple[float, Line]]


def everyday(lines: list[Line], others: list[list[Line]], random: Random) -> Scene:
    """A chat with its conversations re-timed or rearranged, perhaps after others as its history."""
    timed: _Timed = [(line.clock or 0, line) for line in lines]
    is_rearranged = random.random() < _REARRANGED
    if is_rearranged:
        timed = _rearranged(timed, random)
    if random.random() < 0.4:
        timed = _after(others, timed, random)

    scene = as_written([line for _, line in timed])
    stretch, noise = random.lognormvariate(0, 0.6), random.uniform(0, 0.9 if is_rearranged else 0.4)
    pauses = (
        (later - earlier or random.uniform(2, 40)) * stretch * random.lognormvariate(0, noise)
        for (earlier, _), (later, _) in pairwise(timed)
    )
    step = 60 if random.random() < 0.5 else 1
    scene.clocks = [clock // step * step for clock in accumulate(pauses, initial=30.0)]
    if random.random() < 0.15:
        scene.texts = [text.lower() for text in scene.texts]
    if random.random() < 0.15:
        share = random.uniform(0.05, 0.4)
        scene.linked = [row for row in range(len(timed)) if random.random() < share]
    scene.foreign = random.random() < 0.12
    return scene


def _rearranged(timed: _Timed, random: Random) -> _Timed:
    if random.random() < 0.5:
        timed = _thinned(timed, random)
    chance = random.random()
    if chance < 0.35:
        timed = _spread_out(timed, random)
    elif chance < 0.6:
        timed = _reordered(timed, random)
    if random.random() < 0.35:
        timed = _in_bursts(timed, random)
    return _recast(timed, random) if random.random() < 0.2 else timed


def _thinned(timed: _Timed, random: Random) -> _Timed:
    threads, messages = random.uniform(0.5, 1), random.uniform(0.75, 1.1)
    kept = {line.thread for _, line in timed if line.starts and random.random() < threads}
    thinned = [
        (clock, line)
        for clock, line in timed
        if line.thread in kept and (line.starts or random.random() < messages)
    ]
    return thinned or timed


def _spread_out(timed: _Timed, random: Random) -> _Timed:
    """Mostly one subject at a time, with silences between, and quicker replies."""
    threads = threads_of([line for _, line in timed])
    random.shuffle(threads)
    between = random.uniform(math.log(600), math.log(12 * 3600))
    haste, spread = random.uniform(0.55, 1), random.uniform(0.7, 1.8)
    posts: _Timed = []
    clock = 0.0
    for thread in threads:
        gaps = ((later.clock or 0) - (earlier.clock or 0) for earlier, later in pairwise(thread))
        clocks = list(accumulate((60 * (gap / 60) ** haste for gap in gaps), initial=clock))
        posts += zip(clocks, thread, strict=True)
        if random.random() < 0.2:  # Someone who is there anyway brings up something else.
            clock = random.choice(clocks) + random.lognormvariate(4, 1)
        else:
            clock = clocks[-1 if random.random() < 0.6 else len(clocks) // 2]
            clock += random.lognormvariate(between, spread)
    return sorted(posts, key=itemgetter(0))


def _reordered(timed: _Timed, random: Random) -> _Timed:
    """Conversations slide past one another, and each message keeps the pause before it."""
    reach, tangle = random.uniform(1, 12), random.uniform(0.1, 1.2)
    starts: dict[int | None, tuple[int, float]] = {}
    posts = []
    for row, ((before, _), (clock, line)) in enumerate(pairwise([timed[0], *timed])):
        first, shift = starts.setdefault(line.thread, (row, random.gauss(0, reach)))
        posts.append((first + shift + (row - first) * tangle, clock - before, line))
    posts.sort(key=itemgetter(0))
    clocks = accumulate(pause for _, pause, _ in posts)
    return list(zip(clocks, (line for _, _, line in posts), strict=True))


def _in_bursts(timed: _Timed, random: Random) -> _Timed:
    """Some people press send after every clause."""
    share, posts = random.uniform(0.1, 0.6), []
    for clock, line in timed:
        parts = _CLAUSE_END.split(line.text, 2) if random.random() < share else [line.text]
        for part in parts:
            text = part.rstrip(".,。、，") if len(parts) > 1 else part
            posts.append((clock, replace(line, text=text)))
    return posts


def _recast(timed: _Timed, random: Random) -> _Timed:
    """Other members of the group play the parts in each conversation."""
    people = list(dict.fromkeys(line.author for _, line in timed))
    casts = {
        thread: dict(zip(people, random.sample(people, len(people)), strict=True))
        for thread in dict.fromkeys(line.thread for _, line in timed)
    }
    return [
        (clock, replace(line, author=casts[line.thread][line.author], text=line.unaddressed))
        for clock, line in timed
    ]


def _after(others: list[list[Line]], timed: _Timed, random: Random) -> _Timed:
    """Real exports are long, so the network must not take shortness for a sign of such chat."""
    people = [name for name, _ in Counter(line.author for _, line in timed).most_common()]
    threads = {line.thread for _, line in timed}
    for other in others[: random.randint(1, len(others))]:
        if other[0].thread not in threads:
            busiest = Counter(line.author for line in other).most_common()
            cast = {name: people[rank % len(people)] for rank, (name, _) in enumerate(busiest)}
            shift = timed[0][0] - (other[-1].clock or 0) - random.lognormvariate(9.5, 1.5)
            history = (line.as_context(cast[line.author]) for line in other)
            timed = [*((shift + (line.clock or 0), line) for line in history), *timed]
    return timed
