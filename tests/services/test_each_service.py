"""What is particular to one service: its threads, its traps and the mistakes in setting it up."""

import time

import pytest

from helpers import run
from live_helpers import eventually, stored, texts, wait_until
from services.discord import GUILD, VIEW
from services.telegram import CHATS
from unbraid.store.bookmarks import Bookmark

pytestmark = pytest.mark.slow

slow = pytest.mark.slow


def refusal(address):
    result = run("watch", address)
    assert result.exit_code == 1
    return result.stderr


def problems(inbox):
    return " ".join(inbox.sources()[0].problems)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("discord://my-server", "needs the server's id"),
        ("discord://5000", "Set UNBRAID_DISCORD_TOKEN"),
        ("slack://", "Set UNBRAID_SLACK_TOKEN"),
        ("slack://xoxb-1-hunter2", "seems to hold a secret"),
        ("telegram://123456:hunter2" + "a" * 28, "seems to hold a secret"),
        ("telegram://", "Set UNBRAID_TELEGRAM_TOKEN"),
        ("zulip://me:hunter2@127.0.0.1/help", "no user or password"),
        ("zulip://127.0.0.1/help", "Set UNBRAID_ZULIP_EMAIL"),
        ("teams://hunter2", "cannot be followed"),
    ],
)
def test_a_mistaken_address_names_its_cure_and_makes_no_store(address, cause, tmp_path):
    for command in ["watch"], ["serve", "--watch"]:
        result = run(*command, address, "--db", tmp_path / "new.db")
        assert (result.exit_code, cause in result.stderr) == (1, True), result.stderr
        assert ("hunter2" in result.stderr, list(tmp_path.iterdir())) == (False, [])


@slow
def test_discord_threads_and_forum_posts(open_community, following, inbox):
    discord = open_community("discord")
    question = discord.say("ana", "why does my glaze crack?")
    discord.start_thread(question, "glaze", archived=True)
    for number in range(3):
        discord.start_thread(discord.say("bo", f"old {number}"), "old", archived=True)
    in_thread = discord.say("bo", "cool it slowly", channel=question)
    discord.start_thread("77", "secret", kind=12)
    discord.say("bo", "in a private thread", channel="77")
    with following(discord.address, allow_replies=True):
        assert stored(inbox)[in_thread].thread == question
        post = discord.post_in_forum("chen", "The kiln will not heat up", "it stays cold")
        wait_until(lambda: post in stored(inbox))
        assert (stored(inbox)[post].channel, stored(inbox)[post].solved) == ("forum", False)
        discord.change_thread(post, applied_tags=["7"])
        wait_until(lambda: stored(inbox)[post].solved)

        reply = inbox.send_reply("help", question, "and wax the foot", key="k", wait=60)
        assert discord.said[reply.id].channel == question
        discord.delete_thread(post)
        wait_until(lambda: post not in stored(inbox))
    assert "in a private thread" not in texts(inbox)
    discord.delete_thread(question)
    with following(f"{discord.address}/help,77"):
        wait_until(lambda: in_thread not in stored(inbox))
    assert {"in a private thread", "why does my glaze crack?"} <= set(texts(inbox))


@slow
def test_discord_keeps_nicknames_and_counts_across_a_new_login(open_community, following, inbox):
    discord = open_community("discord")
    discord.nicks["ana"], discord.can_resume = "Ana of the kiln", False
    old = discord.say("bo", "look at this")
    discord.react(old, "ana", "👀")
    with following(discord.address):
        discord.react(old, "chen", "👀")
        new = discord.say("ana", "nice")
        wait_until(lambda: new in stored(inbox))
        discord.cable.cut()
        discord.say("bo", "while it was away")
        wait_until(lambda: "while it was away" in texts(inbox))
    assert stored(inbox)[new].author == "Ana of the kiln"
    assert [reaction.total for reaction in stored(inbox)[old].reactions] == [2]


