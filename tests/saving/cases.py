"""Fits that between them hold everything in the file format, and ways to compare two fits."""

import datetime as dt
import hashlib
import json
import zipfile
from decimal import Decimal
from fractions import Fraction
from functools import partial
from uuid import UUID

import numpy as np
import pandas as pd

import classipy as cp
from tests.catalogue import MODELS, made_up

FORMULA = "y ~ x + z + g"
DAYS = pd.date_range("2020-03-20", periods=3, freq="9D")
LABELS = {
    "whole": [3, -1, 2**70],
    "float": [0.1, 1 / 3, np.inf],
    "logical": [False, True],
    "odd text": ["naïve 名", '"<b>\\\n', "kind"],
    "mixed": [1, "one", 2.5],
    "numpy": [np.float32(0.1), np.int8(2), "c"],
    "tuples": [(1, "a"), (1, "b"), (2, "a")],
    "timestamps": list(DAYS.as_unit("s")),
    "zoned": list(DAYS.tz_localize("Europe/Paris")),
    "durations": list(DAYS - DAYS[0]),
    "periods": list(pd.period_range("2020-01", periods=3, freq="M")),
    "intervals": list(pd.interval_range(0.0, 1.5, 3)),
    "objects": [dt.date(2020, 1, 1), dt.time(9, 30), dt.timedelta(2, 3)],
    "others": [dt.datetime(2020, 1, 1, 9, tzinfo=dt.UTC), b"\xff", UUID(int=5)],
    "exact": [Decimal("0.10"), Fraction(1, 3), "c"],
}
TERMS = [
    "poly(x, z, degree = 2)",
    "scale(x) + bs(z, 4)",
    "ns(x, 2) * g",
    "cut(x, 3) + I(z > median(z)) + I(z - mean(z) / sd(z) * pi)",
    "cut(z, quantile(z, c(0, 0.5, 1)), include.lowest = TRUE) + I(x > 0.1234567890123456789)",
    "ordered(g) + x:z - 1",
    "relevel(factor(k), '2') + as.numeric(g)",
    "interaction(g, x > 0, drop = TRUE)",
    "factor(g, labels = c('u', 'v', 'w')) + I(o > 'low')",
    "I(g == 'p') + I(g %in% c('q', 'none')) + as.numeric(spelt)",
    "ifelse(x > 0, g, 'neither') + toupper(o)",
    "day + I(zoned > '2020-02-01') + wait + flag + o",
    "pca(x, z, n, k = 2) + C(g, contr.sum) + C(o, base = 2) + C(k, contr.poly, 1)",
    "`a b` + offset(log(n))",
]


def rows(seed=0, n=90, n_classes=3):
    """With a column of each type, and with counts, shares and weights."""
    data, rng = made_up(seed, n, n_classes), np.random.default_rng(seed + 1)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 90, (2, n)).ravel(), "D")
    return data.assign(
        k=rng.integers(1, 4, n),
        o=pd.Categorical.from_codes(rng.integers(0, 3, n), ["low", "mid", "high"], ordered=True),
        flag=rng.random(n) < 0.5,
        spelt=rng.normal(size=n).astype(str),
        day=day[:n],
        zoned=day[n:].tz_localize("America/New_York"),
        wait=pd.to_timedelta(rng.integers(0, 900, n), "h"),
        n=rng.integers(5, 9, n),
        s=rng.integers(1, 5, n),
        w=rng.uniform(0.5, 2, n),
        amount=rng.gamma(9, size=n) * np.exp(0.2 * data["x"]),
        **{"a b": rng.normal(size=n).astype(np.float32)},
    )


def labelled(labels):
    data = made_up(0, 90, len(labels))
    levels = pd.Index(labels, tupleize_cols=False)
    codes = {name: pd.factorize(data[name], sort=True)[0] % len(labels) for name in "yg"}
    return data.assign(**{name: pd.Categorical.from_codes(codes[name], levels) for name in "yg"})


def wide(seed=0):
    data = made_up(seed, 24, 3)[["y", "x", "z"]]
    noise = np.random.default_rng(seed).normal(size=(24, 30))
    return data.join(pd.DataFrame(noise, data.index).add_prefix("v"))


