"""Size thresholds, lowered so that small cases take the paths that large data takes.

This is the only place where the twin's tests reach into classipy's modules.
"""

from contextlib import contextmanager
from importlib import import_module

import pytest

LOWERED = {
    "classipy.formula.model_frame._TRIAL_ROWS": 10,
    "classipy.models.qda.PANEL": 2,
    "classipy.numerics.blocks.MAX_BLOCK_ROWS": 25,
    "classipy.numerics.elastic_net.inverse._LARGEST_JOINT_CELLS": 9,
    "classipy.numerics.elastic_net.loss._THREADED_CELLS": 0,
    "classipy.numerics.elastic_net.validation._THREADED_CELLS": 0,
    "classipy.numerics.kernel_density.FEWEST_POINTS": {2: 4, 3: 4},
    "classipy.numerics.kernel_density.QUERIES_AT_ONCE": 8,
    "classipy.numerics.kernel_density.TILE_CELLS": 32,
    "classipy.numerics.line_kernel.MOST_EXACT_VALUES": 8,
    "classipy.numerics.neighbour_search.MOST_FROM_TREE": 2,
    "classipy.numerics.sample.FEWEST_INDICATORS": 2,
    "classipy.numerics.unions.BLOCK_CELLS": 0,
    "classipy.fit.partitions.FAN_IN": 2,
}


@contextmanager
def lowered(names):
    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            module, _, constant = name.rpartition(".")
            patch.setattr(import_module(module), constant, LOWERED[name])
        yield
