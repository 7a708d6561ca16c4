"""Residuals, leverage, influence and collinearity, in a regression with one equation."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import documented
from classipy.display import Table, frame_table, matrix_table
from classipy.errors import ClassipyError, check_choice, listing, warn
from classipy.models.regression.record import Covariance, GlmRule, Regression
from classipy.models.regression.solvers.products import working_columns
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import by_rows

Glm: TypeAlias = Regression[Any, GlmRule]


def row_residuals(fit: Glm, kind: str) -> Floats:
    return for_rows(fit.data.sample, lambda block: fit.rule.residuals(block, kind))


def for_rows(sample: Sample, compute: Callable[[Sample], Floats], *shape: int) -> Floats:
    """A value, or an array of `shape`, for each row, computed a block at a time."""
    return by_rows(lambda rows: compute(sample.take(rows)), (len(sample), *shape), sample.width)


def column_means(sample: Sample) -> Floats:
    return sample.total(lambda block: block.x.sum(axis=0) / len(sample))


def _information_weights(fit: Glm) -> Floats:
    """The rows' weights in the information, where that was taken."""
    sample, estimate = fit.data.sample, fit.estimate
    at = estimate.working if estimate.weighted_at is None else estimate.weighted_at[None]
    predictor = estimate.basis.predictor(at)
    eta = for_rows(sample, lambda block: predictor(block.x)[:, 0])
    weights = fit.rule.working_weights(eta if sample.offset is None else eta + sample.offset)
    return weights if sample.weights is None else weights * sample.weights


def leverage(fit: Glm) -> Floats:
    """The diagonal of the hat matrix."""
    hat = fit.estimate.variances(fit.data.sample.matrix) * _information_weights(fit)
    return np.where(hat > 1 - 1e-10, 1.0, hat)


def standardised(fit: Glm, kind: str, hat: Floats) -> Floats:
    """Residuals over their spread; NaN for a row that the fit must pass through."""
    spreads = (fit.rule.covariance.sigma or np.nan) * np.sqrt(np.where(hat < 1, 1 - hat, np.nan))
    return row_residuals(fit, kind) / spreads


def cooks_distance(fit: Glm, hat: Floats) -> Floats:
    squares = standardised(fit, "pearson", hat) ** 2
    return squares * hat / (np.where(hat < 1, 1 - hat, np.nan) * (fit.rank or np.nan))


class Deletions:
    """What leaving each row out would change: exactly in least squares, else to one Newton step."""

    def __init__(self, fit: Glm) -> None:
        self.fit, self.hat, self.residuals = fit, leverage(fit), row_residuals(fit, "deviance")
        self.rest = np.where(self.hat < 1, 1 - self.hat, np.nan)
        self.df = len(self.hat) - fit.rank
        squares = self.residuals**2
        left = squares.sum() - np.nan_to_num(squares / self.rest)
        # The residual standard error without the row.
        self.sigmas = np.sqrt(np.where(left > 0, left, np.nan) / (self.df - 1 or np.nan))

    def rstudent(self) -> Floats:
        pearson = row_residuals(self.fit, "pearson")
        sizes = np.sqrt(self.residuals**2 + self.hat * pearson**2 / self.rest)
        scale = (
            self.sigmas if self.fit.method.estimates_dispersion else self.fit.rule.covariance.sigma
        )
        return np.sign(self.residuals) * sizes / scale

    def dfbeta(self, *, scaled: bool) -> pd.DataFrame:
        fit, estimate, sample = self.fit, self.fit.estimate, self.fit.data.sample
        kept, root = estimate.basis.kept, estimate.root
        rows = estimate.to_original(root)[kept]
        pulls = np.sqrt(_information_weights(fit)) * np.nan_to_num(self.residuals / self.rest)
        if scaled:
            rows, pulls = rows / np.linalg.norm(rows, axis=1, keepdims=True), pulls / self.sigmas
        inverse = rows @ root.T

        def compute(block: Sample) -> Floats:
            return working_columns(estimate.basis, block.matrix).combined(inverse).T

        changes = for_rows(sample, compute, len(kept))
        changes *= pulls[:, None]
        return pd.DataFrame(changes, fit.data.index, fit.index[kept], copy=False)

    def dffits(self) -> Floats:
        return self.residuals * np.sqrt(self.hat) / (self.sigmas * self.rest)

    def covratio(self) -> Floats:
        variance = (self.residuals**2).sum() / (self.df or np.nan)
        return (self.sigmas**2 / variance) ** self.fit.rank / self.rest

    def table(self) -> Table:
        """With the marks of R's `influence.measures`."""
        count, rank = len(self.hat), self.fit.rank
        if self.df < 2 or rank == 0:
            raise ClassipyError(
                "Influence needs a coefficient, and two more rows than coefficients."
            )
        table = self.dfbeta(scaled=True).rename(columns={"(Intercept)": "1_"}).add_prefix("dfb.")
        dffits, covratio, cooks = self.dffits(), self.covratio(), cooks_distance(self.fit, self.hat)
        marks = [
            (table.abs() > 1).any(axis=1),
            np.abs(dffits) > 3 * np.sqrt(rank / self.df),
            np.abs(1 - covratio) > 3 * rank / self.df,
            special.fdtr(rank, self.df, cooks) > 0.5,
            self.hat > 3 * rank / count,
        ]
        more = {"dffit": dffits, "cov.r": covratio, "cook.d": cooks, "hat": self.hat}
        return frame_table(table.assign(**more, inf=np.any(marks, axis=0)), 3)


