"""The JSON exports of chat apps."""

import json
import zipfile

import pytest

import unbraid
from sample_exports import save

USERS = [
    {"id": "U1", "name": "a.1987", "profile": {"display_name": "", "real_name": "ana"}},
    {"id": "W2", "name": "b", "profile": {"display_name": "bo"}},
    {"id": "U3", "name": "bell", "is_bot": True},
]


@pytest.fixture
def slack(tmp_path):
    def read(*records):
        save(tmp_path / "users.json", USERS)
        save(tmp_path / "channels.json", [{"id": "C1", "name": "help"}, {"id": "C2", "name": "x"}])
        for day, record in enumerate(records, 1):
            whole = {"type": "message", "user": "U1", "ts": f"170963280{day}.000100"} | record
            save(tmp_path / "help" / f"2024-03-0{day}.json", [whole])
        return list(unbraid.read(tmp_path))

    return read


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"text": "<@U1> <@W2|old> <@U9> <#C1> <!here>"}, "@ana @bo @U9 #help @here"),
        ({"text": "<!subteam^S1|@ops> <!date^1^{date}|5 March>"}, "@ops 5 March"),
        ({"text": "<https://a.example?b&amp;c> <mailto:a@b|mail>"}, "https://a.example?b&c mail"),
        ({"text": "&lt;@U1&gt; &amp;lt;"}, "<@U1> &lt;"),
        ({"text": "<https://a.example/b|the guide>"}, "the guide (https://a.example/b)"),
        ({"text": "<http://a.example|a.example>"}, "a.example"),
        ({"text": "see", "files": [{"name": "a.png"}]}, "see\n[a.png]"),
        ({"text": "see", "attachments": [{"is_share": True, "text": "old"}]}, "see\nold"),
        ({"text": "see", "attachments": [{"from_url": "u", "text": "preview"}]}, "see"),
        ({"text": "Alert", "blocks": [{"text": {"text": "disk full"}}]}, "Alert\ndisk full"),
        ({"text": "*hi*", "blocks": [{"type": "rich_text", "text": "hi!"}]}, "*hi*"),
        ({"subtype": "tombstone", "text": "This message was deleted."}, ""),
        ({"files": [{"name": "a.png"}, {"mode": "hidden_by_limit"}]}, "[a.png]\n[file]"),
        ({"attachments": [{"fallback": "disk", "title": "disk", "text": "full"}]}, "disk\nfull"),
        ({"blocks": [{"type": "section", "text": {"text": "hi <@W2>"}}]}, "hi @bo"),
    ],
)
def test_slack_text_is_what_a_reader_saw(slack, record, text):
    assert slack(record)[0].text == text


def test_slack_authors_bots_and_events(slack):
    messages = slack(
        {"user": "U9", "user_profile": {"display_name": "guest"}},
        {"user": None, "subtype": "bot_message", "bot_id": "B1", "username": "ci"},
        {"user": "U3"},
        {"user": "W2", "bot_id": "B1", "subtype": "me_message"},
        {"user": "U8", "subtype": "channel_join"},
    )
    assert [(m.author, m.bot, m.system) for m in messages] == [
        ("guest", False, False),
        ("ci", True, False),
        ("bell", True, False),
        ("bo", False, False),
        ("U8", False, True),
    ]


def test_a_slack_thread_crosses_days(slack):
    root = "1709632801.000100"
    messages = slack({"thread_ts": root}, {"thread_ts": root, "root": {"ts": root, "text": "copy"}})
    assert [(m.id, m.reply_to) for m in messages] == [(root, None), ("1709632802.000100", root)]
    assert messages[0].url == "https://slack.com/archives/C1/p1709632801000100"


