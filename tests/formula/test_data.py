"""Data as people bring it, and the choice of rows."""

import datetime
import decimal
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import classipy as cp
from classipy.formula import prepare
from tests.catalogue import made_up
from tests.support import assert_close

DAYS = [datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 5)]
NUMBERS = [1.0, None, 4.0]
TEXT = ["b", None, "A"]
TRUTHS = [True, None, False]


def each_container(values, *dtypes):
    yield from ({"v": values}, pl.DataFrame({"v": values}), pa.table({"v": values}))
    yield [{"v": value} for value in values]
    yield pa.table({"v": pa.chunked_array([values[:2], values[2:]])}).to_pandas(
        types_mapper=pd.ArrowDtype
    )
    for dtype in (object, *dtypes):
        yield pd.DataFrame({"v": pd.Series(values, dtype=dtype)})


@pytest.mark.parametrize(
    "data",
    [
        *each_container(NUMBERS, "float32", "Float64", "Int8", "UInt64", pd.SparseDtype()),
        *each_container([1, None, 4], "int16[pyarrow]"),
        *each_container([decimal.Decimal(1), None, decimal.Decimal(4)]),
        *each_container(DAYS, "datetime64[s]", "datetime64[ns, UTC]"),
        *each_container([datetime.timedelta(1), None, datetime.timedelta(4)], "timedelta64[ns]"),
    ],
)
def test_numbers_and_dates(data):
    matrix = cp.model_matrix("~ v - 1", data)
    assert matrix["v"].to_dict() == {0: 1.0, 2: 4.0}
    assert matrix["v"].dtype == np.float64


@pytest.mark.parametrize(
    "data",
    [
        *each_container(TEXT, "string[python]", "string[pyarrow]", "category"),
        {"v": ["b", " ", "A"]},
        {"v": np.array(["b", "", "A"])},
        pl.DataFrame({"v": pl.Series(TEXT, dtype=pl.Categorical)}),
        pl.DataFrame({"v": pl.Series(TEXT, dtype=pl.Enum(["unused", "A", "b"]))}),
        pa.table({"v": pa.DictionaryArray.from_arrays([1, None, 0], ["A", "b"])}),
    ],
)
def test_text(data):
    assert cp.model_matrix("~ v", data).iloc[:, 1:].to_dict() == {"vb": {0: 1.0, 2: 0.0}}


@pytest.mark.parametrize("data", [*each_container(TRUTHS, "boolean")])
def test_logicals(data):
    assert cp.model_matrix("~ v", data).iloc[:, 1:].to_dict() == {"vTRUE": {0: 1.0, 2: 0.0}}


def test_small_integers_do_not_overflow():
    data = {"a": np.array([100, -100], np.int8), "b": np.array([200, 3], np.uint8)}
    matrix = cp.model_matrix("~ I(a * a) + I(-b) + factor(a) + a:b - 1", data)
    assert matrix.to_numpy().tolist() == [[1e4, -200, 0, 1, 2e4], [1e4, -3, 1, 0, -300]]


def test_columns_with_awkward_names():
    data = pd.DataFrame({0: [1.0, 2.0], "C": [3.0, 5.0], "T": [7.0, 9.0], "pi": [2.0, 4.0]})
    matrix = cp.model_matrix("~ `0` + log(C) + I(T * pi) + 0", data)
    assert list(matrix) == ["`0`", "log(C)", "I(T * pi)"]
    assert_close(matrix, [[1, np.log(3), 14], [2, np.log(5), 36]])


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (np.ones((3, 2)), "Name its columns"),
        ("wines.csv", "read_csv"),
        (pl.DataFrame({"x": [1]}).lazy(), "collect"),
        ({"x": [1, 2], "z": [1]}, "differ in length"),
        ({"x": pd.Series([1, 2]), "z": pd.Series([1, 2], [5, 6])}, "different indexes"),
        ({"x": [[1], [2]]}, "lists"),
        ({"x": [1j, 2]}, "complex"),
        (pl.DataFrame({"x": [[1, 2], [3, 4]]}), "lists"),
        (pd.read_csv(io.StringIO("x;z\n1;2")), "sep="),
        (pd.read_csv(io.StringIO("Title,,\nx,z,w\n1,2,3")), "skiprows="),
    ],
)
def test_unusable_data(data, advice):
    with pytest.raises(cp.ClassipyError, match=advice):
        cp.model_matrix("~ x", data)


@pytest.mark.parametrize(
    "values",
    [
        ["1.5", "2.5", "?"],
        ["1", "2", "-"],
        ["12,5", "13,1", "9"],
        ["1,200", "950", "2,400"],
        ["7%", "8%", "12%"],
        ["$5", "$6.50", "$7"],
        [1.5, 2.5, "n/a"],
    ],
)
def test_numbers_as_text_are_refused_unless_declared(values):
    data = {"v": values * 4}
    with pytest.raises(cp.ClassipyError, match="holds numbers as text"):
        cp.model_matrix("~ v", data)
    assert cp.model_matrix("~ factor(v)", data).shape == (12, 3)


