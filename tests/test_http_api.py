"""The HTTP API and the pages, through the whole app and a real store."""

import datetime as dt
import json
import mimetypes
import os
import re
import signal
import socket
import subprocess

import pytest
from fastapi.testclient import TestClient

from helpers import COMMAND, EXAMPLE, rows, run, started
from pages import Page
from unbraid.store import Store
from unbraid.web import create_app
from unbraid.web.guard import MAX_REQUEST_BYTES

HOME = "http://127.0.0.1:8000"
CHAT = [
    {"id": "1", "author": "ana", "text": "why does my wifi die after suspend?"},
    {"id": "2", "author": "bo", "text": "production is down, how do I restore a backup?"},
    {"id": "3", "author": "chen", "text": "turn off wifi power saving", "reply_to": "1"},
    {"id": "4", "author": "ana", "text": "thanks, that fixed it", "reply_to": "3"},
]
CHAT = [m | {"channel": "help", "time": f"2026-03-05T09:0{m['id']}:00Z"} for m in CHAT]


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "chat.db") as store:
        yield store


@pytest.fixture
def client(store):
    with TestClient(create_app(store), HOME) as client:
        assert client.post("/api/messages", json=CHAT).json()["added"] == 4
        yield client


def threads(client):
    return sorted("".join(row["messages"]) for row in client.get("/api/threads").json())


def correct(client, kind, **body):
    response = client.post(f"/api/corrections/{kind}", json=body)
    assert response.status_code == 200, response.text


def test_threads_are_the_triage_rows(client, tmp_path):
    (tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, CHAT)))
    served = client.get("/api/threads").json()
    assert [(row["thread"], row["state"]) for row in served] == [
        ("2", "unanswered"),
        ("1", "answered"),
    ]
    assert served == rows(run("triage", tmp_path / "chat.jsonl", "--to", "jsonl"))


def test_threads_are_paged_and_filtered(client):
    first = client.get("/api/threads?limit=1")
    second = client.get(first.links["next"]["url"])
    assert [row["thread"] for row in first.json() + second.json()] == ["2", "1"]
    assert (first.headers["X-Total-Count"], second.links) == ("2", {})
    assert [row["thread"] for row in client.get("/api/threads?state=answered").json()] == ["1"]
    assert client.get("/api/threads?channel=other").json() == []


def test_posting_twice_stores_once_and_edits_and_deletions_show(client):
    assert client.post("/api/messages", json=CHAT).json()["unchanged"] == 4
    edit = CHAT[2] | {"text": "disable powersave"}
    assert client.post("/api/messages", json=[edit]).json()["edited"] == 1
    assert [row["id"] for row in client.get("/api/search?q=powersave").json()] == ["3"]
    assert client.delete("/api/messages/3").status_code == 204
    assert client.get("/api/search?q=powersave").json() == []
    assert client.get("/api/messages/3").status_code == 404
    assert sorted("".join(threads(client))) == ["1", "2", "4"]


def test_an_id_in_two_channels_is_never_guessed_at(client):
    client.post("/api/messages", json=[CHAT[0] | {"channel": "dev"}])
    assert client.delete("/api/messages/1").status_code == 409
    assert client.delete("/api/messages/1?channel=dev").status_code == 204
    assert client.get("/api/messages/1").json()["channel"] == "help"


def test_curls_default_content_type_works(client):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post("/api/messages", content='[{"text": "hi"}]', headers=form).json()["added"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('[{"text": "fine"}, {"author": "ana"}]', "item 1, text"),
        ('[{"text": "fine"}, {"text": "a", "time": "soon"}]', "soon"),
        ('{"text": "not a list"}', "list"),
        ('[{"text": "cut', "not JSON"),
        pytest.param("[" * 100_000, "body", id="nested"),
        (b"\xff\xfe\x00", "body"),
    ],
)
def test_a_bad_post_names_its_cause_and_stores_nothing(client, body, cause):
    response = client.post("/api/messages", content=body)
    assert response.status_code in (400, 422)
    assert cause in response.json()["detail"]
    assert client.get("/api/overview").json()["messages"] == 4


def test_a_request_past_the_limit_is_refused_whether_or_not_it_says_its_size(client):
    body = b" " * (MAX_REQUEST_BYTES + 1)
    assert client.post("/api/messages", content=body).status_code == 413
    assert client.post("/api/messages", content=iter([body])).status_code == 413


