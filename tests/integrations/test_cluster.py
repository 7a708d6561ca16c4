"""On a real cluster of two worker processes, on loopback."""

import os
from contextlib import suppress
from itertools import count
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import classipy as cp
from tests.catalogue import made_up


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    data = made_up(1, 30_000, 3).sort_values(["y", "g"]).reset_index(drop=True)
    folder = tmp_path_factory.mktemp("parquet")
    dd.from_pandas(data, 10).to_parquet(folder)
    return data, folder


@pytest.mark.parametrize(
    "name", ["lda", "qda", "dlda", "dqda", "naive_bayes", "glm_binomial", "multinom"]
)
def test_results_equal_the_fit_in_memory(client, stored, name):
    data, folder = stored
    formula = "I(y == 'a') ~ x * z + g" if name == "glm_binomial" else "y ~ x + z + g"
    frame = dd.read_parquet(folder)
    lazy, eager = (getattr(cp, name)(formula, d) for d in (frame, data))
    pd.testing.assert_frame_equal(lazy.tidy(), eager.tidy(), rtol=1e-9, atol=0)
    np.testing.assert_allclose(
        lazy.predict(frame).posterior.compute(), eager.predict().posterior, rtol=0, atol=1e-9
    )


def test_killing_a_worker_leaves_the_answer_unchanged(client, stored, tmp_path):
    def die_once(part, folder):
        """End this worker's process on the 45th read, which is in the middle of the iteration."""
        for reads in count(1):
            with suppress(FileExistsError):
                Path(folder, str(reads)).touch(exist_ok=False)
                break
        if reads == 45:
            os._exit(1)
        return part

    frame = dd.read_parquet(stored[1])
    expected = cp.multinom("y ~ x + z + g", frame)
    before = set(client.run(os.getpid).values())
    fit = cp.multinom("y ~ x + z + g", frame.map_partitions(die_once, str(tmp_path), meta=frame))
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    pd.testing.assert_frame_equal(fit.tidy(), expected.tidy(), check_exact=True)
