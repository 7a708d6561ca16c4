"""The order in which R sorts text under an English locale."""

import unicodedata

_SYMBOLS = "\t\n\v\f\r _-\u2013\u2014,;:!?.'\u2018\u2019\"\u201c\u201d()[]{}@*/\\&#%`^\u00b0"
_SYMBOLS += "+\u00b1<=>|~\u2212\u2264\u2265$\u00a3\u00a5\u20ac"
_SYMBOL_RANKS = {ord(symbol): rank for rank, symbol in enumerate(_SYMBOLS)}
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338"})
_ACCENT_RANKS = str.maketrans("\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303", "123456789")


def collation_key(text: str) -> tuple[str, str, str]:
    """Unicode's default collation: symbols, digits, letters; then accents; then small first.

    >>> sorted(["f", "É", "E", "e", "10", "<5"], key=collation_key)
    ['<5', '10', 'e', 'E', 'É', 'f']
    """
    letters, accents = text.casefold(), ""
    if not text.isascii():
        marked = unicodedata.normalize("NFKD", letters).translate(_LIGATURES)
        letters = "".join(c for c in marked if not unicodedata.combining(c))
        accents = "".join(c if unicodedata.combining(c) else "0" for c in marked)
    return letters.translate(_SYMBOL_RANKS), accents.translate(_ACCENT_RANKS), text.swapcase()