def test_corrections_can_be_undone_one_by_one(client):
    correct(client, "split", id="3")
    assert threads(client) == ["1", "2", "34"]
    correct(client, "move", id="4", into="2")
    assert threads(client) == ["1", "24", "3"]
    correct(client, "merge", id="3", into="1")
    assert threads(client) == ["13", "24"]
    for before in (["1", "24", "3"], ["1", "2", "34"], ["134", "2"]):
        correct(client, "undo")
        assert threads(client) == before
    assert client.post("/api/corrections/undo").status_code == 409


def test_a_correction_shows_in_every_export(client, store):
    correct(client, "move", id="3", into="2")
    exported = [json.loads(line) for line in client.get("/api/export").text.splitlines()]
    for table in (exported, rows(run("split", store.path, "--to", "jsonl"))):
        assert [row["thread"] for row in table] == ["1", "2", "2", "1"]
    for to in ("text", "markdown", "html", "chunks", "finetune"):
        assert (
            client.get(f"/api/export?to={to}").text == run("split", store.path, "--to", to).stdout
        )


def test_a_done_conversation_comes_back_when_someone_writes(client):
    correct(client, "done", id="2")
    assert client.get("/api/threads/2").json()["triage"]["state"] == "done"
    assert "Nobody is waiting" in client.get("/").text
    again = CHAT[1] | {"id": "5", "text": "it is still down, any ideas?", "reply_to": "2"}
    client.post("/api/messages", json=[again | {"time": "2026-03-05T10:00:00Z"}])
    assert client.get("/api/threads/2").json()["triage"]["priority"] > 0


def test_a_draft_comes_from_a_similar_answered_conversation(client):
    again = {"id": "5", "author": "dee", "text": "my wifi dies after suspend, why?"}
    client.post("/api/messages", json=[again | {"channel": "help"}])
    assert [match["thread"] for match in client.get("/api/similar/5").json()] == ["1"]
    assert "power saving" in client.post("/api/drafts", json={"id": "5"}).json()["text"]


