"""Add to a scene what real channels are full of and the labelled chat is not.

Each kind repeats earlier words, and means something else by it.
"""

from collections.abc import Callable, Iterator
from itertools import count
from operator import itemgetter
from random import Random

from unbraid.training.model.augment import Scene
from unbraid.training.model.lines import Line

# Lines to add, each with the row that it follows. It is given unused keys, and text to draw on.
Insertion = Callable[[Scene, Iterator[int], list[str], Random], Iterator[tuple[int, Line]]]

_SHORTEST_STATEMENT, _LONGEST_TITLE = 25, 90
_FEWEST_STATEMENTS = 10
_ROWS_PAST_THE_END = 4


def inserted(
    insertion: Insertion, scene: Scene, other: list[Line], random: Random, *, alone: bool = False
) -> Scene:
    """The scene with the new lines, or those lines `alone`. `other` is more of like chat."""
    texts = [line.unaddressed for line in other if len(line.unaddressed) > _SHORTEST_STATEMENT]
    if not scene.clocks or scene.linked or len(texts) < _FEWEST_STATEMENTS:
        return scene
    said = zip(scene.clocks, scene.lines, scene.texts, scene.authors, strict=True)
    rows = [] if alone else list(said)
    last = len(scene.lines) - 1
    keys = count(-2, -1)  # No real line has these, and -1 stands for none.
    for row, line in insertion(scene, keys, texts, random):
        if row <= last + _ROWS_PAST_THE_END:
            line.taught = alone or scene.lines[min(row, last)].taught
            delay = random.uniform(0, 5) if row <= last else random.lognormvariate(6, 1.5)
            rows.append((scene.clocks[min(row, last)] + delay, line, line.text, line.author))
    if not rows:
        return scene
    clocks, lines, texts, authors = map(list, zip(*sorted(rows, key=itemgetter(0)), strict=True))
    return Scene(lines, texts, authors, clocks, foreign=scene.foreign)


def notices(
    scene: Scene, keys: Iterator[int], texts: list[str], random: Random
) -> Iterator[tuple[int, Line]]:
    """The feed of an issue tracker or a build server. Notices about one item are a conversation."""
    words = " ".join(random.sample(texts, 6)).split()

    def phrase() -> str:
        return " ".join(random.choices(words, k=random.randint(0, 3)))

    for bot in ("feed", "tracker")[: random.randint(1, 2)]:
        forms = [(phrase(), phrase()) for _ in range(3)]
        link = f"https://{random.choice(words)}.org/" if random.random() < 0.7 else "#"
        items = min(len(texts), 1 + int(len(scene.lines) * random.uniform(0.01, 0.15)))
        for title in random.sample(texts, items):
            subject = f"{title[:_LONGEST_TITLE]} {link}{random.randrange(100, 99_999)}"
            row = random.randrange(len(scene.lines))
            key = parent = thread = next(keys)
            for _ in range(1 + int(random.expovariate(1))):
                before, after = random.choice(forms)
                text = f"{before} {subject} {after} {random.choice(scene.authors)[::-1]}"
                yield row, Line(text, text, bot, None, key, thread, (parent,))
                parent, key = key, next(keys)
                row += 1 + _some_rows(random)
                if row >= len(scene.lines):
                    break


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


def _openings(scene: Scene) -> list[tuple[int, Line]]:
    rows = enumerate(scene.lines)
    return [(row, line) for row, line in rows if line.taught and line.starts]


def _some_rows(random: Random) -> int:
    return int(random.lognormvariate(1.5, 1.3))
