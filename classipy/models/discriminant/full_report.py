"""What lda and qda share in a full report: Box's M, and the tables of classes."""

import textwrap
from abc import abstractmethod
from collections.abc import Callable

from classipy.display import Block, format_number, named_vector
from classipy.errors import ClassipyError
from classipy.fit.generative import MethodT
from classipy.models.discriminant.box_m import BoxM, outcome_line
from classipy.models.discriminant.gaussian import GaussianFit, RuleT
from classipy.numerics.arrays import Floats

FULL_HELP = "Whether to give the whole report of a multivariate analysis."


def unless_refused(name: str, blocks: Callable[[], list[Block]]) -> list[Block]:
    """A part of the report, or why these data cannot give it."""
    try:
        return blocks()
    except ClassipyError as error:
        return list(textwrap.wrap(f"{name} is left out. {error}", 80))


class ReportedFit(GaussianFit[MethodT, RuleT]):
    """A fit with a full report."""

    @abstractmethod
    def _log_determinants(self) -> Floats:
        """Of each class's covariance, and then of the pooled one."""

    def box_m(self) -> BoxM:
        """Box's test that the classes share a covariance matrix. It is sensitive to long tails.

        >>> import classipy as cp
        >>> cp.qda("Class ~ Alcohol + Proline", cp.load_dataset("wines")).box_m().df
        6
        """
        logs, width = self._log_determinants(), len(self._names)
        return BoxM.of(logs, self._rule.counts, width, self._labels, self.formula)

    def _box_blocks(self) -> list[Block]:
        test = self.box_m()
        return [
            "Log determinants of the covariance matrices:",
            named_vector(test.log_determinants),
            "",
            f"Box's M test of equal covariance matrices: M = {format_number(test.M, 5)}",
            outcome_line(test),
        ]

    def _left_out_blocks(self) -> list[Block]:
        report = self.loocv().confusion()
        return [
            "Classes of the rows, each left out in turn:",
            report.table,
            "",
            f"Leave-one-out error rate: {report.error_rate:.4g}",
            *self._model.search.notes(),
        ]

    def _full_closing(self) -> list[Block]:
        return [
            *unless_refused("Box's M", self._box_blocks),
            "",
            *unless_refused("The training table", self._training_blocks),
            "",
            *unless_refused("The leave-one-out table", self._left_out_blocks),
        ]
