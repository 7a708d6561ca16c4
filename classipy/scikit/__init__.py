"""scikit-learn both ways. It is an optional extra, imported on first use."""

from importlib.util import find_spec

from classipy.errors import MissingExtraError


def require_sklearn(function: str) -> None:
    if find_spec("sklearn") is None:
        raise MissingExtraError(
            f'{function} needs scikit-learn. In classipy\'s checkout, run pip install ".[sklearn]".'
        )
