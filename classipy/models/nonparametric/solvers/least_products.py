"""The least few cells in each column of a matrix product."""

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import even_cuts, scratch

TILE_CELLS = 2**21
# With fewer rows than this for each that is wanted, most groups would have to be looked into.
FEWEST_TO_GROUP = 32


def least_products(left: Floats, right: Floats, count: int) -> tuple[Floats, Ints]:
    """For each column of `left @ right`, its `count` least values in order, and their rows."""
    if len(left) >= FEWEST_TO_GROUP * count:
        return _least_of_each(*_candidates(left, right, count), count)
    products, every = right.T @ left.T, np.arange(right.shape[1])[:, None]
    rows = products.argpartition(count - 1, axis=1)[:, :count]
    values = products[every, rows]
    order = values.argsort(axis=1)
    return values[every, order], rows[every, order]


def _candidates(left: Floats, right: Floats, count: int) -> tuple[Floats, Ints, Ints]:
    """The values, rows and columns of some cells, with each column's least `count` among them.

    One pass reduces a tile of the product to the minima of groups of rows. The least `count`
    minima so far bound the values that are wanted, so only a few groups are looked into.
    """
    width = right.shape[1]
    tiles = even_cuts(len(left), max(TILE_CELLS // width, 1))
    height = -(-len(left) // len(tiles))
    size = max(int(2 * np.sqrt(height / count)), 1)
    n_groups = -(-height // size)
    room = scratch(size * n_groups, -(-width * left.itemsize // 8)).view(left.dtype).ravel()
    tile = room[: size * n_groups * width].reshape(-1, width)
    by_group = tile.reshape(size, -1)
    leaders = np.full((width, count + n_groups), np.inf, left.dtype)
    bound, found, cells = leaders[:, 0].copy(), [], []
    for rows in tiles:
        np.matmul(left[rows], right, out=tile[: rows.stop - rows.start])
        tile[rows.stop - rows.start :] = np.inf
        minima = by_group.min(axis=0).reshape(n_groups, width)
        leaders[:, count:] = minima.T
        leaders.partition(count - 1, axis=1)
        # Earlier tiles gave enough values up to their bound, so more that equal it are not needed.
        with np.errstate(under="ignore"):
            limit = np.minimum(leaders[:, count - 1], np.nextafter(bound, -np.inf))
        bound = leaders[:, count - 1].copy()
        groups = np.flatnonzero(minima <= limit)
        values = by_group.take(groups, axis=1)
        kept = np.flatnonzero(values <= limit[groups % width])
        member, group = np.divmod(kept, max(len(groups), 1))
        found.append(values.take(kept))
        cells.append(rows.start * width + member * minima.size + groups[group])
    values, (in_row, in_column) = np.concatenate(found), np.divmod(np.concatenate(cells), width)
    kept = np.flatnonzero(values <= bound[in_column])
    return values[kept], in_row[kept], in_column[kept]


def _least_of_each(values: Floats, rows: Ints, columns: Ints, count: int) -> tuple[Floats, Ints]:
    sizes, order = np.bincount(columns), values.argsort()
    # numpy sorts small integers by radix.
    order = order[columns[order].astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")]
    chosen = order[(sizes.cumsum() - sizes)[:, None] + np.arange(count)]
    return values[chosen], rows[chosen]
