"""Whatever is typed gives a design or a message that helps, and never runs as code."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import classipy as cp
from classipy.formula import prepare
from classipy.formula.functions.evaluate import FUNCTIONS
from classipy.formula.language.parser import parse_condition
from classipy.formula.language.syntax import PRECEDENCE, deparse
from tests.formula.r_frame import FRAME

pytestmark = pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")

DATA = FRAME[["x", "z", "a", "o", "k0", "l", "xn", "an", "ns_", "my var"]].assign(y=FRAME["m"])
ATOMS = [*DATA.columns[:-2], "`my var`", ".", "0", "1", "2", "3", "-1", "0.5", "1e308", "Inf"]
ATOMS += ["TRUE", "F", "NA", "NULL", "pi", "'p'", '""', '"2"', "c()", "1:3", "c('p', NA)"]
CALLS = [name for name in FUNCTIONS if name[0].isalpha()]
OPERATORS = [name for name in PRECEDENCE if name != "!"]
KEYWORDS = "df knots degree raw levels labels exclude ref breaks center scale na.rm drop sep probs"
KEYWORDS = [f"{word} = " for word in [*KEYWORDS.split(), "Boundary.knots", "right", "x"]]
TOKENS = [*ATOMS, *OPERATORS, *(f"{name}(" for name in CALLS[::8]), *"()()~!,=[]`'\"\\#\n$", "not"]


def expression(random, depth):
    """Text that is well formed, but pays no heed to types."""
    if depth == 0 or random.random() < 0.3:
        return random.choice(ATOMS if random.random() < 0.6 else ATOMS[:9])
    parts = [expression(random, depth - 1) for _ in range(random.choice([1, 1, 2, 2, 3]))]
    if random.random() < 0.3:
        return f"{random.choice(['', '', '-', '!'])}({f' {random.choice(OPERATORS)} '.join(parts)})"
    named = [part if random.random() < 0.75 else random.choice(KEYWORDS) + part for part in parts]
    return f"{random.choice(CALLS)}({', '.join([parts[0], *named[1:]])})"


def assert_design_or_refusal(text):
    with contextlib.suppress(cp.ClassipyError):
        assert len(cp.model_matrix(text, DATA)) > 0
    with contextlib.suppress(cp.ClassipyError):
        assert len(prepare("y ~ x", DATA, subset=text).sample) > 0
    for formula in (text, f"y ~ {text}", f"{text} ~ x"):
        with contextlib.suppress(cp.ClassipyError):
            prepared = prepare(formula, DATA, response="classes or shares")
            assert prepared.design.encode(DATA[:3]).matrix[:].shape[1] == prepared.sample.x.shape[1]
            assert len(prepared.split([*range(1, len(prepared.sample))], [0]).scorable) == 1


@settings(max_examples=200)
@given(st.text() | st.lists(st.sampled_from(TOKENS), max_size=9).map(" ".join))
def test_arbitrary_text(text):
    assert_design_or_refusal(text)


@settings(max_examples=20)
@given(st.randoms(use_true_random=True))
def test_well_formed_nonsense(random):
    for _ in range(40):
        text = expression(random, random.choice([1, 2, 3]))
        assert_design_or_refusal(text)
        with contextlib.suppress(cp.ClassipyError):
            tree = parse_condition(text)
            assert parse_condition(deparse(tree)) == tree


@given(st.text(min_size=1).filter(lambda name: name.strip() not in ("y", ".", "")))
def test_any_column_name_survives_update(name):
    data = {"y": [0, 1, 0, 1], name: [1.0, 2.0, 4.0, 3.0]}
    fit = cp.lda("y ~ .", data)
    assert fit.update(". ~ .").fitted.equals(fit.fitted)


@pytest.mark.parametrize(
    ("before", "after", "hint"),
    [
        ("y ~ x +", "", "missing at the end"),
        ("y ~ log(x", "", "closing )"),
        ("y ~ x", ")", "no partner"),
        ("y ~ my ", "var", "back-ticks"),
        ("y ~ x + ", "* z", "name or a number"),
        ("y ~ df", "$x", "x for df$x"),
        ("y ~ df", '["x"]', "no indexing"),
        ("y ~ I(a == ", "'p)", "never closed"),
        ("y ~ I(0 < x ", "< 1)", "&"),
        ("y ~ x", ", data = d", "outside"),
        ("y ", "= x", "~ after the response"),
        ("y + x", "", "needs a ~"),
        ("y ~ x ", "~ z", "one ~"),
        ("y ~ x ", "%o% z", "%in%"),
        ("y ~ poly(x, ", "{d})", "Python value"),
        ("y ~ item", "# + x", "back-ticks"),
        ("y ~\n" + "x +\n" * 40 + "z ", "z", "Join terms"),
    ],
)
def test_a_syntax_error_points_at_the_place(before, after, hint):
    with pytest.raises(cp.ClassipyError) as caught:
        cp.model_matrix(before + after, DATA)
    heading, excerpt, caret, advice = str(caught.value).split("\n")
    assert f"character {len(before) + 1}:" in heading
    assert excerpt[caret.index("^") :] == after
    assert hint in advice


@pytest.mark.parametrize(
    ("right", "advice"),
    [
        ("X", "Did you mean 'x'"),
        ("Log(z)", "Did you mean 'log'"),
        ("ln(z)", "logarithm is log"),
        ("s(x)", r"ns\(x"),
        ("I(a == p)", 'in quotes, as in "p"'),
        ("poly(x, degree)", "Python variable"),
        ("ifelse(a = 'p', 1, 0)", 'a == "p"'),
        ("k0 %in% c(1, 2)", r"I\(x %in%"),
        (". - c(x, z)", r"- \(x \+ z\)"),
        ("x / 1000", r"inside I\(\)"),
        ("'my var'", "`my var`"),
        ("max(x, 0)", "pmax"),
        ("(1 + x | k0)", "no random or absorbed effects"),
        ("I(a == 'p' | 'q')", "condition on each side"),
        ("C(a, contr.summ)", "contr.sum, contr.helmert"),
        ("C(a, Treatment('q'))", "base = "),
        ("I(k0 == c(1, 2))", "%in%"),
        ("I(xn - mean(xn))", "na.rm = TRUE"),
        ("log(a)", "text or a factor"),
        ("log(.)", "inside a call"),
        ("cut(x, 3, lables = 1:3)", "'labels'"),
    ],
)
def test_a_slip_gets_advice(right, advice):
    with pytest.raises(cp.ClassipyError, match=advice):
        cp.model_matrix(f"y ~ {right}", DATA)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("right", ["I(g == 'yse')", "factor(g, levels = c('no', 'Yes', 'maybe'))"])
def test_a_misspelt_label_warns(right):
    with pytest.warns(cp.ClassipyWarning, match="Did you mean 'yes'"):
        cp.model_matrix(f"~ {right}", {"g": ["no", "yes", "maybe"]})


@pytest.mark.parametrize(
    "code",
    [
        "open('made', 'w')",
        "__import__('pathlib').Path('made').touch()",
        "eval(\"open('made', 'w')\")",
        "np.save('made', x)",
        "x.tofile('made')",
        "base::file.create('made')",
        "(lambda: open('made', 'w'))()",
    ],
)
def test_nothing_runs_as_code(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for formula, subset in [(f"y ~ I({code})", None), (f"{code} ~ x", None), ("y ~ x", code)]:
        with pytest.raises(cp.ClassipyError):
            prepare(formula, DATA, subset=subset)
    fit = cp.lda("y ~ .", {"y": DATA["y"], code: DATA["x"]}).update(". ~ .")
    assert list(fit.means) == [f"`{code}`"]
    assert not list(tmp_path.iterdir())
