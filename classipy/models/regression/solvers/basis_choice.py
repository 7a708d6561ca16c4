"""The cheapest basis in which a regression keeps its digits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from classipy.models.regression.solvers.aliased import are_aliased, without_suspects
from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.descent import Derivatives, accurate_inverse_root
from classipy.models.regression.solvers.products import coded_blocks
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Layout, Sample, Source

FEWEST_CELLS_IN_PLACE = 2**19
HARMLESS_CANCELLATION = 1e7
"""Beyond this, a descent along a separating direction would come to fit a transform's rounding."""
HARMLESS_BESIDE_FAR_VALUES = 100
"""Where a far row may hide a fall, the descent goes on much further."""


def centred_basis(layout: Layout, totals: Totals) -> Basis:
    """Large data is not copied to be centred, where that costs under three digits."""
    extent = totals.extent
    is_near = not extent.has_far_values and (np.abs(extent.centre) < 1e3 * extent.scale).all()
    is_large = totals.n_rows * len(extent.centre) > FEWEST_CELLS_IN_PLACE
    return Basis.centred(layout.intercept, extent.centre, in_place=bool(is_near and is_large))


def sound_inverse_root(basis: Basis, information: Floats) -> Any:
    """A root of its inverse, or None unless columns that are only centred will do."""
    if (root := accurate_inverse_root(information)) is None:
        return None
    # A column that varies only by the rounding of its values is aliased with the intercept.
    squares = information.diagonal()[: basis.rank]
    spreads = np.sqrt(squares[1:] / squares[0]) if basis.intercept else np.inf
    return root if (spreads > 1e-13 * np.abs(basis.centre)).all() else None


def _still_coded(source: Source, totals: Totals, basis: Basis, products: Floats) -> Basis | None:
    """The basis less its aliased columns, if that is all it needs and it keeps a factor's codes."""
    if not isinstance(source, Sample) or totals.extent.has_far_values:
        return None
    if coded_blocks(source, basis) is None:
        return None
    fewer = without_suspects(basis, products)
    narrow = Basis.centred(basis.intercept, basis.centre[fewer.slopes])
    root = sound_inverse_root(narrow, products[np.ix_(fewer.kept, fewer.kept)])
    return fewer if root is not None and are_aliased(source, basis, fewer, products, root) else None


def choose_basis(
    source: Source,
    totals: Totals,
    first_pass: Callable[[Basis], Derivatives],
    weigh: Weigh | None = None,
) -> tuple[Basis, Derivatives]:
    """Centre the columns, and orthogonalise them too if the first information calls for it.

    Given a way to `weigh` the rows, always orthogonalise them, under those weights.
    """
    basis = centred_basis(source.layout, totals)
    is_far = totals.extent.has_far_values
    first = first_pass(basis) if weigh is None and basis.rank <= totals.n_rows else None
    products = None if first is None else first.information[: basis.rank, : basis.rank]
    if products is None or sound_inverse_root(basis, products) is None:
        fewer = None if products is None else _still_coded(source, totals, basis, products)
        harmless = HARMLESS_BESIDE_FAR_VALUES if is_far else HARMLESS_CANCELLATION
        basis = fewer or basis.orthogonalised(source, totals.extent.scale, weigh, harmless)
        first = None
    if is_far and len(source.layout.classes) > 2:
        basis, first = basis.with_references(source), None
    return basis, first or first_pass(basis)
