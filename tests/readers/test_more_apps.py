"""Teams, Google Chat, Messenger, Mattermost, Zoom, Telegram's pages and Discord's text."""

import datetime as dt
import json

import pytest

import unbraid
from sample_exports import save
from unbraid.chat import Reaction


def test_teams_nests_replies_and_keeps_nothing_of_a_deleted_message(read):
    def post(id, content, **fields):
        body = {"contentType": "html", "content": content}
        sender = {"user": {"id": "u1", "displayName": "ana"}}
        time = f"2024-03-05T10:0{id}:00Z"
        return {"id": id, "createdDateTime": time, "from": sender, "body": body} | fields

    mention = '<p><at id="0">Bo</at>&nbsp;<at id="1">Ek</at> <emoji id="a" alt="🙂"></emoji></p>'
    file = {"contentType": "reference", "name": "a.pdf"}
    replies = [
        post("3", "hunter2", deletedDateTime="2024-03-05T11:00:00Z"),
        post("2", '<attachment id="a"></attachment>', attachments=[file]),
    ]
    first = post("1", mention, subject="Kiln", mentions=[{"mentioned": "bo"}] * 2, replies=replies)
    messages = read({"value": [first | {"channelIdentity": {"channelId": "19:a"}}]})
    assert [(m.text, m.reply_to, m.channel_info.id) for m in messages] == [
        ("Kiln\n@Bo Ek 🙂", None, "19:a"),
        ("[a.pdf]", "1", "19:a"),
        ("", "1", "19:a"),
    ]


@pytest.mark.parametrize(
    "date",
    [
        "Tuesday, March 5, 2024 at 2:00:00\u202fPM UTC",
        "Tuesday, 5 March 2024 at 14:00:00 UTC",
        "2024. március 5., kedd 14:00:00 UTC",
        "2024年3月5日星期二 UTC 14:00:00",
        "2024年3月5日星期二 UTC下午2:00:00",
        "2024年3月5日火曜日 14時00分00秒 UTC",
        "2024년 3월 5일 화요일 오후 2시 0분 0초 UTC",
        "martes, 5 de marzo de 2024, 14:00:00 UTC",
        "Dienstag, 5. März 2024 um 14:00:00 UTC",
        "вторник, 5 марта 2024 г. в 14:00:00 UTC",
        "tiistai 5. maaliskuuta 2024 klo 14.00.00 UTC",
        "lúc 14:00:00 UTC Thứ Ba, 5 tháng 3, 2024",
    ],
)
def test_google_chats_dates_are_read_in_the_accounts_language(read, date):
    [message] = read({"messages": [{"creator": {"name": "ana"}, "created_date": date}]})
    assert message.time == dt.datetime(2024, 3, 5, 14, tzinfo=dt.UTC)


def test_google_chat_links_threads_and_quotes_and_names_a_direct_chat(tmp_path):
    said = {"creator": {"name": "ana"}, "created_date": "5 March 2024 at 14:00:00 UTC"}
    records = [
        said | {"message_id": "0", "topic_id": "a", "text": "why?"},
        said | {"message_id": "1", "topic_id": "a", "text": "so"},
        said
        | {"message_id": "2", "topic_id": "b", "quoted_message_metadata": said | {"text": "so"}},
    ]
    save(tmp_path / "DM x1/messages.json", {"messages": records})
    save(tmp_path / "DM x1/group_info.json", {"members": [{"name": "ana"}, {"name": "bo"}]})
    messages = list(unbraid.read(tmp_path))
    assert [m.reply_to for m in messages] == [None, "0", "1"]
    assert (messages[0].channel, messages[0].channel_info.visibility) == ("ana, bo", "private")


def test_messengers_encrypted_chats_have_another_shape(read):
    said = {"senderName": "Zoë", "timestamp": 1709632800000}
    records = [said | {"text": "où?"}, said | {"text": "oops", "isUnsent": True}]
    messages = read({"participants": ["Zoë"], "threadName": "Choir", "messages": records})
    assert [(m.channel, m.author, m.text) for m in messages] == [
        ("Choir", "Zoë", "où?"),
        ("Choir", "Zoë", ""),
    ]


def test_mattermost_has_threads_events_and_private_places(read):
    def post(at, message, **fields):
        return {"user": "ana", "create_at": 1709632800000 + at, "message": message} | fields

    here = {"team": "kiln", "channel": "staff"}
    lines = {
        "version": 1,
        "channel": {"team": "kiln", "name": "staff", "type": "P"},
        "post": post(0, "why?", **here, replies=[post(2, "so"), post(1, "", type="system_join")]),
        "direct_post": post(3, "psst", channel_members=["bo", "ana"]),
    }
    messages = read("".join(json.dumps({"type": k, k: v}) + "\n" for k, v in lines.items()))
    assert [(m.channel, m.text, m.system) for m in messages] == [
        ("staff", "why?", False),
        ("staff", "", True),
        ("staff", "so", False),
        ("ana, bo", "psst", False),
    ]
    assert messages[2].reply_to == messages[0].id
    assert {m.channel_info.visibility for m in messages} == {"private"}


