"""Tests of whether a regression's expected counts could have given the observed ones."""

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import Table, anova_table
from classipy.errors import ClassipyError, check_count
from classipy.models.regression.influence import for_rows
from classipy.models.regression.likelihood import LikelihoodRegression
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import TIE

Tests = dict[str, tuple[float, int]]
"""Each test's statistic and degrees of freedom."""

MAX_GROUPS = 1_000_000


def goodness_of_fit(fit: LikelihoodRegression, groups: int) -> Table:
    groups = check_count("groups", groups, 3, MAX_GROUPS)
    _check_testable(fit)
    sample, rule = fit.data.sample, fit.rule
    means = for_rows(
        sample,
        lambda block: rule.means(rule.linear_predictors(block.x, block.offset)).T,
        max(sample.n_classes, 1),
    )
    weights = sample.row_weights[:, None]
    observed = (sample.observed.T if sample.n_classes else sample.y[:, None]) * weights
    expected = means * weights
    tests, note = _against_saturated(fit, observed, expected)
    if sample.n_classes:
        tests |= _hosmer_lemeshow(fit, means, observed, expected, groups)
    if not tests:
        raise ClassipyError(
            f"This model has no valid test of fit. {note} Test it against a larger model with "
            "anova() or add1(), or look at its residuals."
        )
    frame = pd.DataFrame.from_dict(tests, "index", columns=["Chisq", "Df"])
    frame["Pr(>Chisq)"] = special.chdtrc(frame["Df"], frame["Chisq"])
    return anova_table(frame, ["Goodness of fit", *filter(None, [note]), ""])


def _check_testable(fit: LikelihoodRegression) -> None:
    if fit.method.estimates_dispersion:
        raise ClassipyError(
            f"The {fit.method.family} family estimates its dispersion from the residuals, which "
            'leaves nothing to test them against. Look at plot("diagnostics").'
        )
    if fit.rule.covariance.n_clusters:
        fit.refuse_robust("goodness_of_fit", 'Look at plot("calibration").')
    if fit.design.weight_type == "sampling":
        raise ClassipyError(
            "goodness_of_fit compares counts of independent cases, which sampling weights do not "
            'give. Look at plot("calibration"), or test added terms with anova().'
        )


def _pooled(values: Floats, groups: Ints) -> Floats:
    return np.column_stack([np.bincount(groups, column) for column in values.T])


def _pearson(observed: Floats, expected: Floats) -> float:
    return float(((observed - expected) ** 2 / np.maximum(expected, np.finfo(float).tiny)).sum())


def _patterns(sample: Sample) -> Ints:
    """A number for each row, which rows with the same predictors and offset share."""

    def hashed(block: Sample) -> Floats:
        columns = pd.DataFrame(block.x).assign(offset=0.0 if block.offset is None else block.offset)
        # Adding zero makes the two signs of zero one.
        return pd.util.hash_pandas_object(columns + 0.0, index=False).to_numpy(float)

    return pd.factorize(for_rows(sample, hashed))[0]


def _against_saturated(
    fit: LikelihoodRegression, observed: Floats, expected: Floats
) -> tuple[Tests, str]:
    """The deviance and Pearson tests if they hold, and what a reader must know of them."""
    sample = fit.data.sample
    single_cases = bool(sample.n_classes) and not sample.is_grouped
    note, n_groups = "", len(sample)
    if single_cases:
        patterns = _patterns(sample)
        observed, expected = _pooled(observed, patterns), _pooled(expected, patterns)
        n_groups = len(observed)
        note = f"Deviance and Pearson pool the cases by their {n_groups:,} patterns of predictors."
    elif sample.trials is not None and sample.layout.are_counts:
        n_groups = round((sample.row_weights / sample.trials).sum())  # a weight repeats a group
    df = n_groups * len(fit.estimate.working) - fit.rank
    if df <= 0:
        return {}, "It has a coefficient for each group of cases, and so fits them exactly."
    few = float((expected < 5).mean())
    # Groups that the user did not make are held to Cochran's rule.
    if np.median(expected.mean(axis=1)) < 1 or (single_cases and (few > 0.2 or expected.min() < 1)):
        return {}, "The expected counts are too small for the deviance and Pearson tests."
    if few > 0.2:
        note = f"{few:.0%} of the expected counts are below 5, so the first two tests are rough."
    deviance = 2 * float(special.kl_div(observed, expected).sum())
    return {"Deviance": (deviance, df), "Pearson": (_pearson(observed, expected), df)}, note


def _hosmer_lemeshow(
    fit: LikelihoodRegression, means: Floats, observed: Floats, expected: Floats, groups: int
) -> Tests:
    """With more than two classes, the tests of Fagerland, Hosmer and Bofin."""
    n_equations = means.shape[1] - 1
    ordinal = fit.method.shares_slopes
    scores = means[:, 1:] @ (np.arange(1.0, n_equations + 1) if ordinal else np.ones(n_equations))
    order = np.argsort(scores)
    ranks = np.empty(len(scores), np.intp)
    ranks[order] = np.r_[0, np.cumsum(np.diff(scores[order]) > TIE * scores[order[1:]])]
    sizes = np.bincount(ranks, fit.data.sample.row_weights).round().astype(np.int64)
    bins = _quantile_bins(sizes, groups)[ranks]
    n_bins = int(bins.max()) + 1
    if n_bins < 3 or len(sizes) * n_equations <= fit.rank:
        return {}
    df = (n_bins - 2) * n_equations + (n_equations - 1) * ordinal
    return {"Hosmer-Lemeshow": (_pearson(_pooled(observed, bins), _pooled(expected, bins)), df)}


def _quantile_bins(sizes: Ints, groups: int) -> Ints:
    """Bins for rising values with `sizes` cases each, as R's `cut` at their quantiles."""
    ends = np.cumsum(sizes)
    positions = (ends[-1] - 1) / groups * np.arange(1, groups)
    positions = np.where(np.abs(positions - positions.round()) < 1e-7, positions.round(), positions)
    # A quantile that equals the least value is the first bin's lower end, and cuts nothing.
    positions = positions[np.ceil(positions) >= ends[0]]
    tops = np.unique(np.searchsorted(ends, np.floor(positions), "right"))
    return np.searchsorted(tops, np.arange(len(sizes)))
