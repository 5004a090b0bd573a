import pytest

from unbraid import Message, UnbraidError
from unbraid.topics import topic_words

CHAT = [
    Message("my printer jams, and the printer queue is stuck since I moved to Berlin", "marisol"),
    Message("marisol: is it a printer from Siemens? clear the queue", "quillon"),
    Message("quillon: the queue is clear, the printer still jams", "marisol"),
]


@pytest.mark.parametrize("kind", ["nmf", "lda"])
def test_topic_words_name_the_subject_and_not_the_people(kind):
    words = topic_words(CHAT, kind)
    assert {"printer", "queue"} <= set(words)
    assert not {"marisol", "quillon", "the"} & set(words)


@pytest.mark.parametrize("kind", ["nmf", "lda"])
def test_chat_with_hardly_a_word_is_no_error(kind):
    assert topic_words([Message(""), Message("is it? :)")], kind) == []
    assert topic_words([Message("wifi")], kind) == ["wifi"]


def test_an_unknown_kind_lists_the_known_ones():
    with pytest.raises(UnbraidError, match="nmf, lda, entities, none"):
        topic_words(CHAT, "svd")


@pytest.mark.slow
def test_named_entities_are_found_however_long_the_chat():
    assert set(topic_words(CHAT * 40, "entities")) == {"Berlin", "Siemens"}
    assert topic_words([Message(""), Message("\ud83d")], "entities") == []
