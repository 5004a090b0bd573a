"""Claims, snoozes, notes and drafts, and taking back an import."""

import datetime as dt
import time
from itertools import count

import pytest

import unbraid
from helpers import EXAMPLE
from live_helpers import record
from unbraid.errors import UnbraidError
from unbraid.inbox.slow_results import SlowResults
from unbraid.inbox.uploads import Upload
from unbraid.store import NotFound, Taken

SECRET = "the root password is kept under the blue flowerpot"


def say(inbox, id, author, text, reply_to=None, day=5):
    at = f"2026-03-{day:02}T09:{int(id):02}:00Z"
    inbox.post(
        [
            {
                "id": id,
                "author": author,
                "text": text,
                "reply_to": reply_to,
                "time": at,
                "channel": "help",
            }
        ]
    )


@pytest.fixture
def desk(inbox):
    say(inbox, "1", "ana", "why does my wifi die after suspend?")
    say(inbox, "2", "ana", "it is an intel card, any ideas?", "1")
    say(inbox, "30", "bo", "production is down, how do I restore a backup?")
    inbox.move("help", "30", None)
    return inbox


def listed(inbox, **options):
    queue = inbox.queue(**options)
    assert queue.total == len(queue.conversations)
    return [each.excerpt.id for each in queue.conversations]


def marks(inbox, id):
    return inbox.conversation("help", id).marks


def test_the_first_claim_wins_and_an_assignment_overrides_it(desk):
    desk.team.claim("help", "2", who="Kim")
    with pytest.raises(Taken, match="Kim"):
        desk.team.claim("help", "1", who="Lee")
    assert listed(desk, assignee="kim") == ["1"]
    given = desk.team.assign("help", "1", "Lee", who="Lee")
    assert (listed(desk, assignee="Kim"), listed(desk, assignee="Lee")) == ([], ["1"])
    desk.undo(given.number)
    assert marks(desk, "1").assignee == "Kim"


def test_a_person_undoes_only_their_own_action(desk):
    kims = desk.mark_done("help", "1", who="Kim")
    desk.mark_done("help", "30", who="Lee")
    with pytest.raises(UnbraidError, match="Kim"):
        desk.undo(kims.number, who="Lee")
    assert desk.undo(who="Kim").number == kims.number
    assert desk.undo(who="Kim") is None
    assert listed(desk, only="due") == ["1"]


def test_no_channels_is_an_empty_queue(desk):
    assert listed(desk, channel=[]) == []
    assert desk.team.count_due() == {"help": 2}


def test_many_are_closed_and_undone_as_one_or_not_at_all(desk):
    with pytest.raises(NotFound):
        desk.mark_many_done([("help", "1", None), ("help", "nothing", None)])
    assert len(listed(desk, only="due")) == 2
    action = desk.mark_many_done([("help", "1", None), ("help", "30", None)])
    assert (action.count, listed(desk, only="due")) == (2, [])
    desk.undo()
    assert len(listed(desk, only="due")) == 2
    desk.redo(action.number)
    assert listed(desk, only="due") == []


def test_a_snooze_ends_with_a_message_even_one_that_came_just_before_it(desk):
    desk.team.snooze("help", "1")
    assert (listed(desk, only="due"), listed(desk, only="snoozed")) == (["30"], ["1"])
    say(desk, "40", "ana", "it died again, can anyone help?", "2")
    assert sorted(listed(desk, only="due")) == ["1", "30"]
    desk.team.snooze("help", "1", seen="2")
    assert not marks(desk, "1").snoozed


def test_a_snooze_comes_back_on_top_though_it_would_have_lapsed(desk, monkeypatch):
    desk.team.snooze("help", "1", dt.datetime.now(dt.UTC) + dt.timedelta(days=20))
    say(desk, "50", "cy", "production is down again, how do I roll back?", day=25)
    desk.move("help", "50", None)
    queue = desk.queue(only="due")
    assert (queue.total, queue.snoozed, queue.lapsed) == (1, 1, 1)
    assert listed(desk, only="lapsed") == ["30"]
    assert sorted(listed(desk)) == ["1", "30", "50"]
    later = time.time() + 21 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert listed(desk, only="due") == ["1", "50"]


def test_marks_outlive_a_merge_and_the_first_message(desk):
    desk.team.claim("help", "1", who="Kim")
    desk.team.note("help", "1", "same as last week", who="Kim")
    desk.team.keep_draft("help", "2", "turn off power saving", who="Kim")
    desk.team.keep_draft("help", "30", "use the nightly one", who="Kim")
    desk.merge("help", "30", "1")
    desk.delete("help", "1")
    kept = marks(desk, "30")
    assert (kept.assignee, [note.text for note in kept.notes]) == ("Kim", ["same as last week"])
    draft = desk.team.draft("help", "2", who="Kim")
    assert draft.text == "turn off power saving\n\nuse the nightly one"
    assert desk.team.draft("help", "2", who="Lee") is None


def test_a_draft_alone_is_worth_keeping_a_store_for(inbox):
    say(inbox, "1", "ana", "why does my wifi die?")
    assert not inbox.has_decisions()
    inbox.team.keep_draft("help", "1", "which card?")
    assert inbox.has_decisions()