def cases():
    """By name: a function that fits some data, and that data."""
    two, three = rows(n_classes=2), rows()
    gaps = two.assign(x=two["x"].mask(two["k"] == 1), twice=2 * two["z"])
    apart = three.assign(x=three["x"] + 20 * (three["y"] == "a"))
    prior = pd.Series({"c": 0.2, "a": 0.5, "b": 0.3})
    square = pd.DataFrame([[1, 0.2], [0.2, 2]], ["x", "z"], ["x", "z"])

    def case(fitter, formula=FORMULA, data=three, **options):
        return partial(fitter, formula, **options), data

    found = {}
    for model in MODELS:
        data = model.data()
        found[str(model)] = case(
            model, data=data.astype({"y": "category"}) if model.ordered else data
        )
    for name in ("lda", "rda", "hdda", "dlda", "nsc", "glmnet"):
        options = {"rda": {"seed": 1}, "nsc": {"seed": 1}, "glmnet": {"alpha": 0, "nlambda": 4}}
        found[f"wide {name}"] = case(getattr(cp, name), "y ~ .", wide(), **options.get(name, {}))
    for i, terms in enumerate(TERMS):
        found[f"terms {i}"] = case(cp.glm_binomial, f"y ~ {terms}", two)
    for name, labels in LABELS.items():
        found[f"labels {name}"] = case(cp.lda, data=labelled(labels), ref=labels[1])
    for family in ("gaussian", "Gamma", "poisson", "quasipoisson"):
        response = "s" if family.endswith("poisson") else "amount"
        found[family] = case(cp.glm, f"{response} ~ x + offset(log(n))", family=family)
    return found | {
        "lm": case(cp.lm, "log(amount) ~ x * g"),
        "lm weighted": case(cp.lm, "amount ~ x + z + twice", gaps, weights="w", se="HC3"),
        "lm intercept": case(cp.lm, "amount ~ 1"),
        "quasibinomial": case(cp.glm, "I(s / n) ~ x", family="quasibinomial", weights="n"),
        "cbind": case(cp.glm_binomial, "cbind(s, n - s) ~ x + g", link="cloglog"),
        "cbind classes": case(cp.multinom, "cbind(s, n, k) ~ x"),
        "sampling": case(cp.glm_binomial, data=gaps, weights="w", subset="z > -1"),
        "counts": case(cp.glmnet, data=two, weights="n", penalty_factor={"x": 0}, nlambda=5),
        "clustered": case(cp.glm, "s ~ x + z", family="poisson", cluster=["k", "g"]),
        "robust classes": case(cp.multinom, se="HC0"),
        "survey order": case(cp.polr, "o ~ x + g", weights="w", cluster="n"),
        "firth": case(cp.glm_binomial, "I(y == 'a') ~ x", apart, method="firth"),
        "separated": case(cp.multinom, "y ~ x", apart),
        "one curve": case(cp.lda, "y ~ log(amount)", two, subset=slice(5, None)),
        "prior series": case(cp.qda, "y ~ x + z", prior=prior),
        "prior objects": case(cp.dlda, prior=np.array([0.5, 0.25, 0.25], object)),
        "subclasses": case(cp.mda, "y ~ x + z", subclasses=range(1, 4), seed=2),
        "bandwidths": case(cp.kda, "y ~ x + z", H=square, prior=[0.2, 0.3, 0.5]),
        "some kernels": case(cp.naive_bayes, usekernel={"x": True, "z": "histogram"}),
        "components": case(cp.lda, "y ~ pca(. - z, k = 3) + z", wide()),
        "counted kernels": case(cp.naive_bayes, usekernel=True, weights="n"),
        "counted lda": (lambda data: cp.lda(FORMULA, data, weights="n").step(), three),
        "stepped": (lambda data: cp.glm_binomial("y ~ x + z + g + k", data).step(), two),
        "tuned": (
            lambda data: (
                cp.lda(FORMULA, data)
                .tune({"prior": [[0.5, 0.5], [0.3, 0.7]]}, np.arange(90) % 3, metric=_mean_fit)
                .fit
            ),
            two,
        ),
    }


def _mean_fit(truth, posterior):
    return float(((truth == "b") * posterior["b"] + (truth == "a") * posterior["a"]).mean())


def reloaded(fit, folder):
    fit.save(folder / "model.classipy", include_rows=True)
    return cp.load(folder / "model.classipy")


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, members, *, seal=False, compression=zipfile.ZIP_STORED):
    """With `seal`, the manifest is given the members' present checksums."""
    if seal:
        others = {name: content for name, content in members.items() if name != "manifest.json"}
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in others.items()}
        manifest = json.loads(members["manifest.json"]) | {"sha256": digests}
        members = others | {"manifest.json": json.dumps(manifest)}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path
