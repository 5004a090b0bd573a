import sys

import pytest

from unbraid import Message, UnbraidError
from unbraid.topics import topic_words

CHAT = [
    Message("my printer jams, and the printer queue is stuck since I moved to Berlin", "marisol"),
    Message("marisol: is it a printer from Siemens? clear the queue", "quillon"),
    Message("quillon: the queue is clear, the printer still jams", "marisol"),
]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["keywords", "nmf", "lda"])
def test_topic_words_name_the_subject_and_not_the_people(kind):
    words = topic_words(CHAT, kind)
    assert {"printer", "queue"} <= set(words)
    assert not {"marisol", "quillon", "the"} & set(words)


@pytest.mark.parametrize("kind", ["keywords", "nmf", "lda"])
def test_chat_with_hardly_a_word_is_no_error(kind):
    assert topic_words([Message(""), Message("is it? :)")], kind) == []
    assert topic_words([Message("wifi")], kind) == ["wifi"]


def test_the_default_needs_no_extra_and_the_papers_kinds_name_theirs(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    assert topic_words(CHAT)[:3] == ["printer", "queue", "jams"]
    with pytest.raises(UnbraidError, match=r"unbraid\[topics\]"):
        topic_words(CHAT, "nmf")


def test_keywords_are_found_in_other_scripts_and_not_in_links():
    chat = [Message("принтер не печатает https://example.org/принтер/x"), Message("印刷 принтера?")]
    assert topic_words(chat) == ["принтер", "печатает", "印刷"]


def test_an_unknown_kind_lists_the_known_ones():
    with pytest.raises(UnbraidError, match="nmf, lda, entities, none"):
        topic_words(CHAT, "svd")


@pytest.mark.slow
def test_named_entities_are_found_however_long_the_chat():
    assert set(topic_words(CHAT * 40, "entities")) == {"Berlin", "Siemens"}
    assert topic_words([Message(""), Message("\ud83d")], "entities") == []
