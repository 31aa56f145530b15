"""What befalls a whole process: little memory, Ctrl-C, its exit and a fork."""

import signal
import subprocess
import sys
import time

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits or its fork")
#: Only a hang takes so long.
TIMEOUT = 240


def run(script: str) -> str:
    """What `script` prints. It has to end with status 0."""
    command = [sys.executable, "-c", script]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert ended.returncode == 0, ended.stderr
    assert "panicked" not in ended.stderr and "Traceback" not in ended.stderr
    return ended.stdout


# Each attempt has a little more room than the last, until one succeeds.
SWEEP = """
import os
os.environ["RAYON_NUM_THREADS"] = "2"
import pickle, resource, numpy as np, pyarrow as pa, simjoin
from simjoin import Euclidean, Jaccard
engine, random = simjoin.Engine("cpu"), np.random.default_rng(0)
{setup}
unlimited = resource.getrlimit(resource.RLIMIT_AS)
for refusals in range(1000):
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + refusals * (6 << 20), unlimited[1]))
    try:
        result = {work}
        break
    except MemoryError:
        pass
    finally:
        resource.setrlimit(resource.RLIMIT_AS, unlimited)
print(refusals > 0, result == {work})
"""
LARGE_WORK = {
    "sets": (
        "texts = [' '.join(map(hex, row)) for row in random.integers(2**32, size=(20_000, 10))]",
        "engine.self_join(simjoin.Sets.words(texts), Jaccard.at_least(0.9)).count()",
    ),
    "pairs": (
        "points = np.zeros((3000, 1))",
        "len(engine.self_join(points, Euclidean.within(1)).pairs().left)",
    ),
    "wide": (
        "points = random.random((16, 120_000), 'f4')",
        "len(engine.self_join(points, Euclidean.nearest(1)).pairs())",
    ),
    "dictionary": (
        "texts = pa.DictionaryArray.from_arrays(np.zeros(80, 'i4'), ['a' * 2**20] + [''] * 999)",
        "len(simjoin.Strings(texts))",
    ),
    "chunks": (
        "rows = pa.FixedSizeListArray.from_arrays(np.zeros(2**20), 1024)",
        "len(simjoin.Vectors(pa.chunked_array([rows] * 8)))",
    ),
    "pickle": (
        "index = engine.index([[0]], Euclidean.within(1)).with_metadata(bytes(50 << 20))",
        "len(pickle.dumps(index))",
    ),
    "threads": ("", "repr(simjoin.Engine('cpu', threads=16))"),
}


@linux_only
@pytest.mark.parametrize("name", LARGE_WORK)
def test_little_memory_raises_and_leaves_the_module_working(name: str) -> None:
    setup, work = LARGE_WORK[name]
    assert run(SWEEP.format(setup=setup, work=work)) == "True True\n"


# glibc maps 64 MiB for a thread's arena, as soon as there is room for one.
CRAMPED = """
import os
os.environ["RAYON_NUM_THREADS"] = "8"
import resource, numpy as np, simjoin
def leave(room):
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + room, resource.getrlimit(resource.RLIMIT_AS)[1]))
engine, points = simjoin.Engine("cpu"), np.zeros((1000, 1))
counts = set()
for room in {rooms}:
    leave(room)
    counts.add(engine.self_join(points, simjoin.Euclidean.within(1)).count())
print(counts)
"""


@linux_only
@pytest.mark.parametrize("mebibytes", [160, 176, 192, 208])
def test_the_arenas_of_new_threads_do_not_use_up_a_limit(mebibytes: int) -> None:
    assert run(CRAMPED.format(rooms=[mebibytes << 20])) == "{499500}\n"


@linux_only
def test_room_for_just_one_arena_does_not_starve_the_other_threads() -> None:
    # The threads start with no room for arenas.
    rooms = "[62 << 20] + [(64 << 20) + pages * 4096 for pages in range(300)]"
    assert run(CRAMPED.format(rooms=rooms)) == "{499500}\n"


NEAREST = """
import signal, numpy as np, simjoin
signal.signal(signal.SIGINT, signal.default_int_handler)
engine, points = simjoin.Engine({device!r}), np.random.default_rng(0).random((60_000, 256), "f4")
join = engine.self_join(points, simjoin.Euclidean.nearest(10))
try:
    print("running", flush=True)
    while True:
        join.neighbors()
except KeyboardInterrupt:
    print("interrupted", engine.self_join([[0], [1]], simjoin.Euclidean.within(1)).count())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="a child cannot be sent SIGINT there")
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_ctrl_c_ends_a_search_for_the_nearest(device: str) -> None:
    command = [sys.executable, "-c", NEAREST.format(device=device)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout and child.stdout.readline() == "running\n"
            # The signal should find the join at work, though it has to be heeded at any time.
            time.sleep(3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=TIMEOUT)[0] == "interrupted 1\n"
            assert child.returncode == 0
        finally:
            child.kill()


# Without Mesa's cache, each kernel is compiled anew.
EXITING = """
import os
os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
import atexit, itertools, threading, time
atexit.register(lambda: print(simjoin.Engine("cpu").self_join([[0], [1]], within).count()))
import numpy as np, simjoin
engine, within = simjoin.Engine("gpu"), simjoin.Euclidean.within(1)
def work():
    for dimensions in itertools.count(2):
        points = np.random.default_rng(0).random((3000, dimensions))
        {work}
threading.Thread(target=work, daemon=True).start()
time.sleep({seconds})
"""


@pytest.mark.parametrize("seconds", [0.1, 0.2, 0.4])
@pytest.mark.parametrize(
    "work",
    [
        "engine.self_join(points, simjoin.Euclidean.nearest(dimensions)).neighbors()",
        "next(engine.index(points, within).self_join().batches())",
    ],
)
def test_the_exit_is_clean_while_a_daemon_thread_joins(work: str, seconds: float) -> None:
    assert run(EXITING.format(work=work, seconds=seconds)) == "1\n"


POOL = """
import multiprocessing, simjoin
def use(it):
    return {use}
engine, within = simjoin.Engine("cpu"), simjoin.Euclidean.within(1)
sent = {sent}
with multiprocessing.get_context("fork").Pool(1) as pool:
    try:
        pool.map(use, [sent])
    except RuntimeError as error:
        print(error, use(sent))
"""


@linux_only
@pytest.mark.parametrize(
    ("sent", "use"),
    [
        ("engine.index([[0], [1]], within)", "it.self_join().count()"),
        ("simjoin.Engine('cpu', threads=1)", "it.self_join([[0], [1]], within).count()"),
        ("simjoin.KDTree([[0], [1]])", "len(it.query_pairs(1))"),
    ],
)
def test_the_error_of_a_forked_worker_reaches_the_caller(sent: str, use: str) -> None:
    printed = run(POOL.format(sent=sent, use=use))
    assert "start processes by `spawn`" in printed and printed.endswith(" 1\n")


FORKED_EXIT = """
import os, simjoin
engine = simjoin.Engine("gpu")
index = engine.index([[0], [1]], simjoin.Euclidean.within(1))
index.self_join().count()
if os.fork():
    print(os.wait()[1], index.self_join().count())
else:
    del engine, index
"""


@linux_only
def test_a_forked_child_can_drop_its_parents_device() -> None:
    assert run(FORKED_EXIT) == "0 1\n"
