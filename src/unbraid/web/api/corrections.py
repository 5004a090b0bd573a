"""What a person decides: where messages belong, and which conversations are done."""

from fastapi import APIRouter, HTTPException

from unbraid.web.api.schemas import Done, Merge, Move, Place, Target
from unbraid.web.desk import AtDesk

router = APIRouter(prefix="/corrections", tags=["Corrections"])


@router.post("/move")
def move_message(desk: AtDesk, move: Move) -> Place:
    """Move one message into another conversation, or into one of its own."""
    channel = desk.channel_of(move.id, move.channel)
    return Place(channel=channel, thread=desk.store.move(channel, move.id, move.into))


@router.post("/merge")
def merge_threads(desk: AtDesk, merge: Merge) -> Place:
    """Join two conversations."""
    channel = desk.channel_of(merge.id, merge.channel)
    return Place(channel=channel, thread=desk.store.merge(channel, merge.id, merge.into))


@router.post("/split")
def split_thread(desk: AtDesk, target: Target) -> Place:
    """Make a new conversation of this message and the later ones of its conversation."""
    channel = desk.channel_of(target.id, target.channel)
    return Place(channel=channel, thread=desk.store.split(channel, target.id))


@router.post("/done")
def mark_done(desk: AtDesk, done: Done) -> Place:
    """Take a conversation out of the inbox, until someone writes in it again."""
    channel = desk.channel_of(done.id, done.channel)
    return Place(channel=channel, thread=desk.store.mark_done(channel, done.id, done.answer))


@router.post("/reopen")
def reopen_thread(desk: AtDesk, target: Target) -> Place:
    """Take the done mark off a conversation."""
    channel = desk.channel_of(target.id, target.channel)
    return Place(channel=channel, thread=desk.store.reopen(channel, target.id))


@router.post("/undo")
def undo(desk: AtDesk) -> dict[str, str]:
    """Take back the latest of the above. Says which kind it was."""
    correction = desk.store.undo()
    if correction is None:
        raise HTTPException(409, "There is nothing to undo.")
    return {"undone": correction.kind}
