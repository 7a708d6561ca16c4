"""A fit to a file, less its rows, and back."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from classipy.arguments import FilePath, documented
from classipy.errors import ClassipyError
from classipy.fit.aggregates import aggregates_of
from classipy.fit.base import Fit, parts_of, write_fit
from classipy.fit.call import ByRow, ModelCall
from classipy.fit.method import Method
from classipy.fit.model import Model
from classipy.fit.rows import Absent
from classipy.formula.design.trimming import without_idle_levels
from classipy.models.discriminant import dlda, fda, hdda, lda, mda, nsc, qda, rda
from classipy.models.nonparametric import kda, knn, naive_bayes
from classipy.models.penalised import cv_glmnet, glmnet
from classipy.models.regression import glm, glm_binomial, lm, lpm, multinom, polr
from classipy.saving import archive, walker


class Saved(NamedTuple):
    """One model of the format."""

    fit: type[Fit[Any, Any]]
    method: type[Method[Any]]
    aggregates: str = "training_table"
    """The names of those that its reports read."""
    by_row: str = ""
    """The settings that may have a value for each row."""


_RESIDUALS = "residual_quartiles residuals"
MODELS = {
    "lda": Saved(lda.LdaFit, lda.Lda, "training_table log_determinants"),
    "qda": Saved(qda.QdaFit, qda.Qda),
    "dlda": Saved(dlda.DldaFit, dlda.Dlda),
    "dqda": Saved(dlda.DqdaFit, dlda.Dqda),
    "rda": Saved(rda.RdaFit, rda.Rda, "training_table apparent_error variances"),
    "fda": Saved(fda.FdaFit, fda.Fda),
    "mda": Saved(mda.MdaFit, mda.Mda, "training_table deviance"),
    "hdda": Saved(hdda.HddaFit, hdda.Hdda),
    "nsc": Saved(nsc.NscFit, nsc.Nsc, "training_table path_errors"),
    "naive_bayes": Saved(naive_bayes.NaiveBayesFit, naive_bayes.NaiveBayes),
    "kda": Saved(kda.KdaFit, kda.Kda),
    "knn": Saved(knn.KnnFit, knn.Knn),
    "glmnet": Saved(glmnet.GlmnetFit, glmnet.Glmnet),
    "cv_glmnet": Saved(
        cv_glmnet.CvGlmnetFit, cv_glmnet.CvGlmnet, "training_table training_table_at_min", "folds"
    ),
    "glm_binomial": Saved(glm_binomial.BinomialFit, glm_binomial.Binomial, _RESIDUALS),
    "glm_shares": Saved(glm_binomial.BinomialFit, glm.ShareGlm, _RESIDUALS),
    "glm": Saved(glm.GlmFit, glm.NumericGlm, _RESIDUALS),
    "multinom": Saved(multinom.MultinomFit, multinom.Multinom, ""),
    "polr": Saved(polr.PolrFit, polr.Polr, ""),
    "lm": Saved(lm.LmFit, lm.Lm, f"{_RESIDUALS} weights_differ"),
    "lpm": Saved(lpm.LpmFit, lpm.Lpm, f"{_RESIDUALS} weights_differ fitted_outside"),
}
_NAMES = {saved.method: name for name, saved in MODELS.items()}


def _each(function: Callable[[Any], Any], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: function(value) for name, value in values.items()}


def _document(fit: Fit[Any, Any], write: walker.Writer) -> dict[str, Any]:
    model, rows = parts_of(fit)
    name = _NAMES[type(model.method)]
    saved, parameters = MODELS[name], write(model.rule)

    def settings(call: ModelCall[Any]) -> dict[str, Any]:
        given = call.settings
        for key in saved.by_row.split():
            given[key] = given[key] if pd.api.types.is_scalar(given[key]) else ByRow.of(given[key])
        return _each(write, given)

    aggregates = aggregates_of(fit, saved.aggregates.split())
    if not write.include_rows:
        aggregates.pop("residuals", None)
    return {
        "model": name,
        "n_rows": int(model.n_rows),
        "n_dropped": int(model.n_dropped),
        "arguments": settings(model.call),
        "row_arguments": _each(write, model.call.options),
        "settings": settings(replace(model.call, method=model.method)),
        "design": write(without_idle_levels(rows.for_pickle(model.design, ())[0])),
        "parameters": parameters,
        "aggregates": _each(write, aggregates),
    }


def _read(path: Path) -> Fit[Any, Any]:
    with archive.opened(path) as (document, array):

        def read(node: Any) -> Any:
            return walker.read(node, array)

        saved = MODELS[document["model"]]
        given = saved.method(**_each(read, document["arguments"]))
        method = saved.method(**_each(read, document["settings"]))
        call = ModelCall(given, _each(read, document["row_arguments"]))
        design, rule = read(document["design"]), read(document["parameters"])
        model = Model(call, design, method, rule, document["n_rows"], document["n_dropped"])
        return saved.fit(model, Absent(_each(read, document["aggregates"])))


def _resolved(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise ClassipyError(
            f'path must name a file, such as "model.classipy", not be {repr(path)[:60]}.'
        )
    return Path(os.path.realpath(os.path.expanduser(os.fsdecode(path))))


def save(fit: Fit[Any, Any], path: FilePath, include_rows: bool) -> None:
    target, write = _resolved(path), walker.Writer(include_rows)
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise ClassipyError("It is a folder, or may not be written. Choose another name.")
        document = _document(fit, write)
        with archive.replacing(target) as draft:
            with draft.open("wb") as stream:
                archive.write(stream, document, write.arrays)
            _checked_read(draft)  # what would not load must not replace what does
    except (ClassipyError, OSError) as error:
        raise ClassipyError(f"Cannot save to {os.fspath(path)!r}. {_reason(error)}") from error


for _saved in MODELS.values():
    write_fit.register(_saved.fit, save)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.strerror or error}. Check the folder, its permissions and its free space."
    return str(error)


def _checked_read(path: Path) -> Fit[Any, Any]:
    try:
        return _read(path)
    except (ClassipyError, PermissionError):
        raise
    except Exception as error:  # zipfile, json, numpy and pandas each have their own
        raise ClassipyError(
            f"It is damaged ({type(error).__name__}: {str(error)[:200]}). Copy it again, or save "
            "the fit again."
        ) from error


@documented()
def load(path: FilePath) -> Any:
    """Read a fit that `fit.save` wrote, in this or any earlier release. It runs no code.

    The fit prints, summarises, predicts and gives intervals as it did. What needs the training
    rows, such as `cv`, needs `update(data=...)` first.

    Parameters
    ----------
    path
        The file.

    >>> import tempfile
    >>> import classipy as cp
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cp.lda("Species ~ .", cp.load_dataset("iris")).save(f"{folder}/iris.classipy")
    ...     fit = cp.load(f"{folder}/iris.classipy")
    >>> fit.formula, fit.nobs
    ('Species ~ .', 150)
    """
    source = _resolved(path)
    try:
        if not source.is_file():
            raise ClassipyError("There is no such file. For bundled data, use load_dataset().")
        return _checked_read(source)
    except (ClassipyError, OSError) as error:
        raise ClassipyError(f"Cannot load {os.fspath(path)!r}. {_reason(error)}") from error
