"""Every model against its plain twin, on random data, formulas, dtypes and frame libraries.

For the long run, which prints how many cases it compared:

    TWIN_CASES=12500 python -m pytest tests/twin

A failure names its seed, and `Trial(pair, seed)` holds that case's data.
"""

import os
from pathlib import Path

import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from tests.catalogue import MODELS
from tests.twin.comparison import Trial
from tests.twin.pairs import PAIRS

CASES = int(os.environ.get("TWIN_CASES", 700))
# Hypothesis draws integers from the constants in the source too, which would change the cases.
SEEDS = st.binary(min_size=4, max_size=4).map(int.from_bytes)


@pytest.mark.parametrize("pair", PAIRS, ids=str)
def test_posteriors_are_the_twins(pair, tally):
    count = CASES * pair.share // sum(each.share for each in PAIRS)

    # A smaller seed is no simpler a case, so nothing is shrunk.
    @settings(max_examples=count, phases=[Phase.generate], report_multiple_bugs=False)
    @given(SEEDS)
    def compare(seed):
        trial = Trial(pair, seed)
        note(f"seed {seed}: {trial}")
        tally.update(trial.run())

    compare()
    assert tally["cases compared"] >= count / 4


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("lda", 778477459),  # one class lies far from the others
        ("nsc", 3487555602),  # likewise
        ("nsc-tuned", 3211846257),  # a far row, and two classes with one centroid
        ("dlda", 2132952987),  # a polynomial is zero throughout a level
        ("hdda", 615200741),  # a huge constant column
        ("kda-plugin", 1876440912),  # a far value shrinks the pilot
        ("glmnet", 2855450968),  # a far row that is classified with certainty
        ("multinom-firth", 14),  # a saturated model
    ],
)
def test_rare_cases(name, seed):
    (pair,) = [pair for pair in PAIRS if str(pair) == name]
    assert Trial(pair, seed).run()["cases compared"]


def test_every_model_has_a_twin():
    assert {model.name for model in MODELS} == {pair.name for pair in PAIRS}


def test_the_twin_borrows_nothing_from_classipy():
    sources = [path.read_text() for path in (Path(__file__).parent / "plain").glob("*.py")]
    assert sources
    assert not any("import classipy" in text or "from classipy" in text for text in sources)
