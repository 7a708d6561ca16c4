"""The numbers that Maity's and Leemann's lectures print for the four main models."""

import numpy as np
import pytest

import classipy as cp
from tests.support import assert_close

NEW = {"Alcohol": 13, "Proline": 600}


def assert_prints_as(actual, printed):
    """Each number must round to the lecture's, at the digits that the lecture gives."""
    texts = printed.split()
    values = np.asarray(actual, dtype=float).ravel()
    for value, text in zip(values, texts, strict=True):
        digits, _, exponent = text.partition("e")
        assert f"{value:.{len(digits.partition('.')[2])}{'e' if exponent else 'f'}}" == text


def test_class_moments(wines, two_wines):
    assert wines["Class"].value_counts().sort_index().tolist() == [59, 71, 48]
    assert_prints_as(cp.qda("Class ~ Alcohol", two_wines).prior, "0.4538462 0.5461538")
    covariance = cp.qda("Class ~ Alcohol + Proline", wines).covariance
    assert_prints_as(covariance[1], "0.2135598 36.91949 36.9194944 49071.45003")
    assert_prints_as(covariance[2], "0.2894055 3.651366 3.6513662 24715.367807")
    assert_prints_as(covariance[3], "0.2811559 -5.434707 -5.4347074 13247.329344")


def test_posteriors_by_hand(wines, two_wines):
    fit = cp.qda("Class ~ Alcohol", two_wines)
    table = fit.explain({"Alcohol": 12})
    assert_prints_as(table["prior_x_density"], "0.000 0.354")
    assert_prints_as(table["posterior"], "0.001 0.999")
    assert_prints_as(fit.explain({"Alcohol": 22.6722904})["density"], "7.8754e-82 6.5444e-82")
    three = cp.qda("Class ~ Alcohol", wines).explain({"Alcohol": 13})
    assert_prints_as(three["posterior"], "0.199 0.306 0.495")


def test_qda(wines):
    fit = cp.qda("Class ~ Alcohol + Proline", wines)
    assert str(fit).split("\n") == [
        "Call:",
        "qda(Class ~ Alcohol + Proline)",
        "",
        "Prior probabilities of groups:",
        "        1         2         3 ",
        "0.3314607 0.3988764 0.2696629 ",
        "",
        "Group means:",
        "   Alcohol   Proline",
        "1 13.74475 1115.7119",
        "2 12.27873  519.5070",
        "3 13.15375  629.8958",
    ]
    assert fit.predict(NEW).class_.tolist() == [3]
    assert_prints_as(fit.predict(NEW).posterior, "0.027429 0.2898352 0.6827358")


def test_qda_resampling(wines):
    result = cp.qda("Class ~ Alcohol + Proline", wines).cv(folds=10, seed=1001)
    assert_prints_as(result.results, "0.8291667 0.7402777 0.1446417 0.2199071")
    assert_prints_as(result.error_rate, "0.171")
    report = cp.qda("Class ~ Proline + Alcohol", wines, CV=True).confusion()
    assert report.table.to_numpy().tolist() == [[54, 1, 3], [0, 63, 14], [5, 7, 31]]
    assert_prints_as(
        [report.accuracy, *report.accuracy_ci, report.kappa, report.mcnemar_p_value],
        "0.8315 0.7682 0.8833 0.7424 0.28",
    )


@pytest.fixture
def wine_glm(two_wines):
    return cp.glm_binomial("Class ~ Proline + Alcohol", two_wines, ref=2)


def test_wine_glm_summary(wine_glm):
    assert [line.rstrip() for line in str(wine_glm.summary()).strip().split("\n")] == [
        "Call:",
        "glm_binomial(Class ~ Proline + Alcohol, ref = 2)",
        "Event: Class = 1 (against 2)",
        "",
        "Deviance Residuals:",
        "     Min        1Q    Median        3Q       Max",
        "-2.19220  -0.03196  -0.00558   0.02786   1.57716",
        "",
        "Coefficients:",
        "              Estimate Std. Error z value Pr(>|z|)",
        "(Intercept) -69.027638  22.757675  -3.033  0.00242 **",
        "Proline       0.013695   0.004362   3.140  0.00169 **",
        "Alcohol       4.453109   1.592916   2.796  0.00518 **",
        "---",
        "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1",
        "",
        "(Dispersion parameter for binomial family taken to be 1)",
        "",
        "    Null deviance: 179.11  on 129  degrees of freedom",
        "Residual deviance:  19.72  on 127  degrees of freedom",
        "AIC: 25.72",
        "",
        "Number of Fisher Scoring iterations: 9",
    ]


