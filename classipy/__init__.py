"""R-style classification: a formula and a data frame in, R's numbers and printouts out."""

from classipy.datasets import list_datasets, load_dataset
from classipy.errors import (
    ClassipyError,
    ClassipyWarning,
    CollinearityWarning,
    ConvergenceWarning,
    SeparationWarning,
)

__all__ = [
    "ClassipyError",
    "ClassipyWarning",
    "CollinearityWarning",
    "ConvergenceWarning",
    "SeparationWarning",
    "list_datasets",
    "load_dataset",
]
