"""How jobs start and end."""

import signal
import subprocess
import sys

import numpy as np
import pytest

from dezero import DataLoader, optimizers
from dezero.distributed import parallelize, rank, shard, size
from dezero.layers import Linear
from tests.distributed import cases
from tests.distributed.launching import PATIENCE, ROOT, environment, launch, needs_mpi, started
from tests.examples.running import number_after, run_example

# A job that would never end by itself.
ENDLESS = """
import signal, sys
from tests.distributed.cases import *
signal.signal(signal.SIGINT, signal.default_int_handler)
{before}
model, optimizer = Linear(2), optimizers.Adam()
train = parallelize(model, optimizer, DataLoader(data(400), 4))
def loss(y, t):
    if optimizer.t == 3:
        {during}
    return F.softmax_cross_entropy(y, t)
Trainer(model, optimizer, loss).fit(train, 10**9, checkpoint="run.ckpt")
"""


def python(script, **variables):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=environment(**variables), capture_output=True, text=True)


def test_one_process_changes_nothing():
    model, optimizer, loader = Linear(2), optimizers.SGD(), DataLoader(cases.data(4), 2)
    np.random.seed(1)
    assert parallelize(model, optimizer, loader) is loader is shard(loader)
    assert (rank(), size(), optimizer.hooks) == (0, 1, [])
    assert np.random.rand() == np.random.RandomState(1).rand()


def test_one_process_checks_its_arguments_as_many_would():
    with pytest.raises(TypeError, match="not an optimizer"):
        parallelize(optimizers.SGD(), Linear(2))
    with pytest.raises(TypeError, match="Give a DataLoader"):
        parallelize(Linear(2), optimizers.SGD(), [(1, 2)])


def test_mpi4py_is_needed_under_a_launcher_and_only_there():
    script = "import sys; sys.modules['mpi4py'] = None; import dezero.distributed as d; d.rank()"
    assert python(script).returncode == 0
    assert "pip install" in python(script, OMPI_COMM_WORLD_SIZE="2").stderr


@needs_mpi
def test_the_launcher_of_another_mpi_is_refused():
    result = python("import dezero.distributed as d; d.rank()", MV2_COMM_WORLD_SIZE="2")
    assert "started 2 processes, but MPI sees only one" in result.stderr


@needs_mpi
@pytest.mark.parametrize(
    ("before", "during", "messages"),
    [
        ("", "if rank(): raise KeyError('no such key')", ["Rank 1 of 2 ends", "no such key"]),
        ("", "if rank(): sys.exit('given up')", ["Rank 1 has exited", "given up"]),
        ("if os.environ['PMI_RANK'] == '1': raise KeyError('too soon')", "pass", ["too soon"]),
    ],
)
def test_a_failing_rank_ends_the_job_with_its_message(tmp_path, before, during, messages):
    result = launch("-c", ENDLESS.format(before=before, during=during), cwd=tmp_path)
    assert result.returncode != 0
    for message in messages:
        assert message in result.stderr


@needs_mpi
def test_ctrl_c_at_the_launcher_saves_and_ends_the_job(tmp_path):
    script = ENDLESS.format(before="", during="print('training', flush=True)")
    with started("-c", script, cwd=tmp_path) as job:
        assert job.stdout.readline() == "training\n"
        job.send_signal(signal.SIGINT)
        _, err = job.communicate(timeout=PATIENCE)
    assert "KeyboardInterrupt" in err
    model = cases.Linear(2)
    optimizer = optimizers.Adam().setup(model)
    cases.load_checkpoint(tmp_path / "run.ckpt", model, optimizer)
    assert optimizer.t > 3


@needs_mpi
def test_the_example_learns_the_same_on_one_process_and_on_two(tmp_path):
    alone = run_example("data_parallel", "--epochs", 3, cwd=tmp_path)
    two = launch(ROOT / "examples" / "data_parallel.py", "--epochs", 3, cwd=tmp_path)
    assert two.returncode == 0, two.stderr
    assert (number_after("Processes", alone), number_after("Processes", two.stdout)) == (1, 2)
    assert two.stdout.count("Test accuracy") == 1
    assert number_after("Test accuracy", two.stdout) > 60  # a guess gets 33
    losses = [number_after("Test loss", output) for output in (alone, two.stdout)]
    assert losses[0] == pytest.approx(losses[1], abs=2e-4)
