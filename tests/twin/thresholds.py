"""Size thresholds, lowered so that small cases take the paths that large data takes.

This is the only place where the twin's tests reach into classipy's modules.
"""

from contextlib import contextmanager
from importlib import import_module

import pytest

LOWERED = {
    "classipy.models.discriminant.qda.PANEL": 2,
    "classipy.formula.design.model_frame._TRIAL_ROWS": 10,
    "classipy.numerics.arrays.WIDEST_TILE": 2,
    "classipy.numerics.blocks.MAX_BLOCK_ROWS": 25,
    "classipy.models.penalised.solvers.hessian._LARGEST_JOINT_CELLS": 9,
    "classipy.models.penalised.solvers.loss._THREADED_CELLS": 0,
    "classipy.models.penalised.validation._THREADED_CELLS": 0,
    "classipy.models.nonparametric.solvers.kernel_density.FEWEST_POINTS": {2: 4, 3: 4},
    "classipy.models.nonparametric.solvers.kernel_density.QUERIES_IN_A_BOX": 8,
    "classipy.models.nonparametric.solvers.kernel_density.TILE_CELLS": 32,
    "classipy.models.nonparametric.solvers.line_kernel.MOST_EXACT_VALUES": 8,
    "classipy.models.nonparametric.solvers.neighbour_search.MOST_FROM_TREE": 2,
    "classipy.models.nonparametric.solvers.least_products.FEWEST_TO_GROUP": 1,
    "classipy.models.nonparametric.solvers.least_products.TILE_CELLS": 256,
    "classipy.numerics.leading_eigen.FEWEST_FOR_LANCZOS": 2,
    "classipy.numerics.leading_eigen.ROWS_FOR_EACH_VALUE": 2,
    "classipy.numerics.scoring.OWN_THREADS_CELLS": 64,
    "classipy.models.regression.solvers.logit_loo.EXPANDS_FROM_ROWS": 0,
    "classipy.models.regression.solvers.logit_loo.QUADRATIC_FROM_ROWS": 0,
    "classipy.models.regression.solvers.logit_loo.BEATS_CUBIC_FROM_ROWS": 0,
    "classipy.models.regression.solvers.logit_loo.CHEAP_PAIRS": 1,
    "classipy.formula.design.matrix.FEWEST_CODED": 2,
    "classipy.formula.design.matrix.LONG_COLUMN": 2,
    "classipy.formula.design.model_frame.LONG_COLUMN": 2,
    "classipy.formula.frames.table.LONG_COLUMN": 2,
    "classipy.models.regression.solvers.extent.LONGEST_STRIDE": 0,
    "classipy.models.regression.solvers.few_rows.LEAST_WORK": 0,
    "classipy.models.regression.solvers.basis_choice.FEWEST_CELLS_IN_PLACE": 0,
    "classipy.models.regression.solvers.sparse_root.FEWEST_COLUMNS": 0,
    "classipy.models.regression.solvers.few_rows.FEWEST_ROWS": 0,
    "classipy.assessment.shared_totals.BLOCK_CELLS": 0,
    "classipy.integrations.dask.FAN_IN": 2,
}


@contextmanager
def lowered(names):
    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            module, _, constant = name.rpartition(".")
            patch.setattr(import_module(module), constant, LOWERED[name])
        yield
