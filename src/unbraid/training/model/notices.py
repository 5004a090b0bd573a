"""Add a bot's notices to a scene, as an issue tracker or a build server posts them.

The only bot in the labelled chat answers the line before it, and repeats itself in conversations
that have nothing in common. Taught by that alone, a network reads every feed wrong.
"""

from collections.abc import Iterator
from itertools import count
from operator import itemgetter
from random import Random

from unbraid.training.model.augment import Scene
from unbraid.training.model.lines import Line

_SHORTEST_TITLE, _LONGEST_TITLE = 25, 90
_FEWEST_TITLES = 10


def with_notices(scene: Scene, other: list[Line], random: Random) -> Scene:
    """Notices about one item are a conversation. Their words are drawn from `other`."""
    titles = [line for line in other if len(line.unaddressed) > _SHORTEST_TITLE]
    if not scene.clocks or scene.linked or len(titles) < _FEWEST_TITLES:
        return scene
    # Some channels hold nothing but a feed, and the model must read those from their first line.
    alone = random.random() < 0.4
    said = zip(scene.clocks, scene.lines, scene.texts, scene.authors, strict=True)
    rows = [] if alone else list(said)
    keys = count(-2, -1)  # No real line has these, and -1 stands for none.
    for bot in range(random.randint(1, 2)):
        for row, line in _notices(scene, titles, keys, random):
            line.taught = alone or scene.lines[row].taught
            rows.append((scene.clocks[row] + random.uniform(0, 5), line, line.text, f"feed{bot}"))
    clocks, lines, texts, authors = map(list, zip(*sorted(rows, key=itemgetter(0)), strict=True))
    return Scene(lines, texts, authors, clocks, foreign=scene.foreign)


def _notices(
    scene: Scene, titles: list[Line], keys: Iterator[int], random: Random
) -> Iterator[tuple[int, Line]]:
    """One bot's notices, each with the row that it follows."""
    words = [word for line in random.sample(titles, 6) for word in line.unaddressed.split()]

    def phrase() -> str:
        return " ".join(random.choices(words, k=random.randint(0, 3)))

    forms = [(phrase(), phrase()) for _ in range(3)]
    link = f"https://{random.choice(words)}.org/" if random.random() < 0.7 else "#"
    items = min(len(titles), 1 + int(len(scene.lines) * random.uniform(0.01, 0.15)))
    for title in random.sample(titles, items):
        subject = f"{title.unaddressed[:_LONGEST_TITLE]} {link}{random.randrange(100, 99_999)}"
        row = random.randrange(len(scene.lines))
        key = parent = thread = next(keys)
        for _ in range(1 + int(random.expovariate(1))):
            if row < len(scene.lines):
                before, after = random.choice(forms)
                text = f"{before} {subject} {after} {random.choice(scene.authors)[::-1]}"
                yield row, Line(text, text, "", None, key, thread, (parent,))
            parent, key = key, next(keys)
            row += 1 + int(random.lognormvariate(1.5, 1.3))
