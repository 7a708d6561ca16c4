"""The dense linear algebra that the plain models share."""

import numpy as np

from tests.twin.plain.answers import Unsettled


def centred(x):
    """Columns less their means. A constant column gives exact zeros."""
    shifted = x - x[0]
    return shifted - shifted.mean(axis=0)


def lengths(x):
    """Each column's length, with one in place of zero."""
    sizes = np.linalg.norm(x, axis=0)
    return np.where(sizes > 0, sizes, 1)


def independent_columns(x):
    """The columns that earlier ones do not explain. R's lm and glm differ on a near miss."""
    kept, basis = [], np.empty((len(x), 0))
    for j, column in enumerate((x / lengths(x)).T):
        rest = column - basis @ (column @ basis)
        rest -= basis @ (rest @ basis)
        share = np.linalg.norm(rest)
        if share > 2e-7:
            kept.append(j)
            basis = np.column_stack([basis, rest / share])
        elif share > 1e-13:
            raise Unsettled
    return kept


def outside_span(rows, new):
    """Which new rows are no linear combination of the rows."""
    sizes = lengths(rows)
    _, spreads, axes = np.linalg.svd(rows / sizes, full_matrices=False)
    axes, new = axes[spreads > 1e-10], new / sizes
    return np.linalg.norm(new - new @ axes.T @ axes, axis=1) > 1e-12 * np.linalg.norm(new, axis=1)


def with_ones(x):
    return np.column_stack([np.ones(len(x)), x])


def softmax(scores):
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
