"""Add to a scene what real channels are full of and the labelled chat is not.

Most kinds repeat earlier words, and mean something else by it.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, islice
from operator import itemgetter
from random import Random

from unbraid.training.model.augment import Scene, as_written
from unbraid.training.model.lines import Line

# Lines to add, each with the row that it follows. It is given unused keys, and text to draw on.
Insertion = Callable[[Scene, Iterator[int], list[str], Random], Iterator[tuple[int, Line]]]

_SHORTEST_STATEMENT, _LONGEST_TITLE = 25, 90
_FEWEST_STATEMENTS = 10
_ROWS_PAST_THE_END = 4
_SOMEBODY = "\0"  # Stands for a name in the form of a notice.
_REMINDERS = (
    *(
        "anyone?",
        "anybody?",
        "Anyone?",
        "any ideas?",
        "bump",
        "no one?",
        "can anyone help with this?",
    ),
    *("alguien?", "alguém?", "jemand?", "personne ?", "nessuno?", "кто-нибудь?", "誰か？"),
)


def inserted(insertion: Insertion, scene: Scene, other: list[Line], random: Random) -> Scene:
    """The scene with the new lines. `other` is more of like chat."""
    texts = _statements(other)
    if not scene.clocks or scene.linked or len(texts) < _FEWEST_STATEMENTS:
        return scene
    rows = list(zip(scene.clocks, scene.lines, scene.texts, scene.authors, strict=True))
    last = len(scene.lines) - 1
    keys = count(-2, -1)  # No real line has these, and -1 stands for none.
    for row, line in insertion(scene, keys, texts, random):
        if row <= last + _ROWS_PAST_THE_END:
            line.taught = scene.lines[min(row, last)].taught
            delay = random.uniform(0, 5) if row <= last else random.lognormvariate(6, 1.5)
            rows.append((scene.clocks[min(row, last)] + delay, line, line.text, line.author))
    clocks, lines, texts, authors = map(list, zip(*sorted(rows, key=itemgetter(0)), strict=True))
    return Scene(lines, texts, authors, clocks, foreign=scene.foreign)


class _Tracker:
    """An issue tracker or a build server. Its notices about one item are a conversation."""

    def __init__(
        self, name: str, keys: Iterator[int], texts: list[str], people: list[str], random: Random
    ) -> None:
        self._name, self._keys, self._random = name, keys, random
        words = " ".join(random.sample(texts, 6)).split()

        def phrase() -> str:
            said = random.choices(words, k=random.randint(0, 3))
            return " ".join([_SOMEBODY] * (random.random() < 0.4) + said)

        self._forms = [(phrase(), phrase()) for _ in range(random.randint(1, 4))]
        self._people = [name[::-1] for name in people]
        self._link = f"https://{random.choice(words)}.org/" if random.random() < 0.7 else "#"
        self._order = random.choice(["{0} {1}", "{0} {1}", "{1}: {0}"])

    def notices(self, title: str) -> Iterator[Line]:
        """An endless run of them about one item."""
        random = self._random
        link = f"{self._link}{random.randrange(100, 99_999)}"
        subject = self._order.format(
            title[: random.randint(_SHORTEST_STATEMENT, _LONGEST_TITLE)], link
        )
        key = parent = thread = next(self._keys)
        while True:
            before, after = random.choice(self._forms)
            text = f"{before} {subject} {after}".replace(
                _SOMEBODY, random.choice(self._people)
            ).strip()
            yield Line(text, text, self._name, None, key, thread, (parent,))
            parent, key = key, next(self._keys)


def notices(
    scene: Scene, keys: Iterator[int], texts: list[str], random: Random
) -> Iterator[tuple[int, Line]]:
    """A tracker's notices among people's talk."""
    for name in ("feed", "tracker")[: random.randint(1, 2)]:
        tracker = _Tracker(name, keys, texts, scene.authors, random)
        items = min(len(texts), 1 + int(len(scene.lines) * random.uniform(0.01, 0.15)))
        for title in random.sample(texts, items):
            row = random.randrange(len(scene.lines))
            for line in islice(tracker.notices(title), 1 + int(random.expovariate(1))):
                yield row, line
                row += 1 + _some_rows(random)
                if row >= len(scene.lines):
                    break


def feed(other: list[Line], random: Random) -> Scene:
    """A channel that holds nothing but a tracker's notices, worded from `other`."""
    texts = _statements(other)
    if len(texts) < _FEWEST_STATEMENTS:
        return as_written(other)
    tracker = _Tracker("tracker", count(-2, -1), texts, [line.author for line in other], random)
    items = [tracker.notices(title) for title in random.sample(texts, len(texts))]
    at_once, fresh = random.randint(2, 9), random.uniform(0.05, 0.5)
    pause, spread = random.uniform(2, 8), random.uniform(0, 2)
    lines, begun, clock = [], 1, 0
    for _ in range(int(2 ** random.uniform(2, 7))):
        if begun < len(items) and random.random() < (0.5 if begun < at_once else fresh):
            line, begun = next(items[begun]), begun + 1
        else:
            line = next(random.choice(items[max(begun - at_once, 0) : begun]))
        line.clock = clock = clock + int(random.lognormvariate(pause, spread))
        line.taught = True
        lines.append(line)
    return as_written(lines)


