"""A table that is copied apart from its fit still says which class it speaks of."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import classipy as cp

MROZ = cp.load_dataset("mroz").assign(
    fate=lambda d: np.where(d.inlf == 1, "Survived", "Died"),
    work=lambda d: pd.cut(d.hours, [-1, 0, 1500, 9999], labels=["none", "part", "full"]),
)
CASES = [
    (cp.glm_binomial, "fate", {}, "Event: fate = Survived (against Died)"),
    (cp.glm_binomial, "fate", {"ref": "Survived"}, "Event: fate = Died (against Survived)"),
    (cp.multinom, "fate", {}, "Event: fate = Survived (against Died)"),
    (cp.multinom, "work", {"ref": "part"}, "Reference: work = part"),
    (cp.polr, "work", {}, "Event: a higher work (none"),
    (cp.lpm, "fate", {}, "Event: fate = Survived (against Died)"),
]


@pytest.mark.parametrize(("fitter", "response", "options", "note"), CASES)
def test_every_table_names_the_event_in_every_format(fitter, response, options, note):
    fit = fitter(f"{response} ~ educ + age", MROZ, **options)
    tables = [fit.confint(), fit.summary().coefficients, fit.summary()]
    if fitter is not cp.lpm:
        tables += [fit.odds_ratios(), fit.confint(method="profile")]
    if fitter is not cp.lpm and response == "fate":
        tables += [fit.marginal_effects(), fit.sim(fit.setx(), seed=1)]
    tables += [copy.deepcopy(tables[0]), pickle.loads(pickle.dumps(tables[0]))]
    for table in tables:
        for text in (repr(table), table._repr_html_(), table.to_markdown(), table.to_latex()):
            assert text.count(note) == 1


def test_odds_ratios_are_plain_decimals_whatever_their_sizes():
    fit = cp.glm_binomial("default ~ balance + student", cp.load_dataset("default"))
    assert repr(fit.odds_ratios()).splitlines()[1].split()[1] == "0.00002146"
    wide = cp.multinom("Class ~ Proline + Alcohol", cp.load_dataset("wines"), ref=3).odds_ratios()
    for table in (fit.odds_ratios(), wide):
        assert "e+" not in repr(table)
        assert "e-" not in repr(table)
