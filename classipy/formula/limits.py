"""Limits on size, far above real use, past which input is refused before anything is allocated."""

MAX_LENGTH = 500_000
"""Characters in a formula."""
MAX_NESTING = 60
"""Brackets, calls and operators inside one another. A sum of any length counts once."""
MAX_ARGUMENTS = 100
"""Arguments of one call, other than `c()`."""
MAX_PRODUCTS = 200_000
"""Interaction terms formed while one formula is expanded."""
MAX_COLUMNS = 200_000
"""Columns that factors, bases and interactions may add to a design, and levels of `factor()`."""
MAX_CELLS = 500_000_000
"""Cells that factors and interactions may add to a design, and that calls may compute: 4 GB."""
MAX_COUNT = 1e12
"""Cases that one row may stand for."""
MAX_CLASSES = 500
MAX_SEQUENCE = 10_000
"""Numbers in `c()`, `a:b` or `seq()`, and intervals in `cut()`."""
MAX_BASIS = 100
"""Columns of one polynomial or spline basis."""
MAX_MAGNITUDE = 1e150
"""Of a value in a training design, whose squares must add up without overflow."""
