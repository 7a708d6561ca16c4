"""Whether fits can be compared by a likelihood-ratio test."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.models.regression.likelihood import LikelihoodRegression
from classipy.models.regression.solvers.binomial import event_shares
from classipy.numerics.arrays import Bools
from classipy.numerics.blocks import in_threads, row_blocks
from classipy.numerics.coded_matrix import are_equal, some_columns
from classipy.numerics.roots import Triangles
from classipy.numerics.sample import Sample


def check_comparable(fits: Sequence[LikelihoodRegression], *, tested: bool) -> None:
    """Refuse fits that differ in more than their terms or, if `tested`, are not nested."""
    for number, (one, other) in enumerate(pairwise(fits), 1):
        kinds = [(f.method.heading, f.method.method) for f in (one, other)]
        if kinds[0] != kinds[1]:
            raise ClassipyError(
                f"Models {number} and {number + 1} differ in their family, link or method, so "
                "neither is a special case of the other. Compare their aic, or use compare()."
            )
    check_same_rows_and_nested(fits, tested=tested)


def check_same_rows_and_nested(fits: Sequence[LikelihoodRegression], *, tested: bool) -> None:
    for number, (one, other) in enumerate(pairwise(fits), 1):
        models = f"Models {number} and {number + 1}"
        if not one.data.index.equals(other.data.index):
            how = f" ({one.n_rows:,} and {other.n_rows:,} of them)"
            if one.n_rows == other.n_rows:
                how = ", or to rows in another order or with other labels"
            raise ClassipyError(
                f"{models} were fitted to different rows{how}, so their deviances cannot be "
                "compared. Fit both to one frame; if it has missing values, drop those rows "
                "first, as with data.dropna()."
            )
        if not _same_outcomes(one, other):
            raise ClassipyError(
                f"{models} have different responses or weights, so their deviances cannot be "
                "compared. Fit both to the same data, with the same ref and weights."
            )
        if tested and not _nested(*sorted((one, other), key=lambda fit: fit.rank)):
            raise ClassipyError(
                f"{models} are not nested: each can fit something that the other cannot, so the "
                "test does not apply. Compare their aic, test each against a model "
                "that holds both, or pass test=None for the deviances alone."
            )


def _same_outcomes(one: LikelihoodRegression, other: LikelihoodRegression) -> bool:
    a, b = one.data.sample, other.data.sample
    if (a.class_shares or b.class_shares) and not np.array_equal(a.observed, b.observed):
        return False
    weights = [1 if sample.weights is None else sample.weights for sample in (a, b)]
    return bool(np.all(weights[0] == weights[1])) and np.array_equal(
        event_shares(a), event_shares(b)
    )


def shared_columns(small: Sample, large: Sample) -> Bools | None:
    """Which of its columns the larger design shares, if the smaller is just some of them."""
    shared = np.isin(large.layout.names, small.layout.names)
    offsets: list[Any] = [small.offset, large.offset]
    same_base = small.layout.intercept == large.layout.intercept and np.array_equal(*offsets)
    columns = some_columns(large.matrix, np.flatnonzero(shared))
    return shared if same_base and are_equal(small.matrix, columns) else None


def _nested(small: LikelihoodRegression, large: LikelihoodRegression) -> bool:
    """Whether the larger model can give the smaller one's fitted linear predictors."""
    a, b, basis = small.data.sample, large.data.sample, large.estimate.basis
    if shared_columns(a, b) is not None:
        return True

    def triangle(rows: slice) -> Triangles:
        own, given = a.take(rows), b.take(rows)
        eta = small.rule.linear_predictors(own.x, own.offset)
        eta = eta if given.offset is None else eta - given.offset
        return Triangles.of(np.vstack([basis.columns(given.x), eta]).T)

    first, *others = in_threads(triangle, row_blocks(*b.matrix.shape))
    (root,) = sum(others, first).roots
    fitted = root[:, basis.rank :]
    # A numeric response has any units and origin, and neither may hide a departure.
    scale = np.linalg.norm(fitted[int(basis.intercept) :]) + 1e-7 * np.linalg.norm(fitted)
    noise = np.nan_to_num(small.rule.covariance.sigma) / np.sqrt(small.estimate.totals.mean_weight)
    scale += np.sqrt(len(a)) * noise
    return bool(np.linalg.norm(fitted[basis.rank :]) <= 1e-6 * scale)


def columns_within(small: LikelihoodRegression, large: LikelihoodRegression) -> Bools:
    """Which of the larger model's columns the smaller has, for a test that zeroes the others."""
    strays = sorted(set(small.columns) - set(large.columns))
    same_base = [(f.design.layout.intercept, f.design.parsed.terms.offsets) for f in (small, large)]
    if strays or same_base[0] != same_base[1]:
        raise ClassipyError(
            "A penalised test holds some of the largest model's coefficients at zero, so the "
            "others must have its intercept and offset, and only its columns"
            f"{f', unlike {listing(strays)}' if strays else ''}. Make them with update()."
        )
    return np.isin(large.names, small.names)
