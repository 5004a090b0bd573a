"""The words of each message, as the network takes them."""

import numpy as np

from unbraid.methods.model.arrays import Array, Features
from unbraid.methods.model.lexicon import Lexicon
from unbraid.methods.model.mentions import Mentions
from unbraid.methods.model.timeline import Timeline

_HASHES, _HASHED_WORDS = 1 << 20, 24
_NO_WORD, _NAME = 0, 1


class Wording:
    """Each message's words in the lexicon, without people's names."""

    def __init__(self, timeline: Timeline, mentions: Mentions, lexicon: Lexicon) -> None:
        self._timeline, self._lexicon = timeline, lexicon
        entries, self._whole = lexicon.look_up(timeline.words)
        said = ~mentions.is_name
        self._entries = entries[said]
        self._first = np.append(0, said.cumsum())[timeline.words.first]

    def vectors(self) -> Array:
        rows = self._timeline.scored
        return self._lexicon.summarise(self._entries, self._first[rows], np.diff(self._first)[rows])

    def features(self) -> Features:
        """Few whole words are known in a language that the lexicon lacks."""
        timeline, words = self._timeline, self._timeline.words
        known = np.diff(np.append(0, self._whole.cumsum())[words.first])
        yield "known_words", known / (words.counts + 1)
        usual = timeline.mean_lately(words.counts, 32) + 1
        yield "known_words_lately", timeline.mean_lately(known, 32) / usual


def word_hashes(timeline: Timeline, mentions: Mentions) -> Array:
    """For format 1, whose network holds its own vectors: each row's last word, then its first."""
    words = timeline.words
    # A name opening the message would hide the word that really does.
    kept = ~(mentions.is_name & (words.position == 0))
    ids = np.where(mentions.is_name, _NAME, (words.key & _HASHES - 1).clip(_NAME + 1))[kept]
    first = np.append(0, kept.cumsum())[words.first]
    start, count = first[timeline.scored, None], np.diff(first)[timeline.scored, None]
    positions = np.arange(-1, _HASHED_WORDS - 1)
    chosen = np.append(ids, _NO_WORD).take(start + positions, mode="clip")
    chosen[:, :1] = np.append(_NO_WORD, ids)[start + count] * (count > 0)
    return chosen * (positions < count)
