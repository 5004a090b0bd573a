"""The words of a message that say what it is about."""

import re
from collections.abc import Set
from functools import lru_cache
from itertools import pairwise

from unbraid.triage.phrases import UNSPACED, words_of

_CHARACTERS_READ = 1000
_LINK = re.compile(r"https?://[!-~]+")
# Hiragana mostly spells grammar.
_IS_UNSPACED = re.compile(f"(?![\u3040-\u309f])[{UNSPACED}]").match
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ing|ed|es|(?<!s)s|e)$")
# Rarity discounts the filler of other languages, but only once there is much chat.
_FILLER = """
a about actually after again all already also am an and any anybody anyone anything anyway are
as at back be because been before being better but by can cannot cant could did didnt do does
doesnt doing done dont else even ever every everyone fine first folks for from get gets getting
give go going good got guys had has have havent having he hello help here hey hi him his hmm how
i id idea ideas if ill im in into is isnt issue it its ive just keep keeps know knows let like
lol look looking made make may maybe me mean might more much must my need needs never no not
nothing now of off oh ok okay on one only or other our out over please pls possible problem
problems question quick really right said same say says see seem seems she should since so some
somebody someone something sorry still such sure tell than thank thanks that thats the their them
then there theres these they thing things think this those though through thx to too tried try
trying up us use used using very want was way we well were what whats when where which while who
why will with without wont work worked working works would yeah yes yet you your youre
"""
_IGNORED = frozenset(_FILLER.split())


def content_words(text: str, names: Set[str]) -> list[str]:
    """The words but for filler, links and `names`. An unspaced script gives character pairs."""
    words = words_of(_LINK.sub(" ", text[:_CHARACTERS_READ]))
    found = [
        word
        for word in words
        if len(word) > 1 and word[0].isalnum() and word not in _IGNORED and word not in names
    ]
    if not text.isascii():
        found += [a + b for a, b in pairwise(words) if _IS_UNSPACED(a) and _IS_UNSPACED(b)]
    return found


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """Enough that "crashes", "crashed" and "crashing" meet."""
    return _ENDING.sub("", word)
