"""Each figure draws the numbers that the results give."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import classipy as cp
from tests.plots.drawn import caption, contours, legend_names, lines, points, tick_names
from tests.support import assert_close


def segments(ax, position=0):
    """The lines of one `hlines` or `vlines`: lines by ends by coordinates."""
    return np.array(
        [c for c in ax.collections if hasattr(c, "get_segments")][position].get_segments()
    )


@pytest.mark.parametrize("formula", ["Class ~ Alcohol", "Class ~ ."])
@pytest.mark.parametrize("model", [cp.qda, cp.dqda, cp.naive_bayes])
def test_densities_are_each_classs_normal(wines, model, formula):
    fit, own = model(formula, wines), wines.loc[wines["Class"] == 2, "Alcohol"]
    x, y = lines(fit.plot("density", x="Alcohol", times_prior=True))["2"].T
    assert_close(y, 71 / 178 * stats.norm(own.mean(), own.std()).pdf(x))


def test_densities_mark_the_boundary_and_use_the_fits_own_rows(two_wines):
    ax = cp.qda("Class ~ Alcohol", two_wines).plot("density")
    assert abs(lines(ax)["boundary"][0, 0] - 13.0729556) < 0.005
    gappy = two_wines.assign(Hue=two_wines["Hue"].where(two_wines["Ash"] > 2.3))
    ax = cp.lda("Class ~ log(Alcohol) + Hue", gappy).plot("density", x="log(Alcohol)")
    x, y = lines(ax)["2"].T
    whole = cp.lda("Class ~ log(Alcohol) + Hue", gappy)
    assert_close(y, stats.norm.pdf(x, whole.means.iloc[1, 0], whole.covariance.iloc[0, 0] ** 0.5))
    assert caption(ax) == "The model is fitted to log(Alcohol) alone."


def test_densities_keep_settings_that_name_other_predictors(wines):
    kernel = cp.naive_bayes("Class ~ Hue + Ash", wines, usekernel={"Hue": True, "Ash": True})
    given = cp.kda("Class ~ Hue + Ash", wines, H=[np.diag([0.01, 0.04])] * 3)
    own = wines.loc[wines["Class"] == 3, "Ash"].to_numpy()
    for fit, bandwidth in [(kernel, kernel.bandwidths.loc[3, "Ash"]), (given, 0.2)]:
        x, y = lines(fit.plot("density", x="Ash"))["3"].T
        assert_close(y, stats.norm.pdf(x[:, None], own, bandwidth).mean(axis=1), 1e-4, 1e-6)


def test_contours_are_ellipses_that_hold_the_stated_shares(wines):
    fit = cp.qda("Class ~ Alcohol + Proline", wines)
    ellipses = contours(fit.plot("contours", x="Proline", y="Alcohol"), False)[0].get_paths()
    for ellipse, share in zip(ellipses, [0.95, 0.75, 0.5], strict=True):
        gaps = ellipse.vertices[:, ::-1] - fit.means.loc[1].to_numpy()
        squares = (gaps @ np.linalg.inv(fit.covariance[1].to_numpy()) * gaps).sum(axis=1)
        assert np.abs(stats.chi2.cdf(squares, 2) - share).max() < 0.005


def test_posterior_curves(wines):
    fit = cp.multinom("Class ~ Alcohol + Proline", wines)
    x, y = lines(fit.plot("posterior", x="Alcohol", at={"Proline": 600}))["3"].T
    assert_close(y, fit.predict({"Alcohol": x, "Proline": 600}).posterior[3])


def test_stacked_posteriors(wines):
    fit = cp.lda("Class ~ Alcohol", wines)
    lowest = fit.plot("fitted").patches[0].get_data().values
    assert_close(lowest, fit.fitted.loc[wines["Class"] == 1, 1].sort_values(ascending=False))


@pytest.mark.parametrize("model", [cp.lda, cp.fda, lambda *args: cp.mda(*args, seed=1)])
def test_discriminant_scores(iris, model):
    fit = model("Species ~ .", iris)
    expected = fit.predict().x.iloc[:50]
    assert_close(points(fit.plot())["setosa"].get_offsets(), expected.iloc[:, :2])
    assert_close(points(fit.plot(x=2, y=1))["setosa"].get_offsets(), expected.iloc[:, [1, 0]])
    with pytest.raises(cp.ClassipyError, match="no score 9"):
        fit.plot(x=9)


def test_one_discriminant_gives_histograms_of_unit_area(mroz):
    ax = cp.lda("inlf ~ age + exper", mroz).plot()
    areas = [bars.get_data().values @ np.diff(bars.get_data().edges) for bars in ax.patches]
    assert_close(areas, np.ones(4))


def test_the_curve_and_its_band(mroz):
    fit = cp.glm_binomial("inlf ~ age + exper", mroz)
    ax = fit.plot(x="exper", at={"age": 40}, level=0.9)
    x, y = lines(ax)["fitted"].T
    expected = fit.predict({"exper": x, "age": 40}, "response", interval="confidence", level=0.9)
    assert_close(y, expected["fit"])
    band = next(c for c in ax.collections if c.get_label() == "90% confidence").get_paths()[0]
    edges = pd.Series(band.vertices[:, 1]).groupby(band.vertices[:, 0]).agg(["min", "max"])
    assert_close(edges, expected[["lwr", "upr"]])
    assert ax.get_ylabel() == "Probability of inlf = 1"


def test_the_linear_probability_line_leaves_the_unit_interval(mroz):
    fit = cp.lpm("inlf ~ exper", mroz)
    ax = fit.plot()
    x, y = lines(ax)["fitted"].T
    assert_close(y, fit.coef.iloc[0] + fit.coef.iloc[1] * x)
    assert 1 < y.max() < ax.get_ylim()[1]
    with pytest.raises(cp.ClassipyError, match="only a model of the log odds"):
        fit.plot("coefficients", exponentiate=True)


def test_the_curve_of_grouped_data_shows_proportions():
    doses = {"dose": [1, 2, 3, 4], "dead": [1, 3, 6, 9], "alive": [9, 7, 4, 1]}
    ax = cp.glm_binomial("cbind(dead, alive) ~ dose", doses).plot()
    drawn = np.vstack([dots.get_offsets() for dots in points(ax).values()])
    assert_close(np.sort(drawn[:, 1]), [0.1, 0.3, 0.6, 0.9])


def test_coefficients(mroz, wines):
    fit = cp.glm_binomial("inlf ~ kids + educ + age", mroz)
    ax = fit.plot("coefficients", level=0.9, exponentiate=True)
    assert tick_names(ax.yaxis) == ["kids", "educ", "age"]
    assert_close(segments(ax)[:, :, 0], np.exp(fit.confint(level=0.9).iloc[1:]))
    assert (ax.get_xlabel(), ax.get_xscale()) == ("Odds ratio", "log")
    many = cp.multinom("Class ~ Alcohol + Proline", wines, ref=3)
    ax = many.plot("coefficients", standardize=True)
    expected = many.coef.loc[2].iloc[1:] * wines[["Alcohol", "Proline"]].std()
    assert_close(points(ax)["2"].get_offsets()[:, 0], expected)
    ax = many.plot("coefficients", parm=["Proline", "Alcohol"])
    assert_close(segments(ax, 1)[:, :, 0], many.confint().loc[2].loc[tick_names(ax.yaxis)])


def test_diagnostics(mroz):
    fit, event = cp.glm_binomial("inlf ~ educ + faminc", mroz.iloc[::-1]), mroz["inlf"][::-1] == 1
    residuals, binned, leverage, cooks = fit.plot("diagnostics")
    expected = np.c_[fit.predict(type="link"), fit.residuals()]
    assert_close(points(residuals)["1"].get_offsets(), expected[event])
    expected = np.c_[fit.hatvalues, fit.residuals("pearson") / np.sqrt(1 - fit.hatvalues)]
    assert_close(points(leverage)["1"].get_offsets(), expected[event])
    assert_close(points(cooks)["1"].get_offsets()[:, 1], fit.cooks_distance[event])
    assert cooks.texts[0].get_text() == str(fit.cooks_distance.idxmax())
    lowest = fit.fitted <= fit.fitted.quantile(1 / 27)
    gap = event[lowest].mean() - fit.fitted[lowest].mean()
    assert_close(binned.collections[-1].get_offsets()[0], [fit.fitted[lowest].mean(), gap])
    assert fit.plot("diagnostics", which="qq").get_xlabel() == "Half-normal quantile"


def test_roc_curves_share_axes(mroz):
    fit = cp.lda("inlf ~ educ + exper", mroz, ref=1)
    ax = fit.plot("roc")
    result = cp.roc(fit.loocv(), mroz["inlf"])
    result.plot(ax=ax, label="_left out")
    area = cp.roc(fit.predict(), mroz["inlf"]).auc
    assert legend_names(ax) == [f"lda (AUC {area:.3f})", f"_left out (AUC {result.auc:.3f})"]
    assert_close(-np.trapezoid(*ax.lines[-1].get_xydata().T[::-1]), result.auc)
    assert ax.lines[-1].get_color() != ax.lines[-2].get_color()


def test_fits_and_predictions_draw_the_numbers_of_their_curves(mroz):
    fit, test = cp.lda("inlf ~ educ + exper", mroz[::2]), mroz[1::2]
    prediction = fit.predict(test)
    results = {
        "calibration": prediction.calibration().table[["predicted", "observed"]],
        "precision_recall": prediction.precision_recall().curve[["recall", "precision"]],
        "decision": prediction.decision_curve().curve[["threshold", "net_benefit"]],
    }
    for kind, numbers in results.items():
        ax = fit.plot(kind, newdata=test)
        assert caption(ax) == ""
        assert prediction.plot(kind, ax=ax, label="again") is ax
        curves = [line.get_xydata()[-len(numbers) :] for line in ax.lines if line.get_gid() == kind]
        np.testing.assert_allclose(curves, [numbers, numbers])
    assert legend_names(ax) == ["lda", "again", "treat all", "treat none"]
    everyone = prediction.decision_curve().curve[["threshold", "treat_all"]]
    np.testing.assert_allclose(lines(ax)["treat all"], everyone)
    assert "flatter" in caption(fit.plot("calibration"))
    assert "above a probability of 0.3" in caption(fit.loocv(threshold=0.3).plot("confusion"))


def test_curves_set_each_class_against_the_rest(wines):
    prediction = cp.lda("Class ~ Alcohol", wines).loocv()
    slopes = [f"{k} (slope {prediction.calibration(k).slope:.2f})" for k in (1, 2, 3)]
    assert legend_names(prediction.plot("calibration")) == [*slopes, "perfect"]
    assert caption(prediction.plot("decision", positive=3)) == "3 against the rest."


def test_a_long_roc_curve_is_thinned_without_changing_shape():
    truth = np.arange(100_000) % 2
    result = cp.roc(np.random.default_rng(0).normal(truth), truth)
    x, y = result.plot().lines[-1].get_xydata().T
    assert len(x) < 5000 and (x[0], y[0], x[-1], y[-1]) == (1, 1, 0, 0)
    assert_close(-np.trapezoid(y, x), result.auc, 1e-4)


def test_the_confusion_heat_map_has_the_lectures_counts(wines):
    result = cp.qda("Class ~ Alcohol + Proline", wines).loocv().confusion()
    ax = result.plot()
    assert [text.get_text() for text in ax.texts] == [
        "54",
        "1",
        "3",
        "0",
        "63",
        "14",
        "5",
        "7",
        "31",
    ]
    assert ax.texts[5].get_position() == (2, 1)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("True class", "Predicted class")
    assert result.plot(relative=True).texts[0].get_text() == "92%"


def test_tuning_curves(wines):
    tuned = cp.knn("Class ~ Alcohol + Proline", wines).tune(
        {"scale": [False, True], "k": [100, 1, 10]}, seed=1
    )
    ax, results = tuned.plot(), tuned.results.sort_values("k")
    assert_close(lines(ax)["TRUE"], results.loc[results["scale"], ["k", "Accuracy"]])
    assert_close(points(ax)["best"].get_offsets(), [tuned.best["k"], results["Accuracy"].max()])
    assert (ax.get_xscale(), ax.get_legend().get_title().get_text()) == ("log", "scale")
    priors = cp.lda("Class ~ Hue", wines).tune({"prior": [[0.2, 0.2, 0.6], None]}, seed=1)
    assert tick_names(priors.plot().xaxis) == ["0.2, 0.2, 0.6", "None"]


def test_box_plots(wines):
    fits = {name: getattr(cp, name)("Class ~ Alcohol + Proline", wines) for name in ("lda", "qda")}
    result = cp.compare(fits, seed=1001)
    for ax in (result.plot(), result["qda"].plot()):
        assert_close(ax.collections[-2].get_offsets()[:, 1], result.errors["qda"])
        assert_close(ax.collections[-1].get_offsets()[-1, 1], 1 - 0.8291667, 1e-6)


def test_the_lassos_curve_and_path(two_wines, iris):
    fit = cp.cv_glmnet("Class ~ .", two_wines, ref=2, seed=1102, nlambda=20)
    ax, logs = fit.plot(), np.log(fit.lambda_)
    assert_close(lines(ax)["mean ± 1 SE"][::-1], np.c_[logs, fit.cvm])
    assert_close(segments(ax)[::-1, :, 1], np.c_[fit.cvlo, fit.cvup])
    assert_close(lines(ax)["lambda_1se"][0, 0], np.log(fit.lambda_1se))
    assert_close(lines(fit.plot("path"))["Ash"], np.c_[logs, fit.coef_path.loc["Ash"]])
    many = cp.glmnet("Species ~ .", iris, nlambda=10)
    drawn = lines(many.plot(class_="virginica"))["Petal.Width"][:, 1]
    assert_close(drawn, many.coef_path.loc[("virginica", "Petal.Width")])
    assert legend_names(many.plot()) == many.levels


def test_shrunken_centroids_and_the_rda_search(iris):
    fit = cp.nsc("Species ~ .", iris, seed=1)
    assert_close(lines(fit.plot())["cross-validated"], fit.path[["threshold", "cv_error"]])
    scores = fit.survivors["setosa"]
    assert_close(points(fit.plot("centroids"))["setosa"].get_offsets()[0, 0], scores.iloc[0])
    tuned = cp.rda("Species ~ .", iris, lambda_=0.5, folds=3, seed=1)
    best = points(tuned.plot("search"))["best"].get_offsets()
    assert_close(best, [tuned.gamma, tuned.cv_errors.to_numpy().min()])


def test_simulations(mroz, wines):
    fit = cp.glm_binomial("inlf ~ kids + educ", mroz)
    sim = fit.sim(fit.setx(educ=8), fit.setx(educ=16), n=200, seed=1)
    ax, quantiles = sim.plot(), [0.025, 0.5, 0.975]
    assert legend_names(ax) == ["at x", "at x1"]
    assert_close(ax.lines[1].get_xdata(), sim.ev1.quantile(quantiles))
    assert_close(sim.plot("fd").lines[-1].get_xdata(), sim.fd.quantile(quantiles))
    assert_close(sim.plot("pv").patches[-1].get_height(), sim.pv1.mean())
    many = cp.multinom("Class ~ Alcohol", wines)
    sim = many.sim(many.setx(), n=200, seed=1)
    assert_close(sim.plot().lines[2].get_xdata(), sim.ev[3].quantile(quantiles))
    with pytest.raises(cp.ClassipyError, match="second scenario"):
        sim.plot("fd")
