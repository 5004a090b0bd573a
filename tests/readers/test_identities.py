"""What readers say of people, channels, edits and reactions."""

import json
import zipfile

import pytest

import unbraid
from sample_exports import WRITERS, save
from unbraid.chat import Message, Person, Reaction
from unbraid.readers.times import parse_time

TIME = "2024-03-15T10:00:00+00:00"
NUMBERED = ("ubuntu", "znc", "irssi", "weechat", "hexchat", "supybot", "whatsapp")
NUMBERED += ("messenger", "discord-txt", "zoom")


@pytest.mark.parametrize("format", WRITERS)
def test_the_messages_of_a_channel_share_what_is_known_of_it(tmp_path, format):
    chat = [Message("hi", "ana", parse_time(TIME), id) for id in "12"]
    one, other = unbraid.read(WRITERS[format](tmp_path, chat))
    assert one.channel_info is other.channel_info
    assert one.person is other.person
    assert one.channel_info.name == one.channel
    assert one.numbered == format.startswith(NUMBERED)


@pytest.mark.parametrize("given", ["", "help", "help/2024-03-15.json"])
@pytest.mark.parametrize(("listing", "visibility"), [("channels", "public"), ("groups", "private")])
def test_any_part_of_a_slack_export_knows_its_workspace(tmp_path, given, listing, visibility):
    profile = {"display_name": "ana", "real_name": "Ana Ruiz"}
    save(tmp_path / "users.json", [{"id": "U1", "team_id": "T1", "profile": profile}])
    save(tmp_path / "channels.json", [])
    save(tmp_path / f"{listing}.json", [{"id": "C1", "name": "help"}])
    reactions = [
        {"name": "+1", "count": 1, "users": ["U2"]},
        {"name": "+1::skin-tone-3", "count": 2, "users": ["U3"]},
        {"name": "kiln", "count": 1, "users": ["U2"]},
    ]
    record = {"type": "message", "user": "U1", "ts": "1710496700.1", "reactions": reactions}
    save(tmp_path / "help/2024-03-15.json", [record | {"edited": {"ts": "1710496800.0"}}])
    [message] = unbraid.read(tmp_path / given)
    assert message.channel_info[:4] == ("slack", "C1", "help", "T1")
    assert message.channel_info.visibility == visibility
    assert message.person == Person("U1", ("Ana Ruiz",))
    assert message.edited.isoformat() == TIME
    assert message.reactions == (Reaction("👍", 3, ("U2", "U3")), Reaction("kiln", 1, ("U2",)))


def test_a_deleted_slack_message_keeps_no_text(read):
    said = {"type": "message", "user": "U1", "ts": "1710496700.000100", "text": "hunter2"}
    gone = said | {"subtype": "message_deleted", "ts": "1710496800.000000", "original": said}
    assert [m.text for m in read([said, gone])] == ["", ""]


def discord(channel, *said):
    messages = [
        {"id": id, "timestamp": f"2024-03-15T10:{id}:00Z", "content": text, "author": {"id": who}}
        for id, who, text in said
    ]
    return {"guild": {"id": "1", "name": "Kiln"}, "channel": channel, "messages": messages}


PARENT = discord({"id": "2", "name": "help"}, ("10", "7", "why?"), ("11", "8", "lunch anyone?"))
THREAD = {"id": "10", "name": "why", "categoryId": "2", "category": "help"}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("starter", [[], [("10", "7", "why?")]])
def test_a_discord_thread_belongs_to_the_message_that_it_grew_from(tmp_path, order, starter):
    thread = discord(THREAD | {"type": "GuildPublicThread"}, *starter, ("12", "9", "so"))
    paths = [save(tmp_path / "a.json", PARENT), save(tmp_path / "b.json", thread)][::order]
    messages = list(unbraid.stream(paths))
    assert [(m.channel, m.id, m.reply_to) for m in messages] == [
        ("help", "10", None),
        ("help", "11", None),
        ("help", "12", "10"),
    ]
    assert messages[2].thread == "10"
    assert messages[2].url == "https://discord.com/channels/1/10/12"
    assert {m.channel_info for path in paths for m in unbraid.read(path)} == {
        messages[0].channel_info
    }


def test_a_private_discord_thread_is_a_private_channel(read):
    [message] = read(discord(THREAD | {"type": "GuildPrivateThread"}, ("12", "9", "so")))
    assert (message.channel_info.id, message.channel_info.visibility) == ("10", "private")


def test_a_forum_post_has_its_title_and_its_solved_tag(read):
    post = THREAD | {"type": "GuildPublicThread", "name": "my kiln stays cold", "tags": ["Solved"]}
    first, second = read(discord(post, ("10", "7", "see title"), ("12", "9", "so")))
    assert (first.channel, first.topic, first.solved, second.reply_to) == (
        "help",
        post["name"],
        True,
        "10",
    )


def test_forum_posts_with_one_title_stay_apart(tmp_path):
    for id in "10", "11":
        post = THREAD | {"type": "GuildPublicThread", "id": id, "name": "Help"}
        save(tmp_path / f"{id}.json", discord(post, (id, "7", "why?"), (f"2{id[1]}", "9", "so")))
    threads = unbraid.split(tmp_path)
    assert [[m.id for m in thread.messages] for thread in threads] == [["10", "20"], ["11", "21"]]


