"""Regressions, by scipy's general optimiser and then textbook Newton steps for the last digits."""

import numpy as np
from scipy import optimize, special

from tests.twin.plain.algebra import centred, independent_columns, lengths, with_ones
from tests.twin.plain.answers import OPEN, Unsettled, require
from tests.twin.plain.likelihoods import Binomial, Multinomial, ProportionalOdds


def _typical_sizes(x):
    return np.array([np.median(np.abs(column[column != 0])) for column in x.T])


def _working_columns(train, new):
    """An intercept and the columns that are not aliased, in units that no far value sets."""
    kept = independent_columns(centred(train.x))
    centre = np.median(train.x[:, kept], axis=0)
    x, new = train.x[:, kept] - centre, new[:, kept] - centre
    return with_ones(x / _typical_sizes(x)), with_ones(new / _typical_sizes(x))


def require_a_visible_curve(linear):
    """Beside a far enough value, poly's columns round the other rows' curvature away."""
    gaps = np.abs(linear - np.median(linear))
    require(gaps.max() < 3e6 * np.median(gaps[gaps > 0]))


def lpm(train, new):
    (x, new), roots = _working_columns(train, new), np.sqrt(train.weights)
    coef = np.linalg.lstsq(x / lengths(x) * roots[:, None], train.y * roots)[0] / lengths(x)
    event = (new @ coef).clip(0, 1)
    return np.column_stack([1 - event, event])


def _inverse_root(root):
    """B with BB' the pseudo-inverse of root'root, and the directions that have no curvature."""
    sizes = lengths(root)
    _, spreads, axes = np.linalg.svd(root / sizes, full_matrices=len(root) < root.shape[1])
    rank = np.count_nonzero(spreads > 1e-11)
    return (axes[:rank] / sizes).T / spreads[:rank], (axes[rank:] / sizes).T


def _newton(loss, root, coef, steps, lasso=0.0):
    """Minimise `loss` plus a lasso penalty. A step stops a penalised coefficient at zero."""

    def objective(coef):
        value, gradient = loss(coef)
        return value + (lasso * np.abs(coef)).sum(), gradient

    value, gradient = objective(coef)
    for _ in range(steps):
        signs = np.sign(np.where(coef, coef, -gradient)) * (lasso > 0)
        free, curvature = (coef != 0) | (np.abs(gradient) >= lasso), root(coef)
        while True:
            inverse = _inverse_root(curvature * free)[0] * free[:, None]
            step = inverse @ ((gradient + lasso * signs) @ inverse)
            if not (backwards := (coef == 0) & (step * signs > 0)).any():
                break
            free &= ~backwards
        crossing = (coef - step) * signs < 0
        shortened = (coef[crossing] / step[crossing]).min(initial=1)
        step *= shortened
        for _ in range(60):
            moved = np.where((coef - step) * signs < 1e-14 * np.abs(coef * signs), 0, coef - step)
            if (trial := objective(moved))[0] <= value * (1 + 1e-14):
                break
            step /= 2
        else:
            break
        coef, (value, gradient) = moved, trial
        if shortened == 1 and (np.abs(step) <= 1e-10 * np.abs(coef) + 1e-20).all():
            break
    return coef


def _minimise(loss, start, **options):
    with np.errstate(all="ignore"):  # a line search may try absurd steps
        return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", **options)


def _multinomial(train, x, every_class=False):
    equations = np.eye(len(train.prior))[0 if every_class else 1 :]
    return Multinomial(x, train.y, train.weights, equations)


def _spread_of_predictors(directions, new):
    """How far each new row's linear predictors move along some directions of the coefficients."""
    by_column = directions.reshape(new.shape[1], -1)
    return np.linalg.norm(new @ by_column, axis=1)


def maximum_likelihood(train, new, link="logit"):
    """Under separation, a row is open if it lies along a direction whose information vanishes."""
    x, new = _working_columns(train, new)
    model = _multinomial(train, x) if link == "logit" else Binomial(x, train.y, train.weights, link)
    start = _minimise(model.loss, np.zeros(model.size), options={"maxiter": 5}).x
    coef = _newton(model.loss, model.root, start, 60)
    posterior = model.probabilities(coef, new)
    # The ridge stands in for no information at all, in the working columns' units.
    at_end, at_start = (
        _spread_of_predictors(_inverse_root(np.vstack([root, 1e-7 * np.eye(model.size)]))[0], new)
        for root in (model.root(coef), model.root(0 * coef))
    )
    posterior[at_end > 1e3 * at_start] = OPEN
    return posterior


def proportional_odds(train, new):
    """As in `maximum_likelihood`, separation leaves some rows open."""
    (x, new), n_cuts = _working_columns(train, new), len(train.prior) - 1
    model = ProportionalOdds(x[:, 1:], train.y, train.weights, n_cuts)
    start = np.r_[np.arange(n_cuts), np.zeros(x.shape[1] - 1)]
    coef = _newton(model.loss, model.root, start, 100)
    posterior = model.probabilities(coef, new[:, 1:])
    for cut in np.eye(n_cuts):
        rows = np.c_[np.tile(cut, (len(new), 1)), -new[:, 1:]]
        at_end, at_start = (
            _spread_of_predictors(
                _inverse_root(np.vstack([root, 1e-7 * np.eye(len(coef))]))[0], rows
            )
            for root in (model.root(coef), model.root(start))
        )
        posterior[at_end > 1e3 * at_start] = OPEN
    return posterior