def greetings(
    scene: Scene, keys: Iterator[int], texts: list[str], random: Random
) -> Iterator[tuple[int, Line]]:
    """A bot that answers everyone who starts a conversation, in the same words."""
    words = random.choice(texts).split()
    at = random.randint(0, 2)
    name = random.choice(["{}:", "@{}", "{}!", "{},"])
    for row, line in _openings(scene):
        text = " ".join([*words[:at], name.format(scene.authors[row]), *words[at:]])
        yield row, Line(text, text, "greeter", None, next(keys), line.thread, (line.key,))


def asked_again(
    scene: Scene, keys: Iterator[int], texts: list[str], random: Random
) -> Iterator[tuple[int, Line]]:
    """Newcomers who ask much what someone has asked before, which starts a conversation."""
    others = " ".join(texts).split()
    openings = [pair for pair in _openings(scene) if len(pair[1].unaddressed) > _SHORTEST_STATEMENT]
    for row, line in random.sample(openings, min(len(openings), random.randint(1, 4))):
        changed = random.uniform(0.05, 0.5)
        for _ in range(1 + int(random.expovariate(0.7))):
            row += _some_rows(random)
            text = " ".join(
                random.choice(others) if random.random() < changed else word
                for word in line.unaddressed.split()
            )
            key = next(keys)
            yield row, Line(text, text, f"newcomer{-key}", None, key, key, (key,))


def reminders(
    scene: Scene, keys: Iterator[int], texts: list[str], random: Random
) -> Iterator[tuple[int, Line]]:
    """Someone whose question got no reply, and who has said nothing else since, calls again."""
    sizes = Counter(line.thread for line in scene.lines)
    for row, line in _openings(scene):
        later, author = row + 1 + 2 * _some_rows(random), scene.authors[row]
        is_ignored = sizes[line.thread] == 1 and len(line.unaddressed) > _SHORTEST_STATEMENT
        if is_ignored and author not in scene.authors[row + 1 : later + 1]:
            more = random.choice(texts).split()[: random.choice([0, 0, 4, 9])]
            text = " ".join([random.choice(_REMINDERS), *more])
            yield later, Line(text, text, author, None, next(keys), line.thread, (line.key,))


def _statements(lines: list[Line]) -> list[str]:
    return [line.unaddressed for line in lines if len(line.unaddressed) > _SHORTEST_STATEMENT]


def _openings(scene: Scene) -> list[tuple[int, Line]]:
    rows = enumerate(scene.lines)
    return [(row, line) for row, line in rows if line.taught and line.starts]


def _some_rows(random: Random) -> int:
    return int(random.lognormvariate(1.5, 1.3))
