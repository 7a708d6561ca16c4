"""Threads: under each kind of BLAS, beside other callers, across a fork, and with none at all."""

import multiprocessing
import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import classipy as cp
from classipy import progress
from classipy.caching import cached_property
from classipy.errors import collected_warnings, warn
from classipy.numerics import blocks
from classipy.numerics.blocks import in_threads, single_threaded_blas
from classipy.numerics.sample import Sample
from tests.catalogue import made_up

CORES = 8
PATIENCE = 60


class FakeBlas:
    """A library on eight cores, whose count belongs either to each thread or to the process."""

    user_api = "blas"

    def __init__(self, internal_api, threading_layer, per_thread):
        self.internal_api, self.threading_layer = internal_api, threading_layer
        self.store = threading.local() if per_thread else self

    @property
    def num_threads(self):
        return getattr(self.store, "count", CORES)

    def set_num_threads(self, count):
        self.store.count = count


KINDS = {
    "OpenBLAS": ("openblas", "pthreads", False),
    "OpenBLAS on OpenMP": ("openblas", "openmp", True),
    "MKL": ("mkl", "intel", True),
    "MKL under an older threadpoolctl": ("mkl", "intel", False),
    "BLIS": ("blis", "pthreads", False),
}


def pretend(monkeypatch, *libraries):
    controller = ThreadpoolController().select(user_api=[])
    controller.lib_controllers.extend(libraries)
    monkeypatch.setattr(blocks, "_blas", lambda: controller)


@pytest.fixture(params=KINDS)
def blas(request, monkeypatch):
    library = FakeBlas(*KINDS[request.param])
    pretend(monkeypatch, library)
    return library


def blas_threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