def test_a_forgotten_persons_words_leave_notes_and_drafts_for_good(desk):
    say(desk, "31", "dagny", SECRET, "30")
    desk.team.note("help", "1", f"Dagny says that {SECRET.upper()}, so check", who="Kim")
    desk.team.note("help", "1", "my own remark", who="dagny")
    before = desk.team.keep_draft("help", "1", f"Hello! {SECRET}. Good luck", who="Kim")
    desk.forget("dagny")
    notes = [note.text for note in marks(desk, "1").notes]
    assert notes == ["[erased] says that [erased], so check", "[erased]"]
    assert desk.team.keep_draft("help", "1", before, who="Kim").text == "Hello! [erased]. Good luck"
    on_disk = b"".join(path.read_bytes() for path in desk.path.parent.glob("chat.db*")).lower()
    assert b"flowerpot" not in on_disk
    assert b"dagny" not in on_disk


def upload(inbox, name, data, **options):
    with Upload() as sent:
        with sent.create(name) as file:
            file.write(data)
        return inbox.load(sent.messages(**options))


def test_a_wrong_import_is_taken_back_and_can_be_made_again(desk):
    chat = b"03/04/2026, 21:05 - Ana: where is the spare key?\n"
    before, clock = list(desk.messages()), desk.now()
    wrong = upload(desk, "club.txt", chat, date_order="dmy")
    say(desk, "31", "cy", "use the nightly one", "30")
    assert [(each.messages, each.channels) for each in desk.imports()] == [(1, ["club"])]
    assert desk.take_back(wrong.number) == 1
    assert list(desk.messages())[:-1] == before
    assert (desk.now(), desk.search("spare"), desk.imports()) == (clock + 60, [], [])
    assert desk.report().figures.messages == len(before) + 1
    assert upload(desk, "club.txt", chat, date_order="mdy").new == 1
    assert desk.search("spare")[0].time == dt.datetime(2026, 3, 4, 21, 5)


def test_taking_back_leaves_the_places_that_the_rest_alone_would_have(inbox, method):
    messages = list(unbraid.read(EXAMPLE))
    first = inbox.load(messages[:6])
    inbox.load(messages[4:])
    inbox.take_back(first.number)
    alone = unbraid.split(messages[4:], method)
    assert {m.id: m.thread for m in inbox.messages()} == {
        m.id: thread.id for thread in alone for m in thread.messages
    }


def export(*ids):
    return [record(str(n), "ana", f"line {n}", n, reply_to="0" if n else None) for n in ids]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2)])
def test_taking_back_keeps_what_the_other_exports_held(inbox, order):
    exports = {0: range(6), 1: (1, 3, 4, 7), 2: range(4, 9)}
    numbers = [inbox.add(export(*ids)).number for ids in exports.values()]
    for each in order:
        inbox.take_back(numbers[each])
        del exports[each]
        left = {str(n) for ids in exports.values() for n in ids}
        assert {message.id for message in inbox.messages()} == left
        assert sum(each.messages for each in inbox.imports()) == len(left)


def test_an_export_that_added_nothing_keeps_its_messages_unless_it_is_the_same_one(inbox):
    whole = inbox.add(export(0, 1, 2, 3))
    assert inbox.add(export(0, 1, 2, 3)).number is inbox.add(export(1, 2)).number is None
    inbox.post(export(3))
    assert (len(inbox.imports()), inbox.take_back(whole.number)) == (1, 1)
    [part] = inbox.imports()
    assert inbox.take_back(part.number) == 2
    assert [message.id for message in inbox.messages()] == ["3"]


def test_two_days_of_a_log_that_are_uploaded_apart_are_one_channel(inbox):
    upload(inbox, "#help.2026-03-05.log", b"[09:00] <ana> why does my wifi die?\n")
    upload(inbox, "#help.2026-03-06.log", b"[09:00] <bo> how do I restore a backup?\n")
    [channel] = inbox.channels()
    assert (channel.messages, channel.info.folder, channel.info.home) == (2, "", "")


def test_a_slow_result_is_kept_until_a_message_is_erased(desk, monkeypatch):
    monkeypatch.setattr(time, "thread_time", count().__next__)  # Everything takes a second.
    results = SlowResults(desk)

    def texts():
        return results.get("texts", lambda: [message.text for message in desk.messages()])

    before = texts()
    say(desk, "31", "dagny", SECRET, "30")
    assert texts() == before
    desk.forget("ana")
    assert texts() == [before[-1], SECRET]


def test_a_slow_result_is_dropped_when_imports_are_taken_back(inbox, monkeypatch):
    monkeypatch.setattr(time, "thread_time", count().__next__)
    results = SlowResults(inbox)
    numbers = [inbox.add(export(n)).number for n in (0, 1)]
    assert len(results.get("all", lambda: list(inbox.messages()))) == 2
    for number in numbers:
        inbox.take_back(number)
    inbox.add(export(2))
    assert len(results.get("all", lambda: list(inbox.messages()))) == 1
