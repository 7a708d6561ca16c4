"""Each of classipy's models beside its plain twin.

Most are twinned whole. A search is not, and is run again on each training set by the public fitter:

- rda, nsc and cv_glmnet take their chosen penalties from a fit to the plain frame's rows;
- kda takes its plug-in bandwidths, and mda its subclasses, from a fit to the twin's design;
- MARS shows its knots only rounded, so its posteriors come from a fit to the twin's design.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import classipy as cp
from tests.twin.plain import gaussian, nonparametric, regression
from tests.twin.plain.answers import Refused

DASK_FITTERS = {"lda", "qda", "dlda", "dqda", "naive_bayes", "glm_binomial", "multinom", "polr"}
WEIGHTED = {"glm_binomial", "multinom", "polr", "lpm", "glmnet", "cv_glmnet"}


@dataclass(frozen=True)
class Pair:
    name: str
    twin: Callable
    choices: dict = field(default_factory=dict)
    """For each argument of the fitter, the values to draw from."""
    variant: str = ""
    tolerance: float = 1e-8
    searches_on: str = ""
    """For a model with a search, whether the twin is given a fit to the "frame" or "design"."""
    share: int = 10
    """Its share of the cases: less where refits are costly."""

    def __str__(self):
        return "-".join(filter(None, [self.name, self.variant]))

    @property
    def slow(self):
        return self.share < Pair.share

    @property
    def fitter(self):
        return getattr(cp, self.name)

    @property
    def takes(self):
        return {
            "many_classes": self.name not in ("glm_binomial", "lpm"),
            "weights": self.name in WEIGHTED,
            "prior": self.name not in {*WEIGHTED, "knn"},
            "ordered": self.name == "polr",
            "interactions": self.name != "naive_bayes",
        }

    def plain_model(self, case, options):
        def model(train, new, rows):
            if self.name in ("glm_binomial", "multinom", "polr") and "poly" in case.formula:
                regression.require_a_visible_curve(train.x[:, 0])
            if not self.searches_on:
                return self.twin(train, new, **options)
            given = {"prior": train.given_prior} if self.takes["prior"] else {}
            given |= {"weights": "w"} if case.weighted else {}
            if self.searches_on == "frame":
                logicals = [name for name, kind in case.kinds.items() if kind == "logical"]
                data = case.frame.iloc[rows].astype(dict.fromkeys(logicals, "boolean"))
                formula = case.formula
                if len(rows) == len(train.y):  # a fold may have left one case out of a row
                    data = data.assign(w=train.weights)
            else:
                data = _numbered(train.x)
                formula, data = "y ~ " + " + ".join(data), data.assign(y=train.y)
            try:
                fit = self.fitter(formula, data, **given, **options)
            except cp.ClassipyError as error:
                raise Refused from error
            return self.twin(train, new, fit, options)

        return model


def _numbered(x):
    return pd.DataFrame(x).add_prefix("x")


def _likelihood(train, new, link="logit", **stopping_rule):
    return regression.maximum_likelihood(train, new, link)


def _firth(train, new, method):
    return regression.firth(train, new)


def _tuned_rda(train, new, fit, options):
    return gaussian.rda(train, new, fit.gamma, fit.lambda_)


def _tuned_nsc(train, new, fit, options):
    return gaussian.nsc(train, new, fit.threshold)


def _tuned_glmnet(train, new, fit, options):
    return regression.elastic_net(train, new, fit.lambda_1se, options["alpha"], standardize=True)


def _plug_in_kda(train, new, fit, options):
    return nonparametric.kda(train, new, [matrix.to_numpy() for matrix in fit.H.values()])


def _mda(train, new, fit, options):
    owners = np.repeat(np.arange(len(train.prior)), fit.subclasses)
    members = (fit.sub_prior, fit.subclass_means, fit.covariance)
    return gaussian.mixture(train, new, owners, *(member.to_numpy() for member in members))


def _mars(train, new, fit, options):
    return fit.predict(_numbered(new), type="probs").to_numpy()


SEARCH = {"folds": [3], "seed": [1, 2]}
# Optimisers stop, and kernel sums on many rows are promised, at about this accuracy.
SOLVED = 1e-6
# With these links R's stopping rule leaves three or four digits, unless it is tightened.
LINKS = {"link": ["probit", "cloglog"], "epsilon": [1e-15], "maxit": [100]}
LAPLACE = {"laplace": [0, 0, 1, 0.5]}
PENALTY = {"lambda_": [0.1, 0.02], "alpha": [1, 1, 0.5, 0], "standardize": [True, True, False]}
PATH = SEARCH | {"alpha": [1, 0.5], "nlambda": [3], "lambda_min_ratio": [0.1]}

PAIRS = [
    Pair("lda", gaussian.lda),
    Pair("qda", gaussian.qda),
    Pair("dlda", gaussian.dlda),
    Pair("dqda", gaussian.dqda),
    Pair("rda", gaussian.rda, {"gamma": [0, 0.01, 0.3, 1], "lambda_": [0, 0.4, 1]}),
    Pair("rda", _tuned_rda, SEARCH, "tuned", searches_on="frame", share=4),
    Pair("nsc", gaussian.nsc, {"threshold": [0, 0.3, 1]}),
    Pair("nsc", _tuned_nsc, SEARCH, "tuned", searches_on="frame", share=4),
    Pair("hdda", gaussian.hdda, {"threshold": [0.2, 0.05]}),
    Pair("fda", gaussian.fda, {"degree": [1, 2]}),
    Pair(
        "fda",
        _mars,
        {"method": ["mars"], "degree": [1, 2]},
        "mars",
        searches_on="design",
        share=4,
    ),
    Pair("mda", _mda, {"subclasses": [1, 2, 3], "seed": [1]}, searches_on="design", share=4),
    Pair("naive_bayes", nonparametric.naive_bayes, LAPLACE | {"usekernel": [False]}),
    Pair(
        "naive_bayes", nonparametric.naive_bayes, LAPLACE | {"usekernel": [True]}, "kernel", SOLVED
    ),
    Pair("naive_bayes", nonparametric.naive_bayes, LAPLACE | {"usekernel": ["histogram"]}, "bins"),
    Pair("knn", nonparametric.knn, {"k": [1, 2, 5, 13], "scale": [False, True]}),
    Pair("kda", nonparametric.kda, {"H": ["normal"]}, tolerance=SOLVED),
    Pair("kda", _plug_in_kda, {}, "plugin", SOLVED, searches_on="design", share=4),
    Pair("lpm", regression.lpm),
    Pair("glm_binomial", _likelihood, tolerance=SOLVED),
    Pair("glm_binomial", _likelihood, LINKS, "links", SOLVED, share=4),
    Pair("glm_binomial", _firth, {"method": ["firth"]}, "firth", SOLVED, share=1),
    Pair("multinom", _likelihood, tolerance=SOLVED),
    Pair("multinom", _firth, {"method": ["firth"]}, "firth", SOLVED, share=1),
    Pair("polr", regression.proportional_odds, tolerance=SOLVED),
    Pair("glmnet", regression.elastic_net, PENALTY, tolerance=SOLVED, share=4),
    Pair("cv_glmnet", _tuned_glmnet, PATH, tolerance=SOLVED, searches_on="frame", share=4),
]