@contextmanager
def another_caller():
    """Yield a function that runs a call on one other thread, which stays alive."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda call, *arguments: pool.submit(call, *arguments).result(PATIENCE)


def threads_that_meet(count, report=threading.get_ident):
    """Run items that can finish only if `count` of them run at once."""
    barrier = threading.Barrier(count, timeout=PATIENCE)
    return list(in_threads(lambda _: (barrier.wait(), report())[1], range(4 * count)))


def test_each_core_gets_one_worker_whose_blas_has_one_thread(blas):
    assert len(set(threads_that_meet(CORES))) == CORES
    assert set(threads_that_meet(CORES, lambda: blas.num_threads)) == {1}
    with single_threaded_blas():
        assert len(set(threads_that_meet(CORES))) == CORES
    assert blas.num_threads == CORES


def test_a_limit_of_one_turns_the_workers_off(blas):
    blas.set_num_threads(1)
    assert set(threads_that_meet(1)) == {threading.get_ident()}
    assert blas.num_threads == 1


def test_accelerate_gets_a_worker_for_each_core_that_it_may_use(monkeypatch):
    pretend(monkeypatch)
    monkeypatch.setattr(os, "cpu_count", lambda: CORES)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    assert len(set(threads_that_meet(CORES))) == CORES
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "3")
    assert len(set(threads_that_meet(3))) == 3


def test_each_blas_is_restored_when_the_first_caller_leaves_first(blas):
    first, second = single_threaded_blas(), single_threaded_blas()
    with another_caller() as other:
        other(first.__enter__)
        with second:
            assert blas.num_threads == other(lambda: blas.num_threads) == 1
            other(first.__exit__, None, None, None)
        assert blas.num_threads == other(lambda: blas.num_threads) == CORES


def test_the_real_blas_is_restored_when_the_first_caller_leaves_first():
    before, first = blas_threads(), single_threaded_blas()
    with another_caller() as other:
        other(first.__enter__)
        with single_threaded_blas():
            assert set(blas_threads()) == {1}
            other(first.__exit__, None, None, None)
        assert blas_threads() == before
        with threadpool_limits(1):
            assert set(blas_threads()) == {1}


def test_a_failed_item_leaves_nothing_running(blas):
    before = threading.enumerate()
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda i: 1 / (i - 5), range(100)))
    assert blas.num_threads == CORES
    assert set(threading.enumerate()) <= set(before)


@pytest.mark.parametrize("kind", ["OpenBLAS", "MKL"])
def test_dask_tasks_share_one_worker_a_core(kind, monkeypatch):
    library, take = FakeBlas(*KINDS[kind]), Sample.take
    pretend(monkeypatch, library)
    monkeypatch.setattr(blocks, "MAX_BLOCK_ROWS", 50)
    seen, together = [], threading.Barrier(CORES, timeout=PATIENCE)

    def watched(self, rows):
        seen.append((threading.active_count(), library.num_threads))
        return take(self, rows)

    def all_at_once(self, statistic, total=Sample.total):
        together.wait()
        return total(self, statistic)

    monkeypatch.setattr(Sample, "take", watched)
    monkeypatch.setattr(Sample, "total", all_at_once)
    before = threading.active_count()
    with ThreadPoolExecutor(CORES) as pool, dask.config.set(scheduler="threads", pool=pool):
        cp.lda("y ~ x + z", dd.from_pandas(made_up(0, 16_000, 3), CORES))
    alive, counts = np.transpose(seen)
    assert alive.max() <= before + 2 * CORES  # Dask's own threads wait for the workers
    assert set(counts) == {1}
    assert library.num_threads == CORES


def report_from_child(pipe):
    pipe.send((blas_threads(), list(in_threads(abs, [-1, -2, -3])), blas_threads()))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_forked_during_a_fit_has_its_blas_and_its_workers():
    before, context = blas_threads(), multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=report_from_child, args=[theirs], daemon=True)
    under_way = in_threads(abs, [1, 2])
    with another_caller() as other:
        other(next, under_way)
        child.start()
        other(under_way.close)
    assert ours.poll(PATIENCE)
    assert ours.recv() == (before, [1, 2, 3], before)
    child.join()


def test_everything_works_where_no_thread_can_start(monkeypatch, capsys):
    data = made_up(0, 1500, 2)

    def results():
        logit, neighbours = cp.glm_binomial("y ~ x + z", data), cp.knn("y ~ x + z", data, k=5)
        neighbours.plot_boundary()
        predictions = logit.loocv(), neighbours.loocv(), neighbours.predict(data)
        return [*(each.posterior.to_numpy() for each in predictions), logit.cv(seed=1).accuracy]

    def refuse(self):
        raise RuntimeError("can't start new thread")

    pretend(monkeypatch, FakeBlas(*KINDS["OpenBLAS"]))
    expected = results()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    with warnings.catch_warnings(action="error"):
        np.testing.assert_equal(results(), expected)
    assert "/10 " in capsys.readouterr().err


def test_workers_inherit_the_collection_of_warnings_and_numpys_error_settings(blas):
    with collected_warnings() as collected, np.errstate(divide="ignore"):
        list(in_threads(lambda i: warn(f"{np.float64(i) / 0}"), [1, -1]))
    assert sorted(map(str, collected)) == ["-inf", "inf"]


def test_collecting_warnings_takes_none_from_another_thread():
    with (
        another_caller() as other,
        collected_warnings() as collected,
        pytest.warns(cp.ClassipyWarning, match="elsewhere"),
    ):
        other(warn, "elsewhere")
    assert not collected


def test_folds_in_several_threads_each_count_their_own_warnings(iris):
    with pytest.warns(cp.SeparationWarning):
        fit = cp.glm_binomial("Species ~ Petal.Length", iris[:100])
    with pytest.warns(cp.SeparationWarning) as caught, ThreadPoolExecutor(4) as pool:
        list(pool.map(fit.cv, [3, 4, 5, 6]))
    counts = sorted(str(each.message).split(":")[0] for each in caught)
    assert counts == [f"In {k} of {k} folds" for k in (3, 4, 5, 6)]


def test_a_cached_property_does_not_wait_for_that_of_another_object():
    class Slow:
        def __init__(self, inner=None):
            self.inner = inner

        @cached_property
        def depth(self):
            if self.inner is None:
                return 0
            found = []
            worker = threading.Thread(target=lambda: found.append(self.inner.depth), daemon=True)
            worker.start()
            worker.join(PATIENCE)
            return found[0] + 1

    outer = Slow(Slow())
    assert outer.depth == 1
    assert vars(outer)["depth"] == 1
