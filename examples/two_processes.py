"""Fit a linear model to rows that are spread over two processes on this machine.

Run it with no arguments, and it starts both processes. Each makes its own rows, and neither ever
sees the other's.
"""

import socket
import subprocess
import sys

import jax
import numpy as np

import arrayns as xp

TRUTH = np.array([2.0, -3.0, 0.5])


@xp.jit
def step(weights, X, y):
    weights -= 0.4 * xp.grad(lambda w: xp.mean((X @ w - y) ** 2))(weights)


def fit(address, rank):
    jax.distributed.initialize(address, num_processes=2, process_id=rank)
    mesh = xp.DeviceMesh(jax.devices("cpu"))  # with a GPU for each process: jax.devices()

    rng = np.random.default_rng(rank)
    rows = rng.normal(size=(50_000 + 777 * rank, 3))
    X = xp.from_parts(rows, device=mesh)
    y = xp.from_parts(rows @ TRUTH + rng.normal(0, 0.1, len(rows)), device=mesh)

    weights = xp.zeros(3, device=mesh)
    for _ in range(20):
        step(weights, X, y)
    fitted = np.asarray(weights)  # both processes read it, although only one prints
    assert np.allclose(fitted, TRUTH, atol=0.01)
    if rank == 0:
        print(f"{len(X)} rows on {mesh} give {fitted.round(2)}")


if len(sys.argv) > 1:
    fit(sys.argv[1], int(sys.argv[2]))
else:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    workers = [subprocess.Popen([sys.executable, __file__, address, rank]) for rank in "01"]
    sys.exit(any([worker.wait() for worker in workers]))
