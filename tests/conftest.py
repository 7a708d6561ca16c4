import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

from tests.support import load_data

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def wines():
    return load_data("wines")


@pytest.fixture
def two_wines(wines):
    """Classes 1 and 2, as in the lecture."""
    return wines[wines["Class"] != 3]


@pytest.fixture
def mroz():
    return load_data("mroz")


@pytest.fixture
def iris():
    return load_data("iris")
