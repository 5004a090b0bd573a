"""What a person decides: where messages belong, and which conversations are done."""

from fastapi import APIRouter, HTTPException

from unbraid.inbox import Inbox
from unbraid.store import Action
from unbraid.web.api import schemas
from unbraid.web.api.schemas import Act, Done, ManyDone, Merge, Move, Outcome
from unbraid.web.dependencies import TheInbox
from unbraid.web.wording import deed

router = APIRouter(prefix="/corrections", tags=["Corrections"])


def outcome(inbox: Inbox, action: Action) -> Outcome:
    thread = action.thread or ""
    found = inbox.conversations(action.channel, [thread]).get(thread)
    return Outcome(
        channel=action.channel,
        thread=thread,
        topic=found.title if found else "",
        state=found.row.state if found and found.row else None,
        action=action.number,
        count=action.count,
        what=deed(action),
    )


@router.post("/move")
def move_message(inbox: TheInbox, move: Move) -> Outcome:
    """Move one message into another conversation, or into one of its own."""
    channel = inbox.channel_of(move.id, move.channel)
    return outcome(inbox, inbox.move(channel, move.id, move.into, who=move.who))


@router.post("/merge")
def merge_threads(inbox: TheInbox, merge: Merge) -> Outcome:
    """Join two conversations."""
    channel = inbox.channel_of(merge.id, merge.channel)
    return outcome(inbox, inbox.merge(channel, merge.id, merge.into, who=merge.who))


@router.post("/split")
def split_thread(inbox: TheInbox, act: Act) -> Outcome:
    """Make a new conversation of this message and the later ones of its conversation."""
    return outcome(inbox, inbox.split(inbox.channel_of(act.id, act.channel), act.id, who=act.who))


@router.post("/done")
def mark_done(inbox: TheInbox, done: Done) -> Outcome:
    """Take a conversation out of the inbox, until someone writes in it again."""
    channel = inbox.channel_of(done.id, done.channel)
    action = inbox.mark_done(channel, done.id, done.answer, seen=done.seen, who=done.who)
    return outcome(inbox, action)


@router.post("/done-many")
def mark_many_done(inbox: TheInbox, many: ManyDone) -> Outcome:
    """Close several conversations, all or none. One undo reopens them all."""
    threads = [(inbox.channel_of(c.id, c.channel), c.id, c.seen) for c in many.conversations]
    return outcome(inbox, inbox.mark_many_done(threads, who=many.who))


@router.post("/reopen")
def reopen_thread(inbox: TheInbox, act: Act) -> Outcome:
    """Take the done mark off a conversation."""
    return outcome(inbox, inbox.reopen(inbox.channel_of(act.id, act.channel), act.id, who=act.who))


@router.post("/undo")
def undo(inbox: TheInbox, which: schemas.Undo | None = None) -> schemas.Undone:
    """Take back an action: the one with this number, or else the latest."""
    which = which or schemas.Undo()
    action = inbox.undo(which.action, who=which.who)
    if action is None:
        raise HTTPException(409, "There is nothing to undo.")
    return schemas.Undone(undone=action.kind, **dict(outcome(inbox, action)))


@router.post("/redo")
def redo(inbox: TheInbox, which: schemas.Redo) -> Outcome:
    """Do again what was undone."""
    return outcome(inbox, inbox.redo(which.action, who=which.who))