def test_a_row_of_units_is_named_though_it_was_dropped():
    text = "y,age\n,years\n" + "".join(f"{'ab'[i % 2]},{20 + i}\n" for i in range(20))
    with pytest.raises(cp.ClassipyError, match="because of 'years'"):
        cp.lda("y ~ age", pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize(
    "twin", ["Z\u00dcRICH", "Zu\u0308rich", "Z\u00fcrich.", "Z\u00fcrich\u200b", "\uff3a\u00fcrich"]
)
def test_labels_that_look_alike_are_refused(twin):
    with pytest.raises(cp.ClassipyError, match="differ only"):
        cp.model_matrix("~ v", {"v": ["Bern", "Z\u00fcrich", twin] * 2})


def test_the_way_out_of_several_spellings():
    data = {"v": ["Yes", "yes ", "No", "no"]}
    with pytest.raises(cp.ClassipyError, match=r"tolower\(trimws\(v\)\)"):
        cp.model_matrix("~ v", data)
    assert cp.model_matrix("~ tolower(trimws(v))", data).iloc[:, 1].tolist() == [1, 1, 0, 0]


DATA = made_up(0, 60, 2).assign(day=pd.date_range("2005-01-01", periods=60), k=np.arange(60) % 3)
DATA["train"] = DATA["z"] < 0.5


@pytest.mark.parametrize(
    ("condition", "mask"),
    [
        ("x < 1 & g != 'p'", (DATA["x"] < 1) & (DATA["g"] != "p")),
        ("x<-0.5 or k == 1", (DATA["x"] < -0.5) | (DATA["k"] == 1)),
        ('g %in% c("p", "r")', DATA["g"] != "q"),
        ("g not in ['q'] and k > 0", (DATA["g"] != "q") & (DATA["k"] > 0)),
        ("day >= '2005-02-01'", DATA["day"].dt.month > 1),
        ("!train", ~DATA["train"]),
        ("x > median(x)", DATA["x"] > DATA["x"].median()),
    ],
)
def test_conditions(condition, mask):
    assert prepare("y ~ x", DATA, subset=condition).index.equals(DATA.index[mask])


def test_a_missing_condition_counts_as_a_missing_value():
    data = DATA.assign(w=DATA["z"].mask(DATA["k"] == 0))
    prepared = prepare("y ~ x", data, subset="w > 0")
    assert prepared.index.equals(data.index[data["w"] > 0])
    assert prepared.n_dropped == 20


def test_a_mask_is_matched_by_its_index():
    mask = DATA["train"]
    assert prepare("y ~ x", DATA, subset=mask[::-1]).index.equals(DATA.index[mask])


@pytest.mark.parametrize(
    ("subset", "advice"),
    [
        ("k = 1", "=="),
        ("g == p", "in quotes"),
        ("x < @limit", "Python value"),
        ("~train", "write !"),
        ("x", "true or false"),
        ("x > 99", "chooses none"),
        ([True, False], "2 values"),
        ([0, 60], "from 0 to 59"),
        (DATA.index[:5], "labels"),
        (DATA["train"].astype(int), "astype"),
    ],
)
def test_bad_subsets(subset, advice):
    with pytest.raises(cp.ClassipyError, match=advice):
        prepare("y ~ x", DATA, subset=subset)


LEARNING = ["scale(x)", "poly(x, 2)", "ns(x, 3)", "bs(x, 4)", "I(x > median(x))", "cut(z, 2)"]


@pytest.mark.parametrize("term", LEARNING)
def test_terms_learn_nothing_outside_the_subset(term):
    """In R they learn from all the rows, and so from the test set."""
    alone = prepare(f"y ~ {term}", DATA[DATA["train"]]).sample
    within = prepare(f"y ~ {term}", DATA, subset="train").sample
    assert within.layout == alone.layout
    assert_close(within.x, alone.x, 1e-12, 1e-12)


@pytest.mark.parametrize("term", LEARNING[:-1])
def test_a_fold_of_a_subset_equals_a_refit(term):
    kept, formula = DATA[DATA["train"]], f"y ~ {term} + g"
    split = prepare(formula, DATA, subset="train").split(np.arange(5, len(kept)), np.arange(5))
    refit = prepare(formula, kept[5:])
    assert_close(split.train.x, refit.sample.x, 1e-12, 1e-12)
    assert_close(split.test.x, refit.design.encode(kept[:5]).matrix[:], 1e-12, 1e-12)


@pytest.mark.parametrize(
    "term", ["factor(k, labels = c('none', 'one', 'two'))", "relevel(factor(k), '0')"]
)
def test_a_subset_may_lack_a_level_that_the_formula_names(term):
    fit = cp.lda(f"y ~ scale(x) + {term}", DATA, subset="k > 0")
    plain = cp.lda("y ~ x + factor(k)", DATA[DATA["k"] > 0])
    assert_close(fit.loocv().posterior, plain.loocv().posterior, 1e-9)


def test_a_knot_outside_the_data_is_refused():
    with pytest.raises(cp.ClassipyError, match="knot"):
        prepare("y ~ ns(x, knots = 100)", DATA)


def test_a_subset_may_end_short_of_a_knot():
    short = prepare("y ~ ns(x, knots = c(0, 1))", DATA, subset="x < 0.9").sample.x
    assert_close(short, prepare("y ~ ns(x, knots = 0)", DATA[DATA["x"] < 0.9]).sample.x)


def test_a_column_too_small_to_square_is_refused():
    with pytest.raises(cp.ClassipyError, match="Every value of x is below 1e-150"):
        cp.glm_binomial("y ~ x", DATA.assign(x=DATA["x"] * 1e-170))
    one_tiny = DATA.assign(x=[1e-200, *DATA["x"][1:]])
    assert cp.glm_binomial("y ~ x", one_tiny).nobs == len(DATA)


def test_scale_blames_a_given_zero_and_not_the_column():
    with pytest.raises(cp.ClassipyError, match="scale cannot be 0"):
        cp.model_matrix("~ scale(x, TRUE, 0)", DATA)
    centred = cp.model_matrix("~ scale(x, TRUE, 1) - 1", {"x": [2.0, 2.0]})
    assert centred.to_numpy().tolist() == [[0.0], [0.0]]
