"""A fitter as a scikit-learn estimator."""

from collections.abc import Callable
from typing import Any

from classipy.arguments import documented
from classipy.scikit import require_sklearn


@documented()
def as_sklearn(fitter: Callable[..., Any], formula: str = "~ .", **options: Any) -> Any:
    """A scikit-learn classifier whose parameters are the formula and the fitter's arguments.

    `lm`, and `glm` with a numeric family, give a regressor. Once fitted it holds classipy's fit as
    `fit_`. A `prior` given as a list follows `classes_`.

    Parameters
    ----------
    fitter
        Such as `cp.lda`.
    formula
        The right side, over the columns of X. Those of an array are x0, x1 and so on.
    **options
        The fitter's arguments, but for `subset`, `CV` and `weights`, which is `sample_weight` in
        `fit`. So that refits agree and no row is lost, `seed` defaults to 1 and `na_action` to
        "fail".

    >>> import classipy as cp
    >>> from sklearn.model_selection import GridSearchCV
    >>> iris = cp.load_dataset("iris")
    >>> search = GridSearchCV(cp.as_sklearn(cp.knn), {"k": [1, 7, 75]})
    >>> search.fit(iris.drop(columns="Species"), iris["Species"]).best_estimator_
    knn(k=7)
    """
    require_sklearn("as_sklearn")
    from classipy.scikit.estimators import new_estimator

    return new_estimator(fitter, {"formula": formula, **options})
