"""Watching and stopping a running join."""

import signal
import subprocess
import sys
import threading

import numpy as np
import oracle
import pytest
import simjoin
from simjoin import Euclidean

# This join would take hours, so only the signal can end it.
CHILD = """
import signal, numpy, simjoin
signal.signal(signal.SIGINT, signal.default_int_handler)
engine, points = simjoin.Engine("cpu"), numpy.random.default_rng(0).random((3_000_000, 3))
join = engine.self_join(points, simjoin.Euclidean.within(1e-9)).algorithm("nested-loop")
join = join.on_progress(lambda _: print("running", flush=True))
try:
    {}
except KeyboardInterrupt:
    print("interrupted", engine.self_join([[0], [1]], simjoin.Euclidean.within(1)).count())
"""


def endless(engine):
    join = engine.self_join(oracle.points(3_000_000), Euclidean.within(1e-9))
    return join.algorithm("nested-loop")


@pytest.mark.skipif(sys.platform == "win32", reason="a child cannot be sent SIGINT there")
@pytest.mark.parametrize("call", ["join.count()", "list(join.batches())"])
def test_ctrl_c_ends_a_join_and_leaves_the_engine_working(call):
    command = [sys.executable, "-c", CHILD.format(call)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0].endswith("interrupted 1\n")
            assert child.returncode == 0
        finally:
            child.kill()


def test_another_thread_runs_during_a_join_and_can_cancel_it(engine):
    token, started = simjoin.Cancellation(), threading.Event()
    join = endless(engine).cancel_on(token).on_progress(lambda _: started.set())
    threading.Thread(target=lambda: started.wait() and token.cancel(), daemon=True).start()
    with pytest.raises(simjoin.CancelledError):
        join.count()
    assert token.is_cancelled()


def test_an_exception_from_the_callback_ends_the_stream_for_good(engine):
    batches = endless(engine).on_progress(lambda _: 1 / 0).batches()
    with pytest.raises(ZeroDivisionError):
        next(batches)
    with pytest.raises(simjoin.CancelledError):
        next(batches)


def test_progress_rises_to_one(engine):
    steps = []
    engine.self_join(oracle.points(5000), Euclidean.within(0.1)).on_progress(steps.append).pairs()
    shares = [progress.fraction for progress in steps]
    assert shares == sorted(shares) and shares[-1] == 1


def test_a_closed_stream_ends_early(engine):
    with engine.self_join(np.zeros((100_000, 1)), Euclidean.within(0)).batches() as batches:
        assert 0 < len(next(batches)) < 100_000 * 99_999 // 2
    assert list(batches) == [] and batches.stats.batches > 0


def test_several_devices_report_their_loads(tmp_path):
    engine = simjoin.Engine("gpu+gpu", kernel_cache=tmp_path)
    count = engine.self_join(np.zeros((3000, 1)), Euclidean.within(0)).count()
    assert count == 3000 * 2999 // 2 and 0 < count.stats.load_balance <= 1
    assert sum(load.batches for load in count.stats.device_loads) == count.stats.gpu_batches > 0


FORKING = """
import multiprocessing, simjoin
def count(_):
    try:
        return join.count() + len(simjoin.KDTree([[0], [1]]).query_pairs(1))
    except RuntimeError as error:
        return error
join = simjoin.Engine("cpu").self_join([[0], [1]], simjoin.Euclidean.within(1))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(count, [0])[0], count(0))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_forked_child_gets_an_error_and_does_not_hang():
    printed = subprocess.check_output([sys.executable, "-c", FORKING], text=True, timeout=120)
    assert "start processes by `spawn`" in printed and printed.endswith(" 2\n")
