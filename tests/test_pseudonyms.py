"""Names are hidden wherever they stand, and other words are left alone."""

import re

import pytest

from helpers import EXAMPLE, rows, run
from unbraid import Message
from unbraid.writers import FORMATS
from unbraid.writers.pseudonyms import with_pseudonyms

ALIAS = re.compile(r"user-[a-z2-7]{8}")


def hidden(text, *authors):
    """The text, with the pseudonym of the first author shown as A and any other as X."""
    chat = [Message(text, "zed"), *(Message("", author) for author in authors)]
    said, first, *_ = with_pseudonyms(chat, "secret")
    return ALIAS.sub("X", said.text.replace(first.author, "A"))


@pytest.mark.parametrize(
    ("author", "text", "expected"),
    [
        ("ana", "ana: try ANA's fix, @Ana", "A: try A's fix, @A"),
        ("ana", "a banana for anabel", "a banana for anabel"),
        ("ana", "see /home/ana/x and ana@mail.example", "see /home/A/x and A@mail.example"),
        ("Ana Silva", "@Ana Silva, or just Ana, or ms silva", "@A, or just A, or ms A"),
        ("[ana]_", "[ana]_: hi, and thanks ana", "A: hi, and thanks A"),
        ("ana|away", "ana, are you there?", "A, are you there?"),
        ("@ana:matrix.example", "ask @ana:matrix.example or ana", "ask A or A"),
        ("+44 7700 900123", "call +44 7700 900123 or @+447700900123", "call A or @A"),
        ("José", "JOSE\u0301 knows", "A knows"),
        ("İpek", "İ asked İpek", "İ asked A"),
        ("田中", "田中さんに聞いて", "Aさんに聞いて"),
        ("ana", "これはanaさんです", "これはAさんです"),
        ("🦊", "thanks 🦊!", "thanks A!"),
        ("will", "will: it will work, ask Will. thanks will", "A: it will work, ask A. thanks A"),
        ("ubuntu", "ubuntu: my Ubuntu is slow", "A: my Ubuntu is slow"),
        ("re", "you're right, @re", "you're right, @A"),
        ("ana", "@jo.k and @Bo Lind Can you look? @here", "@X and @X Can you look? @here"),
    ],
)
def test_a_mention_gets_its_authors_pseudonym(author, text, expected):
    assert hidden(text, author) == expected


def test_a_shared_first_name_is_hidden_without_picking_a_person():
    assert hidden("Ana Silva, Ana Lind and Ana", "Ana Silva", "Ana Lind") == "A, X and X"


def test_names_leave_links_events_channels_and_ids():
    id = "Chat with Ana.txt:3"
    chat = [
        Message("hi", "Ana", None, id, "Chat with Ana", url="https://a.example", thread=id),
        Message("Bo (~bo@host.example) has joined", system=True, parent=id, topic="for Ana"),
    ]
    first, event = with_pseudonyms(chat, "secret")
    assert not re.search("Ana|Bo|example", str([first.to_dict(), event.to_dict()]))
    assert first.id == first.thread == event.parent
    assert chat[0].author == "Ana"


@pytest.mark.parametrize("to", FORMATS)
def test_no_format_shows_a_name(to):
    result = run("split", EXAMPLE, "--to", to, "--pseudonyms", "--secret", "s")
    assert "wifi" in result.stdout
    assert not re.search(r"\b(ana|bo|chen|dee|eli)\b", result.stdout)


def test_pseudonyms_repeat_only_with_the_same_secret(monkeypatch):
    def authors(*options):
        result = run("split", EXAMPLE, "--to", "jsonl", "--pseudonyms", *options)
        return {row["author"] for row in rows(result) if not row["system"]}

    assert len(authors()) == 5
    assert authors().isdisjoint(authors())
    monkeypatch.setenv("UNBRAID_SECRET", "one")
    assert authors() == authors("--secret", "one")
    assert authors().isdisjoint(authors("--secret", "two"))