def test_a_rezipped_slack_export_with_unflagged_names(tmp_path, caplog):
    day = json.dumps([{"type": "message", "user": "U1", "ts": "1709632800.000100", "text": "hi"}])
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("top/users.json", json.dumps(USERS))
        archive.writestr("top/channels.json", json.dumps([{"id": "C1", "name": "質問"}]))
        archive.writestr("top/dms.json", json.dumps([{"id": "D1", "members": ["U1", "W2"]}]))
        archive.writestr("top/canvases.json", '[{"text": "not chat"}]')
        archive.writestr("__MACOSX/top/._users.json", b"\0\5\x16\7")
        for folder in "D1", "SIXSIX":
            archive.writestr(f"top/{folder}/2024-03-05.json", day)
    packed = (tmp_path / "export.zip").read_bytes().replace(b"SIXSIX", "質問".encode())
    messages = unbraid.read(save(tmp_path / "export.zip", packed))
    assert [(m.channel, m.author) for m in messages] == [("ana, bo", "ana"), ("質問", "ana")]
    assert not caplog.text


def discord(*records, server="1", kind="GuildTextChat"):
    author = {"name": "ana_44", "nickname": "ana"}
    common = {"type": "Default", "timestamp": "2024-03-05T02:00:00-08:00", "author": author}
    return {
        "guild": {"id": server, "name": f"server{server}"},
        "channel": {"id": "2", "name": "help", "type": kind},
        "messages": [common | {"id": str(n)} | record for n, record in enumerate(records)],
    }


def test_only_some_discord_references_are_replies(read):
    link = {"messageId": "0", "channelId": "2"}
    messages = read(
        discord(
            {"content": "<@!7> <:kiln:9>", "mentions": [{"id": "7", "name": "bo"}]},
            {"type": "Reply", "reference": link, "attachments": [{"fileName": "a.png"}]},
            {"type": "ChannelPinnedMessage", "reference": link, "content": "Pinned."},
            {"reference": link | {"type": "Forward"}, "forwardedMessage": {"content": "old"}},
            {"reference": link | {"channelId": "8"}, "content": "news"},
            {"type": "20", "embeds": [{"title": "Kiln", "description": "cool"}]},
        )
    )
    assert [(m.text, m.reply_to, m.system) for m in messages] == [
        ("@bo :kiln:", None, False),
        ("[a.png]", "0", False),
        ("Pinned.", None, True),
        ("old", None, False),
        ("news", None, False),
        ("Kiln\ncool", None, False),
    ]
    assert (messages[0].author, messages[0].time.hour) == ("ana", 10)
    assert messages[0].url == "https://discord.com/channels/1/2/0"


def test_channels_of_one_name_on_two_servers_stay_apart(tmp_path):
    for server in "12":
        save(tmp_path / f"{server}.json", discord({"content": "hi"}, server=server))
    assert [m.channel for m in unbraid.read(tmp_path)] == ["server1/help", "server2/help"]


def test_discords_csv_has_no_ids_and_names_its_channel_in_the_file_name(read):
    table = "AuthorID,Author,Date,Content,Attachments,Reactions\n7,ana,03/15/2024 9:19 PM,,a.png,\n"
    [m] = read(table, "Kiln - Support - help [900000000000000010].csv")
    assert (m.id, m.channel, m.author, m.text, m.time.hour) == ("0", "help", "ana", "a.png", 21)


@pytest.mark.slow
@pytest.mark.parametrize("indent", [None, 2])
def test_a_large_document_gives_the_same_messages_in_blocks(read, indent):
    # The attachments start like messages, and the text holds what stands between two of them.
    tricky = {"content": '}, {"id": ' * 200, "attachments": [{"type": "a"}, {"type": "b"}] * 5}
    text = json.dumps(discord(*[tricky] * 2000) | {"messageCount": 2000}, indent=indent)
    assert len(text) > 4 << 20
    assert [(m.id, m.text) for m in read(text)] == [
        (str(n), tricky["content"]) for n in range(2000)
    ]
    line = text[:-9000].count("\n") + 1
    with pytest.raises(unbraid.UnbraidError, match=f"line {line},.*cut short"):
        read(text[:-9000])


def telegram(*records, id=5):
    common = {"type": "message", "date": "2024-03-05T13:00:00", "from": "ana", "text": "hi"}
    messages = [common | {"id": n} | record for n, record in enumerate(records, 1)]
    return {"name": "Shed", "type": "private_supergroup", "id": id, "messages": messages}