@slow
def test_a_discord_channel_that_is_made_private_is_left(open_community, following, inbox):
    discord = open_community("discord")
    first = discord.say("ana", "in the open")
    with following(discord.address):
        discord.hide()
        discord.say("ana", "behind the door")
        post = discord.post_in_forum("bo", "Another", "in the forum")
        wait_until(lambda: post in stored(inbox))
    assert set(texts(inbox)) == {"in the open", "in the forum"}
    assert stored(inbox)[first].channel_info.visibility == "private"


@slow
def test_discord_mistakes(open_community, following, inbox):
    discord = open_community("discord")
    discord.say("ana", "still here")
    assert "client_id=42&scope=bot&permissions=66560" in refusal(f"discord://{GUILD}1")
    assert 'no channel "hlep"' in refusal(f"{discord.address}/hlep")
    with following(discord.address):
        discord.permissions = VIEW
    with following(discord.address):
        assert "Read Message History" in problems(inbox)
    assert texts(inbox) == ["still here"]
    discord.has_intent = False
    assert "switch on Message Content Intent" in refusal(discord.address)


@slow
def test_slack_finds_new_replies_in_old_threads(open_community, following, inbox):
    slack = open_community("slack")
    slack.say("bo", "a new reply", slack.say("ana", "an old question", ago=60 * 86400))
    with following(slack.address):
        assert texts(inbox) == ["a new reply"]


@slow
def test_slack_channels_can_be_joined_and_renamed_later(open_community, following, inbox):
    slack = open_community("slack")
    assert "Type /invite @helper-bot" in refusal("slack://#lobby")
    slack.say("ana", "before the bot came", channel="lobby")
    with following("slack://#help,#lobby"):
        assert "The bot is not in #lobby" in problems(inbox)
        slack.invite("lobby")
        eventually(lambda: (texts(inbox), problems(inbox)), (["before the bot came"], ""))
    slack.rename("support")
    slack.say("bo", "under a new name")
    with following("slack://#help"):
        assert "under a new name" in texts(inbox)


def test_slack_changes_sockets_without_a_gap_and_skips_a_bad_event(
    open_community, following, inbox
):
    slack = open_community("slack")
    with following(slack.address):
        slack.warn_of_a_refresh()
        wait_until(lambda: len(slack.sockets) == 2)
        slack.say("ana", "broken", ts="not a time")
        slack.say("ana", "whole")
        eventually(lambda: (texts(inbox), slack.unacknowledged), (["whole"], set()))
        assert (inbox.sources()[0].state, "Skipped" in problems(inbox)) == ("live", True)


@slow
@pytest.mark.parametrize("realm", ["kiln", ""])
def test_zulip_topics_move_and_a_dropped_queue_leaves_no_gap(
    open_community, following, inbox, realm
):
    zulip = open_community("zulip")
    zulip.realm, first = realm, zulip.say("ana", "question", subject="kiln")
    zulip.say("bo", "answer", first)

    def places():
        return [(m.channel, m.topic, m.solved) for m in stored(inbox).values()]

    with following(zulip.private_address):
        zulip.move("kiln", "✔ kiln")
        eventually(places, [("help", "✔ kiln", True)] * 2)
        zulip.move("✔ kiln", "away", "staff")
        eventually(places, [("staff", "away", False)] * 2)
        zulip.move("away", "back", "help")
        eventually(places, [("help", "back", False)] * 2)
        zulip.queues.clear()
        zulip.rename("support")
        zulip.say("ana", "thanks", first)
        zulip.cable.cut()
        eventually(places, [("support", "back", False)] * 3)


@slow
def test_what_zulip_hides_from_the_bot_is_not_deleted(open_community, following, inbox, tmp_path):
    zulip = open_community("zulip")
    ids = [zulip.say("ana", text) for text in ("hidden", "seen", "deleted")]
    inbox.add(zulip.export(tmp_path))
    zulip.visible_from = int(ids[1])
    zulip.delete(ids[2])
    with following(zulip.address):
        assert texts(inbox) == ["hidden", "seen"]


