"""The parts of the full report, against R and the published values for iris."""

import pickle
import warnings

import dask.dataframe as dd
import numpy as np
import pytest
from matplotlib.text import Annotation

import classipy as cp
from tests.catalogue import made_up
from tests.support import assert_close, load_data, load_reference

REPORTS = load_reference("discriminant")["reports"]
each_report = pytest.mark.parametrize("case", REPORTS, ids=lambda case: case["data"])
MEMBERS = [
    "eigenvalues",
    "canonical_correlations",
    "standardized_scaling",
    "structure",
    "centroids",
    "classification_functions",
]


def fitted(case, fitter=cp.lda):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cp.CollinearityWarning)
        data = load_data(case["data"])
        return fitter(case["formula"], data, subset=case["subset"], prior=case["prior"])


def assert_close_but_for_signs(found, expected):
    expected = np.reshape(expected, found.shape)
    signs = np.sign((found.to_numpy() * expected).sum(axis=0))
    assert_close(found * signs, expected, 1e-6, 1e-9)


def test_the_published_values_for_iris():
    """As SPSS and SAS print them."""
    fit = cp.lda("Species ~ .", load_data("iris"))
    assert_close(fit.eigenvalues, [32.192, 0.285], 0, 5e-4)
    assert_close(fit.canonical_correlations, [0.984821, 0.471197], 0, 5e-7)
    assert_close(fit.wilks().iloc[:, :3], [[0.023, 546.115, 8], [0.778, 36.530, 3]], 0, 5e-4)
    assert list(fit.wilks()) == ["Wilks", "Chisq", "Df", "Pr(>Chisq)"]
    assert_close(-fit.standardized_scaling["LD1"], [-0.427, -0.521, 0.947, 0.575], 0, 5e-4)
    assert_close(-fit.structure["LD1"], [0.223, -0.119, 0.706, 0.633], 0, 5e-4)
    assert_close(-fit.centroids["LD1"], [-7.608, 1.825, 5.783], 0, 5e-4)
    setosa = [-86.308, 23.544, 23.588, -16.431, -17.398]
    assert_close(fit.classification_functions["setosa"], setosa, 0, 5e-4)
    assert_close(fit.box_m().tidy().iloc[0, :3], [146.663, 140.943, 20], 0, 5e-4)
    assert "Chi-Sq (approx.) = 140.94, df = 20, p-value < 2.2e-16" in str(fit.box_m())


@each_report
def test_the_tests_match_cancor_and_manova(case):
    fit, squares = fitted(case), np.atleast_1d(case["cancor"]) ** 2
    assert_close(fit.canonical_correlations, case["cancor"])
    tests, n_classes = fit.wilks(), len(fit.levels)
    assert_close(tests["Wilks"].iloc[0], case["manova"])
    lambdas = [np.prod(1 - squares[i:]) for i in range(len(squares))]
    assert_close(tests["Chisq"], -(fit.nobs - 1 - (case["rank"] + n_classes) / 2) * np.log(lambdas))
    assert tests["Df"].iloc[0] == case["rank"] * (n_classes - 1)


@each_report
def test_the_coefficients_match_mass(case):
    fit = fitted(case)
    assert_close_but_for_signs(fit.standardized_scaling, case["standardized"])
    assert_close_but_for_signs(fit.structure, case["structure"])
    assert_close_but_for_signs(fit.centroids, case["centroids"])
    functions = fit.classification_functions
    if case["functions"] is not None:
        assert_close(functions, case["functions"], 1e-6)
    data = load_data(case["data"])
    scores = cp.model_matrix(case["formula"], data) @ functions.to_numpy()
    link = fit.predict(data.loc[scores.index], "link")
    assert_close(scores.iloc[:, 1:].sub(scores[0], axis=0), link, 1e-6, 1e-6)


@each_report
def test_box_m(case):
    if case["box_m"] is None:
        fit = fitted(case)
        with pytest.raises(cp.ClassipyError, match=r"box_m .* class"):
            fit.box_m()
        assert "Box's M is left out. box_m" in str(fit.summary(full=True))
        return
    for fit in (fitted(case), fitted(case, cp.qda)):
        test = fit.box_m()
        assert_close([test.statistic, test.df, test.p_value], case["box_m"], 1e-7)
        assert str(test).splitlines()[-1] in str(fit.summary(full=True))


def test_a_singular_class_is_named_with_its_cause():
    iris = load_data("iris")
    setosa = iris["Species"] == "setosa"
    flat = iris.assign(flat=np.where(setosa, 0.1, iris["Petal.Width"] ** 2))
    tied = iris.assign(tied=np.where(setosa, 3 * iris["Sepal.Width"], iris["Petal.Width"] ** 2))
    for data, cause in [
        (flat, "class 'setosa', which is singular: .* constant: 'flat'"),
        (tied, "class 'setosa', which is singular: .* collinear .*'Sepal.Width'.*: 'tied'"),
        (iris[:104], "class 'virginica' has only 4.* singular"),
    ]:
        with pytest.raises(cp.ClassipyError, match=cause):
            cp.lda("Species ~ .", data).box_m()