def test_wine_glm_numbers(wine_glm):
    assert_prints_as(wine_glm.coef, "-69.02763830 0.01369522 4.45310922")
    assert_prints_as(np.exp(wine_glm.coef.iloc[0]), "1.051181e-30")
    assert_prints_as(wine_glm.confint("Proline"), "0.00514577 0.02224468")
    assert_prints_as(wine_glm.predict(NEW, type="link"), "-2.9200835")
    assert_prints_as(wine_glm.predict(NEW).posterior, "0.9488304 0.05116964")
    assert_prints_as(wine_glm.fitted[:4], "0.9998671 0.9842244 0.9969940 0.9999998")
    others = wine_glm.predict().posterior[2].iloc[:4]
    assert_prints_as(others, "1.329346e-04 1.577560e-02 3.006042e-03 2.424491e-07")
    errors = wine_glm.predict().confusion().error_matrix(relative=True).to_frame()
    assert_prints_as(errors, "0.949 0.051 0.051 0.042 0.958 0.042 0.500 0.500 0.046")


def test_separated_wines_still_fit(wines):
    with pytest.warns(cp.SeparationWarning, match="^Complete"):
        fit = cp.glm_binomial("Class ~ .", wines[:130])
    assert (fit.iterations, fit.converged, fit.df_residual) == (25, False, 116)
    assert_prints_as([fit.aic, fit.null_deviance], "28.0000 179.11")
    lecture = [435.8, -19.75, -9.063, -57.43, 7.387, -0.3931, 4.134]
    lecture += [-12.71, 18.05, 14.48, 3.624, 19.66, -35.09, -0.08307]
    assert_close(fit.coef, lecture, 5e-3)  # three digits; the rest depend on R's clamping


def test_multinom_is_converged_with_true_errors(wines):
    fit = cp.multinom("Class ~ Proline + Alcohol", wines, ref=3, maxit=200, trace=False)
    assert_prints_as(fit.coef.loc[1], "-46.0048 0.0174987 2.37420")
    assert_prints_as(fit.std_errors.loc[1], "14.7359 0.00435116 0.949233")
    assert_prints_as([fit.deviance, fit.aic], "135.256656 147.256656")
    assert_prints_as(fit.summary().coefficients.loc[(1, "Alcohol"), "Pr(>|z|)"], "0.012")
    assert list(fit.fitted.columns) == [3, 1, 2]


def test_truncating_the_information_rebuilds_nnets_errors(wines):
    fit = cp.multinom("Class ~ Proline + Alcohol", wines, ref=3)
    values, vectors = np.linalg.eigh(np.linalg.inv(fit.vcov))
    truncated = np.sqrt((vectors[:, 2:] ** 2 / values[2:]).sum(axis=1))
    assert_close(truncated[:3], [0.012260974, 0.003256728, 0.19427257], 4e-3)


def test_mroz(mroz):
    fit = cp.glm_binomial("inlf ~ kids + educ + age", mroz)
    text = str(fit.summary())
    for line in [
        "-1.8731  -1.2325   0.8026   1.0564   1.5875",
        "(Intercept) -0.11437    0.73459  -0.156  0.87628",
        "kids        -0.50349    0.19932  -2.526  0.01154 *",
        "educ         0.16902    0.03505   4.822 1.42e-06 ***",
        "age         -0.03108    0.01137  -2.734  0.00626 **",
        "    Null deviance: 1029.75  on 752  degrees of freedom",
        "Residual deviance:  993.53  on 749  degrees of freedom",
        "AIC: 1001.5",
    ]:
        assert line in text
    woman = {"kids": 0, "educ": 13, "age": 32}
    assert_prints_as([fit.predict(woman, "link"), fit.predict(woman, "response")], "1.09 0.75")
    table = cp.lda("inlf ~ age + exper + faminc", mroz, CV=True).confusion().table
    assert table.to_numpy().tolist() == [[197, 112], [128, 316]]
