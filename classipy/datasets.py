"""The data sets that ship with the package."""

from pathlib import Path

import pandas as pd

from classipy.arguments import documented
from classipy.errors import check_choice

_PACKAGE = Path(__file__).parent
_FOLDER = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent / "datasets"


def list_datasets() -> list[str]:
    """The names that `load_dataset` knows.

    >>> import classipy as cp
    >>> cp.list_datasets()[:5]
    ['anes96', 'default', 'doctors', 'downs', 'iris']
    """
    return sorted(path.stem for path in _FOLDER.glob("*.csv"))


@documented()
def load_dataset(name: str) -> pd.DataFrame:
    """Load a fresh copy of a data set that ships with classipy.

    Parameters
    ----------
    name
        One of those that `list_datasets()` gives, such as "iris" or "wines".

    >>> import classipy as cp
    >>> cp.load_dataset("wines").shape
    (178, 14)
    """
    name = name.lower() if isinstance(name, str) else name
    check_choice("name", name, list_datasets())
    # The copy gathers columns into one block; pandas warns on adding to thousands of blocks.
    return pd.read_csv(_FOLDER / f"{name}.csv").copy()