@pytest.mark.parametrize(
    "layout",
    [
        "10:00:0{}\t From {} : {}\n",
        "10:00:0{}\t From  {}  to  Everyone : {}\n",
        "10:00:0{} From {} To Everyone: \n\t{}\n",
        "2024-03-05 10:00:0{} Von {} an Alle:\n\t{}\n\t\n",
        "00:00:0{}\t{}:\t{}\n",
    ],
)
def test_zoom_replies_and_reactions_find_their_target_in_each_layout(read, layout):
    said = [
        ("ana [she/her]", 'is "kiln" : the word for it?'),
        ("bo", 'Replying to "is "kiln" : the word..."\n\t\n\tyes'),
        ("cy", 'Reacted to "yes" with 👍'),
    ]
    messages = read("".join(layout.format(n, *line) for n, line in enumerate(said)))
    assert [(m.author, m.text, m.reply_to, m.system) for m in messages] == [
        (*said[0], None, False),
        ("bo", "yes", messages[0].id, False),
        (*said[2], None, True),
    ]
    assert messages[1].reactions == (Reaction("👍", 1, ("cy",)),)


def test_zooms_private_messages_are_a_private_channel(read):
    messages = read(
        "10:00:00 From ana to Everyone:\n\thi\n\tbo:👍\n"
        "10:00:01 From ana to bo(Direct Message):\n\tpsst\n10:00:02 From bo to ana:\n\tyes?\n"
    )
    assert [(m.channel, m.text, m.channel_info.visibility) for m in messages] == [
        ("chat", "hi", "unknown"),
        ("chat (ana, bo)", "psst", "private"),
        ("chat (ana, bo)", "yes?", "private"),
    ]


def test_telegrams_pages_are_one_chat_and_a_forward_is_its_senders(tmp_path):
    def page(name, id, body):
        save(
            tmp_path / name,
            '<!DOCTYPE html><div class="text bold">Shed</div><div class="history">'
            f'<div class="message default clearfix" id="message{id}">'
            f'<div class="pull_right date details" title="05.03.2024 10:{id}:00"></div>'
            f'<div class="from_name">ana <span class="details">via @gif</span></div>{body}</html>',
        )

    forward = '<div class="forwarded body"><div class="from_name">bo</div>'
    reply = '<div class="reply_to details">In reply to <a href="messages2.html#go_to_message11">'
    page("messages.html", 10, f'{forward}<div class="text">a<br><br>b &amp; c</div>')
    page("messages2.html", 11, '<a class="photo_wrap"><img class="photo"></a>')
    page("messages10.html", 12, f'{reply}this</a></div><div class="text">d</div>')
    assert [(m.channel, m.id, m.author, m.text, m.reply_to) for m in unbraid.read(tmp_path)] == [
        ("Shed", "10", "ana", "a\n\nb & c", None),
        ("Shed", "11", "ana", "[photo]", None),
        ("Shed", "12", "ana", "d", "11"),
    ]


def test_discords_text_of_2019(read):
    frame = "=" * 62
    messages = read(
        f"{frame}\nGuild: Kiln\nChannel: help\nMessages: 2\n{frame}\n\n"
        "[12-Jul-19 06:10 PM] ana#1234\n[12-Jul-19 06:00 PM] bo: pasted\n\n"
        "{Reactions}\n👍 (2) 🎉\n\n"
        "[12-Jul-19 06:11 PM] bo#0001 (pinned)\n\n{Attachments}\nhttps://a.example/a%20b.png?x=1\n"
    )
    assert [(m.author, m.text, f"{m.time}") for m in messages] == [
        ("ana", "[12-Jul-19 06:00 PM] bo: pasted", "2019-07-12 18:10:00"),
        ("bo", "[a b.png]", "2019-07-12 18:11:00"),
    ]
    assert messages[0].reactions == (Reaction("👍", 2), Reaction("🎉", 1))


@pytest.mark.parametrize("reader", ["Allen", "Alla Petrova", "Alla(Direct Message)", "Всеволод"])
def test_a_zoom_name_that_starts_like_everyone_is_still_one_person(read, reader):
    [message] = read(f"10:00:01 From ana to {reader}:\n\tpsst\n")
    assert message.channel_info.visibility == "private"
