"""The threads of a replay: their number, what they survive, and that they change no result."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import dezero
from dezero.tape.codegen import jit
from dezero.tape.runtime import threads
from tests.tape.twins import needs_llvm

pytestmark = needs_llvm


def work(x):
    y = np.tanh(x @ x.T)
    return y.sum(0), (y * y).sum(), y.max(1), x.T @ y[:, :7]


def compiled():
    x, tape = np.random.randn(300, 200) / 10, dezero.Tape(work, fuse=True)
    for _ in range(6):
        tape(x)
    return tape, x


def workers():
    return [thread for thread in threading.enumerate() if thread.name.startswith("dezero-")]


def busy_seconds():
    return sum(time.clock_gettime(time.pthread_getcpuclockid(w.ident)) for w in workers())


@pytest.fixture
def limit(monkeypatch):
    """Sets the number of threads, which may be above that of the cores."""
    yield lambda count: monkeypatch.setattr(threads, "_limit", lambda: lambda: count)
    threads.pool().stop()


def test_any_number_of_threads_gives_the_same_bits(limit):
    tape, x = compiled()
    limit(1)
    alone = tape(x)
    for found, expected in zip(alone, work(x)):
        assert_allclose(found, expected, 1e-11, 1e-11)
    for count in (2, 3, 7, 100, 2):
        limit(count)
        for _ in range(20):
            tape(-x[::-1])  # so that a task that is left out would show
            for found, expected in zip(tape(x), alone):
                assert_array_equal(found, expected)


def test_python_threads_replay_their_tapes_at_once(limit):
    limit(3)
    jobs, wrong = [compiled() for _ in range(3)], []

    def replay(tape, x):
        expected = [tape(v)[0] for v in (x, 2 * x)]
        wrong.extend(i for i in range(100) if (tape(x * (1 + i % 2))[0] != expected[i % 2]).any())

    running = [threading.Thread(target=replay, args=job) for job in jobs]
    for thread in running:
        thread.start()
    for thread in running:
        thread.join()
    assert not wrong


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the clocks of other threads")
def test_workers_obey_threadpoolctl_and_sleep_when_idle():
    tape, x = compiled()

    def seconds_of_workers(replays):
        time.sleep(0.2)
        start = busy_seconds()
        for _ in range(replays):
            tape(x)
        time.sleep(0.05)
        return busy_seconds() - start

    with threadpool_limits(2):
        assert seconds_of_workers(50) > 0
        assert seconds_of_workers(0) == 0
    with threadpool_limits(1):
        assert seconds_of_workers(50) == 0


def run(script, **variables):
    prelude = "from tests.tape.test_threads import *\n"
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    command = [sys.executable, "-W", "error", "-c", prelude + script]
    result = subprocess.run(
        command, env=environment | variables, capture_output=True, text=True, timeout=120
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("blas", ["known", "unknown"])
def test_omp_num_threads(count, blas):
    if count > os.cpu_count():
        pytest.skip("there is only one core")
    hide = "import threadpoolctl; threadpoolctl._ALL_CONTROLLERS.clear()\n" * (blas == "unknown")
    script = hide + "compiled(); print(len(workers()))"
    assert run(script, OMP_NUM_THREADS=str(count)) == [str(count - 1)]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
def test_both_sides_of_a_fork_get_their_workers_back():
    script = """
threads._limit = lambda: lambda: 3
tape, x = compiled()
expected = tape(x)[1]
if child := os.fork():
    os.waitpid(child, 0)
print(tape(x)[1] == expected, len(workers()), flush=True)
"""
    assert run(script) == ["True", "2"] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:", "ignore:This process")
def test_a_fork_waits_for_a_compilation_in_another_thread():
    has_begun = threading.Event()

    def compile_slowly():
        with jit._lock:
            has_begun.set()
            time.sleep(0.2)

    threading.Thread(target=compile_slowly).start()
    has_begun.wait()
    if not (child := os.fork()):
        os._exit(not jit._lock.acquire(timeout=2))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("is_running", [False, True])
def test_a_ctrl_c_while_a_worker_starts_leaves_the_pool_usable(limit, monkeypatch, is_running):
    start = threading.Thread.start

    def interrupted(thread):
        monkeypatch.setattr(threading.Thread, "start", start)
        if is_running:
            start(thread)
        raise KeyboardInterrupt

    threads.pool().stop()
    limit(2)
    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        threads.pool().prepare()
    tape, x = compiled()
    assert_allclose(tape(x)[3], work(x)[3], atol=1e-12)
    assert len(workers()) == is_running
