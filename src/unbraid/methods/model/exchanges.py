"""Who has been talking to whom."""

import numpy as np

from unbraid.methods.model.arrays import NOWHERE, Array, Events
from unbraid.methods.model.mentions import NOBODY, Mentions
from unbraid.methods.model.timeline import Timeline


class Exchanges:
    """For each row, its author's nearest messages that name someone, and that name the author."""

    def __init__(self, timeline: Timeline, mentions: Mentions) -> None:
        author, rows = timeline.author, timeline.rows
        naming = np.flatnonzero(mentions.first != NOBODY)
        named = mentions.first[naming]
        bounds = author, rows, timeline.floor, timeline.ceiling, timeline.by_author

        self.last_naming, self.next_naming = Events(author[naming], naming).around(*bounds)
        self.last_named, self.next_named = Events(named, naming).around(*bounds)
        self.last_addressee = _at(mentions.first, self.last_naming)
        self.next_addressee = _at(mentions.first, self.next_naming)
        self.last_addresser = _at(author, self.last_named)
        self.next_addresser = _at(author, self.next_named)


def _at(people: Array, rows: Array) -> Array:
    return np.where(rows == NOWHERE, NOBODY, people[rows])