@pytest.mark.parametrize(
    ("kind", "id", "visibility"),
    [
        ("public_supergroup", "-1001500000001", "public"),
        ("private_channel", "-1001500000001", "private"),
        ("private_group", "-1500000001", "private"),
        ("personal_chat", "1500000001", "private"),
    ],
)
def test_a_telegram_chat_has_the_id_that_a_bot_sees(read, kind, id, visibility):
    common = {"type": "message", "date": TIME, "from": "Alex", "text": "hi"}
    records = [common | {"id": n, "from_id": f"user{n}"} for n in (1, 2)]
    messages = read({"name": "Shed", "type": kind, "id": 1500000001, "messages": records})
    assert [m.who for m in messages] == ["user1", "user2"]
    assert (messages[0].channel_info.id, messages[0].channel_info.visibility) == (id, visibility)


def test_matrix_reactions_edits_and_redactions_apply_to_their_targets(read):
    def about(target, kind, **content):
        return {
            "content": content
            | {"m.relates_to": {"rel_type": kind, "event_id": target, "key": "👍"}}
        }

    events = [
        {"content": {"body": "hunter2"}},
        about("$0", "m.replace", body="hunter3"),
        {"type": "m.room.redaction", "redacts": "$0"},
        {"content": {}, "unsigned": {"redacted_because": {"origin_server_ts": 1710496900000}}},
        about("$3", "m.replace", body="hunter4"),
        {"content": {"body": "done"}},
        about("$5", "m.annotation") | {"type": "m.reaction", "sender": "@b:x.org"},
        about("$5", "m.annotation") | {"type": "m.reaction"},
        {"type": "m.room.redaction", "redacts": "$7"},
        {"content": {"msgtype": "m.bad.encrypted", "body": "** Unable to decrypt: why? **"}},
    ]
    common = {"type": "m.room.message", "sender": "@a:x.org", "room_id": "!r:x.org"}
    stamps = ({"event_id": f"${n}", "origin_server_ts": 1710496800000 + n} for n in range(10))
    messages = read([common | stamp | event for stamp, event in zip(stamps, events, strict=True)])
    assert [(m.text, bool(m.edited), m.reactions) for m in messages if not m.system] == [
        ("", True, ()),
        ("", True, ()),
        ("done", False, (Reaction("👍", 1, ("@b:x.org",)),)),
    ]


def test_zulip_channels_belong_to_their_realm_and_a_tick_means_solved(read):
    record = {"sender_full_name": "ana", "timestamp": 1710496800, "stream_id": 7}
    record |= {"display_recipient": "help", "subject": "✔ wifi", "sender_id": 8}
    realms = enumerate(["zulipinternal", "kiln"])
    messages = read([record | {"id": n, "sender_realm_str": realm} for n, realm in realms])
    assert [(m.channel_info.id, m.who, m.solved) for m in messages] == [("kiln/7", "8", True)] * 2


def test_a_table_gives_ids_of_people_and_reactions(read):
    row = {"author": "Alex", "author_id": 7, "text": "hi", "reactions": {"thumbsup": 2}}
    [message] = read(json.dumps(row))
    assert (message.author, message.who, message.reactions) == ("Alex", "7", (Reaction("👍", 2),))
    table = 'text,reactions,source_solved\nhi,"[{""emoji"":""👍"",""count"":2,""users"":[7]}]",true'
    [message] = read(table)
    assert (message.reactions, message.solved) == ((Reaction("👍", 2, ("7",)),), True)
    [message] = read("user_id,text\n7,hi\n")
    assert (message.author, message.person) == ("7", None)


@pytest.mark.parametrize(
    ("name", "channel"),
    [
        *((name, "chat") for name in ("chat (1)", "chat(2)", "chat - Copy (2)", "chat copy 2")),
        ("Copy of chat", "chat"),
        ("WhatsApp Chat with Family (1)", "Family"),
        ("room 2", "room 2"),
        ("class (2024)", "class (2024)"),
    ],
)
def test_a_copy_is_named_like_its_original(read, name, channel):
    assert read("user,text\nana,hi\n", f"{name}.csv")[0].channel == channel


def test_numbered_downloads_of_different_chats_do_not_mix(tmp_path):
    save(tmp_path / "chat.csv", "user,text\nana,hi\n")
    save(tmp_path / "chat (1).csv", "user,text\nbo,hello\n")
    assert len({m.channel for m in unbraid.read(tmp_path)}) == 2


def test_an_iphone_export_is_named_after_its_group(read, tmp_path):
    said = "[15/03/24, 10:01:00] ana: hi\n"
    notice = "[15/03/24, 10:00:00] Family: \u200eMessages and calls are end-to-end encrypted.\n"
    assert read(notice + said, "tmp8x/_chat.txt")[0].channel == "Family"
    assert read(said, "tmp8x/_chat 2.txt")[0].channel == "chat"
    with zipfile.ZipFile(tmp_path / "WhatsApp Chat - Choir (1).zip", "w") as archive:
        archive.writestr("_chat.txt", said)
    [message] = unbraid.read(archive.filename)
    assert (message.channel, message.channel_info.visibility) == ("Choir", "private")
