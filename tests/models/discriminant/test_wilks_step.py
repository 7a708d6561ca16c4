"""Forward selection by Wilks' lambda, against klaR and against its definition."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import classipy as cp
from tests.catalogue import made_up
from tests.support import assert_close, load_data, load_reference

STEPS = load_reference("discriminant")["steps"]


def wilks_lambda(formula, data):
    x = cp.model_matrix(formula, data).iloc[:, 1:]
    within = x - x.groupby(data[formula.split(" ~")[0]]).transform("mean")
    return np.linalg.det(within.cov()) / np.linalg.det(x.cov())


def noise(n, p, seed=0):
    x = np.random.default_rng(seed).normal(size=(n, p))
    return pd.DataFrame(x).add_prefix("x").assign(y=list("ab") * (n // 2))


@pytest.mark.parametrize("case", STEPS, ids=lambda case: f"{case['data']}-{case['level']}")
def test_against_klar(case):
    fit = cp.lda(case["formula"], load_data(case["data"]), subset=case["subset"])
    chosen, expected = fit.step(case["level"]), pd.DataFrame(case["path"])
    assert list(chosen.step_path) == list(expected)
    assert list(chosen.step_path["vars"]) == list(chosen.means) == list(expected["vars"])
    # p-values lose their digits just before they underflow.
    assert_close(chosen.step_path.iloc[:, 1:-1], expected.iloc[:, 1:-1], 1e-7, 1e-290)
    assert chosen.nobs == fit.nobs
    assert fit.step_path is None
    assert chosen.update().step_path is None


def test_the_partial_test_has_the_exact_degrees_of_freedom():
    """It is the analysis of covariance of the new term. klaR gives it one more."""
    iris, expected = load_data("iris"), STEPS[0]["path"]
    path = cp.lda("Species ~ .", iris).step().step_path
    others = cp.lm("Sepal.Length ~ . - Species", iris)
    exact = cp.anova(others, others.update(". ~ . + Species")).iloc[1]
    assert_close(path.iloc[3, -2:], exact.iloc[-2:])
    assert exact["Res.Df"] == 144
    assert_close(stats.f.sf(exact["F"], 2, 145), expected["p.value.diff"][3])


def test_the_prior_and_the_units_play_no_part():
    wines = load_data("wines")
    moved = wines.assign(Proline=wines["Proline"] * 1e40, Hue=wines["Hue"] * 1e-30 + 1e-27)
    chosen = cp.lda("Class ~ .", moved, prior=[0.98, 0.02, 0], ref=3).step()
    pd.testing.assert_frame_equal(chosen.step_path, cp.lda("Class ~ .", wines).step().step_path)
    assert chosen.prior.tolist() == [0.98, 0.02, 0]


def test_a_factor_enters_whole_and_before_its_interaction():
    data = load_data("birthwt")
    chosen = cp.lda("low ~ factor(race) * lwt + smoke + ht + poly(age, 2)", data).step(1)
    terms = chosen.step_path["vars"].tolist()
    assert len(terms) == 6
    assert terms.index("factor(race):lwt") > max(map(terms.index, ["lwt", "factor(race)"]))
    formulas = [" + ".join(terms[:i]) for i in range(1, 7)]
    assert_close(
        chosen.step_path["Wilks.lambda"], [wilks_lambda(f"low ~ {f}", data) for f in formulas]
    )
    # With two classes, the partial test is that of the regression of the class on the terms.
    fits = [cp.lm(f"low ~ {f}", data) for f in ["1", *formulas]]
    p_values = [cp.anova(*fits[i : i + 2]).iloc[1, -1] for i in range(6)]
    assert_close(chosen.step_path["p.value.diff"], p_values)


def test_a_redundant_term_never_enters():
    data = made_up(0, 60, 3).assign(copy=lambda d: 3 * d["x"], h=lambda d: d["g"] + "s")
    with pytest.warns(cp.CollinearityWarning):
        fit = cp.lda("y ~ x + z + g + copy + h", data)
    assert sorted(fit.step(1).step_path["vars"]) == ["g", "x", "z"]


def test_p_values_that_underflow_leave_the_choice_to_lambda():
    iris = load_data("iris")
    path = cp.lda("Species ~ .", iris, weights=[10**6] * 150).step().step_path
    assert path["vars"].tolist() == STEPS[0]["path"]["vars"]


@pytest.mark.filterwarnings("ignore::classipy.CollinearityWarning")
def test_wide_data_stops_when_no_degree_of_freedom_is_left():
    path = cp.lda("y ~ .", noise(120, 1500)).step(1).step_path
    assert len(path) == 118
    assert path["p.value.diff"].between(0, 1).all()


def test_no_term_enters():
    data = noise(40, 3)
    with pytest.raises(cp.ClassipyError, match=r"No term enters at level 0\.001"):
        cp.lda("y ~ .", data).step(0.001)
    with pytest.raises(cp.ClassipyError, match="level must be a number between 0 and 1"):
        cp.lda("y ~ .", data).step(5)


def test_each_fold_chooses_again_and_with_no_term_predicts_by_the_prior():
    data = noise(40, 6).assign(g=list("ppqqr") * 8)
    fit = cp.lda("y ~ .", data, prior=[0.4, 0.6])
    level = 1.5 * fit.step(1).step_path["p.value.diff"].iloc[0]
    result, formulas = fit.step(level).cv(8, seed=1), set()
    for _, test in data.groupby(result.fold_ids):
        try:
            refit = fit.update(data=data.drop(test.index)).step(level)
            formula, expected = refit.formula, refit.predict(test).posterior
        except cp.ClassipyError:
            formula, expected = None, [[0.4, 0.6]] * len(test)
        assert_close(result.prediction.posterior.loc[test.index], expected)
        formulas.add(formula)
    assert None in formulas
    assert len(formulas) > 1


def test_noise_is_not_flattered():
    with pytest.warns(cp.CollinearityWarning):
        chosen = cp.lda("y ~ .", noise(60, 200)).step(0.02)
    assert chosen.update().loocv().error_rate < 0.3
    assert chosen.loocv().error_rate > 0.4
    result = cp.compare({"search": chosen, "formula": chosen.update()}, 5, seed=1)
    assert "search: terms chosen in each resample" in str(result)
    assert result["search"].accuracy < 0.65
    with pytest.warns(cp.CollinearityWarning, match="a combination of them barely varies"):
        assert chosen.validate(10, seed=1).optimism["accuracy"] > 0.15


def test_counts_and_pickles_and_tuning():
    data = noise(30, 4).assign(x0=lambda d: d["x0"] + (d["y"] == "a"), w=[1, 2, 3] * 10)
    chosen = cp.lda("y ~ . - w", data, weights="w").step()
    long = cp.lda("y ~ . - w", data.loc[data.index.repeat(data["w"])]).step()
    pd.testing.assert_frame_equal(chosen.step_path, long.step_path)
    assert_close(chosen.loocv().metrics, long.loocv().metrics)
    assert_close(
        pickle.loads(pickle.dumps(chosen)).cv(3, seed=1).metrics, long.cv(3, seed=1).metrics
    )
    assert_close(chosen.bootstrap(8, seed=1).t, long.bootstrap(8, seed=1).t)
    tuned = chosen.tune({"prior": [[0.5, 0.5], [0.1, 0.9]]}, 3, seed=1).fit
    assert "terms and prior chosen" in str(tuned.cv(2, seed=1))


def test_the_means_of_a_term_that_was_not_chosen_are_missing():
    result = cp.lda("Species ~ .", load_data("iris")).step(0.02).bootstrap(20, seed=1)
    means = result.t["setosa:Sepal.Length"]
    assert 0 < means.count() < 20
    assert_close(result.std_errors["setosa:Sepal.Length"], means.std())
    assert "An estimate is missing in a replicate that did not choose" in str(result)


def test_dask_keeps_the_rows_that_were_complete():
    pima = load_data("pima")
    fit = cp.lda("diabetes ~ .", dd.from_pandas(pima, 3), subset="age > 22").step()
    expected = cp.lda("diabetes ~ .", pima, subset="age > 22").step()
    pd.testing.assert_frame_equal(fit.step_path, expected.step_path)
    assert_close(fit.scaling, expected.scaling)


def test_the_second_of_two_predictors_can_enter():
    fit = cp.lda("Species ~ Sepal.Width + Petal.Length", cp.load_dataset("iris")).step()
    assert fit.step_path["vars"].tolist() == ["Petal.Length", "Sepal.Width"]
