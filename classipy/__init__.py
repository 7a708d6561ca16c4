"""R-style classification: a formula and a data frame in, R's numbers and printouts out."""

from classipy.assessment.comparison import compare
from classipy.assessment.confusion import confusion_matrix
from classipy.assessment.roc import roc
from classipy.assessment.splitting import train_test_split
from classipy.datasets import list_datasets, load_dataset
from classipy.errors import (
    ClassipyError,
    ClassipyWarning,
    CollinearityWarning,
    ConvergenceWarning,
    SeparationWarning,
)
from classipy.formula import model_matrix
from classipy.models.anova import anova
from classipy.models.bayes_classifier import bayes_classifier
from classipy.models.cv_glmnet import cv_glmnet
from classipy.models.dlda import dlda, dqda
from classipy.models.fda import fda
from classipy.models.glm_binomial import glm_binomial
from classipy.models.glmnet import glmnet
from classipy.models.hdda import hdda
from classipy.models.kda import kda
from classipy.models.knn import knn
from classipy.models.lda import lda
from classipy.models.lpm import lpm
from classipy.models.mda import mda
from classipy.models.multinom import multinom
from classipy.models.naive_bayes import naive_bayes
from classipy.models.nsc import nsc
from classipy.models.panels import pairs, partimat, qq_by_class
from classipy.models.prcomp import prcomp
from classipy.models.qda import qda
from classipy.models.rda import rda
from classipy.numerics.rrandom import RRandom
from classipy.scenario_comparison import compare_scenarios
from classipy.scenarios import simulate_scenario

__all__ = [
    "ClassipyError",
    "ClassipyWarning",
    "CollinearityWarning",
    "ConvergenceWarning",
    "RRandom",
    "SeparationWarning",
    "anova",
    "bayes_classifier",
    "compare",
    "compare_scenarios",
    "confusion_matrix",
    "cv_glmnet",
    "dlda",
    "dqda",
    "fda",
    "glm_binomial",
    "glmnet",
    "hdda",
    "kda",
    "knn",
    "lda",
    "list_datasets",
    "load_dataset",
    "lpm",
    "mda",
    "model_matrix",
    "multinom",
    "naive_bayes",
    "nsc",
    "pairs",
    "partimat",
    "prcomp",
    "qda",
    "qq_by_class",
    "rda",
    "roc",
    "simulate_scenario",
    "train_test_split",
]