def test_telegram_text_authors_and_times(read):
    messages = read(
        telegram(
            {"text": ["my ", {"type": "bold", "text": "rear"}], "forwarded_from": "bo"},
            {"from": None, "from_id": "user9", "text": "", "photo": "a.jpg"},
            {"type": "service", "actor": "bo", "action": "pin_message", "text": ""},
        )
    )
    assert [(m.author, m.text, m.system) for m in messages] == [
        ("ana", "my rear", False),
        ("user9", "[photo]", False),
        ("bo", "pin message", True),
    ]
    assert messages[0].time.isoformat() == "2024-03-05T13:00:00"
    [message] = read(telegram({"date_unixtime": "1709632800"}))
    assert message.time.isoformat() == "2024-03-05T10:00:00+00:00"


def test_a_telegram_forum_topic_is_a_section_and_not_a_reply(read):
    chat = telegram(
        {"type": "service", "action": "topic_created", "title": "Repairs"},
        {"reply_to_message_id": 1},
        {"reply_to_message_id": 2},
        {"reply_to_message_id": 2, "reply_to_peer_id": "channel77"},
    )
    chat["messages"].append({"id": 5, "type": "unsupported"})
    assert [(m.section, m.reply_to) for m in read(chat)] == [
        *[("Repairs", None)] * 2,
        ("Repairs", "2"),
        *[(None, None)] * 2,
    ]


@pytest.mark.parametrize(("people", "section"), [(3, "topic 7"), (25, None)])
def test_many_links_to_an_older_message_are_a_topic_unless_it_was_only_popular(
    read, people, section
):
    posts = ({"id": 100 + n, "reply_to_message_id": 7, "from": f"p{n % people}"} for n in range(25))
    assert {m.section for m in read(telegram(*posts))} == {section}


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_large_telegram_account_is_read_a_part_at_a_time(read, ending):
    said = [{"text": ["é" * 500, {"type": "bold", "text": '\x1b "messages": ['}]}] * 2500
    chats = [
        telegram(*said),
        telegram(id=6) | {"name": "Empty"},
        telegram(*said, id=7) | {"name": "B"},
    ]
    text = json.dumps(
        {"about": "a", "chats": {"about": "b", "list": chats}}, indent=1, ensure_ascii=False
    )
    text = text.replace("\\u001b", "\\x1B").replace("\n", ending)
    messages = read(text)
    assert [m.channel for m in messages] == ["Shed"] * 2500 + ["B"] * 2500
    assert {m.text for m in messages} == {"é" * 500 + '\x1b "messages": ['}
    for cut in 9000, 8:
        with pytest.raises(unbraid.UnbraidError, match="cut short"):
            read(text[:-cut])


@pytest.mark.parametrize("step", [1, -1, 7])
def test_messages_that_wait_on_disk_come_out_in_order(read, monkeypatch, step):
    monkeypatch.setattr("unbraid.readers.spool._MESSAGES_IN_MEMORY", 100)
    monkeypatch.setattr("unbraid.readers.app_json._MESSAGES_IN_A_BATCH", 100)
    numbers = [n * step % 601 for n in range(601)]
    records = [zulip("é", id=n, timestamp=1709632800 + n, sender_id=n) for n in numbers]
    assert [(m.id, m.who) for m in read(records)] == [(str(n), str(n)) for n in range(601)]


def test_zulips_general_chat_is_not_one_conversation(read):
    [message] = read([zulip("hi", display_recipient="help", subject="general chat")])
    assert message.topic is None


def test_one_page_of_an_answer_is_reported_unless_the_last_is_there_too(tmp_path, caplog):
    def page(number, more):
        record = {"type": "message", "user": "U1", "ts": f"170963280{number}.000100"}
        return save(tmp_path / f"{number}.json", {"messages": [record], "has_more": more})

    assert len(list(unbraid.read([page(1, True), page(2, False)]))) == 2
    assert not caplog.text
    list(unbraid.read(page(1, True)))
    assert "1.json: is one page" in caplog.text


