"""Every public function, and every public member of whatever they return.

A new function or member is found by itself. If it needs arguments, it fails until they are here.
"""

import inspect
import pickle
import sys
import tempfile
from functools import partial

import classipy as cp
from tests.catalogue import MODELS, made_up

FORMULA = "y ~ x + z"
FOLDER = tempfile.TemporaryDirectory()
SAVED = f"{FOLDER.name}/model.classipy"


def function_calls():
    from scipy import stats
    from sklearn.naive_bayes import GaussianNB

    data = made_up(0, 60, 2)
    cp.lda(FORMULA, data).save(SAVED)
    arguments = {
        "anova": [cp.glm_binomial("y ~ x", data), cp.glm_binomial(FORMULA, data)],
        "bayes_classifier": [[stats.Normal(), stats.Normal(mu=1, sigma=2)], [0.5, 0.5]],
        "compare": [{"LDA": cp.lda(FORMULA, data), "QDA": cp.qda(FORMULA, data)}],
        "compare_scenarios": [{"LDA": cp.lda}, 1],
        "confusion_matrix": [data["y"][::-1].tolist(), data["y"].tolist()],
        "from_sklearn": [GaussianNB(), FORMULA, data],
        "glm": ["I(x^2) ~ z", data, "Gamma"],
        "list_datasets": [],
        "lm": ["x ~ z", data],
        "load": [SAVED],
        "load_dataset": ["iris"],
        "model_table": [[cp.glm_binomial(FORMULA, data)]],
        "prcomp": [data[["x", "z"]]],
        "roc": [data["x"], data["y"]],
        "roc_test": [cp.roc(data["x"], data["y"]), cp.roc(data["z"], data["y"])],
        "RRandom": [],
        "simulate_scenario": [3, 20],
        "train_test_split": [data, 0.5],
    }
    models = {model.name for model in MODELS}
    columns = data[["x", "z"]]
    yield "as_sklearn", lambda: cp.as_sklearn(cp.lda).fit(columns, data["y"]).predict(columns)
    for name in (name for name in cp.__all__ if name != "as_sklearn"):
        function = getattr(cp, name)
        if name not in models and (inspect.isfunction(function) or name == "RRandom"):
            yield name, partial(function, *arguments.get(name, [FORMULA, data]))
    yield "lda", partial(cp.lda, "y ~ x", data)
    for model in MODELS:
        yield model.name, partial(model, FORMULA, model.data(n=45))


def member_calls(owner):
    rows = made_up(1, 12, 2)
    arguments = {
        "add1": lambda: ["~ . + g"],
        "bootstrap": lambda: [50],
        "coef_at": lambda: [0.05],
        "cv": lambda: [3],
        "emmeans": lambda: ["x", {"x": [0, 1]}],
        "explain": lambda: [rows[:1]],
        "linear_hypothesis": lambda: [f"{owner.vcov.index[0]} = 0"],
        "permutation": lambda: [3],
        "predict": lambda: [rows],
        "rnorm": lambda: [3],
        "runif": lambda: [3],
        "sample": lambda: [5],
        "save": lambda: [f"{SAVED}.again"],
        "sim": lambda: [owner.setx()],
        "tune": lambda: [{"k": [3, 5]}, 3],
        "validate": lambda: [2],
    }

    def use(name):
        member = getattr(owner, name)
        if inspect.ismethod(member) and member.__self__ is owner:
            return member(*arguments.get(name, list)())
        return member

    # Members that pandas defines are not ours to test.
    ours = [kind for kind in type(owner).__mro__ if kind.__module__.startswith("classipy")]
    for name in sorted({name for kind in ours for name in vars(kind)}):
        if not name.startswith("_") or name.startswith("_repr_"):
            yield name, partial(use, name)
    if hasattr(type(owner), "_figures"):
        for kind in owner._figures():
            yield f"plot({kind})", partial(owner.plot, kind)
    yield "repr", partial(repr, owner)
    yield "pickle", lambda: pickle.loads(pickle.dumps(owner))


def dask_calls():
    import dask.dataframe as dd

    frame = dd.from_pandas(made_up(0, 200, 2), 2)
    for name in ("lda", "qda", "dlda", "dqda", "naive_bayes", "glm_binomial", "multinom"):
        yield name, partial(getattr(cp, name), FORMULA, frame)
    yield "lm", partial(cp.lm, "x ~ z", frame)
    yield "polr", partial(cp.polr, "ordered(y) ~ x", dd.from_pandas(made_up(0, 200, 3), 2))
    yield "predict", partial(cp.knn(FORMULA, made_up(0, 60, 2)).predict, frame)


def run(calls, figures=True):
    """Make the calls and use every result in turn. Return, for each name, whether it ever worked.

    A member may refuse, as `odds_ratios` does with a probit link. It is then tried on the next
    result of that type.
    """
    pending, done = [("classipy", name, call) for name, call in calls], set()
    worked = {}
    while pending:
        owner, name, call = pending.pop()
        draws = name.startswith(("plot", "pairs", "partimat", "qq_"))
        # Figures are slow, and fits share them, so each kind is drawn once.
        key = name if draws and owner.endswith("Fit") else (owner, name)
        if (key in done and owner != "classipy") or (draws and not figures):
            continue
        try:
            result = call()
        except cp.ClassipyError:
            if owner == "classipy":
                raise
            worked.setdefault(name, False)
            continue
        done.add(key)
        worked[name] = True
        if type(result).__module__.startswith("dask"):
            result.compute()
        if draws:
            sys.modules["matplotlib.pyplot"].close("all")
        if type(result).__module__.startswith("classipy") and name != "pickle":
            pending += [(type(result).__name__, *each) for each in member_calls(result)]
    return worked
