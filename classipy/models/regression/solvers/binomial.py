"""The binomial family, in logs so that no probability is ever clamped."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from classipy.models.regression.solvers.family import Family, Shape
from classipy.models.regression.solvers.links import BINOMIAL_LINKS, Link
from classipy.models.regression.solvers.products import RowTerms
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample


def event_shares(block: Sample) -> Floats:
    """The response as numbers: 0 or 1, or a grouped row's proportion."""
    return block.y.astype(float) if block.proportion is None else block.proportion


def residuals(block: Sample, link_name: str, eta: Floats, kind: str) -> Floats:
    """R's "deviance", "pearson", "working" or "response" residuals."""
    link, shares = BINOMIAL_LINKS[link_name], event_shares(block)
    weights = 1 if block.weights is None else block.weights
    log_mu, log_rest = link.log_tails(eta)

    def gap(log_divisor: Floats | float) -> Floats:
        """(y - mu) over a divisor, in logs so that neither underflows first."""
        with np.errstate(over="ignore"):
            above = np.exp(np.where(shares > 0, log_rest - log_divisor, 0))
            below = np.exp(np.where(shares < 1, log_mu - log_divisor, 0))
        return shares * above - (1 - shares) * below

    if kind == "response":
        return gap(0)
    if kind == "pearson":
        return gap((log_mu + log_rest) / 2) * np.sqrt(weights)
    if kind == "working":
        return gap(link.log_density(eta))
    halves = -shares * log_mu - (1 - shares) * log_rest
    if block.proportion is None:
        return np.copysign(np.sqrt(2 * weights * halves), shares - 0.5)
    halves = np.maximum(halves - special.entr(shares) - special.entr(1 - shares), 0)
    return np.copysign(np.sqrt(2 * weights * halves), gap(0))


def _logit(block: Sample, eta: Floats) -> RowTerms | None:
    """The terms of ungrouped rows from one exponential, unless it would overflow."""
    signs = np.subtract(0.5, block.y)
    signs += signs
    against = signs * eta
    if not against.max(initial=0) < 300:
        return None
    odds = np.exp(against, out=against)  # against the row's own class
    losses, total = np.log1p(odds), odds + 1
    misses = np.divide(odds, total, out=odds)
    if block.weights is not None:
        losses *= block.weights
        misses *= block.weights
    signs *= misses
    return RowTerms(2 * float(losses.sum()), np.negative(signs, out=signs), misses / total)


@dataclass(frozen=True)
class BinomialFamily(Family):
    link_name: str
    barrier: float = 0.0
    has_far_values: bool = True
    """Where it may have, the terms are always worked out in logs."""

    @property
    def link(self) -> Link:
        return BINOMIAL_LINKS[self.link_name]

    @property
    def shape(self) -> Shape:
        link = self.link
        bounded = bool(np.isfinite(link.edges).any())
        crawls, steep = bounded or not link.concave, link.steepness is not None
        return Shape(link.concave, crawls, link.edges, bounded, not bounded, steep=steep)

    def given(self, totals: Totals) -> Self:
        return replace(self, has_far_values=totals.extent.has_far_values)

    def level(self, totals: Totals) -> Floats:
        return self.link.quantile(totals.shares[1:])

    def n_at_edge(self, block: Sample, eta: Floats) -> int:
        (low, high), shares = self.link.edges, event_shares(block)
        at_edge = (shares == 0) & (eta < low + 1e-9) | (shares == 1) & (eta > high - 1e-9)
        return int(at_edge.sum())

    def start(self, block: Sample) -> Floats:
        trials = next((n for n in (block.trials, block.weights) if n is not None), 1)
        return self.link.quantile((trials * event_shares(block) + 0.5) / (trials + 1))

    def terms(self, block: Sample, eta: Floats, observed: bool) -> RowTerms:
        is_plain_logit = self.link.canonical and block.proportion is None
        if is_plain_logit and not self.has_far_values and (quick := _logit(block, eta)):
            return quick
        link, events, shape = self.link, event_shares(block), self.shape
        if not shape.admits(eta):
            return RowTerms.impossible(len(eta))
        others = 1 - events
        if self.barrier:
            events, others = events + self.barrier, others + self.barrier
        if block.weights is not None:
            events, others = events * block.weights, others * block.weights
        log_mu, log_rest = link.log_tails(eta)
        up, down = link.hazards(eta, log_mu, log_rest)
        pull, push = events * up, others * down
        slopes = pull - push
        if observed and (link.steepness is not None or shape.has_edges):
            weights = np.maximum(pull * up + push * down - slopes * link.bend(eta), 0)
        else:
            weights = up * down if block.weights is None else up * down * block.weights
        return RowTerms(-2 * float(events @ log_mu + others @ log_rest), slopes, weights)
