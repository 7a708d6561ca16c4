"""Logistic regression on Parquet files three times the workers' memory, beside dask-glm.

    python -m benchmarks.larger_than_memory [--rows N] [--worker-mb N]

It writes the files to a temporary folder, and gives each contender a new cluster of two worker
processes on loopback. Each is timed from `read_parquet` to the coefficients; classipy also makes
its summary.
"""

import argparse
import tempfile
import threading
import time
import warnings
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from dask_glm import algorithms
from distributed import Client, LocalCluster

import classipy as cp

WIDTH = 30
ROWS_PER_FILE = 100_000


def write_files(folder, n_rows):
    slopes = np.random.default_rng(0).standard_normal(WIDTH) / np.sqrt(WIDTH)
    for i in range(n_rows // ROWS_PER_FILE):
        rng = np.random.default_rng(i + 1)
        x = rng.standard_normal((ROWS_PER_FILE, WIDTH))
        frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(WIDTH)])
        frame["y"] = (rng.logistic(size=len(x)) < x @ slopes - 0.5).astype(np.int8)
        frame.to_parquet(Path(folder, f"part.{i}.parquet"), use_dictionary=False)
    return sum(file.stat().st_size for file in Path(folder).iterdir())


def with_classipy(frame):
    return cp.glm_binomial("y ~ .", frame).summary().coefficients["Estimate"].to_numpy()


def with_dask_glm(solver, **options):
    def fit(frame):
        lengths = [ROWS_PER_FILE] * frame.npartitions
        columns = frame.astype(float).to_dask_array(lengths)
        x = columns.map_blocks(lambda block: np.c_[np.ones(len(block)), block[:, :-1]])
        return solver(x, da.asarray(columns[:, -1]), **options)

    return fit


CONTENDERS = {
    "classipy": with_classipy,
    "dask-glm newton": with_dask_glm(algorithms.newton, normalize=False),
    "dask-glm lbfgs": with_dask_glm(algorithms.lbfgs, normalize=False, lamduh=0),
}


def run(contender, folder, worker_bytes):
    """The coefficients, the seconds, and the peak resident memory of both workers together."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=worker_bytes, **settings)
    with cluster, Client(cluster):
        peak, finished = 0, threading.Event()

        def watch():
            nonlocal peak
            while not finished.wait(0.05):
                workers = (psutil.Process(nanny.pid) for nanny in cluster.workers.values())
                peak = max(peak, sum(worker.memory_info().rss for worker in workers))

        threading.Thread(target=watch, daemon=True).start()
        started = time.perf_counter()
        try:
            coefficients = contender(dd.read_parquet(folder))
        finally:
            finished.set()
        return coefficients, time.perf_counter() - started, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=15_000_000)
    parser.add_argument("--worker-mb", type=int, default=600)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        size = write_files(folder, arguments.rows)
        limit = arguments.worker_mb * 10**6
        print(
            f"{arguments.rows:,} x {WIDTH}: {size / 1e9:.2f} GB of Parquet, "
            f"{size / (2 * limit):.1f} times the two workers' {2 * limit / 1e9:.1f} GB\n\n"
            "| fit | time | against classipy | workers' peak memory | coefficients differ by |\n"
            "|---|---|---|---|---|"
        )
        ours = None
        for name, contender in CONTENDERS.items():
            coefficients, seconds, peak = run(contender, folder, limit)
            ours = ours or (coefficients, seconds)
            print(
                f"| {name} | {seconds:.1f} s | {seconds / ours[1]:.1f}x | {peak / 1e6:,.0f} MB "
                f"| {np.abs(coefficients - ours[0]).max():.0e} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