def test_an_enterprise_grid_export_is_read_without_a_warning(tmp_path, caplog):
    day = [{"type": "message", "user": "W2", "ts": "1709632800.000100", "text": "hi"}]
    files = {
        "org_users.json": USERS,
        "groups.json": [],
        "dms.json": [{"id": "D1", "members": ["U1", "W2"]}],
        "D1/2024-03-05.json": day,
        "teams/a/users.json": [],
        "teams/a/channels.json": [{"id": "C1", "name": "help"}],
        "teams/a/help/2024-03-05.json": [day[0] | {"text": "hello"}],
        "teams/a/help/canvas_in_the_conversation.json": [{"id": "F1"}],
    }
    for name, content in files.items():
        save(tmp_path / name, content)
    messages = unbraid.read(tmp_path)
    assert [(m.channel, m.author) for m in messages] == [("ana, bo", "bo"), ("help", "bo")]
    assert not caplog.text


def test_a_telegram_account_has_a_channel_for_each_chat(read):
    chats = {"list": [telegram({}), {"type": "saved_messages", "id": 1}]}
    messages = read({"chats": chats, "left_chats": {"list": [telegram({}, id=6)]}})
    assert [(m.channel, m.id) for m in messages] == [("Shed", "1"), ("Shed (2)", "1")]


def matrix(*events):
    common = {"type": "m.room.message", "sender": "@a:x.org", "room_id": "!r:x.org"}
    return {
        "room_name": "Help",
        "messages": [
            common | {"event_id": f"${n}", "origin_server_ts": 1709632800000 + n} | event
            for n, event in enumerate(events)
        ],
    }


def related(body, **relation):
    return {"content": {"body": body, "m.new_content": {"body": body}, "m.relates_to": relation}}


def test_matrix_replies_threads_and_names(read):
    to = {"m.in_reply_to": {"event_id": "$2"}}
    messages = read(
        matrix(
            {"type": "m.room.member", "state_key": "@a:x.org", "content": {"displayname": "ana"}},
            {"content": {"body": "> <@b:x.org> typed\n\nquote"}, "sender": "@b:x.org"},
            {"content": {"body": "ask @a:x.org."}},
            related("> <@a:x.org> ask\n> more\n\n> own\nyes", **to),
            related("in", rel_type="m.thread", event_id="$1", is_falling_back=True, **to),
            related("too", rel_type="m.thread", event_id="$1", is_falling_back=False, **to),
        )
    )
    assert messages[0].system
    assert [(m.author, m.text, m.reply_to) for m in messages[1:]] == [
        ("@b:x.org", "> <@b:x.org> typed\n\nquote", None),
        ("ana", "ask @ana.", None),
        ("ana", "> own\nyes", "$2"),
        ("ana", "in", "$1"),
        ("ana", "too", "$2"),
    ]


def test_a_matrix_edit_by_its_author_replaces_the_text_and_has_no_row(read):
    messages = read(
        matrix(
            {"content": {"body": "tuesday"}},
            related("thursday", rel_type="m.replace", event_id="$0"),
            related("forged", rel_type="m.replace", event_id="$0") | {"sender": "@b:x.org"},
            {"content": {"body": "a"}, "unsigned": {"m.relations": {"m.replace": related("b")}}},
            {"content": {}},
        )
    )
    assert [m.text for m in messages] == ["thursday", "forged", "b", ""]


def zulip(content, **fields):
    return {
        "id": 9,
        "sender_full_name": "ana",
        "timestamp": 1709632800,
        "content": content,
    } | fields


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>a &lt;b&gt; &amp;amp;</p>", "a <b> &amp;"),
        ('<p><span class="user-mention">@bo</span> <em>a</em> b<br>\nc</p>', "@bo a b\nc"),
        ("<p>a</p>\n<ul>\n<li>b</li>\n<li>c</li>\n</ul>", "a\nb\nc"),
        (
            "<div><pre><span></span><code>if a:\n\n  <span>b</span>\n</code></pre></div>",
            "if a:\n\n  b",
        ),
        ('<p><span class="emoji emoji-1f44d" title="+1">:+1:</span> ok</p>', "👍 ok"),
        ('<p><a href="u">u</a></p>\n<div class="message_embed"><div>preview</div></div>', "u"),
        ("<blockquote>\n<p>a<br>\nb</p>\n</blockquote>\n<p>c</p>", "> a\n> b\nc"),
    ],
)
def test_zulip_html_becomes_the_text_on_the_page(read, html, text):
    assert read([zulip(html)])[0].text == text