@pytest.mark.parametrize("prior", [[0.8, 0.1, 0.1], [0.5, 0.5, 0]])
def test_the_tests_do_not_depend_on_the_prior(prior):
    fit = cp.lda("Class ~ .", load_data("wines"))
    other = fit.update(prior=prior)
    assert_close(other.wilks(), fit.wilks(), 1e-12)
    assert_close(other.canonical_correlations, fit.canonical_correlations, 1e-12)
    assert other.box_m().statistic == fit.box_m().statistic
    assert "below, by the prior" in str(other.summary(full=True))
    assert "below, by the prior" not in str(fit.summary(full=True))


def test_units_and_offsets_change_nothing():
    data = made_up(0, 60, 3)
    fit = cp.lda("y ~ x + z", data)
    moved = fit.update(data=data.assign(x=data["x"] * 1e80, z=(data["z"] + 1e6) * 1e-80))
    for name in MEMBERS[:-1]:
        assert_close(abs(getattr(moved, name)), abs(getattr(fit, name)), 1e-7)
    assert_close(moved.box_m().statistic, fit.box_m().statistic, 1e-7)


def test_classes_that_differ_where_they_have_no_spread():
    data = made_up(0, 60, 3)
    for formula, rows in [
        ("y ~ x + z + I(x + (y == 'a'))", data),
        ("y ~ poly(x, z, degree = 3, raw = TRUE)", data[:10]),
    ]:
        with pytest.warns(cp.CollinearityWarning):
            fit = cp.lda(formula, rows)
        with pytest.raises(cp.ClassipyError, match="Wilks' lambda is 0"):
            fit.wilks()
        with warnings.catch_warnings(action="ignore"):
            assert "Wilks' lambda is left out" in str(fit.summary(full=True))


def test_equal_means():
    fit = cp.lda("y ~ x", {"y": list("aaabbb"), "x": [1, 2, 3] * 2})
    assert_close(fit.wilks(), [1, 0, 1, 1])
    assert fit.box_m().p_value == pytest.approx(1)
    assert "Leave-one-out error rate" in str(fit.summary(full=True))


@pytest.mark.parametrize("fitter", [cp.lda, cp.qda])
def test_counts_and_dask_give_the_same_report(fitter):
    data = made_up(0, 60, 3).assign(w=[0, 1, 2, 5] * 15)
    long = fitter("y ~ x + z", data.loc[data.index.repeat(data["w"])]).summary(full=True)
    expected = str(long).partition("Groups:")[2]
    assert str(fitter("y ~ x + z", data, weights="w").summary(full=True)).endswith(expected)
    lazy = str(fitter("y ~ x + z", dd.from_pandas(data, 3), weights="w").summary(full=True))
    assert expected.partition("Classes of the rows, each")[0] in lazy
    assert "The leave-one-out table is left out. loocv" in lazy


def test_a_fit_without_its_rows():
    iris = load_data("iris")
    bare = pickle.loads(pickle.dumps(cp.lda("Species ~ .", dd.from_pandas(iris, 2))))
    for name in MEMBERS:
        assert_close(getattr(bare, name), getattr(cp.lda("Species ~ .", iris), name))
    assert "546.12" in str(bare.summary(full=True))


@each_report
def test_a_loaded_fit_lacks_only_the_leave_one_out_table(case, tmp_path):
    fit = fitted(case)
    fit.save(tmp_path / "fit")
    with warnings.catch_warnings(action="ignore"):
        whole = str(fit.summary(full=True))
    loaded = str(cp.load(tmp_path / "fit").summary(full=True))
    assert loaded.startswith(whole.partition("Classes of the rows, each")[0])
    assert "The leave-one-out table is left out" in loaded


def test_a_stepped_report_cautions():
    report = str(cp.lda("Species ~ .", load_data("iris")).step().summary(full=True))
    assert "every p-value here is too small" in report
    assert report.endswith("with the terms chosen in each resample.")


@pytest.mark.parametrize(("subset", "options"), [(None, {}), (None, {"x": 2}), ("Class != 1", {})])
def test_the_biplots_arrows_are_the_structure(subset, options):
    fit = cp.lda("Class ~ .", load_data("wines"), subset=subset)
    ax = fit.plot("biplot", **options)
    tips = np.array([t.xy for t in ax.texts if isinstance(t, Annotation) and t.arrow_patch])
    names = [t.get_text() for t in ax.texts if not isinstance(t, Annotation)]
    assert sorted(names) == sorted(fit.structure.index)
    expected = fit.structure.loc[names].iloc[:, len(options) :]
    stretch = float(ax.texts[-1].get_text().rpartition("times ")[2].rstrip("."))
    assert_close(tips[:, : expected.shape[1]], stretch * expected)
    assert "The 3 longest of 13" in fit.plot("biplot", arrows=3).texts[-1].get_text()
