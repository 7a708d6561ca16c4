"""Write classipy/rcompat/collation.npz from ICU's root collation, which English uses unchanged.

Run from the project root with the path of ICU's library, such as the one that R is linked to:

    LD_LIBRARY_PATH=DIR/lib python tests/reference/collation_weights.py DIR/lib/libicui18n.so.78
"""

import sys
from ctypes import CDLL, byref, c_int, c_void_p, create_string_buffer

import numpy as np

LIBRARY, VERSION = CDLL(sys.argv[1]), sys.argv[1].partition(".so.")[2].partition(".")[0]
STATUS = byref(c_int())
UNASSIGNED = 0xFE
"""The first byte of the primary weight of an unassigned or private code point."""


def icu(name, *arguments, pointer=False):
    function = getattr(LIBRARY, f"{name}_{VERSION}")
    function.restype = c_void_p if pointer else c_int
    result = function(*arguments)
    return c_void_p(result) if pointer else result


def contractions(collator):
    """The sequences of characters that are weighed as one."""
    found, buffer = icu("uset_openEmpty", pointer=True), create_string_buffer(64)
    icu("ucol_getContractionsAndExpansions", collator, found, None, 1, STATUS)
    for item in range(icu("uset_getItemCount", found)):
        size = icu("uset_getItem", found, item, byref(c_int()), byref(c_int()), buffer, 32, STATUS)
        text = buffer.raw[: 2 * size].decode("utf-16-le")
        if text and text[0] not in "\ufdd0\ufdd1":  # ICU's own markers of where a script starts
            yield text


def elements(collator, text):
    """The primary, secondary and tertiary weights of each of a text's collation elements."""
    units, found = text.encode("utf-16-le", "surrogatepass"), []
    cursor = icu("ucol_openElements", collator, units, len(units) // 2, STATUS, pointer=True)
    while (half := icu("ucol_next", cursor, STATUS)) != -1:
        weights = np.array([half >> 16 & 0xFFFF, half >> 8 & 0xFF, half & 0x3F])
        if half & 0xC0 == 0xC0:  # the low bits of the element before
            found[-1] += weights
        else:
            found.append(weights << [16, 8, 8])
    icu("ucol_closeElements", cursor)
    return found


collator = icu("ucol_open", b"en_US", STATUS, pointer=True)
texts = [*map(chr, range(sys.maxunicode + 1)), *contractions(collator)]
table = {
    text: found for text in texts if (found := elements(collator, text))[0][0] >> 24 != UNASSIGNED
}
singles = [ord(text) for text in table if len(text) == 1]
# Zero is "ignored" at every level. The last row stands for all the unassigned code points.
rows = [[0, 0, 0], *(row for found in table.values() for row in found), [UNASSIGNED << 24, 0, 0]]
rows[-1][1:] = table["a"][0][1:]
ranks = np.array([np.unique(level, return_inverse=True)[1][1:] for level in np.transpose(rows)])
np.savez_compressed(
    "classipy/rcompat/collation.npz",
    code_steps=np.diff(singles, prepend=0).astype(np.int32),
    contractions=[text for text in table if len(text) > 1],
    sizes=np.array([*map(len, table.values()), 1], np.uint8),
    primary_steps=np.diff(ranks[0], prepend=0).astype(np.int32),
    lower_levels=ranks[1:].astype(np.uint16),
)
