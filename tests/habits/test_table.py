"""Each piece of advice names a real thing, and is given only to what has it."""

import inspect
import re
from collections import Counter
from functools import cache

import matplotlib.pyplot as plt
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

import classipy as cp
from classipy.habits.advice import Scope, from_table, plain
from classipy.habits.calls import result_type, scope_of
from classipy.habits.table import HABITS
from tests.catalogue import MODELS, made_up

DATA = made_up(0, 60, 2)
EVERY_ADVICE = [
    (habits.split()[0], advice)
    for habits, pieces in HABITS.items()
    for advice in ([pieces] if isinstance(pieces, str) else pieces)
]

pytestmark = pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")


@cache
def results():
    """Each kind of fit and of result, with the data that suits it."""
    models = {model.name: model for model in reversed(MODELS)}.values()
    frames = [model.data().astype({"y": "category"}) for model in models]
    fits = [
        (model("y ~ x + z + g", data), data) for model, data in zip(models, frames, strict=True)
    ]
    logit, lm = cp.glm_binomial("y ~ x + z", DATA), cp.lm("x ~ z + g", DATA)
    others = [
        *(lm, lm.cv(3), lm.loocv(), lm.summary(), cp.glm("I(x^2) ~ z + g", DATA, "Gamma")),
        *(logit.predict(), logit.predict().confusion(), logit.cv(3), logit.bootstrap(50)),
        *(logit.tune({"maxit": [25]}, 3), cp.compare([logit, logit], 3), logit.summary()),
        *(cp.roc(logit.predict()), cp.roc_test(logit.predict(), cp.lda("y ~ x", DATA).predict())),
        cp.bayes_classifier([stats.norm(), stats.norm(1)], names=["x"]),
        cp.prcomp(DATA[["x", "z"]]),
        cp.from_sklearn(GaussianNB(), "y ~ x + z", DATA),
    ]
    coded = DATA.assign(y=(DATA["y"] == "b") + 1)  # as the Bayes classifier names its classes
    return fits + [(each, coded if hasattr(each, "bayes_error") else DATA) for each in others]


def signatures():
    """The scope of every public function and method."""
    owned = [(result_type(f), f) for f in map(vars(cp).get, cp.__all__) if inspect.isfunction(f)]
    for kind in {type(result) for result, _ in results()}:
        owned += [(kind, f) for _, f in inspect.getmembers(kind, inspect.isfunction)]
    for kind, function in owned:
        keywords = inspect.signature(function).parameters
        yield scope_of(kind)._replace(keywords=keywords, function=function.__name__)


def as_shown(advice, scope):
    text = re.sub(r"\[[\w.=]+\] ", "", advice)
    return re.sub(r"`(\.?)(.*?)`", lambda m: (scope.noun + "." if m[1] else "") + m[2], text)


def test_no_habit_is_listed_twice():
    spellings = {(key, plain(habit)) for key in HABITS for habit in key.split()}
    assert [name for name, n in Counter(name for _, name in spellings).items() if n > 1] == []


def test_all_advice_is_given_somewhere():
    members = [Scope(function="cp"), *(scope_of(type(result)) for result, _ in results())]
    keywords = list(signatures())

    def is_given(habit, advice):
        scopes = keywords if habit.endswith("=") else members
        return any(from_table(habit, scope) == as_shown(advice, scope) for scope in scopes)

    assert [each for each in EVERY_ADVICE if not is_given(*each)] == []


@pytest.mark.parametrize("position", range(len({model.name for model in MODELS}) + 17))
def test_advice_runs_on_the_very_result_that_gave_it(position, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, data = results()[position]
    scope = scope_of(type(result))
    # The member exists, and says that this family has no such test.
    done = {".goodness_of_fit()"} if "Gamma" in str(result) else set()
    names = {"result": result, "data": data, "newdata": data}
    if hasattr(result, "vcov"):
        names["equation"] = f"`{result.vcov.index[1]}` = 0"
    for habit, advice in EVERY_ADVICE:
        given = from_table(habit, scope) == as_shown(advice, scope)
        if given and not habit.endswith("=") and not hasattr(result, habit):
            for code in set(re.findall(r"`(\..*?)`", advice)) - done:
                done.add(code)
                if "grid" not in code:  # each fitter has its own
                    quick = code.replace("R=1000", "R=2, statistic=lambda fit: fit.nobs")
                    quick = quick.replace("(path)", "('fit', include_rows=True)")
                    found = eval("result" + quick.replace("=10", "=2"), names)
                    assert (tmp_path / "fit").exists() if "save" in code else found is not None, (
                        code
                    )
    plt.close("all")


def test_every_call_that_advice_spells_out_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = DATA.assign(y=(DATA["y"] == "b") * 1, w=1.5)
    small, large = cp.glm_binomial("y ~ x", data), cp.glm_binomial("y ~ x + z", data)
    names = {"cp": cp, "formula": "y ~ x + z", "data": data, "small": small, "large": large}
    names |= {"estimator": GaussianNB(), "prediction": large.predict(), "path": "fit"}
    large.save("fit")
    calls = {code for _, advice in EVERY_ADVICE for code in re.findall(r"`(cp\..*?)`", advice)}
    assert len(calls) > 20
    for code in calls:
        suited = {"polr": made_up(0, 60, 3).astype({"y": "category"}), "prcomp": data[["x", "z"]]}
        own = suited.get(code[3:].partition("(")[0], data)
        assert eval(code, names | {"data": own}) is not None, code