def test_zulip_topics_and_quoted_replies(read):
    place = {"display_recipient": "help", "subject": "CSS"}
    markdown = place | {"content_type": "text/x-markdown", "subject": "css"}
    link = "https://z.example/#narrow/stream/7-help/topic/CSS/near/5"
    records = [
        zulip(f'<p>bo <a href="{link}">said</a>:</p>\n<blockquote><p>a</p></blockquote>', **place),
        zulip(f"@_**bo|8** [said]({link}):\n```quote\n<div>\n```", id=10, **markdown),
        zulip(f'<p>see <a href="{link}">this</a></p>', id=11, **place),
        zulip("", id=12, subject="", display_recipient=[{"full_name": n} for n in ("bo", "ana")]),
    ]
    messages = read({"result": "success", "messages": records})
    assert [(m.channel, m.topic, m.reply_to) for m in messages] == [
        *[("help", "CSS", "5")] * 2,
        ("help", "CSS", None),
        ("ana, bo", None, None),
    ]
    assert messages[1].text == "@bo said:\n```quote\n<div>\n```"


def test_the_topic_files_of_a_zulip_archive_interleave(tmp_path):
    save(
        tmp_path / "7-help/.E2.9C.94.20wifi.json",
        [zulip("a", id=1), zulip("c", id=3, timestamp=2e9)],
    )
    save(tmp_path / "7-help/v1.2E2.json", [zulip("b", id=2, timestamp=1709632900)])
    assert [(m.channel, m.topic, m.text) for m in unbraid.read(tmp_path)] == [
        ("help", "✔ wifi", "a"),
        ("help", "v1.2", "b"),
        ("help", "✔ wifi", "c"),
    ]


def test_each_movie_dialogue_is_a_labelled_channel(read):
    line = {"speaker": "ana", "utterance": "Go.", "label": 0}
    messages = read([[line, line | {"label": 1}], [line]], "test.json")
    assert [(m.channel, m.id, m.label) for m in messages] == [
        ("test/0", "0", "0"),
        ("test/0", "1", "1"),
        ("test/1", "0", "0"),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_matrix_edits_deletions_and_reactions_reach_a_message_in_another_file(tmp_path, order):
    events = matrix(
        {"content": {"body": "tuesday"}},
        {"content": {"body": "my password"}},
        related("thursday", rel_type="m.replace", event_id="$0"),
        related("forged", rel_type="m.replace", event_id="$0") | {"sender": "@b:x.org"},
        related("fine", **{"m.in_reply_to": {"event_id": "$2"}}),
        {"type": "m.room.redaction", "redacts": "$1"},
        related("", rel_type="m.annotation", event_id="$0", key="👍") | {"type": "m.reaction"},
    )["messages"]
    parts = [
        save(tmp_path / f"{name}.json", {"room_name": "Help", "messages": part})
        for name, part in (("early", events[:2]), ("late", events[2:]))
    ]
    messages = [m for m in unbraid.read(parts[::order]) if not m.system]
    assert [(m.text, m.reply_to) for m in messages] == [
        ("thursday", None),
        ("", None),
        ("forged", None),
        ("fine", "$0"),
    ]
    assert [reaction.emoji for reaction in messages[0].reactions] == ["👍"]


def test_a_slack_edit_or_deletion_reaches_a_message_of_an_earlier_day(tmp_path):
    said = [
        {"type": "message", "user": "U1", "ts": f"1709632800.00000{n}", "text": text}
        for n, text in enumerate(["tuesday", "my password"])
    ]
    changes = [
        {"ts": "1709719200.000000", "subtype": "message_changed", "text": "thursday"},
        {"ts": "1709719201.000000", "subtype": "message_deleted"},
    ]
    save(tmp_path / "help" / "2024-03-05.json", said)
    later = [change | {"original": old} for change, old in zip(changes, said, strict=True)]
    save(tmp_path / "help" / "2024-03-06.json", later)
    assert [m.text for m in unbraid.read(tmp_path) if not m.system] == ["thursday", ""]
