"""The format's names for what a fitted model holds, and the classes that they stand for today.

The names on the file's side never change. When a class or a field is renamed, only the other side
does. Once a release has written `archive.VERSION`, a new kind or field needs the next version, and
a way to read the files that lack it.
"""

from collections.abc import Callable
from dataclasses import replace
from inspect import Parameter, signature
from operator import attrgetter
from typing import Any

from classipy.fit.call import ByRow
from classipy.formula.design.blueprint import Design
from classipy.formula.design.classes import Classes
from classipy.formula.design.coding import Coding, Piece
from classipy.formula.design.formula import Formula
from classipy.formula.frames.columns import TimeType
from classipy.formula.functions.bases import Polynomials
from classipy.formula.functions.environment import TrainingState
from classipy.formula.language.syntax import Call, ColumnList, Constant, Sum
from classipy.formula.language.terms import Terms
from classipy.models.discriminant.dlda import DldaRule, DqdaRule
from classipy.models.discriminant.fda import FdaRule
from classipy.models.discriminant.hdda import HddaRule, Subspace
from classipy.models.discriminant.mda import MdaRule
from classipy.models.discriminant.nsc import NscRule
from classipy.models.discriminant.qda import QdaRule
from classipy.models.discriminant.rda import RdaRule
from classipy.models.discriminant.solvers.centroids import Centroids
from classipy.models.discriminant.solvers.linear import LdaRule
from classipy.models.discriminant.solvers.mars import Hinge, Hinges
from classipy.models.discriminant.solvers.polynomials import Polynomial
from classipy.models.discriminant.solvers.regularised import Span
from classipy.models.nonparametric.kda import KdaRule
from classipy.models.nonparametric.knn import KnnRule
from classipy.models.nonparametric.naive_bayes import NaiveBayesRule
from classipy.models.nonparametric.solvers.kernel_density import KernelDensity
from classipy.models.nonparametric.solvers.line_kernel import Kernels, LineKernel
from classipy.models.nonparametric.solvers.marginals import Histogram, MassFunction
from classipy.models.nonparametric.solvers.sorted_cases import SortedCases
from classipy.models.penalised.penalty import ColumnFactors, PathRule
from classipy.models.penalised.solvers.path import Path
from classipy.models.penalised.validation import CvRule
from classipy.models.regression.glm import NumericRule
from classipy.models.regression.glm_binomial import BinomialRule
from classipy.models.regression.least_squares import LeastSquaresRule
from classipy.models.regression.lpm import LpmRule
from classipy.models.regression.multinom import MultinomRule
from classipy.models.regression.polr import PolrRule
from classipy.models.regression.record import Covariance, RegressionRule
from classipy.models.regression.reports import Separation
from classipy.models.regression.solvers.basis import Basis
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.families import NumericFamily, NumericTotals
from classipy.models.regression.solvers.least_squares import LeastSquaresEstimate
from classipy.models.regression.solvers.ordinal import OrdinalEstimate
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.components import Projection
from classipy.numerics.diagonal import DiagonalNormal
from classipy.numerics.sample import Layout, Sample
from classipy.saving.kinds import Kind


def record(
    of: type, stored: str, left_out: str = "", then: Callable[[Any], Any] = lambda built: built
) -> Kind:
    """`stored` lists the file's fields, as `name=attribute` where the two differ.

    The attributes `left_out` come back as their defaults or None, unless `then` completes the
    record. They hold something of single rows, or serve only what needs the rows.
    """
    attributes = {word.split("=")[0]: word.split("=")[-1] for word in stored.split()}
    parameters = signature(of).parameters
    lacking = {
        name: None for name in left_out.split() if parameters[name].default is Parameter.empty
    }

    def build(**fields: Any) -> Any:
        return then(of(**{attributes[name]: value for name, value in fields.items()}, **lacking))

    fields = {name: attrgetter(attribute) for name, attribute in attributes.items()}
    return Kind(of, fields, build, frozenset([*attributes.values(), *left_out.split()]))


def _of_rows(kind: Kind, **other_getters: Callable[[Any], Any]) -> Kind:
    return replace(kind, fields={**kind.fields, **other_getters}, holds_rows=True)


def _regression(of: type, own: str = "") -> Kind:
    def share_estimate(rule: RegressionRule) -> RegressionRule:
        return replace(rule, covariance=replace(rule.covariance, estimate=rule.estimate))

    return record(of, f"estimate covariance separation step_path {own}", then=share_estimate)


def _estimate(of: type, own: str = "") -> Kind:
    stored = "basis solution information deviance null_deviance totals deviances converged"
    stored += f" dispersion n_at_edge quasi_newton=is_large {own}"
    return record(of, stored, "stalled last_step weighted_at pearson")


def _totals(of: type, own: str = "") -> Kind:
    return record(of, f"n_rows has_offset class_weights entropy log_ways {own}", "extent reach")


