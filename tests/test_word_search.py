"""Search finds what was typed, no more and no less, and `spans` marks it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unbraid import Inbox
from unbraid.search import spans

TEXTS = [
    "bind is m >>= f, and a->b --> c",
    "greater > than, minus - sign, equals = sign",
    "I write C# and c++17",
    "plan c is vitamin C",
    "The server crashed, and keeps crashing",
    "running shoes, for a run",
    "she runs the test suite; test, suite",
    "ＡＰＩのｷｰは東京で発行、Haskellを使う",
    "東、京 and キー",
    "l’école de José, don’t worry 🎉",
    "sudo apt-get install --force $HOME",
    "force it home with apt get",
    "Новые счётчики",
    "ΟΔΟΣ हिन्दी Straße™",
]


@pytest.fixture(scope="module")
def inbox():
    with Inbox() as inbox:
        inbox.post({"id": str(n), "author": "zed", "text": text} for n, text in enumerate(TEXTS))
        yield inbox


def marked(inbox, query):
    found = sorted(inbox.search(query), key=lambda message: int(message.id))
    return [[m.text[start:end] for start, end in spans(query, m.text)] for m in found]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (">>=", [[">>="]]),
        ("->", [["->", "->"]]),
        ("a->b", [["a->b"]]),
        ("C#", [["C#"]]),
        ("c++", [["c++"]]),
        ("c#?", [["C#"]]),
        ("--force", [["--force"]]),
        ("$home", [["$HOME"]]),
        ("🎉", [["🎉"]]),
        ("apt-get", [["apt-get"], ["apt get"]]),
        ("crashes", [["crashed", "crashing"]]),
        ("(server) crashes?", [["server", "crashed", "crashing"]]),
        ("run", [["running", "run"], ["runs"]]),
        ('"run"', [["run"]]),
        ("“runs”", [["runs"]]),
        ("“suite the”", []),
        ("«test suite»", [["test suite", "test, suite"]]),
        ('"crash', [["crashed", "crashing"]]),
        ("api", [["ＡＰＩ"]]),
        ("ｈａｓｋｅｌｌ", [["Haskell"]]),
        ("キー", [["ｷｰ"], ["キー"]]),
        ("東京", [["東京"]]),
        ("ecole jose", [["école", "José"]]),
        ("don't", [["don’t"]]),
        ("новый счетчик", [["Новые", "счётчики"]]),
        ("οδος हिन्दी strasse", [["ΟΔΟΣ", "हिन्दी", "Straße"]]),
        ("server OR shoes", []),
        ('"" \0', []),
    ],
)
def test_what_is_found_and_marked(inbox, query, expected):
    assert marked(inbox, query) == expected


def test_channels_are_chosen_before_the_limit():
    with Inbox() as inbox:
        inbox.post({"id": "1", "channel": name, "text": "tea"} for name in "abc")
        assert {message.channel for message in inbox.search("tea", ["a", "b"], 2)} == {"a", "b"}
        assert inbox.search("tea", []) == inbox.search("tea", "unknown") == []


def test_pages_count_only_true_matches(inbox):
    pages = [inbox.search('"c"', limit=1, offset=offset) for offset in range(4)]
    assert [[message.id for message in page] for page in pages] == [["3"], ["2"], ["0"], []]


@settings(max_examples=100)
@given(st.sampled_from(TEXTS), st.data())
def test_any_chunks_of_a_message_find_it_quoted_or_not(inbox, text, data):
    chunks = text.split()
    start = data.draw(st.integers(0, len(chunks) - 1))
    typed = " ".join(chunks[start : start + data.draw(st.integers(1, 3))])
    for query in typed, f'"{typed}"':
        assert text in [message.text for message in inbox.search(query)]
        assert spans(query, text)


@given(st.text(), st.text())
def test_no_query_fails_and_spans_are_in_order(inbox, query, text):
    inbox.search(query)
    ends = [end for span in spans(query, text + query) for end in span]
    assert ends == sorted(set(ends))