def test_a_file_is_imported_once_and_a_damaged_one_not_at_all(client):
    for new in 12, 0:
        response = client.post("/api/imports?name=help.log", content=EXAMPLE.read_bytes())
        assert (response.json()["messages"], response.json()["new"]) == (12, new)
    response = client.post("/api/imports?name=cut.json", content='[{"text": "a"}, {"te')
    assert response.json()["detail"].startswith("cut.json")
    assert client.post("/api/imports?name=../a.log", content="x").status_code == 422
    assert client.get("/api/overview").json()["messages"] == 16


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8000"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
        {"Origin": "http://other.example", "Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_web_page_can_neither_read_nor_change(client, headers):
    assert client.get("/api/threads", headers=headers).status_code == 403
    assert client.get("/", headers=headers).status_code == 403
    assert client.delete("/api/messages/1", headers=headers).status_code == 403


def test_an_app_mounted_on_an_open_address_refuses_without_a_token(store):
    client = TestClient(create_app(store), "http://192.0.2.1")
    assert client.get("/api/threads", headers={"Host": "localhost"}).status_code == 403


def test_a_token_is_needed_as_a_header_or_once_in_the_address(store):
    client = TestClient(create_app(store, token="open-sesame"), "http://inbox.example")
    for path in ("/", "/api/threads", "/openapi.json", "/?token=wröng", "/?token="):
        assert client.get(path).status_code == 401
    for given, status in (("open-sesame", 200), ("wrong", 401)):
        headers = {"Authorization": f"Bearer {given}"}
        assert client.get("/api/threads", headers=headers).status_code == status
    assert client.get("/overview?token=open-sesame").url == "http://inbox.example/overview"
    assert client.get("/api/threads").status_code == 200
    foreign = {"Origin": "http://other.example"}
    assert client.post("/api/messages", json=CHAT, headers=foreign).status_code == 403


def test_a_wrong_token_says_so_and_the_docs_say_how_to_send_one(store):
    client = TestClient(create_app(store, token="open-sesame"), HOME)
    assert "needs its token" in client.get("/api/threads").text
    assert "wrong" in client.get("/api/threads", headers={"Authorization": "Bearer no"}).text
    assert "Bearer $UNBRAID_TOKEN" in client.get("/docs?token=open-sesame").text
    assert client.get("/?token=stale").url == f"{HOME}/"
    api = client.get("/openapi.json").json()
    assert api["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    assert api["paths"]["/api/threads"]["get"]["security"] == [{"token": []}]


def test_chat_stays_text_on_every_page(client):
    hostile = "</textarea></title><img src=x onerror=alert(1)>\"' onload={{7*7}} a/b?&"
    message = dict.fromkeys(("id", "author", "channel"), hostile)
    message |= {"text": f"why {hostile}?", "url": "javascript:alert(1)"}
    client.post("/api/messages", json=[message])
    query = {"channel": hostile, "id": hostile, "q": "onerror"}
    client.post("/api/team/note", json={"id": hostile, "text": hostile, "who": hostile[:60]})
    for path in ("/", "/conversation", "/braid", "/search", "/overview", "/ask", "/activity"):
        response = client.get(path, params=query)
        assert response.status_code == 200, response.text
        assert "&lt;img src=x" in response.text
        attributes = [pair for _, each in Page(response.text).elements for pair in each.items()]
        assert not [name for name, _ in attributes if name.startswith("on")]
        assert "javascript:" not in response.text
        assert "script-src 'self';" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize("q", ['"', "wifi OR", "NEAR(a b", "*", "text:wifi", "(\\", "\0", ""])
def test_search_takes_any_text(client, q):
    assert client.get("/search", params={"q": q}).status_code == 200


def test_search_marks_what_it_found(client):
    assert (
        "<mark>restore</mark> a <mark>backup</mark>" in client.get("/search?q=backups+restore").text
    )


def test_pages_work_on_an_empty_store_and_name_no_other_host(store):
    client = TestClient(create_app(store), HOME)
    for path in ("/", "/braid", "/search", "/overview", "/docs", "/ask", "/faq", "/activity"):
        response = client.get(path)
        assert response.status_code == 200
        assert not re.search(r'(src|href|action)="[^"]*//', response.text)
    assert client.get("/conversation?channel=&id=1").status_code == 404
    assert "/api/messages" in client.get("/docs").text


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(client, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("app.js")[0] == "text/plain"
    for path in "/static/app.js", "/static/shared/braid.js":
        assert client.get(path).headers["content-type"].startswith("text/javascript")


def test_lapsed_questions_have_a_tab_of_their_own_and_an_unknown_channel_says_so(client):
    later = {"id": "9", "author": "cy", "text": "good morning", "time": "2026-04-05T09:00:00Z"}
    client.post("/api/messages", json=[later | {"channel": "fun"}])
    assert "1 older question" in client.get("/").text
    assert "restore a backup" in client.get("/?state=lapsed").text
    assert [row["thread"] for row in client.get("/api/threads?only=lapsed").json()] == ["2"]
    for path in "/", "/braid", "/search", "/overview", "/ask", "/faq", "/activity":
        response = client.get(path, params={"channel": "hepl"})
        assert (response.status_code, "There is no channel" in response.text) == (404, True)


def test_closing_chatter_does_not_change_the_share_of_unanswered(client):
    client.post("/api/messages", json=[{"id": "9", "channel": "fun", "text": "good morning all"}])
    before = client.get("/api/overview").json()
    correct(client, "done", id="9")
    after = client.get("/api/overview").json()
    assert (after["share_unanswered"], after["days"]) == (0.5, before["days"])


def test_a_team_works_through_the_api(client):
    def team(path, **body):
        return client.post(f"/api/team/{path}", json={"id": "2"} | body)

    assert team("claim", who="Kim").json()["what"] == "claimed"
    assert team("claim", who="Lee").status_code == 409
    assert [row["thread"] for row in client.get("/api/threads?assignee=Kim").json()] == ["2"]
    assert team("snooze", until="2001-01-01T00:00:00Z").status_code == 422
    until = f"{dt.date.today().year + 2}-01-01T00:00:00Z"
    snooze = team("snooze", until=until, who="Kim").json()["action"]
    team("note", text="ask ops", who="Lee")
    team("draft", text="use the nightly one", who="Kim")
    found = client.get("/api/threads/2").json()
    assert (found["assignee"], found["snoozed_until"]) == ("Kim", until)
    assert [(note["who"], note["text"]) for note in found["notes"]] == [("Lee", "ask ops")]
    assert client.get("/api/team/draft?id=2&who=Kim").json()["text"] == "use the nightly one"
    assert "ask ops" not in client.get("/api/export").text
    assert client.get("/api/threads?only=due").json() == []
    undo = client.post("/api/corrections/undo", json={"action": snooze, "who": "Lee"})
    assert "done by Kim" in undo.json()["detail"]
    correct(client, "undo", who="Kim")
    correct(client, "done-many", conversations=[{"id": "1"}, {"id": "2"}], who="Lee")
    history = [
        (a["who"], a["kind"], a["undone"]) for a in client.get("/api/team/history?id=2").json()
    ]
    assert history[:3] == [("Lee", "done", False), ("Lee", "note", False), ("Kim", "snooze", True)]


def test_ask_gives_the_rows_of_the_command(client, store):
    question = "my wifi dies after suspend, why?"
    found = client.get("/api/ask", params={"q": question}).json()
    assert [row["answer_text"] for row in found] == ["turn off wifi power saving"]
    assert found == rows(run("ask", store.path, question, "--to", "jsonl"))
    assert client.get("/api/ask", params={"q": question, "channel": "other"}).json() == []


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("what does >>= do?", ">>=", "&gt;&gt;="),
        ("c or C#?", "C#", "C#"),
        ("設定はnginxです", "ｎｇｉｎｘ", "nginx"),
    ],
)
def test_search_marks_symbols_and_words_in_any_script(client, text, query, marked):
    client.post("/api/messages", json=[{"text": text}])
    assert re.findall("<mark>(.*?)</mark>", client.get("/search", params={"q": query}).text) == [
        marked
    ]


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "photo.png: is a picture"),
        ("cut.zip", b"PK\3\4\x14\0\0\0\x08\0", "cut.zip: the archive is damaged"),
        ("a.csv", b"Wer,Inhalt1\nana,hi\n", 'Add "columns"'),
        ("a.txt", b"03/04/2026, 21:05 - Ana: hi\n", 'Add "date_order"'),
        ("a.txt", b"Dear diary\n", 'Add "format"'),
        ("a.txt", b"13/04/2026, 21:05 - Ana: hi\n04/14/2026, 21:05 - Bo: hi\n", "a.txt"),
        ("a.csv", b"time,text\n2026-03-05 09:00,hi\nsoon,ho\n", "soon"),
        ("..", b"hi", "not the name of a file"),
    ],
)
def test_a_refused_import_names_its_cause_and_no_option_or_folder(client, name, body, cause):
    detail = client.post("/api/imports", params={"name": name}, content=body).json()["detail"]
    assert cause in detail
    assert not re.search("--|unbraid-", detail)


