"""Starting Python and importing the package, in a new process."""

import subprocess
import sys
from functools import partial

from benchmarks.harness import Row


def importing(module):
    return partial(subprocess.run, [sys.executable, "-c", f"import {module}"], check=True)


def rows():
    peers = {"statsmodels.formula.api": importing("statsmodels.formula.api")}
    yield Row("import", importing("classipy"), peers)
