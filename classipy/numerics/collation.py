"""The order in which R sorts text under an English locale."""

import unicodedata

# Spaces, punctuation and symbols come before digits and letters, in this order.
_MARKS = "\t\n\r _-\u2013\u2014,;:!?.'\u2019\"()[]{}@*/\\&#%`^°+±<=>|~≤≥$£€"
_LETTERS = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d"}
_RANKS = str.maketrans({mark: chr(rank) for rank, mark in enumerate(_MARKS)} | _LETTERS)


def collation_key(text: str) -> tuple[str, str, str]:
    """Sort by the letters first, then by their accents, and last with lower case first.

    >>> sorted(["f", "É", "E", "e", "10", "<5"], key=collation_key)
    ['<5', '10', 'e', 'E', 'É', 'f']
    """
    accented = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(c for c in accented if not unicodedata.combining(c))
    return plain.translate(_RANKS), accented, text.swapcase()
