"""The covariance that `se`, `cluster` and sampling weights ask for."""

from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from classipy.assessment.folds import TrainingSet
from classipy.errors import ClassipyError, warn
from classipy.models.regression.record import Covariance, RegressionMethod, RuleT
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.sandwich import Sandwich, cases_in
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Sample

Errors: TypeAlias = Literal["classical", "robust", "HC0", "HC1", "HC2", "HC3"] | None

LEVERAGE_POWERS = {"HC2": 0.5, "HC3": 1.0}


def _kind(method: RegressionMethod[Any], survey: bool, clustered: bool) -> str:
    """ "classical", "survey", or "HC0" to "HC3". The defaults are those of R's packages."""
    se = method.se
    if clustered and se in ("classical", *LEVERAGE_POWERS):
        raise ClassipyError(
            f'se="{se}" takes the rows as independent, so it cannot go with cluster. Leave se out, '
            'or give "HC0" or "HC1".'
        )
    if se is None or (se == "robust" and clustered):
        return "survey" if survey else method.clustered_se if clustered else "classical"
    if se == "robust":
        return "HC3" if method.has_leverages else "HC0"
    return se


def _clusters(training: TrainingSet) -> list[Ints]:
    """For each way of clustering, the rows' codes, without gaps."""
    source = training.source
    if not isinstance(source, Sample) or source.clusters is None:
        return []
    if training.positions is None:
        return list(source.clusters.T)
    # A cluster that a bootstrap draws twice is two clusters.
    copies = pd.Series(training.positions).groupby(training.positions).cumcount().to_numpy()
    return [_crossed(codes, copies) for codes in source.clusters.T]


def _crossed(one: Ints, other: Ints) -> Ints:
    return pd.factorize(one.astype(np.int64) * (other.max() + 1) + other)[0]


def _cluster_products(sandwich: Sandwich, sample: Sample, ways: list[Ints]) -> Floats:
    """Two ways both count the rows that share both clusters (Cameron, Gelbach and Miller, 2011)."""
    first, *second = (sandwich.by_cluster(sample, codes) for codes in ways)
    return first + second[0] - sandwich.by_cluster(sample, _crossed(*ways)) if second else first


def _cancels_within_clusters(estimate: Estimate, root: Floats, classical: Floats) -> Bools:
    """The coefficients left with no variance but rounding, as a cluster's own mean is."""
    errors = [np.linalg.norm(estimate.to_original(each), axis=1) for each in (root, classical)]
    return errors[0] < 1e-6 * errors[1]


def _n_cases(block: Sample) -> int:
    return round(np.broadcast_to(cases_in(block, True), len(block)).sum())


def with_robust_errors(
    method: RegressionMethod[Any], training: TrainingSet, rule: RuleT, infinite: Any = False
) -> RuleT:
    """The rule with the covariance that was asked for. `infinite` marks separated coefficients."""
    if not training.is_reported:
        return rule
    source, estimate, ways = training.source, rule.estimate, _clusters(training)
    survey = method.is_survey(source.layout)
    if (kind := _kind(method, survey, bool(ways))) == "classical":
        return rule
    n_cases, size = estimate.totals.n_rows, len(estimate.solution)
    if are_counts := method.expands_counts and source.layout.weight_type == "counts":
        n_cases = source.total(_n_cases)
    sandwich, n_clusters = Sandwich.of(estimate, method.scores), [1 + int(c.max()) for c in ways]
    # Under separation the scores vanish, and a sandwich would report a huge estimate as precise.
    undefined = np.zeros(estimate.coefficients.size, bool) | infinite
    if ways:
        products = _cluster_products(sandwich, training.sample, ways)
    else:
        meat = sandwich.by_row(source, LEVERAGE_POWERS.get(kind, 0), are_counts)
        products, undefined = meat.products, undefined | (meat.n_pinned > 0)
    root, was_negative = sandwich.root(products)
    if was_negative and len(ways) == 2:
        warn(
            "Clustering in two ways gave a negative variance to some combination of the "
            "coefficients, which was raised to zero. One way may have too few clusters."
        )
    if kind == "HC1":
        root = root * np.sqrt((n_cases - bool(ways)) / (n_cases - size or np.nan))
    elif kind == "survey" and len(ways) < 2:
        # The rows used are a domain of the survey: the others were drawn too, and score zero.
        n_units = max([(n_clusters or [n_cases])[0], *training.n_sampled[len(ways) :][:1]])
        factor = n_units / (n_units - 1 or np.nan)
        root = root * np.sqrt(factor * (1 - 1 / n_clusters[0] if ways else 1))
    df = rule.covariance.df if rule.covariance.df is None else n_cases - size
    if survey:
        df = max(min(n_clusters, default=n_cases) - estimate.basis.rank, 0)
    # A fixed dispersion of one is for a weight of one, which in a survey is the mean weight.
    unit = 1 if method.estimates_dispersion else np.sqrt(estimate.totals.mean_weight)
    if ways:
        classical = estimate.root * rule.covariance.sigma * unit
        undefined |= _cancels_within_clusters(estimate, root, classical)
    sigma = rule.covariance.sigma * (unit if survey else 1)
    covariance = Covariance(estimate, sigma, df, root, undefined, kind, tuple(n_clusters))
    return replace(rule, covariance=covariance)
