"""Effective doses: the values of a predictor at which the event has given probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from classipy.display import Table, format_numbers, matrix_table, with_notes
from classipy.errors import ClassipyError, check_number, listing
from classipy.models.regression.likelihood import LikelihoodMethod
from classipy.models.regression.record import AnyRegression
from classipy.numerics.arrays import Ints


def _line(fit: AnyRegression, cf: Sequence[str] | None) -> Ints:
    """The positions of the intercept and the slope."""
    example = f"Name two of {listing(fit.columns)}, as in cf=[intercept, slope]."
    if cf is not None:
        is_pair = isinstance(cf, list | tuple) and len(cf) == 2 and cf[0] != cf[1]
        if not (is_pair and all(fit.columns.count(name) == 1 for name in cf)):
            raise ClassipyError(f"cf must name an intercept and a slope, not {cf!r}. {example}")
        return fit.positions(cf)
    design = fit.design
    terms = design.parsed.terms.terms
    is_number = terms and not any(i in design.coding.levels for i in terms[0])
    if not (design.layout.intercept and is_number and (design.assign == 0).sum() == 1):
        raise ClassipyError(
            f"dose_p needs an intercept, and the dose as the first term, in one column. {example}"
        )
    return np.arange(2)


def effective_doses(fit: AnyRegression, p: Any, cf: Sequence[str] | None) -> Table:
    given = list(p) if pd.api.types.is_list_like(p) and np.ndim(p) else [p]
    shares = np.array([check_number("p", each, 0, 1, strict=True) for each in given or [p]])
    line, covariance = _line(fit, cf), fit.rule.covariance
    intercept, slope = fit.estimate.coefficients[0, line]
    if np.isnan(intercept + slope):
        raise ClassipyError(
            f"There is no dose, as one of {listing([fit.columns[j] for j in line])} is aliased: "
            "other columns explain it. Leave those out of the formula."
        )
    link = fit.method.link_function if isinstance(fit.method, LikelihoodMethod) else None
    with np.errstate(all="ignore"):
        doses = ((shares if link is None else link.quantile(shares)) - intercept) / slope
        gradients = np.column_stack([np.ones(len(doses)), doses]) / slope
        errors = np.linalg.norm(gradients @ fit.estimate.to_original(covariance.root)[line], axis=1)
    if np.isnan(covariance.errors[line]).any():
        errors[:] = np.nan
    labels = [f"p = {cell}:" for cell in format_numbers(shares)]
    notes = fit.notes()
    if len(fit.columns) > 2 or fit.design.has_offset:
        notes = [f"Doses of {fit.columns[line[1]]}, with the other terms at zero", *notes]
    return with_notes(matrix_table(pd.DataFrame({"Dose": doses, "SE": errors}, labels)), notes)
