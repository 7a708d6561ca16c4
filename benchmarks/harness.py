"""Timing classipy beside its peers, on the same data in the same run."""

import gc
import os
import shutil
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")
SECONDS_PER_TIMING = 0.5
MOST_RUNS = 200

R_TIMER = """
best <- Inf; spent <- 0; runs <- 0
while (runs < {most} && (spent < {budget} || (runs < 3 && spent < 5 * {budget}))) {{
  started <- Sys.time()
  suppressWarnings({{ {code} }})
  took <- as.numeric(Sys.time() - started, units = "secs")
  warming <- runs == 0 && took < 5 * {budget}  # the first run loads and compiles
  best <- min(best, took); spent <- spent + took * !warming; runs <- runs + 1
}}
cat("\\n", best, "\\n")
"""


@dataclass(frozen=True)
class R:
    """R code to time. It sees `frame` as `d`; `setup` runs first, and is not timed."""

    code: str
    frame: pd.DataFrame
    setup: str = ""
    times: float = 1
    """What to multiply the time by, where the code does only a known share of the job."""


Peers = dict[str, Callable[[], object] | R | float | str]
"""A number is a time already taken, and a string says why a peer has none."""


@dataclass(frozen=True)
class Row:
    work: str
    ours: Callable[[], object]
    peers: Peers | Callable[[], Peers]
    """Or a function that gives them, where choosing their settings takes time."""
    design_bytes: int | None = None
    """The size of the design matrix, to set the peak memory against."""
    with_summary: bool = False
    """Whether to time the fit's summary too, which the peers do not give."""


def best_time(work):
    """The least of several runs: about half a second's worth, and three unless they are slow."""
    times = []
    gc.collect()
    time.sleep(0.15)  # lets the last contender's BLAS threads stop spinning
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(times) < MOST_RUNS and (
            sum(times) < SECONDS_PER_TIMING * (5 if len(times) < 3 else 1)
        ):
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
    return min(times)


def best_r_time(job):
    """The same for R, without its start-up or the loading of data. None if R cannot run it."""
    if RSCRIPT is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        numbers = job.frame.select_dtypes("number")
        numbers.to_numpy(float).T.tofile(Path(folder, "numbers"))
        Path(folder, "names").write_text("\n".join(numbers.columns) + "\n")
        others = job.frame.drop(columns=numbers.columns).assign(row_=0)
        others.to_csv(Path(folder, "others.csv"), index=False)
        script = f"""
            d <- matrix(readBin("numbers", "double", {numbers.size}), {len(numbers)})
            d <- setNames(as.data.frame(d), readLines("names"))
            others <- read.csv("others.csv", stringsAsFactors = TRUE)
            d <- cbind(others[names(others) != "row_"], d)
            {job.setup}
        """ + R_TIMER.format(most=MOST_RUNS, budget=SECONDS_PER_TIMING, code=job.code)
        Path(folder, "job.R").write_text(script)
        done = subprocess.run([RSCRIPT, "job.R"], cwd=folder, capture_output=True, text=True)
    return float(done.stdout.split()[-1]) * job.times if done.returncode == 0 else None


def peak_bytes(work):
    """The most memory that Python and numpy held at once during the work, beyond its input."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tracemalloc.start()
        try:
            work()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


def show_time(seconds):
    if isinstance(seconds, str):
        return seconds
    if seconds >= 999.5:
        return f"{seconds / 60:,.0f} min"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def show_ratio(ratio):
    if ratio < 1:
        return f"**{ratio:.2f}x**"
    return f"{ratio:.1f}x" if ratio < 20 else f"{float(f'{ratio:.2g}'):,.0f}x"


def peer_time(peer):
    if isinstance(peer, R):
        return best_r_time(peer) or "not run"
    return best_time(peer) if callable(peer) else peer


HEADER = "| work | classipy | peers | ratio | peak memory |\n|---|---|---|---|---|"


def measure(row):
    """Time a row, and give its line of the Markdown table."""
    ours = [best_time(row.ours)]
    if row.with_summary:
        ours.append(best_time(lambda: row.ours().summary()))
    given = row.peers() if callable(row.peers) else row.peers
    peers = {name: peer_time(peer) for name, peer in given.items()}
    ran = [seconds for seconds in peers.values() if not isinstance(seconds, str)]
    ratio = "; ".join(show_ratio(min(ran) / seconds) for seconds in ours if ran)
    peak = peak_bytes(row.ours)
    memory = f"{peak / 1e6:,.0f} MB"
    if row.design_bytes:
        memory += f" ({peak / row.design_bytes:.1f}x)"
    listed = ", ".join(f"{name} {show_time(seconds)}" for name, seconds in peers.items())
    return f"| {row.work} | {'; '.join(map(show_time, ours))} | {listed} | {ratio} | {memory} |"


def made_up(n, p, n_classes=2, *, seed=0, signal=1.0, rare=False, awkward=False, shared=0.0):
    """A frame with the response `y` and normal predictors `x0`, `x1`, ..., and the same as arrays.

    `signal` is about the distance between class means. `rare` makes the last class 1% of the
    rows. `awkward` correlates the predictors and gives them scales from 1e-3 to 1e3. `shared` is
    the size of a factor that all predictors have in common.
    """
    rng = np.random.default_rng(seed)
    shares = np.ones(n_classes)
    shares[-1] = (n_classes - 1) / 99 if rare else 1
    y = rng.choice(n_classes, n, p=shares / shares.sum())
    x = rng.standard_normal((n, p))
    x += (rng.standard_normal((n_classes, p)) * signal / np.sqrt(p))[y]
    if shared:
        x += shared * rng.standard_normal((n, 1))
    if awkward:
        x += 2 * x[:, :1]
        x = (x + 5) * np.logspace(-3, 3, p)
    frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(p)], copy=True)
    frame.insert(0, "y", y)
    return frame, x, y