@pytest.mark.parametrize(
    "body", ['[["../a.log", 1]]\nx', '[["/a.log", 1]]\nx', '[["a.log", 9]]\nx', "[]\n", "x"]
)
def test_a_folder_with_a_wrong_listing_is_refused(client, body):
    assert client.post("/api/imports/folder", content=body).status_code == 422


def test_a_messages_links_and_code_are_set_apart_and_stay_text(client):
    text = 'see https://example.org/a?b=1&c="x"><i>, or:\n```sh\nls <dir>\n```\njavascript:alert(1)'
    liked = {"reactions": [{"emoji": "👍", "count": 3}]}
    client.post("/api/messages", json=[{"id": "9", "channel": "fun", "text": text} | liked])
    html = client.get("/conversation?channel=fun&id=9").text
    links = [each["href"] for _, each in Page(html).elements if each.get("target")]
    assert links == ["https://example.org/a?b=1&c="]
    assert "&lt;i&gt;, or:\n<code>ls &lt;dir&gt;</code>javascript:alert(1)" in html
    assert "👍 3" in Page(html).text


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_during_an_upload_says_so_without_a_traceback(tmp_path):
    command = [*COMMAND, "serve", "--db", tmp_path / "chat.db", "--port", 0, "--no-token"]
    with started(command, stderr=subprocess.PIPE, text=True) as server:
        port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
        with socket.create_connection(("127.0.0.1", port)) as upload:
            head = "Host: 127.0.0.1\r\nContent-Length: 999\r\nExpect: 100-continue"
            upload.sendall(f"POST /api/imports?name=a.log HTTP/1.1\r\n{head}\r\n\r\n".encode())
            assert b"100 Continue" in upload.recv(100)
            server.send_signal(signal.SIGINT)
            answer = upload.makefile().read()
        assert "Traceback" not in server.stderr.read()
    assert " 503 " in answer
    assert "The server was stopped" in answer
