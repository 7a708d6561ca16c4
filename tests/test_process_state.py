"""No public call changes anything that the rest of the process shares.

The calls run in a fresh process, since a change made on first use shows only there. Libraries
make changes of their own when imported, so the yardstick is a process that only imports them.
"""

import copyreg
import hashlib
import importlib
import json
import multiprocessing
import os
import pickle
import random
import subprocess
import sys
import threading
import types
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

TESTS = Path(__file__).parent


def shared_state():
    import matplotlib

    generators = random.getstate(), np.random.get_state()  # noqa: NPY002
    return {
        "warning filters": sorted(map(repr, warnings.filters)),
        "warning display": warnings.showwarning.__qualname__,
        "BLAS threads": {each["filepath"]: each["num_threads"] for each in threadpool_info()},
        "random state": hashlib.sha256(pickle.dumps(generators)).hexdigest(),
        "matplotlib": {name: repr(value) for name, value in matplotlib.rcParams.items()},
        # Importing Dask gives tblib's recipe to every exception that is defined by then.
        "pickling recipes": sorted(
            repr(kind)
            for kind, how in copyreg.dispatch_table.items()
            if "tblib" not in how.__module__
        ),
        "numpy": repr((np.geterr(), np.get_printoptions())),
        "start method": multiprocessing.get_start_method(allow_none=True),
    }


class TakingTurns(warnings.catch_warnings):
    """pandas and Dask swap the filters for a moment. In turns, their swaps cannot cross."""

    turn = threading.RLock()

    def __enter__(self):
        self.turn.acquire()
        return super().__enter__()

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self.turn.release()


def make_every_call(_):
    sys.modules["tests"] = types.ModuleType("tests")
    sys.modules["tests"].__path__ = [str(TESTS)]
    from classipy import progress
    from classipy.numerics import blocks
    from tests.public_calls import dask_calls, function_calls, run

    def in_threads():
        with ThreadPoolExecutor(2) as pool:  # pyplot is not thread-safe
            return list(pool.map(lambda _: run(function_calls(), figures=False), range(2)))[-1]

    warnings.catch_warnings = TakingTurns
    progress.PATIENCE_SECONDS, blocks.MAX_BLOCK_ROWS = 0, 40  # so small data meets bars and workers
    for stage in (lambda: run(function_calls()), in_threads, lambda: run(dask_calls())):
        yield {"calls": stage(), "state": shared_state(), "modules": list(sys.modules)}


def only_import(stages):
    for stage in stages:
        for name in stage["modules"]:
            if not name.startswith(("classipy", "tests")):
                with suppress(ImportError):
                    importlib.import_module(name)
        yield shared_state()


def in_a_fresh_process(function, argument=None):
    finished = subprocess.run(
        [sys.executable, "-P", __file__, function.__name__],
        input=json.dumps(argument),
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"MPLBACKEND": "Agg", "PYTHONPATH": str(TESTS.parent), "PYTHONUTF8": "1"},
    )
    assert finished.returncode == 0, finished.stderr[-3000:]
    return json.loads(finished.stdout.splitlines()[-1])


def test_every_public_call_leaves_the_process_as_it_was():
    alone, _, through_dask = stages = in_a_fresh_process(make_every_call)
    always_refused = [name for name, worked in alone["calls"].items() if not worked]
    assert always_refused == []
    assert through_dask["calls"]["glm_binomial"]
    for stage, expected in zip(stages, in_a_fresh_process(only_import, stages), strict=True):
        for name in expected:
            assert stage["state"][name] == expected[name], name


def test_the_source_never_swaps_the_warning_filters():
    sources = (TESTS.parent / "classipy").rglob("*.py")
    assert [path for path in sources if "catch_warnings" in path.read_text("utf-8")] == []


if __name__ == "__main__":
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    print(json.dumps(list(globals()[sys.argv[1]](json.load(sys.stdin)))))
