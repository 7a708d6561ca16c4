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
from classipy.models.cv_glmnet import cv_glmnet
from classipy.models.glm_binomial import glm_binomial
from classipy.models.glmnet import glmnet
from classipy.models.lda import lda
from classipy.models.multinom import multinom
from classipy.models.qda import qda
from classipy.numerics.rrandom import RRandom

__all__ = [
    "ClassipyError",
    "ClassipyWarning",
    "CollinearityWarning",
    "ConvergenceWarning",
    "RRandom",
    "SeparationWarning",
    "compare",
    "confusion_matrix",
    "cv_glmnet",
    "glm_binomial",
    "glmnet",
    "lda",
    "list_datasets",
    "load_dataset",
    "model_matrix",
    "multinom",
    "qda",
    "roc",
    "train_test_split",
]
