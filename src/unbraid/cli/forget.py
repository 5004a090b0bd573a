"""`unbraid forget`: erase a person's messages from a store."""

import click

from unbraid.errors import UnbraidError
from unbraid.text.safe import printable


@click.command("forget")
@click.option("--db", metavar="PATH", required=True, help="The store.")
@click.option(
    "--author",
    "authors",
    metavar="NAME",
    required=True,
    multiple=True,
    help="The person, by name or by the source's id. Repeat it for their other names.",
)
def command(db: str, authors: tuple[str, ...]) -> None:
    """Erase a person's messages from a store.

    They leave the search index and the disk too, and this cannot be undone. What other people
    wrote stays, even where it names or quotes them.
    """
    from difflib import get_close_matches

    from unbraid.inbox import Inbox

    if not all(author.strip() for author in authors):
        raise UnbraidError("--author is empty. Give the name of the person to forget.")
    with Inbox(db, create=False) as store:
        erased = {author: len(theirs) for author, theirs in store.forget(*authors).items()}
        others = list(store.authors())
    for author, count in erased.items():
        note = f'Erased {count:,} message{"" if count == 1 else "s"} by "{author}".'
        if not count:
            note = f'{db} has no messages by "{author}".'
        folded = author.casefold()
        close = get_close_matches(folded, [name.casefold() for name in others], cutoff=0.8)
        if alike := [name for name in others if name.casefold() in close]:
            note += f" Similar names, which were kept: {', '.join(alike)}."
        click.echo(printable(note))
