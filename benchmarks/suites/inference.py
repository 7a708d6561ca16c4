"""`step` and profile intervals beside R's, from the formula on."""

import classipy as cp
from benchmarks.harness import R, Row, made_up

MROZ = ["inlf", "kidslt6", "kidsge6", "age", "educ", "exper", "huseduc", "huswage", "unem", "city"]


def with_noise(n, p, n_noise, n_classes=2, **options):
    """Predictors of which the last few are unrelated to the class."""
    frame, _, _ = made_up(n, p - n_noise, n_classes, **options)
    noise = made_up(n, n_noise, seed=1, signal=0)[0].drop(columns="y")
    return frame.join(noise.add_prefix("n"))


def r_glm(code, frame):
    return {"R": R(code.format("glm(y ~ ., binomial, d)"), frame)}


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
    for shape, frame in frames.items():
        yield Row(
            f"glm_binomial and profile intervals, {shape}",
            lambda frame=frame: cp.glm_binomial("y ~ .", frame).confint(method="profile"),
            r_glm("confint({})", frame),
        )


def rows():
    frames = {
        "Mroz, 753 x 9": cp.load_dataset("mroz")[MROZ].rename(columns={"inlf": "y"}),
        "50,000 x 10, badly scaled": with_noise(50_000, 10, 4, awkward=True),
    }
    yield from step_rows(frames)
    yield from profile_rows(frames)
