"""What a person decides: where messages belong, and which conversations are done."""

from fastapi import APIRouter, HTTPException

from unbraid.web.api.schemas import Done, Merge, Move, Place, Target
from unbraid.web.dependencies import TheInbox

router = APIRouter(prefix="/corrections", tags=["Corrections"])


@router.post("/move")
def move_message(inbox: TheInbox, move: Move) -> Place:
    """Move one message into another conversation, or into one of its own."""
    channel = inbox.channel_of(move.id, move.channel)
    return Place(channel=channel, thread=inbox.move(channel, move.id, move.into).thread or "")


@router.post("/merge")
def merge_threads(inbox: TheInbox, merge: Merge) -> Place:
    """Join two conversations."""
    channel = inbox.channel_of(merge.id, merge.channel)
    return Place(channel=channel, thread=inbox.merge(channel, merge.id, merge.into).thread or "")


@router.post("/split")
def split_thread(inbox: TheInbox, target: Target) -> Place:
    """Make a new conversation of this message and the later ones of its conversation."""
    channel = inbox.channel_of(target.id, target.channel)
    return Place(channel=channel, thread=inbox.split(channel, target.id).thread or "")


@router.post("/done")
def mark_done(inbox: TheInbox, done: Done) -> Place:
    """Take a conversation out of the inbox, until someone writes in it again."""
    channel = inbox.channel_of(done.id, done.channel)
    return Place(
        channel=channel, thread=inbox.mark_done(channel, done.id, done.answer).thread or ""
    )


@router.post("/reopen")
def reopen_thread(inbox: TheInbox, target: Target) -> Place:
    """Take the done mark off a conversation."""
    channel = inbox.channel_of(target.id, target.channel)
    return Place(channel=channel, thread=inbox.reopen(channel, target.id).thread or "")


@router.post("/undo")
def undo(inbox: TheInbox) -> dict[str, str]:
    """Take back the latest of the above. Says which kind it was."""
    correction = inbox.undo()
    if correction is None:
        raise HTTPException(409, "There is nothing to undo.")
    return {"undone": correction.kind}
