"""An answer is offered outside its own channel only if that is public, or the user names it."""

import json

import pytest
from fastapi.testclient import TestClient

from helpers import rows, run
from llm_server import LLMServer
from unbraid import draft, read
from unbraid.chat.identity import ChannelInfo, Visibility
from unbraid.live import Feed
from unbraid.store import Store
from unbraid.web import create_app

CHAT = [
    ("1", "dm-ana-bo", "ana", "what is the password of the staging database?", None),
    ("2", "dm-ana-bo", "bo", "log in to staging as admin with hunter2", "1"),
    ("3", "dm-ana-bo", "ana", "thanks, that worked", "2"),
    ("4", "general", "gus", "does anyone know the staging database password?", None),
]


@pytest.fixture
def export(tmp_path):
    fields = ("id", "channel", "author", "text", "reply_to")
    lines = [json.dumps(dict(zip(fields, row, strict=True))) for row in CHAT]
    (tmp_path / "chat.jsonl").write_text("\n".join(lines))
    return tmp_path / "chat.jsonl"


@pytest.fixture
def store(export):
    with Store(export.with_suffix(".db")) as store:
        Feed(store).load(read(export))
        yield store


@pytest.fixture(params=["export", "store"])
def source(request, export, store):
    return export if request.param == "export" else store.path


def test_another_channels_answer_is_neither_shown_nor_sent_to_an_llm(source):
    with LLMServer(lambda call: "Ask an admin.") as server:
        shown = run("draft", source, *server.options).stdout
    [call] = server.calls
    assert "staging database" in call.text
    assert "hunter2" not in shown + call.text


@pytest.mark.parametrize("only", [[], ["--channel", "#General"], ["--channel", "general"]])
def test_a_named_channels_answer_is_offered_with_its_channel(source, only):
    options = ["draft", source, "--answers-from", "#DM-ana-bo", *only]
    assert "thread 1 in dm-ana-bo" in run(*options).stdout
    [row] = rows(run(*options, "--to", "jsonl"))
    assert (row["channel"], row["similar"][0]["answer"]["id"]) == ("general", "2")


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("asked_in", "answered_in", "visibility", "offered"),
    [
        ("T1", "T1", Visibility.PUBLIC, True),
        ("T1", "T1", Visibility.PRIVATE, False),
        ("T1", "T1", Visibility.UNKNOWN, False),
        ("T1", "T2", Visibility.PUBLIC, False),
        ("", "", Visibility.PUBLIC, False),
    ],
)
def test_only_a_public_channel_of_the_same_workspace_is_drawn_on(
    export, inbox, stored, asked_in, answered_in, visibility, offered
):
    *answered, asked = messages = list(read(export))
    asked.channel_info = ChannelInfo("slack", "C1", asked.channel, asked_in)
    for message in answered:
        message.channel_info = ChannelInfo(
            "slack", "C2", message.channel, answered_in, "", visibility
        )
    if stored:
        inbox.load(messages)
    assert bool(draft(inbox.path if stored else messages, channels="general").similar) == offered


def test_a_misspelt_channel_is_refused(source):
    assert 'no channel is called "dm"' in run("draft", source, "--answers-from", "dm").stderr


@pytest.mark.parametrize("named", [[], ["dm-ana-bo"]])
def test_the_inbox_keeps_to_the_same_rule(store, named):
    client = TestClient(create_app(store, answers_from=named), "http://127.0.0.1")
    page = client.get("/conversation?channel=general&id=4")
    for response in (
        page,
        client.get("/api/similar/4"),
        client.post("/api/drafts", json={"id": "4"}),
    ):
        assert response.status_code == 200
        assert ("hunter2" in response.text) == bool(named)
    assert ("dm-ana-bo</bdi>" in page.text.partition("Answered before")[2]) == bool(named)
