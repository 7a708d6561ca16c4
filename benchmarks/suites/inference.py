"""`step` and profile intervals beside R's, from the formula on; and the separation check's cost."""

from functools import partial

import classipy as cp
from benchmarks.harness import R, Row, made_up
from classipy.fit.base import parts_of
from classipy.models.regression.solvers.separation import prove_separation

MROZ = ["inlf", "kidslt6", "kidsge6", "age", "educ", "exper", "huseduc", "huswage", "unem", "city"]


def with_noise(n, p, n_noise, n_classes=2, **options):
    """Predictors of which the last few are unrelated to the class."""
    frame, _, _ = made_up(n, p - n_noise, n_classes, **options)
    noise = made_up(n, n_noise, seed=1, signal=0)[0].drop(columns="y")
    return frame.join(noise.add_prefix("n"))


def r_glm(code, frame, link="logit"):
    return {"R": R(code.format(f"glm(y ~ ., binomial('{link}'), d)"), frame)}


def step_rows(frames):
    for shape, frame in frames.items():
        yield Row(
            f"glm_binomial and step, {shape}",
            lambda frame=frame: cp.glm_binomial("y ~ .", frame).step(),
            r_glm("step({}, trace = 0)", frame),
        )
    frame = frames["Mroz, 753 x 9"]
    upper = "~ (kidslt6 + age + educ + exper + huswage)^2"
    yield Row(
        "glm_binomial and step from no terms to interactions, Mroz",
        lambda: cp.glm_binomial("y ~ 1", frame).step(upper),
        {"R": R(f"step(glm(y ~ 1, binomial, d), {upper}, trace = 0)", frame)},
    )
    many = with_noise(2000, 6, 3, 4)
    yield Row(
        "multinom and step, 2,000 x 6, 4 classes",
        lambda: cp.multinom("y ~ .", many).step(),
        {"R": R("step(multinom(y ~ ., d), trace = 0)", many, "library(nnet); trace <- FALSE")},
    )


def profile_rows(frames):
    shapes = [*((shape, "logit") for shape in frames), ("Mroz, 753 x 9", "probit")]
    for shape, link in shapes:
        fit = partial(cp.glm_binomial, "y ~ .", frames[shape], link=link)
        yield Row(
            f"glm_binomial and profile intervals, {shape}, {link}",
            lambda fit=fit: fit().confint(method="profile"),
            r_glm("confint({})", frames[shape], link),
        )


def separation_check(fit):
    model, rows = parts_of(fit)
    sample, link = rows.in_memory().sample, model.method.link_function
    return prove_separation(sample, model.rule.estimate, link, model.design.assign)


def separation_rows():
    """The peer is the whole fit, so a ratio of 11 is a check that adds 10% to the rest."""
    cloglog = partial(cp.glm_binomial, link="cloglog", maxit=100)
    for model, name, arguments, options in [
        (cp.glm_binomial, "logit, 1,000,000 x 10", (1_000_000, 10), {}),
        (cp.glm_binomial, "logit, 300,000 x 30, a strong signal", (300_000, 30), {"signal": 4}),
        (cloglog, "cloglog, 200,000 x 30, a strong signal", (200_000, 30), {"signal": 4}),
        (cp.multinom, "multinom, 200,000 x 20, 4 classes", (200_000, 20, 4), {"awkward": True}),
    ]:
        fit = partial(model, "y ~ .", made_up(*arguments, **options)[0])
        work = f"separation check, {name}"
        yield Row(work, partial(separation_check, fit()), {"the whole fit": fit}, target=11)


def rows():
    frames = {
        "200 x 4": with_noise(200, 4, 2),
        "Mroz, 753 x 9": cp.load_dataset("mroz")[MROZ].rename(columns={"inlf": "y"}),
        "50,000 x 10, badly scaled": with_noise(50_000, 10, 4, awkward=True),
    }
    yield from step_rows(frames)
    yield from profile_rows(frames)
    yield from separation_rows()
