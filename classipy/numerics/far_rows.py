"""Posteriors for rows far from every Gaussian kernel.

There each log density is a huge squared distance, and rounding hides what tells the classes apart.
So the distances are subtracted from each other algebraically, before they are computed.
"""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from classipy.numerics.arrays import Floats
from classipy.numerics.generative import GenerativeRule

# Below this log density, rounding reaches a posterior's tenth digit.
FAR_LOG_DENSITY = -1e6
# Precisions that differ by this share differ only by rounding, and count as equal.
SAME_PRECISION = 1e-12


def in_doubt(log_posteriors: Floats) -> NDArray[np.intp]:
    """The far rows in which no class leads by much more than rounding."""
    far = np.flatnonzero(log_posteriors.max(axis=1) < FAR_LOG_DENSITY)
    logs = log_posteriors[far]
    return far[(logs > logs.max(axis=1, keepdims=True) * (1 + 1e-9) - 50).sum(axis=1) > 1]


def nearest_kernel(
    row: Floats, points: Floats, precision: Floats, counts: Floats | None = None
) -> tuple[Floats, float]:
    """The point nearest to a row, and the log of the mean kernel over that point's kernel."""
    nearest = points[0]
    for _ in range(3):  # each pass measures from a nearer point, and so keeps more digits
        steps = nearest - points
        logs = -np.vecdot(steps @ precision, 2 * (row - nearest) + steps) / 2
        nearest = points[logs.argmax()]
    return nearest, np.log(np.average(np.exp(logs - logs.max()), weights=counts))


def against_the_best(
    row: Floats, logs: Floats, log_prior: Floats, kernels: tuple[Floats, Floats, Floats]
) -> Floats:
    """A row's log posteriors, from rough ones and what `KernelRule.nearest_kernels` gives."""
    centres, precisions, log_heights = kernels
    sizes = np.sqrt(precisions.diagonal(axis1=2, axis2=3))
    rounding = SAME_PRECISION * sizes[..., None] * sizes[..., None, :]
    for _ in range(3):  # each pass measures from a likelier class
        best = logs.argmax()
        gap, steps = row.reshape(centres[best].shape) - centres[best], centres[best] - centres
        changes = precisions - precisions[best]
        changes[np.abs(changes) <= rounding] = 0
        excess = np.einsum("bi,kbij,bj->k", gap, changes, gap)
        excess += np.einsum("kbi,kbij,kbj->k", steps, precisions, 2 * gap + steps)
        logs = log_prior + log_heights - excess / 2
    return logs


class KernelRule(GenerativeRule):
    """A rule whose densities are made of Gaussian kernels."""

    @abstractmethod
    def nearest_kernels(self, row: Floats) -> tuple[Floats, Floats, Floats]:
        """For each class, one kernel that has the class's density at `row`.

        Its centre (classes by blocks by columns), its precision (a matrix for each class and
        block), and the log of its height. The blocks of columns are independent.
        """

    def log_posteriors(self, x: Floats) -> Floats:
        logs = super().log_posteriors(x)
        for i in in_doubt(logs):
            logs[i] = against_the_best(x[i], logs[i], self.log_prior, self.nearest_kernels(x[i]))
        return logs
