"""Users' text on its way into the store."""

import unicodedata

from grainlib.errors import GrainlibError

MAX_NAME_LENGTH = 200


def clean(text: str) -> str:
    """One spelling for what looks the same, without the NUL that PostgreSQL cannot hold."""
    return unicodedata.normalize("NFC", text.replace("\0", "")).strip()


def clean_name(name: str, of: str) -> str:
    name = clean(name)
    if not name:
        raise GrainlibError(f"The {of} needs a name.")
    if len(name) > MAX_NAME_LENGTH:
        raise GrainlibError(f"The {of}'s name has {len(name)} characters; the limit is {MAX_NAME_LENGTH}.")
    return name


def fold(text: str) -> str:
    """The form in which text is compared: without case in any script, and with µ the same as μ."""
    return unicodedata.normalize("NFKC", clean(text)).casefold()
