"""R-style classification and regression: a formula and data in, R's numbers and printouts out."""

from typing import TYPE_CHECKING

from classipy.assessment.comparison import Comparison
from classipy.assessment.confusion import ConfusionMatrix, confusion_matrix
from classipy.assessment.delong import roc_test
from classipy.assessment.prediction import Prediction
from classipy.assessment.resampling import Resampling
from classipy.assessment.roc import roc
from classipy.assessment.roc_curve import Roc
from classipy.assessment.splitting import train_test_split
from classipy.assessment.tuning import Tuning
from classipy.datasets import list_datasets, load_dataset
from classipy.errors import (
    ClassipyError,
    ClassipyWarning,
    CollinearityWarning,
    ConvergenceWarning,
    SeparationWarning,
)
from classipy.explore.panels import pairs, partimat, qq_by_class
from classipy.explore.prcomp import prcomp
from classipy.fit.base import Fit
from classipy.fit.bootstrap_result import Bootstrap
from classipy.fit.classifier import Classifier
from classipy.fit.compare import compare
from classipy.formula import model_matrix
from classipy.habits.members import Subpackage as _Subpackage
from classipy.habits.members import unknown_function as _unknown_function
from classipy.models.bayes.bayes_classifier import bayes_classifier
from classipy.models.bayes.scenarios import compare_scenarios, simulate_scenario
from classipy.models.discriminant.dlda import dlda, dqda
from classipy.models.discriminant.fda import fda
from classipy.models.discriminant.hdda import hdda
from classipy.models.discriminant.lda import lda
from classipy.models.discriminant.mda import mda
from classipy.models.discriminant.nsc import nsc
from classipy.models.discriminant.qda import qda
from classipy.models.discriminant.rda import rda
from classipy.models.nonparametric.kda import kda
from classipy.models.nonparametric.knn import knn
from classipy.models.nonparametric.naive_bayes import naive_bayes
from classipy.models.penalised.cv_glmnet import cv_glmnet
from classipy.models.penalised.glmnet import glmnet
from classipy.models.regression.glm import glm
from classipy.models.regression.glm_binomial import glm_binomial
from classipy.models.regression.lm import lm
from classipy.models.regression.lpm import lpm
from classipy.models.regression.model_table import model_table
from classipy.models.regression.multinom import multinom
from classipy.models.regression.numeric_fit import NumericFit
from classipy.models.regression.polr import polr
from classipy.models.regression.terms_mixin import anova
from classipy.rcompat.random_stream import RRandom
from classipy.saving.fits import load
from classipy.scikit.as_sklearn import as_sklearn
from classipy.scikit.from_sklearn import from_sklearn

__all__ = [
    "Bootstrap",
    "Classifier",
    "ClassipyError",
    "ClassipyWarning",
    "CollinearityWarning",
    "Comparison",
    "ConfusionMatrix",
    "ConvergenceWarning",
    "Fit",
    "NumericFit",
    "Prediction",
    "RRandom",
    "Resampling",
    "Roc",
    "SeparationWarning",
    "Tuning",
    "anova",
    "as_sklearn",
    "bayes_classifier",
    "compare",
    "compare_scenarios",
    "confusion_matrix",
    "cv_glmnet",
    "dlda",
    "dqda",
    "fda",
    "from_sklearn",
    "glm",
    "glm_binomial",
    "glmnet",
    "hdda",
    "kda",
    "knn",
    "lda",
    "list_datasets",
    "lm",
    "load",
    "load_dataset",
    "lpm",
    "mda",
    "model_matrix",
    "model_table",
    "multinom",
    "naive_bayes",
    "nsc",
    "pairs",
    "partimat",
    "polr",
    "prcomp",
    "qda",
    "qq_by_class",
    "rda",
    "roc",
    "roc_test",
    "simulate_scenario",
    "train_test_split",
]

__version__ = "0.2.0"


if not TYPE_CHECKING:  # or a type checker would allow any name

    def __getattr__(name: str) -> object:
        raise _unknown_function(name, __all__)

    for _name in ("datasets", "fit", "formula", "models", "plots"):
        globals()[_name].__class__ = _Subpackage
