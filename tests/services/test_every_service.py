"""One suite for all six services. Each test runs on those that can do what it is about."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import run
from live_helpers import eventually, running, stored, texts, wait_until
from unbraid import UnbraidError
from unbraid.inbox import replies
from unbraid.inbox.replies import RepliesOff
from unbraid.retrying import Transient

STAND_INS = ("discord", "slack", "zulip", "telegram")
ALL = (*STAND_INS, "matrix", "irc")
WITH_EDITS = ALL[:-1]
WITH_HISTORY = ("discord", "slack", "zulip", "matrix")

QUESTION = "How do I reset my password on the staging server?"
ANSWER = "Open the settings page, choose Security, and press Reset password."


def on(*apps, everyday=()):
    marked = [pytest.param(app, marks=[pytest.mark.slow] * (app not in everyday)) for app in apps]
    return pytest.mark.parametrize("community", marked, indirect=True)


def reactions(inbox, id):
    return {reaction.emoji: reaction.total for reaction in stored(inbox)[id].reactions}


def asked(community, inbox):
    """The channel and the id of a new question, once it is stored."""
    id = community.say("ana", QUESTION)
    wait_until(lambda: id in stored(inbox))
    return stored(inbox)[id].channel, id


@on(*ALL, everyday=STAND_INS)
def test_it_follows_what_is_said_and_what_becomes_of_it(community, following, inbox):
    with following(community.address):
        first = community.say("ana", "my kiln stops at 400 degrees")
        second = community.say("bo", "check the thermocouple", first)
        eventually(lambda: texts(inbox), ["my kiln stops at 400 degrees", "check the thermocouple"])
        assert [message.author for message in stored(inbox).values()] == ["ana", "bo"]
        assert stored(inbox)[second].thread == stored(inbox)[first].thread
        if not community.has_edits:
            return
        for who in "ana", "chen":
            community.react(second, who)
        community.edit(second, "check the relay")
        community.react(second, "chen", add=False)
        community.rename("support")
        community.say("ana", "it was the relay", first)
        eventually(lambda: texts(inbox)[1:], ["check the relay", "it was the relay"])
        eventually(lambda: reactions(inbox, second), {"👍": 1})
        eventually(lambda: [channel.name for channel in inbox.channels()], ["support"])
        assert inbox.search("thermocouple") == []
        if community.has_deletions:
            community.delete(second)
            wait_until(lambda: second not in stored(inbox))
            assert inbox.search("check") == []
    assert community.posts == []
    assert [source.state for source in inbox.sources()] == ["stopped"]


@on(*WITH_HISTORY)
def test_history_is_read_through_pages_and_rate_limits(community, following, inbox):
    said = [f"message number {n}" for n in range(120 if community.backdates else 12)]
    first = community.say("ana", said[0])
    for number, text in enumerate(said[1:]):
        community.say("chen", text, first if number % 3 == 0 else None)
    community.throttle, community.too_soon = 1, False
    with following(community.address):
        assert (texts(inbox), community.too_soon) == (said, False)
    assert {message.author for message in stored(inbox).values()} == {"ana", "chen"}


@on("discord", "slack", "zulip")
def test_history_goes_back_30_days_or_to_since(community, following, inbox):
    for days in 200, 31, 29:
        community.say("ana", f"{days} days ago", ago=days * 86400)
    with following(community.address):
        assert texts(inbox) == ["29 days ago"]
    with following(community.address, since="40d"):
        eventually(lambda: texts(inbox), ["31 days ago", "29 days ago"])


@on(*WITH_EDITS)
def test_after_a_night_switched_off_the_store_equals_the_channel(community, following, inbox):
    ago = {"ago": 86400} if community.backdates else {}
    ids = [community.say("ana", f"evening {n}", **ago) for n in range(3)]
    ids.append(community.say("bo", "evening 3", ids[0], **ago))
    ids.append(community.say("bo", "evening 4", ids[0], **ago))
    community.react(ids[1], "bo")
    with following(community.address):
        eventually(lambda: reactions(inbox, ids[1]), {"👍": 1})
    community.edit(ids[3], "edited at night")
    community.react(ids[0], "chen", "👀")
    community.react(ids[1], "bo", add=False)
    community.say("chen", "a late reply", ids[0])
    expected = ["evening 0", "evening 1", "evening 2", "edited at night", "evening 4"]
    for index in (4, 2) if community.has_deletions else ():
        community.delete(ids[index])
        del expected[index]
    with following(community.address):
        eventually(lambda: texts(inbox), [*expected, "a late reply"])
        eventually(lambda: [reactions(inbox, id) for id in ids[:2]], [{"👀": 1}, {}])


@on(*ALL)
def test_a_lost_connection_shows_and_then_leaves_no_gap(community, following, inbox):
    with following(community.address):
        community.say("ana", "before")
        eventually(lambda: texts(inbox), ["before"])
        community.cable.plugged_in = False
        community.cable.cut()
        eventually(lambda: inbox.sources()[0].state, "retrying")
        community.say("bo", "meanwhile")
        community.cable.plugged_in = True
        eventually(lambda: inbox.sources()[0].state, "live")
        community.say("ana", "after")
        if community.app == "irc":
            eventually(lambda: texts(inbox), ["before", "after"])
            assert "is lost" in inbox.sources()[0].problems[0]
        else:
            eventually(lambda: texts(inbox), ["before", "meanwhile", "after"])


@on(*ALL)
def test_kill_9_in_the_middle_of_a_reply_loses_and_repeats_nothing(community, following, inbox):
    with running(community.address, "--db", inbox.path, "--allow-replies"):
        wait_until(lambda: [source.state for source in inbox.sources()] == ["live"])
        channel, id = asked(community, inbox)
        community.cable.go_deaf_after("Security")
        inbox.send_reply(channel, id, ANSWER, key="click", wait=0)
        wait_until(community.replies)
        community.say("bo", "never heard")
    community.cable.cut()
    with following(community.address, allow_replies=True):
        wait_until(lambda: "sending" not in [reply.state for reply in inbox.replies()])
        if community.has_history:
            eventually(lambda: texts(inbox), [QUESTION, ANSWER, "never heard"])
            assert inbox.replies() == []
        else:
            [reply] = inbox.replies()
            assert (reply.state, reply.text) == ("unsure", ANSWER)
        assert inbox.send_reply(channel, id, ANSWER, key="click").state != "sending"
    assert community.replies() == [(ANSWER, id)]


@on("discord", "slack", "zulip")
def test_a_reply_that_died_before_it_left_is_posted_by_the_next_run(community, following, inbox):
    with following(community.address):
        channel, id = asked(community, inbox)
    reply = replies.enqueue(inbox.database, channel, id, ANSWER, key="k", who="", limit=2000)
    replies.note_attempt(inbox.database, reply, time.time())
    with following(community.address, allow_replies=True):
        eventually(inbox.replies, [])
    assert community.replies() == [(ANSWER, id)]


@on("slack")
def test_a_reply_that_forget_holds_back_is_not_tried_again(
    community, following, inbox, monkeypatch
):
    async def ask_for_a_pause(*_):
        patch.undo()
        inbox.forget("Quillon")
        raise Transient("Slack asks for a pause", wait=0.01)

    with following(community.address, allow_replies=True), monkeypatch.context() as patch:
        channel, id = asked(community, inbox)
        inbox.post([{"id": "1", "channel": "other", "author": "Quillon", "text": "hello"}])
        patch.setattr("unbraid.live.slack.Slack.post", ask_for_a_pause)
        assert inbox.send_reply(channel, id, "ask Quillon", key="a", wait=30).state != "sending"
        # A channel's replies go one at a time, so the first has had its last try before this.
        assert inbox.send_reply(channel, id, ANSWER, key="b", wait=30).state == "sent"
    assert community.replies() == [(ANSWER, id)]


@on(*WITH_EDITS)
@pytest.mark.parametrize("export_first", [True, False])
def test_an_export_and_the_live_channel_meet(community, following, inbox, tmp_path, export_first):
    community.say("bo", ANSWER, community.say("ana", QUESTION))
    export = community.export(tmp_path)
    if export_first:
        inbox.add(export)
    community.say("ana", "thanks")
    with following(community.address):
        pass
    inbox.add(export)
    assert (texts(inbox), len(inbox.channels())) == ([QUESTION, ANSWER, "thanks"], 1)


@on(*ALL, everyday=["slack"])
def test_a_doubled_click_posts_one_reply_which_counts_as_the_answer(community, following, inbox):
    with following(community.address, allow_replies=True):
        channel, id = asked(community, inbox)
        with ThreadPoolExecutor() as clicks:
            keys = ("click", "click", "another tab")
            sent = clicks.map(lambda k: inbox.send_reply(channel, id, ANSWER, key=k, wait=60), keys)
        [(state, posted)] = {(reply.state, reply.id) for reply in sent}
        community.say("chen", "good morning")
        wait_until(lambda: "good morning" in texts(inbox))
    assert (state, community.replies(), inbox.replies()) == ("sent", [(ANSWER, id)], [])
    with following(community.address):
        conversation = inbox.conversation(channel, id)
    assert (len(texts(inbox)), conversation.row.answer) == (3, posted)
    assert conversation.row.state != "unanswered"


@on(*ALL)
def test_a_reply_cannot_ping_everyone(community, following, inbox):
    text = "@everyone <!channel> @**all** @*admins* @room\r\nPRIVMSG #other :\x01ACTION x"
    with following(community.address, allow_replies=True):
        assert inbox.send_reply(*asked(community, inbox), text, key="k", wait=60).state == "sent"
    post = community.posts[0]
    assert {
        "discord": lambda: post["allowed_mentions"]["parse"] == [],
        "slack": lambda: "<" not in post["text"] and "link_names" not in post,
        "zulip": lambda: "@*" not in post["content"],
        "telegram": lambda: "parse_mode" not in post,
        "matrix": lambda: post["m.mentions"] == {"user_ids": ["@ana:localhost"]},
        "irc": lambda: community.posts[1].endswith(" :PRIVMSG #other : ACTION x"),
    }[community.app]()


@on(*ALL)
def test_a_refused_reply_is_kept_with_its_text_and_the_cause(community, following, inbox):
    with following(community.address, allow_replies=True):
        channel, id = asked(community, inbox)
        with pytest.raises(UnbraidError, match="is the most"):
            inbox.send_reply(channel, id, "x" * (inbox.reply_limit(channel) + 1), key="long")
        community.forbid_posting()
        reply = inbox.send_reply(channel, id, ANSWER, key="k", wait=60)
    assert (reply.state, reply.text, reply.error[:17]) == ("failed", ANSWER, "It was not posted")
    assert (inbox.replies(channel, stored(inbox)[id].thread), community.replies()) == ([reply], [])
    inbox.discard_reply("k")
    assert inbox.replies() == []


@on(*STAND_INS)
def test_a_failed_reply_can_be_tried_again_and_waits_out_a_rate_limit(community, following, inbox):
    with following(community.address, allow_replies=True):
        channel, id = asked(community, inbox)
        community.forbid_posting()
        assert inbox.send_reply(channel, id, "first try", key="k", wait=60).state == "failed"
        community.may_post, community.throttle = True, 1
        assert inbox.send_reply(channel, id, ANSWER, key="k", wait=60).state == "sent"
    assert (community.replies(), community.too_soon) == ([(ANSWER, id)], False)


@on("telegram", everyday=["telegram"])
def test_replies_need_both_the_inbox_and_the_watch_to_allow_them(community, following, inbox):
    with following(community.address):
        channel, id = asked(community, inbox)
        with pytest.raises(RepliesOff):
            inbox.send_reply(channel, id, ANSWER, key="k")
    with following(community.address, allow_replies=True):
        assert inbox.reply_limit(channel) == 4096
        inbox.allow_replies = False
        with pytest.raises(RepliesOff):
            inbox.send_reply(channel, id, ANSWER, key="k")
        assert inbox.reply_limit(channel) is None
    assert community.posts == []


@on(*STAND_INS)
def test_a_private_channel_is_read_only_when_named(community, following, inbox):
    with following(community.address):
        community.say("ana", "for staff only", channel="staff")
        community.say("ana", "for all")
        eventually(lambda: texts(inbox), ["for all"])
    with following(community.private_address):
        community.say("ana", "more for staff", channel="staff")
        wait_until(lambda: "more for staff" in texts(inbox))
    privacy = {channel.name: channel.info.visibility for channel in inbox.channels()}
    assert privacy == {"help": "public", "staff": "private"}


@on(*WITH_EDITS)
def test_a_wrong_secret_is_named_and_not_shown(community, monkeypatch, inbox):
    for variable, right in community.secrets.items():
        monkeypatch.setenv(variable, wrong := f"{right}x")
        result = run("watch", community.address, "--db", inbox.path)
        monkeypatch.setenv(variable, right)
        assert (result.exit_code, variable in result.stderr) == (1, True)
        assert wrong not in result.stderr
        [source] = inbox.sources()
        assert (source.state, variable in source.detail) == ("failed", True)


@on(*WITH_EDITS)
def test_no_secret_reaches_a_log_or_the_store(community, following, inbox, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("unbraid"), "propagate", True)
    with caplog.at_level(logging.INFO), following(community.address):
        asked(community, inbox)
        community.cable.cut()
        time.sleep(0.2)
    logged = "\n".join(r.getMessage() for r in caplog.records if r.name != "aiohttp.access")
    written = b"".join(path.read_bytes() for path in inbox.path.parent.glob("chat.db*"))
    assert "Following" in logged
    for secret in community.secrets.values():
        assert secret not in logged
        assert secret.encode() not in written


@on("slack")
def test_one_failing_source_does_not_stop_the_others(community, open_community, following, inbox):
    broken = open_community("telegram")
    broken.has_webhook = True
    with following([community.address, broken.address]):
        eventually(lambda: [source.state for source in inbox.sources()], ["live", "failed"])
        asked(community, inbox)
        assert "webhook" in inbox.sources()[1].detail
