"""Topic words, which stand in for the earlier part of a long conversation in a short prompt."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from unbraid.chat import Message
from unbraid.errors import UnbraidError, require_extra

SHORT_PROMPTS = ("keywords", "nmf", "lda", "entities", "none")
DEFAULT_SHORT_PROMPT = "keywords"
ENTITY_MODEL = "dslim/bert-base-NER"

_WORDS = 6
_TOPICS = 2
# What a conversation is about is settled early, so these bound the work without much loss.
MESSAGES_READ = 48
_CHARACTERS_READ = 400
_LINK = re.compile(r"https?://\S+")
_WORD = r"\b[^\W\d_][\w.+-]{1,28}\w\b"


def check_short_prompt(kind: str) -> None:
    if kind not in SHORT_PROMPTS:
        raise UnbraidError(
            f'There is no short prompt "{kind}". Choose from {", ".join(SHORT_PROMPTS)}.'
        )
    if kind in ("nmf", "lda"):
        require_extra("topics", f"--short-prompt {kind}")


def topic_words(messages: Sequence[Message], kind: str = DEFAULT_SHORT_PROMPT) -> list[str]:
    """A few words for what the messages are about, the weightiest first. There may be none."""
    check_short_prompt(kind)
    if kind == "none" or not messages:
        return []
    texts = [message.text[:_CHARACTERS_READ] for message in messages[:MESSAGES_READ]]
    # People name each other all the time, which says nothing of the subject.
    authors = {message.author for message in messages}
    if kind == "keywords":
        return _keywords(texts, authors)[:_WORDS]
    names = {author.lower() for author in authors}
    found = _entities(texts) if kind == "entities" else _main_topic(texts, kind)
    return [word for word in found if word.lower() not in names][:_WORDS]


def _keywords(texts: list[str], authors: set[str]) -> list[str]:
    """The words that are in the most messages, and of those the earliest first."""
    # Imported here, because every command's options import this module.
    from unbraid.text.stems import terms_of
    from unbraid.text.words import words

    names = {word for author in authors for word in words(author)}
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text in texts:
        terms: dict[str, str] = {}
        for word in words(_LINK.sub(" ", text)):
            if len(word) > 1 and word not in names and not word.isdigit():
                # A word gives its stem. A run of an unspaced script gives several pairs.
                found = terms_of(word)
                terms |= {term: word if len(found) == 1 else term for term in found}
        counts.update(terms.keys())
        spellings = terms | spellings
    return [spellings[term] for term, _ in counts.most_common()]


def _main_topic(texts: list[str], kind: str) -> list[str]:
    """The words of the topic that accounts for most of the text."""
    from sklearn.decomposition import NMF, LatentDirichletAllocation
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

    vectorizer = (TfidfVectorizer if kind == "nmf" else CountVectorizer)(
        token_pattern=_WORD, stop_words="english"
    )
    if not any(map(vectorizer.build_analyzer(), texts)):
        return []
    weights = vectorizer.fit_transform(texts)
    model = (NMF if kind == "nmf" else LatentDirichletAllocation)(
        n_components=min(_TOPICS, *weights.shape), random_state=0
    )
    # With so little text it may not converge, or may fit so exactly that its error rounds below 0.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "invalid value encountered in sqrt", RuntimeWarning)
        shares = model.fit_transform(weights).sum(axis=0)
    topic = model.components_[(shares * model.components_.sum(axis=1)).argmax()]
    ranked: list[str] = vectorizer.get_feature_names_out()[(-topic).argsort(kind="stable")].tolist()
    return ranked


def _entities(texts: list[str]) -> list[str]:
    """The named entities, the most frequent first."""
    text = "\n".join(texts).encode(errors="replace").decode()  # A lone surrogate would raise.
    found = _entity_tagger()(text) if text.strip() else []
    counts = Counter(" ".join(text[entity["start"] : entity["end"]].split()) for entity in found)
    return [name for name, _ in counts.most_common()]


@cache
def _entity_tagger() -> Any:
    require_extra("local", "A short prompt of named entities")
    from transformers import pipeline

    from unbraid.llm.local_weights import load

    tokenizer, network = load(ENTITY_MODEL, "AutoModelForTokenClassification")
    return pipeline(
        "token-classification", model=network, tokenizer=tokenizer, aggregation_strategy="first"
    )
