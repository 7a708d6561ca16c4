"""Bandwidth matrices for Gaussian kernels, for rows whose covariance is the identity.

The plug-in rule has two stages with one scalar pilot each (Wand and Jones 1994; Duong and Hazelton
2003), in the tensor form of Chacon and Duong (2010), which no rotation of the rows can change.
"""

from itertools import permutations

import numpy as np
from scipy import special

from classipy.numerics.arrays import Floats, quartiles
from classipy.numerics.blocks import for_each
from classipy.numerics.generative import LOG_2PI

MOST_PLUG_IN_COLUMNS = 20
# The rule visits every pair of rows. Beyond this many it takes a part, and rescales the result.
MOST_PLUG_IN_ROWS = 2000
# In pilot bandwidths. Only the pilot of a single column can leave a row much farther out.
FAR = 100


def normal_scale(white: Floats) -> Floats:
    """The matrix that would be best if the rows were normal."""
    n, d = white.shape
    return (4 / (n * (d + 2))) ** (2 / (d + 4)) * np.eye(d)


def _symmetrised(tensor: Floats) -> Floats:
    return sum((tensor.transpose(axes) for axes in permutations(range(4))), np.zeros(1)) / 24


def _mean_fourth_derivative(white: Floats, pilot: float, *, of_laplacian: bool) -> Floats:
    """Over all pairs of rows, the mean fourth derivative of the pilot kernel or its Laplacian.

    At a gap u the kernel's derivative is phi(u) (uuuu - 6 uuI + 3 II), symmetrised. Its
    Laplacian's has the further factors s - 8, s - 6 and s - 4, where s = u'u - d. Multiplying
    out the powers of u = a - b leaves only matrix products.
    """
    n, d = white.shape
    z = white / pilot
    if d == 1 and np.abs(z).max() > FAR:
        # The powers would cancel to rounding, so take the gaps themselves.
        gaps = (z - z.T).clip(-40, 40)
        hermite = special.eval_hermitenorm(order := 4 + 2 * of_laplacian, gaps)
        mean = np.mean(hermite * np.exp(-(gaps**2 + LOG_2PI) / 2))
        return np.full((1, 1, 1, 1), mean / pilot ** (order + 1))
    squares = (z[:, :, None] * z[:, None, :]).reshape(n, -1)
    powers = np.hstack([np.ones((n, 1)), z, squares])
    halves = np.vecdot(z, z)[:, None] / 2
    left, right = np.hstack([z, -halves, powers[:, :1]]), np.hstack([z, powers[:, :1], -halves])
    plain, radial = np.zeros((2, *powers.shape))
    step = max(2**16 // n, 1)

    def fill(start: int) -> None:
        rows = slice(start, start + step)
        exponents = np.maximum(left[rows] @ right.T, -600)
        kernel = np.exp(exponents)
        plain[rows] = np.dot(kernel, powers)
        if of_laplacian:
            radial[rows] = np.dot(np.multiply(kernel, exponents, out=kernel), powers)

    for_each(fill, range(0, n, step))

    def weighted(shift: int) -> tuple[Floats, Floats, Floats]:
        sums = -2 * radial - (d + shift) * plain if of_laplacian else plain
        return sums[:, :1], sums[:, 1 : d + 1], sums[:, d + 1 :]

    zeroth, first, second = weighted(8)
    mixed = (z[:, :, None] * first[:, None, :]).reshape(n, -1)
    fourth = squares.T @ (2 * zeroth * squares - 8 * mixed + 6 * second)
    zeroth, first, _ = weighted(6)
    identity = np.eye(d).ravel()
    lower = 3 * weighted(4)[0].sum() * identity - 12 * (z.T @ (zeroth * z - first)).ravel()
    total = _symmetrised((fourth + np.outer(lower, identity)).reshape(d, d, d, d))
    return total * np.exp(-d * LOG_2PI / 2) / (n**2 * pilot ** (d + 4 + 2 * of_laplacian))


def _second_pilot(white: Floats) -> float:
    """The pilot that makes the summed squared biases of the fourth derivatives least."""
    n, d = white.shape
    first_pilot = np.sqrt(2) * (2 / (n * (d + 6))) ** (1 / (d + 8))
    if d == 1:  # as in ks, so that a long tail does not oversmooth the bulk
        _, lower, _, upper, _ = quartiles(white[:, 0])
        first_pilot *= min((upper - lower) / 1.349, 1) or 1
    smoothing = _mean_fourth_derivative(white, first_pilot, of_laplacian=True)
    at_zero = 3 * _symmetrised(np.multiply.outer(np.eye(d), np.eye(d))) * np.exp(-d * LOG_2PI / 2)
    # The bias is at_zero / (n g^(d+4)) + smoothing g^2 / 2: a quadratic in 1 / (n g^(d+6)).
    a = (2 * d + 8) * np.vdot(at_zero, at_zero)
    b = (d + 2) * np.vdot(at_zero, smoothing)
    root = (np.sqrt(b**2 + 4 * a * np.vdot(smoothing, smoothing)) - b) / (2 * a)
    return float((n * root) ** (-1 / (d + 6)))


def _best_shape(curvature: Floats, d: int) -> Floats:
    """The H that minimises h'Ch / 2 - log det H, by Newton steps damped to keep it definite."""
    shape = np.eye(d)
    shape *= np.sqrt(d / (shape.ravel() @ curvature @ shape.ravel()))
    for _ in range(500):
        inverse = np.linalg.inv(shape)
        gradient = curvature @ shape.ravel() - inverse.ravel()
        barrier = (inverse[:, None, :, None] * inverse[None, :, None, :]).reshape(d * d, -1)
        step = np.linalg.solve(curvature + barrier, gradient)
        decrement = np.sqrt(abs(gradient @ step))
        shape -= step.reshape(d, d) / (1 + decrement)
        shape = (shape + shape.T) / 2
        if decrement < 1e-7:
            break
    return shape


def plug_in(white: Floats) -> Floats:
    """The matrix that minimises an estimate of the asymptotic mean integrated squared error."""
    n, d = white.shape
    if n > MOST_PLUG_IN_ROWS:
        evenly = (2 * np.arange(MOST_PLUG_IN_ROWS) + 1) * n // (2 * MOST_PLUG_IN_ROWS)
        white = white[np.lexsort(white.T[::-1])[evenly]]
    curvature = _mean_fourth_derivative(white, _second_pilot(white), of_laplacian=False)
    curvature = curvature.reshape(d * d, -1)
    # The error is variance / sqrt(det H) + h'Ch / 4: least at a multiple of the best shape.
    shape = _best_shape(curvature, d)
    variance = (4 * np.pi) ** (-d / 2) / n / np.sqrt(np.linalg.det(shape))
    return shape * (d * variance / (shape.ravel() @ curvature @ shape.ravel())) ** (2 / (d + 4))


RULES = {"plugin": plug_in, "normal": normal_scale}
