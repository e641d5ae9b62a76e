"""The speed-up of two processes over one, each with one BLAS thread, on the same batches.

Run it as `python -m benchmarks.parallel`, on a quiet machine with at least two cores, after
`pip install mpi4py mpich`. The processes halve the work on a batch, but not the optimizer's, and
they add an all-reduce. So the speed-up depends on the batch size, and several are shown.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import dezero.functions as F
from dezero import DataLoader, Trainer, distributed
from dezero.datasets import ArrayDataset
from dezero.models import MLP
from dezero.optimizers import MomentumSGD

SIZES = (784, 1024, 1024, 10)
BATCH_SIZES = (2048, 512, 64)
BATCHES = 8  # in an epoch

# Shared memory and the loopback interface only.
LOCAL_FLAGS = ["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
LOCAL_VARIABLES = {"UCX_TLS": "self,sm", "UCX_NET_DEVICES": "lo", "FI_PROVIDER": "shm"}
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def measure(batch_size: int, epochs: int) -> tuple[float, float]:
    """The median seconds for a step of `fit`, after an epoch of warming up, and the last loss."""
    np.random.seed(0)
    x = np.random.randn(BATCHES * batch_size, SIZES[0]).astype(np.float32)
    train = DataLoader(ArrayDataset(x, x[:, : SIZES[-1]].argmax(1)), batch_size)
    model, optimizer = MLP(SIZES[1:], activation=F.relu), MomentumSGD(0.001)
    train = distributed.parallelize(model, optimizer, train)
    trainer = Trainer(model, optimizer, F.softmax_cross_entropy)
    seconds = []
    for _ in range(1 + epochs):
        start = time.perf_counter()
        history = trainer.fit(train, progress=False)
        seconds.append((time.perf_counter() - start) / BATCHES)
    return statistics.median(seconds[1:]), history["loss"][-1]


def launch(processes: int, epochs: int) -> list[tuple[float, float]]:
    """What `measure` gives for each batch size, in a new job."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    mpiexec = shutil.which("mpiexec.hydra", path=path)
    if mpiexec is None:
        sys.exit("This needs MPICH's mpiexec. Run `pip install mpi4py mpich`.")
    worker = [sys.executable, "-m", "benchmarks.parallel", "--worker", "--epochs", str(epochs)]
    job = subprocess.run(
        [mpiexec, *LOCAL_FLAGS, "-n", str(processes), *worker],
        cwd=Path(__file__).parents[1],
        env={**os.environ, **LOCAL_VARIABLES, **ONE_THREAD, "PATH": path},
        stdout=subprocess.PIPE,
        text=True,
    )
    if job.returncode:
        sys.exit(f"The job of {processes} processes failed. {job.stdout}")
    return [(seconds, loss) for seconds, loss in json.loads(job.stdout)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=5, help="that are timed (default: 5)")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    if args.worker:
        print(json.dumps([measure(batch_size, args.epochs) for batch_size in BATCH_SIZES]))
        return

    alone, together = launch(1, args.epochs), launch(2, args.epochs)
    print(f"A {'-'.join(map(str, SIZES))} perceptron in float32, with momentum.\n")
    print("| Batch | One process, ms per step | Two processes, ms per step | Speed-up |")
    print("|---:|---:|---:|---:|")
    for batch_size, (one, loss), (two, other_loss) in zip(BATCH_SIZES, alone, together):
        if not np.isclose(loss, other_loss, rtol=1e-3):
            sys.exit(f"The jobs did different work: their losses are {loss} and {other_loss}.")
        print(f"| {batch_size} | {1e3 * one:.1f} | {1e3 * two:.1f} | {one / two:.2f} |")


if __name__ == "__main__":
    main()
