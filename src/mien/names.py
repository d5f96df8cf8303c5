"""When two names are the same to people."""

import re
import unicodedata

_STROKES = str.maketrans("øłđħıðŧ", "oldhidt")  # marks that Unicode does not take apart


def name_key(name: str) -> str:
    """What is equal for names that people take for the same: in any letter case, with any kind of
    space, and with an "ë" as one character (as typed) or as two (as macOS stores it)."""
    if name.isascii() and name.isprintable():
        return name.lower()
    folded = unicodedata.normalize("NFD", name).casefold()
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", folded))


def person_key(name: str) -> str:
    """As `name_key`, with any number of spaces."""
    return " ".join(name_key(name).split())


def bare_key(name: str) -> str:
    """As `person_key`, and without accents too."""
    parts = unicodedata.normalize("NFKD", person_key(name))
    return "".join(char for char in parts if not "\u0300" <= char <= "\u036f").translate(_STROKES)