def test_telegram_says_what_it_cannot_hear(open_community, following, inbox):
    telegram = open_community("telegram")
    telegram.privacy_mode = True
    telegram.say("ana", "a direct message", channel="ana")
    telegram.say("ana", "a private group", channel="staff")
    with following(telegram.address):
        for cure in "/setprivacy", f"telegram://{CHATS['staff']}", "cannot read history":
            assert cure in problems(inbox)
    with inbox.database.writing() as connection:
        Bookmark("telegram 900", {"polled": time.time() - 3 * 86400}).save(connection)
    with following(telegram.address):
        assert "UTC is missing. To add it, export" in problems(inbox)
    assert texts(inbox) == []
    assert "Add the bot to it" in refusal("telegram://-5")


def test_telegram_topics_links_and_pictures(open_community, following, inbox):
    telegram = open_community("telegram")
    made = telegram.say("ana", None, forum_topic_created={"name": "Glazes"})
    in_topic = {"is_topic_message": True, "message_thread_id": int(made)}
    link = [{"type": "text_link", "offset": 7, "length": 4, "url": "https://kiln.test/a"}]
    post = telegram.say("bo", "🔥 see this", made, entities=link, **in_topic)
    reply = telegram.say("ana", None, post, photo=[{"file_id": "x"}], **in_topic)
    with following(telegram.address):
        post, reply = stored(inbox)[post], stored(inbox)[reply]
    assert (post.section, post.reply_to, post.text[:10]) == ("Glazes", None, "🔥 see this")
    assert (reply.section, reply.reply_to, reply.text) == ("Glazes", post.id, "[photo]")


@slow
def test_a_small_telegram_group_has_other_ids_in_an_export(
    open_community, following, inbox, tmp_path
):
    telegram = open_community("telegram")
    first = telegram.say("ana", "who brings the cake on Sunday?", channel="family")
    with following("telegram://family", allow_replies=True):
        telegram.edit(first, "who brings the cake on Saturday?")
        eventually(lambda: texts(inbox), ["who brings the cake on Saturday?"])
        inbox.send_reply("family", *stored(inbox), "I do", key="k", wait=60)
    inbox.add(telegram.export(tmp_path, "family"))
    assert texts(inbox) == ["who brings the cake on Saturday?", "I do"]
    assert telegram.replies() == [("I do", first)]


@slow
def test_matrix_edits_threads_and_a_burst(open_community, following, inbox, monkeypatch):
    monkeypatch.setattr("unbraid.live.matrix._EVENTS_IN_A_SYNC", 2)
    monkeypatch.setattr("unbraid.live.matrix._PAGE", 3)
    matrix = open_community("matrix")
    root = matrix.say("ana", "as first written")
    with following(matrix.address, allow_replies=True):
        matrix.edit(root, "forged", by="bo")
        edit = matrix.edit(root, "as edited")
        eventually(lambda: texts(inbox), ["as edited"])
        matrix.delete(edit)
        eventually(lambda: texts(inbox), ["as first written"])
        with inbox.database.writing():  # It falls behind, and its next sync has a gap.
            matrix.react(root, "bo")
            burst = [matrix.say("bo", str(number), thread=root) for number in range(9)]
        eventually(lambda: list(stored(inbox)), [root, *burst])
        inbox.send_reply("help", burst[0], "in the thread", key="k", wait=60)
    assert matrix.posts[0]["m.relates_to"].items() >= {("rel_type", "m.thread"), ("event_id", root)}


@slow
def test_matrix_mistakes(open_community, following, inbox):
    matrix = open_community("matrix")
    encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
    encrypted = matrix.new_room(preset="public_chat", initial_state=[encryption])
    assert "is encrypted" in refusal(f"{matrix.host}/{encrypted}")
    assert "needs a room" in refusal(matrix.host)
    with following(f"{matrix.address},{matrix.new_room(preset='private_chat')}"):
        assert "invite @helper-bot:localhost" in problems(inbox)
        matrix.say("ana", "the other room goes on")
        eventually(lambda: texts(inbox), ["the other room goes on"])
