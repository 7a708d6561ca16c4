"""R's default random stream: Mersenne Twister, rejection sampling and normals by inversion."""

import random
import secrets
from collections.abc import Mapping, Set
from numbers import Real
from operator import length_hint
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from classipy.arguments import Values, documented
from classipy.errors import ClassipyError, check_count, check_flag
from classipy.habits.members import Advising
from classipy.numerics.arrays import Floats, Ints

MAX_INTEGER = 2**31 - 1
MAX_DRAWS = 10**9

_DRAW_HELP = {
    "n": "How many to draw.",
    "size": "How many to draw. None draws as many as there are.",
}
_STATE_WORDS = 624
_BATCH = 2**15
_SPARSE_FROM = 10**7

# R fills the state from steps 52 to 675 of s -> 69069 s + 1. Step k is s a^k + (1 + ... + a^(k-1)).
_POWERS = np.cumprod(np.array([1] + [69069] * 675, dtype=np.uint32), dtype=np.uint32)
_MULTIPLIERS = _POWERS[-_STATE_WORDS:]
_INCREMENTS = np.cumsum(_POWERS[:-1], dtype=np.uint32)[-_STATE_WORDS:]


class CountedFromOne(np.ndarray[Any, Any]):
    """Draws from 1 to n, which `subset` must not take for positions from 0.

    Whatever is computed from them, such as `draws - 1`, is a plain array.
    """

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class RRandom(Advising):
    """The random numbers that R gives after `set.seed(seed)`.

    Each object is its own stream.

    >>> import classipy as cp
    >>> stream = cp.RRandom(42)
    >>> stream.sample(10).tolist()
    [1, 5, 10, 8, 2, 4, 6, 9, 7, 3]
    >>> cp.RRandom(1).rnorm(2).round(7).tolist()
    [-0.6264538, 0.1836433]
    """

    @documented(seed="The number that R's `set.seed` would be given. None draws one.")
    def __init__(self, seed: int | None = None) -> None:
        """Start a stream."""
        seed = secrets.randbelow(MAX_INTEGER) if seed is None else seed
        self.seed = check_count("seed", seed, -MAX_INTEGER, MAX_INTEGER)
        state = _MULTIPLIERS * np.uint32(self.seed % 2**32) + _INCREMENTS
        # The standard library's twister is the same one as numpy's, and far quicker to set up.
        self._twister = random.Random(0)
        self._twister.setstate((3, (*state.tolist(), _STATE_WORDS), None))
        self._unused: NDArray[np.uint32] = np.empty(0, dtype=np.uint32)

    def __repr__(self) -> str:
        return f"RRandom(seed={self.seed})"

    @documented(**_DRAW_HELP)
    def sample(
        self, sequence: int | Values | pd.DataFrame, size: int | None = None, replace: bool = False
    ) -> Any:
        """R's `sample()`. The result is an array, or a pandas object's rows with their labels.

        Parameters
        ----------
        sequence
            What to draw from. A whole number n stands for 1 to n; a list of one is just its item.
        replace
            Whether an item may be drawn again.

        >>> RRandom(1).sample(["a", "b", "c"], 2).tolist()
        ['a', 'b']
        """
        check_flag("replace", replace)
        draw = self._with_replacement if replace else self.permutation
        if isinstance(sequence, np.ndarray) and sequence.ndim == 0:
            sequence = sequence.item()
        if isinstance(sequence, int | Real):
            count = check_count("A number to sample from", sequence, 0, MAX_INTEGER)
            return (draw(count, size) + 1).view(CountedFromOne)
        if isinstance(sequence, str | Set | Mapping) or not hasattr(sequence, "__len__"):
            raise ClassipyError(
                "sample() draws from a whole number or from a sequence such as a list, "
                f"not from a {type(sequence).__name__}."
            )
        positions = draw(len(sequence), size)
        if hasattr(sequence, "iloc"):
            return sequence.iloc[positions]
        if isinstance(sequence, range):
            return sequence.start + sequence.step * positions
        if isinstance(sequence, list | tuple) and not _of_one_kind(sequence):
            sequence = np.fromiter(sequence, dtype=object)
        return np.asarray(sequence)[positions]

    @documented(**_DRAW_HELP)
    def permutation(self, n: int, size: int | None = None) -> Ints:
        """The positions, counted from 0, that R's `sample(n, size)` picks.

        Parameters
        ----------
        n
            How many positions there are.

        >>> RRandom(42).permutation(10, 3).tolist()
        [0, 4, 9]
        """
        n = check_count("n", n, 0, MAX_INTEGER)
        size = check_count("size", n if size is None else size, 0, MAX_DRAWS)
        if size > n:
            raise ClassipyError(
                f"Cannot draw {size:,} from {n:,} without replacement. "
                "Lower size, or pass replace=True."
            )
        if n > _SPARSE_FROM and size <= n / 2:
            return self._without_repeats(n, size)
        # Each pick trades places with the last item still in play, so picks pile up at the end.
        items = np.arange(n, dtype=np.int32)
        pool = items.data
        left = n
        while left > n - size:
            bits = (left - 1).bit_length()
            stop = max(n - size, 2**bits // 2)
            batch = self._candidates(min(2 * (left - stop) + 8, _BATCH), bits).tolist()
            candidates = iter(batch)
            for pick in candidates:
                if pick < left:
                    left -= 1
                    pool[pick], pool[left] = pool[left], pool[pick]
                    if left == stop:
                        break
            self._spend(len(batch) - length_hint(candidates), bits)
        return items[left:][::-1].astype(np.intp)

    @documented(**_DRAW_HELP)
    def runif(self, n: int, min: float | Values = 0.0, max: float | Values = 1.0) -> Floats:
        """R's `runif()`.

        Parameters
        ----------
        min
            The lower bound, or a sequence of them, which is recycled.
        max
            The upper bound, likewise.

        >>> RRandom(1).runif(2).round(7).tolist()
        [0.2655087, 0.3721239]
        """
        values, high = _recycled(n, min=min, max=max)
        if (high < values).any():
            raise ClassipyError("min must not be above max.")
        varies = high > values
        values[varies] += (high - values)[varies] * self._uniforms(int(varies.sum()))
        return values

    @documented(**_DRAW_HELP)
    def rnorm(self, n: int, mean: float | Values = 0.0, sd: float | Values = 1.0) -> Floats:
        """R's `rnorm()`, to rounding error.

        Parameters
        ----------
        mean
            A number, or a sequence of them, which is recycled.
        sd
            The standard deviation, likewise.

        >>> RRandom(1).rnorm(2, mean=[0, 10]).round(4).tolist()
        [-0.6265, 10.1836]
        """
        values, spread = _recycled(n, mean=mean, sd=sd)
        if (spread < 0).any():
            raise ClassipyError("sd must not be negative.")
        varies = spread > 0
        coarse, fine = self._uniforms(2 * int(varies.sum())).reshape(-1, 2).T
        values[varies] += spread[varies] * ndtri((np.floor(coarse * 2**27) + fine) / 2**27)
        return values

    def _with_replacement(self, n: int, size: int | None) -> Ints:
        size = check_count("size", n if size is None else size, 0, MAX_DRAWS)
        if size and not n:
            raise ClassipyError("There is nothing to sample from: the sequence is empty.")
        bits = (n - 1).bit_length()
        picks = np.empty(size, dtype=np.intp)
        filled = 0
        while filled < size:
            batch = self._candidates(min(size - filled, _BATCH), bits)
            self._spend(len(batch), bits)
            accepted = batch[batch < n]
            picks[filled : filled + len(accepted)] = accepted
            filled += len(accepted)
        return picks

    def _without_repeats(self, n: int, size: int) -> Ints:
        """From a very large range R draws with replacement, and skips what it has seen."""
        picks: dict[int, None] = {}
        while len(picks) < size:
            picks |= dict.fromkeys(self._with_replacement(n, size - len(picks)).tolist())
        return np.fromiter(picks, dtype=np.intp)

    def _candidates(self, count: int, bits: int) -> NDArray[np.uint32]:
        """Look ahead at numbers of `bits` bits, each made of the top halves of one or two words."""
        halves = self._peek(count * (bits // 16 + 1)) >> 16
        joined = halves if bits < 16 else (halves[::2] << 16) | halves[1::2]
        return joined & (2**bits - 1)

    def _spend(self, candidates: int, bits: int) -> None:
        self._unused = self._unused[candidates * (bits // 16 + 1) :]

    def _uniforms(self, count: int) -> Floats:
        words = self._peek(count)
        self._unused = self._unused[count:].copy()
        return np.where(words == 0, 0.5 / (2**32 - 1), words / 2**32)

    def _peek(self, count: int) -> NDArray[np.uint32]:
        """The stream's next words, which stay unused until they are spent."""
        if count > len(self._unused):
            wanted = range(len(self._unused), count + _STATE_WORDS, _BATCH)
            fresh = [self._twister.randbytes(4 * min(wanted.stop - at, _BATCH)) for at in wanted]
            self._unused = np.concatenate([self._unused, np.frombuffer(b"".join(fresh), "<u4")])
        return self._unused[:count]


def _of_one_kind(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether an array can hold the items as they are, without turning numbers into text."""
    return all(isinstance(i, Real) for i in items) or all(isinstance(i, str) for i in items)


def _recycled(n: int, **parameters: float | Values) -> list[Floats]:
    n = check_count("n", n, 0, MAX_DRAWS)
    arrays = []
    for name, value in parameters.items():
        array = np.ravel(value)
        if array.dtype.kind not in "iuf" or not array.size or not np.isfinite(array).all():
            raise ClassipyError(f"{name} must be one or more finite numbers, not {value!r}.")
        arrays.append(np.tile(array.astype(float), -(-n // array.size))[:n])
    return arrays
