"""Remove the addressee's name from a message, so that it can be reused for someone else."""

import re
from collections.abc import Iterable


def unaddressed(text: str, people: Iterable[str]) -> str:
    """The text without an opening "ana:", "@Ana Lima" or "Hi Ana,", or a closing ", ana"."""
    spellings = {form for name in people for form in (name, *name.split()[:1]) if form.strip()}
    if not spellings:
        return text
    name = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    marked = rf"@(?:{name})(?:\s*[:,]\s*|\s+)|(?:{name})\s*[:,](?![:/])\s*"
    # A bare name may be the sentence's subject or an everyday word, unless it is like "ana_99".
    bare = rf"(?=\w*[\d_])(?:{name})\s+"
    greeted = rf"(?:hi|hey|hello) @?(?:{name})[:,!.]?\s+"
    address = rf"\A\s*(?:{greeted}|{marked}|{bare})+|(?:, @?| [|>] | @)(?:{name})(?=[.!]?\s*\Z)"
    return re.sub(address, "", text, flags=re.IGNORECASE) or text
