"""`fit.save`, with the pass over the rows for its summary and the reading back, beside a pickle of
the same fit, which holds the rows."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import classipy as cp
from benchmarks.harness import Row, made_up


def pickled(fit, path):
    path.write_bytes(pickle.dumps(fit))


def rows():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        for fitter, n, p in [(cp.glm_binomial, 1_000_000, 20), (cp.dlda, 100, 20_000)]:
            fit = fitter("y ~ .", made_up(n, p)[0])
            peers = {"pickle": partial(pickled, fit, path)}
            yield Row(f"save {fitter.__name__}, {n:,} x {p:,}", partial(fit.save, path), peers)