_GROUPS = "prior counts means"

RECORDS = {
    # Arguments
    "by_row": record(ByRow, "text"),
    "penalty_factors": record(ColumnFactors, "names values"),
    # The formula, and how it codes rows
    "design": record(
        Design,
        "formula=parsed coding learnt=state response_learnt=response_state classes grouped "
        "weight_type weights_column",
        "response",
        then=lambda design: replace(design, response=design.parsed.left),
    ),
    "formula": record(Formula, "response right terms dot columns beside_pca"),
    "terms": record(Terms, "variables terms offsets intercept"),
    "constant": record(Constant, "value text"),
    "call": record(Call, "function arguments keywords"),
    "sum": record(Sum, "arguments signs"),
    "columns": record(ColumnList, "arguments text"),
    "coding": record(Coding, "names assign copies products levels coded_columns"),
    "piece": record(Piece, "variable suffixes baseline contrasts"),
    "classes": record(Classes, "levels"),
    "learnt": record(
        TrainingState,
        "factors times calls=learnt constants",
        "fixed level_lists from_rows",
    ),
    "times": record(TimeType, "meaning=kind zone"),
    "poly": record(Polynomials, "middle spread alpha norms2"),
    "pca": record(Projection, "centre scale axes"),
    # Discriminant analysis
    "lda": record(LdaRule, f"{_GROUPS} root whitening canonical step_path"),
    "qda": record(QdaRule, f"{_GROUPS} roots"),
    "dlda": record(DldaRule, f"{_GROUPS} centre gaps variances squares"),
    "dqda": record(DqdaRule, f"{_GROUPS} variances"),
    "rda": record(RdaRule, f"{_GROUPS} gamma lambda=lambda_ span inside spheres cv_errors"),
    "span": record(Span, "centre axes"),
    "fda": record(FdaRule, f"{_GROUPS} groups basis"),
    "monomials": record(Polynomial, "centre scale factors"),
    "hinges": record(Hinges, "terms gcv"),
    "hinge": record(Hinge, "column knot sign"),
    "mda": record(MdaRule, f"{_GROUPS} groups owners shares"),
    "hdda": record(HddaRule, f"{_GROUPS} subspaces"),
    "subspace": record(Subspace, "eigenvalues axes a b"),
    "nsc": record(
        NscRule,
        f"{_GROUPS} centre gaps variances centroids threshold cv_errors n_folds",
        "fold_ids",
    ),
    "centroids": record(Centroids, "counts means centre s0 sds gaps errors"),
    # Naive Bayes, kernels and neighbours
    "naive_bayes": record(NaiveBayesRule, f"{_GROUPS} variances gaussian normal others"),
    "normals": record(DiagonalNormal, "means variances"),
    "masses": record(MassFunction, "counts laplace n_cells"),
    "histogram": record(Histogram, "origin width bins mass"),
    "kernels": record(Kernels, "by_class"),
    "line_kernel": record(LineKernel, "cases bandwidth"),
    "cases": _of_rows(record(SortedCases, "values counts")),
    "kda": record(KdaRule, "prior densities"),
    "kernel": _of_rows(record(KernelDensity, "points root")),
    "knn": record(KnnRule, "rows=sample k scale"),
    "rows": _of_rows(
        record(
            Sample, "layout x=matrix y", "weights offset proportion trials class_shares clusters"
        ),
        x=attrgetter("x"),
    ),
    "layout": record(Layout, "names classes intercept factor_levels weight_type"),
    # Penalised regression
    "glmnet": record(PathRule, "path step"),
    "cv_glmnet": record(CvRule, "path step best measure mean error", "fold_ids"),
    "path": record(
        Path, "lambdas n_columns used centre sd at_centre loadings basis deviance null_deviance"
    ),
    # Regression
    "binomial": _regression(BinomialRule, "link"),
    "multinom": _regression(MultinomRule),
    "polr": _regression(PolrRule, "link"),
    "glm": _regression(NumericRule, "family"),
    "lm": _regression(LeastSquaresRule),
    "lpm": _regression(LpmRule),
    "family": record(
        NumericFamily, "distribution=distribution_name link=link_name", "mean barrier"
    ),
    "estimate": _estimate(Estimate),
    "ordinal_estimate": _estimate(OrdinalEstimate),
    "least_squares": _estimate(LeastSquaresEstimate, "log_weights"),
    "basis": record(Basis, "intercept centre kept transform references in_place", "splits"),
    "totals": _totals(Totals),
    "numeric_totals": _totals(NumericTotals, "mean spread size constant"),
    "covariance": record(
        Covariance, "sigma df sandwich undefined type=kind n_clusters", "estimate"
    ),
    "separation": record(Separation, "extent=kind terms infinite n_rows message"),
}
