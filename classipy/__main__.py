"""A short tour: `python -m classipy` fits the four main models to the wines."""

from typing import Any

import classipy as cp
from classipy.fit.classifier import Classifier


def main() -> None:
    wines = cp.load_dataset("wines")
    formula = "Class ~ Proline + Alcohol"
    tour: dict[str, Classifier[Any, Any]] = {
        "Linear discriminant analysis": cp.lda(formula, wines),
        "Quadratic discriminant analysis": cp.qda(formula, wines),
        "Logistic regression, class 1 against 2": cp.glm_binomial(
            formula, wines, subset="Class != 3", ref=2
        ),
        "Multinomial logistic regression": cp.multinom(formula, wines, ref=3),
    }
    for title, fit in tour.items():
        print(f"==== {title} ".ljust(80, "="), end="\n\n")
        print(str(fit.summary()).strip("\n"), end="\n\n")
        print(f"Leave-one-out error rate: {fit.loocv().error_rate:.4f}", end="\n\n")


if __name__ == "__main__":
    main()