def grouped_logit(x, events, trials, offset):
    """The fitted probabilities, on the columns as they stand."""

    def loss(coef):
        eta = x @ coef + offset
        return trials @ np.logaddexp(0, eta) - events @ eta, (
            trials * special.expit(eta) - events
        ) @ x

    def root(coef):
        p = special.expit(x @ coef + offset)
        return x * np.sqrt(trials * p * (1 - p))[:, None]

    return special.expit(x @ _newton(loss, root, np.zeros(x.shape[1]), 60) + offset)


def firth(train, new):
    """The highest peak from zero, and from near the plain estimates with and without far rows."""
    x, new = _working_columns(train, new)
    model = _multinomial(train, x)
    zero = np.zeros(model.size)

    def climb(start):
        for _ in range(3):  # each round takes its units from the information where it starts
            units = _inverse_root(model.root(start))[0]

            def loss(step, start=start, units=units):
                value, gradient = model.firth_loss(start + units @ step)
                return value, gradient @ units

            found = _minimise(loss, np.zeros(units.shape[1]), options={"ftol": 0, "gtol": 1e-8})
            start = start + units @ found.x
            if found.nit < 2:
                break
        # The loss has fewer digits left than its gradient.
        last = optimize.root(lambda step: loss(step, start, units)[1], 0 * found.x).x
        start = start + units @ last * (np.abs(last).max() < 1e-3)
        return found.fun, start

    near = model._replace(weights=model.weights * (np.abs(x).max(axis=1) < 100))
    peaks = map(climb, [zero, *(_newton(m.loss, m.root, zero, 6) for m in (model, near))])
    return model.probabilities(min(peaks, key=lambda peak: peak[0])[1], new)


def elastic_net(train, new, lambda_, alpha, standardize):
    """The lasso's corner is removed by writing each coefficient as a difference of positives."""
    varies, shares = np.ptp(train.x, axis=0) > 0, train.weights / train.weights.sum()
    x, new = ((rows - np.median(train.x, axis=0))[:, varies] for rows in (train.x, new))
    if not standardize and len(train.prior) > 2 and (np.abs(x) > 1e9 * _typical_sizes(x)).any():
        raise Unsettled  # two classes' slopes may have to differ in digits that floats lack
    sds = np.sqrt(shares @ (x - shares @ x) ** 2)
    x, new = with_ones(x / sds), with_ones(new / sds)
    model = _multinomial(train._replace(weights=shares), x, every_class=len(train.prior) > 2)
    units = np.append(0, np.ones(len(sds)) if standardize else 1 / sds)
    units = units.repeat(len(model.equations))
    lasso, ridge = lambda_ * alpha * units, lambda_ * (1 - alpha) * units**2

    def smooth(coef):
        value, gradient = model.loss(coef)
        return value + ridge @ coef**2 / 2, gradient + ridge * coef

    def split(parts):
        up, down = np.split(parts / np.tile(stretch, 2), 2)
        value, gradient = smooth(up - down)
        slopes = np.append((lasso + gradient) / stretch, (lasso - gradient) / stretch)
        return value + lasso @ (up + down), slopes

    stretch, options = np.sqrt(1 + ridge), {"ftol": 0, "gtol": 1e-6}
    parts = _minimise(split, np.zeros(2 * model.size), bounds=optimize.Bounds(0), options=options).x
    coef = np.subtract(*np.split(parts, 2)) / stretch

    def root(coef):
        return np.vstack([model.root(coef), np.diag(np.sqrt(ridge))])

    if alpha == 1 and len(train.prior) > 2:
        # A shift in every class changes only the lasso penalty, which is least at a median.
        for _ in range(4):
            by_class = coef.reshape(x.shape[1], -1)
            middle = np.sort(by_class, axis=1)[:, [len(train.prior) // 2]]
            coef = _newton(smooth, root, (by_class - middle).ravel(), 30, lasso)
    coef = _newton(smooth, root, coef, 200, lasso)
    posterior = model.probabilities(coef, new)
    # The lasso can share an effect among equal columns in any way.
    free = np.abs(smooth(coef)[1]) >= lasso * (1 - 1e-6)
    flat = _inverse_root(root(0 * coef) * free)[1] * free[:, None]
    flat = (flat / lengths(flat).clip(1)).reshape(x.shape[1], len(model.equations), -1)
    moves = np.einsum("ij,jes,ek->iks", new, flat, model.equations)
    posterior[np.ptp(moves, axis=1).sum(axis=1) > 1e-7 * np.linalg.norm(new, axis=1)] = OPEN
    return posterior