class InfluenceMixin:
    """For a `Fit` whose rule is a `GlmRule`."""

    @property
    @abstractmethod
    def _regression(self) -> Regression[Any, Any]: ...

    def _by_row(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, self._regression.data.index, name=name)

    @documented()
    def residuals(
        self, type: Literal["deviance", "pearson", "working", "response", "partial"] = "deviance"
    ) -> pd.Series | pd.DataFrame:
        """The residuals of the training rows, as R defines them.

        Parameters
        ----------
        type
            "deviance", "pearson", "working", "response" or, with a column for each term, "partial".

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
        >>> round(float((fit.residuals() ** 2).sum()), 6) == round(fit.deviance, 6)
        True
        """
        check_choice("type", type, ("deviance", "pearson", "working", "response", "partial"))
        fit, sample, labels = (
            self._regression,
            self._regression.data.sample,
            list(self._regression.design.term_labels),
        )
        if type != "partial":
            return self._by_row(row_residuals(fit, type), type)
        # The working residuals plus each term's centred share of the linear predictor.
        by_term = fit.estimate.predictor.slopes * np.eye(len(labels))[fit.design.assign]
        centre = column_means(sample) * sample.layout.intercept
        shares = for_rows(sample, lambda block: (block.x - centre) @ by_term, len(labels))
        return pd.DataFrame(shares + row_residuals(fit, "working")[:, None], fit.data.index, labels)

    @documented()
    def rstandard(self, type: Literal["deviance", "pearson"] = "deviance") -> pd.Series:
        """The residuals, each over the root of one less its leverage.

        Parameters
        ----------
        type
            "deviance" or "pearson".

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).rstandard().round(2)[0].item()
        1.08
        """
        check_choice("type", type, ("deviance", "pearson"))
        fit = self._regression
        return self._by_row(standardised(fit, type, leverage(fit)), "rstandard")

    @property
    def hatvalues(self) -> pd.Series:
        """Each row's leverage. They sum to the number of coefficients."""
        return self._by_row(leverage(self._regression), "hatvalues")

    @property
    def cooks_distance(self) -> pd.Series:
        """About how far leaving each row out would move the coefficients."""
        values = cooks_distance(self._regression, leverage(self._regression))
        return self._by_row(values, "cooks_distance")

    def rstudent(self) -> pd.Series:
        """Each row's residual over its spread, as a fit to the other rows would find them.

        >>> import classipy as cp
        >>> cp.lm("educ ~ age", cp.load_dataset("mroz")).rstudent().round(3)[0].item()
        -0.285
        """
        return self._by_row(Deletions(self._regression).rstudent(), "rstudent")

    @property
    def dfbeta(self) -> pd.DataFrame:
        """Each estimated coefficient, less what it would be without each row."""
        return Deletions(self._regression).dfbeta(scaled=False)

    @property
    def dfbetas(self) -> pd.DataFrame:
        """`dfbeta` in classical standard errors, with the residual spread of the other rows."""
        return Deletions(self._regression).dfbeta(scaled=True)

    @property
    def dffits(self) -> pd.Series:
        """How far each row moves its own linear predictor, in standard errors."""
        return self._by_row(Deletions(self._regression).dffits(), "dffits")

    @property
    def covratio(self) -> pd.Series:
        """The factor by which leaving each row out changes the determinant of the covariance."""
        return self._by_row(Deletions(self._regression).covratio(), "covratio")

    def influence_measures(self) -> Table:
        """`dfbetas`, `dffits`, `covratio`, Cook's distance and the leverage, as R lists them.

        The column `inf` is true for the rows that R marks as influential by any of them.

        >>> import classipy as cp
        >>> list(cp.lm("educ ~ age", cp.load_dataset("mroz")).influence_measures())
        ['dfb.1_', 'dfb.age', 'dffit', 'cov.r', 'cook.d', 'hat', 'inf']
        """
        return Deletions(self._regression).table()

    def vif(self) -> pd.Series | Table:
        """How much the other terms inflate each term's variance, as `car::vif`.

        If a term has several columns, this is a table of Fox and Monette's (1992) generalised
        factors.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ .", cp.load_dataset("default"))
        >>> fit.vif().round(2).to_dict()
        {'student': 2.76, 'balance': 1.08, 'income': 2.67}
        """
        fit, design, intercept = (
            self._regression,
            self._regression.design,
            int(self._regression.design.layout.intercept),
        )
        if aliased := fit.index[np.isnan(fit.estimate.coefficients[0])].tolist():
            raise ClassipyError(
                f"Other columns explain {listing(aliased)} exactly, so the inflation is infinite. "
                "Remove those terms first."
            )
        if len(labels := list(design.term_labels)) < 2:
            raise ClassipyError(
                "vif measures how terms explain each other, so it needs at least two."
            )
        if not intercept:
            warn("With no intercept, variance inflation factors also count the predictors' means.")
        classical = Covariance(fit.estimate)  # collinearity is the design's, whatever the errors
        errors = classical.errors[intercept:]
        correlations = classical.matrix[intercept:, intercept:] / errors / errors[:, None]
        both = np.array([correlations, np.linalg.inv(correlations)])
        terms = (design.assign == term for term in range(len(labels)))
        factors = np.exp([np.linalg.slogdet(both[:, own][:, :, own])[1].sum() for own in terms])
        df = np.bincount(design.assign)
        if (df == 1).all():
            return pd.Series(factors, labels, name="VIF")
        columns = {"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (1 / (2 * df))}
        return matrix_table(pd.DataFrame(columns, labels))
