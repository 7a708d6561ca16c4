"""Refusals for a prediction that is used as R's and scikit-learn's vectors are."""

from typing import NoReturn

from pandas.api.types import is_list_like, is_scalar

from classipy.errors import ArgumentError, ClassipyError

_WAY_OUT = (
    "A Prediction holds several results, and is not a column. Take its .class_ or .posterior, or "
    'ask for just one with predict(type="class") or, for the probability, type="response".'
)


class NotAColumn:
    _noun = "prediction"

    # Series and arrays hand their comparisons and arithmetic over to the methods below.
    __pandas_priority__ = 5000
    __array_ufunc__ = None
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        """`predict(test) == test.y` would be False in every row, and so an accuracy of zero."""
        if other is None or isinstance(other, NotAColumn):
            return self is other
        if is_scalar(other) or is_list_like(other):
            raise ClassipyError(_WAY_OUT)
        return NotImplemented

    def __iter__(self, *_: object, **__: object) -> NoReturn:
        # numpy and pandas would take a TypeError to mean a single value, and repeat it.
        raise ClassipyError(_WAY_OUT)

    __getitem__ = __array__ = __iter__

    def __len__(self, *_: object) -> NoReturn:
        raise ArgumentError(_WAY_OUT)

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __len__
    __truediv__ = __rtruediv__ = __round__ = __float__ = __len__

    def __bool__(self) -> bool:
        return True

    def __gt__(self, other: object) -> NoReturn:
        raise ArgumentError(f"{_WAY_OUT} To classify by a cut-off, pass threshold= to predict().")

    __ge__ = __lt__ = __le__ = __gt__
