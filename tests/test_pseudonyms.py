"""Names are hidden wherever they stand, and other words are left alone."""

import json
import re

import pytest

from helpers import EXAMPLE, rows, run
from llm_server import LLMServer
from unbraid import Message
from unbraid.chat import ChannelInfo, Person, Reaction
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
        ("ana", "see /home/ana/x and ana@mail.example", "see /home/A/x and [email]"),
        ("Ana Silva", "@Ana Silva, or just Ana, or ms silva", "@A, or just A, or ms A"),
        ("[ana]_", "[ana]_: hi, and thanks ana", "A: hi, and thanks A"),
        ("ana|away", "ana, are you there?", "A, are you there?"),
        ("@ana:matrix.example", "ask @ana:matrix.example or ana", "ask A or A"),
        ("+44 7700 900123", "call +44 7700 900123 or @+447700900123", "call A or @A"),
        ("José", "JOSE\u0301 knows", "A knows"),
        ("john.smith", "John Smith, john_smith, john or Mr Smith", "A, A, A or Mr A"),
        ("John Smith", "john.smith, JohnSmith and john_smith", "A, A and A"),
        ("john.smith@corp.example", "John Smith is john.smith@corp.example", "A is A"),
        ("JohnSmith92", "John Smith knows. John said so", "A knows. A said so"),
        ("TheOne", "so The Matrix it is", "so The Matrix it is"),
        ("WifiGuy", "my wifi is slow", "my wifi is slow"),
        ("José Núñez", "Jose Nunez or nunez", "A or A"),
        ("Jose Nunez", "José Núñez, @José", "A, @A"),
        ("Łukasz Müßig", "Lukasz Muessig, or Mussig", "A, or A"),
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


def test_a_persons_other_names_and_id_are_hidden_in_every_field():
    message = Message(
        "Priya Raman (U02AB3CD4) is on it",
        "pr",
        person=Person("U02AB3CD4", ("Priya Raman",)),
        channel_info=ChannelInfo(name="Priya Raman"),
        reactions=(Reaction("👍", 1, ("U02AB3CD4",)),),
    )
    [shown] = with_pseudonyms([message], "secret")
    assert shown.text == f"{shown.author} ({shown.author}) is on it"
    assert not re.search("Priya|U02", repr(shown))


@pytest.mark.parametrize("only", [["--since", "2024-03-06"], ["--channel", "new"]])
def test_someone_whose_own_lines_are_filtered_out_is_hidden(only):
    chat = [
        {"author": "Greta", "time": "2024-03-05T09:00", "channel": "old", "text": "hello"},
        {"author": "bo", "time": "2024-03-07T09:00", "channel": "new", "text": "greta knows"},
    ]
    lines = "\n".join(map(json.dumps, chat))
    [row] = rows(run("split", "-", "--to", "jsonl", "--pseudonyms", *only, input=lines))
    assert ALIAS.sub("X", row["text"]) == "X knows"


def test_someone_behind_a_bridge_stays_and_is_hidden_where_bots_are_left_out():
    log = (
        "[09:00] <HelpBot> welcome\n[09:01] <matrixbot> <greta> hi\n[09:02] <bo> greta or HelpBot?"
    )
    shown = rows(run("split", "-", "--to", "jsonl", "--pseudonyms", "--no-bots", input=log))
    assert [ALIAS.sub("X", row["text"]) for row in shown] == ["<X> hi", "X or X?"]


def test_a_slack_users_real_name_is_hidden(tmp_path):
    profile = {"display_name": "pr", "real_name": "Priya Raman"}
    (tmp_path / "users.json").write_text(json.dumps([{"id": "U1", "profile": profile}]))
    (tmp_path / "channels.json").write_text('[{"id": "C1", "name": "general"}]')
    (tmp_path / "general").mkdir()
    said = {"type": "message", "user": "U1", "ts": "1709630340.000100", "text": "I am Priya Raman"}
    (tmp_path / "general" / "2024-03-05.json").write_text(json.dumps([said]))
    [row] = rows(run("split", tmp_path, "--to", "jsonl", "--pseudonyms"))
    assert row["text"] == f"I am {row['author']}"


# The keys are put together here, so that no scanner takes this file for a leak.
RANDOM = "aZ3kQ9xW2mB7vN4cR8tY" * 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("write to o'neil+x@mail.co.uk.", "write to [email]."),
        ("+44 (0)20 7946 0958 or +14155550132", "[phone] or [phone]"),
        ("(415) 555-0132, 415.555.0132, 4155550132", "[phone], [phone], [phone]"),
        ("07700 900123, 06 12 34 56 78, 030/1234567", "[phone], [phone], [phone]"),
        ("612 345 678, 98765 43210, call me on 555-0132", "[phone], [phone], call me on [phone]"),
        ("use sk-proj-" + RANDOM + " or ghp_" + "a1" * 18, "use [key] or [key]"),
        ("AKIA" + "EXAMPLE0" * 2 + " and " + RANDOM, "[key] and [key]"),
        ("the password is hunter2, ok?", "the password is [key], ok?"),
        ("the password for staging is hunter2", "the password for staging is [key]"),
        ("wifi password: swordfish", "wifi password: [key]"),
        ('DB_PASSWORD="two words" API_KEY=abcdefghij', 'DB_PASSWORD="[key]" API_KEY=[key]'),
        ("my token, " + "0f" * 16, "my token, [key]"),
        ("postgres://app:s3cret@db/main", "postgres://app:[key]@db/main"),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\nMIIE\n-----END RSA KEY----- oops", "[key] oops"),
    ],
)
def test_addresses_numbers_and_keys_are_replaced(text, expected):
    assert hidden(text, "ana") == expected


@pytest.mark.parametrize(
    "text",
    [
        "on 2024-03-05 09:30, or 05.03.2024, from 09.00-17.00",
        "(192.168.100.200) runs 5.15.0-1034 and Chrome 120.0.6099.109",
        "it costs 1 250 000 000, see bug 1234567 at 1709630340",
        "my password is wrong, and the key is stuck",
        "npm i left-pad@1.3.0 at commit " + "3f9a" * 10,
        "/usr/lib/x86_64-linux-gnu/libQt5Core and AbstractSingletonProxyFactoryBean2",
    ],
)
def test_dates_versions_and_paths_are_left_alone(text):
    assert hidden(text, "ana") == text


def test_the_username_in_a_mattermost_id_is_hidden_and_links_still_hold():
    first = Message("hi", "ana.lima", id="1709632800000-ana.lima", thread="1709632800000-ana.lima")
    reply = Message("yes", "bo", id="1709632800001-bo", thread=first.id, reply_to=first.id)
    one, other = with_pseudonyms([first, reply], "secret")
    assert one.id == other.thread == other.reply_to == f"1709632800000-{one.author}"


@pytest.mark.slow
def test_an_llm_gets_real_names_with_a_warning_unless_they_are_hidden_first():
    chat = '{"author": "oskar", "text": "hi"}\n{"author": "fenna", "text": "hi oskar"}\n'
    with LLMServer(lambda call: {"response_to": 1}) as server:
        asking = ["--method", "best-response", "--no-cache", *server.options]
        assert "real names" in run("split", "-", "--pseudonyms", *asking, input=chat).stderr
        safe = run("split", "-", "--pseudonyms", "--to", "jsonl", input=chat).stdout
        assert run("split", "-", *asking, input=safe).exit_code == 0
    assert ["oskar" in call.text for call in server.calls] == [True, False]
