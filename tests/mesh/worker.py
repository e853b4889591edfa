"""One of two processes that share a mesh: `worker.py JOB ADDRESS RANK`."""

import gc
import os
import pickle
import sys

import jax
import numpy as np

import arrayns as xp

rng = np.random.default_rng(0)
X_ALL, KEYS_ALL = rng.normal(size=(30_001, 3)), rng.integers(0, 9, 30_001)
FIRST_ROWS = 11_111


@xp.jit
def descend(weights, X, y):
    weights -= 0.3 * xp.grad(lambda w: xp.mean((X @ w - y) ** 2))(weights)
    if xp.any(weights > 1):
        weights *= 0.99


def analyse(X, keys, meddle=lambda *arrays: None):
    """Return the results as ndarrays. `meddle` is shown intermediates that are about to die."""
    centred = xp.exp(X) - xp.mean(X, axis=0)
    meddle(centred)
    spread = xp.std(centred, axis=0)
    del centred
    found = [np.asarray(spread), np.asarray(X.T @ X)]

    column, mask = X[:, 0].copy(), X[:, 0] > 1
    chosen = column[mask]
    meddle(chosen, mask)
    del chosen, mask
    column[X[:, 0] > 1] = column[X[:, 0] > 1] * 2
    found += [np.asarray(xp.mean(column[column > 0])), np.asarray(X[keys == 3])]

    values, _, inverse, counts = every = xp.unique_all(keys)
    meddle(every)
    del every, _
    found += map(np.asarray, (values, counts, inverse))

    y, plain, compiled = X @ [1.0, 2, 3], *(xp.zeros(3, device=X.device) for _ in range(2))
    for _ in range(60):
        error = X @ plain - y
        meddle(error)
        plain = plain - 0.3 * (error @ X) / len(X)
    for _ in range(8):
        descend(compiled, X, y)
        meddle()
    return [*found, np.asarray(plain), np.asarray(compiled)]


def meddle(*arrays):
    """Keep arrays alive in a cycle, and do local work that is long, large and masked."""
    cycle = [arrays]
    cycle.append(cycle)
    local = xp.block_until_ready(xp.ones(1_000_000))
    for _ in range(10):
        local[local > 0]
    small = xp.ones(3)
    for _ in range(150):
        small = small * 1.0 + 1


def compare(X, keys, rank):
    launches = []
    launch = xp._engine.executable.Executable.launch

    def logged(self, *args):
        launches.extend([str(self.program)] * self.device.spans_processes)
        launch(self, *args)

    xp._engine.executable.Executable.launch = logged
    if rank:
        gc.disable()
    found = analyse(X, keys, meddle) if rank else analyse(X, keys)
    with np.testing.assert_raises_regex(ValueError, "from_parts: the parts differ"):
        xp.from_parts(np.ones((2, 3 + rank)), device=X.device)
    assert xp.from_parts(np.arange(3 * rank), device=X.device).tolist() == [0, 1, 2]
    with open(f"{rank}.pickle", "wb") as file:
        pickle.dump((found, launches, X.device, X), file)


def die(X, keys, rank):
    float(xp.sum(X))
    if rank:
        os._exit(9)
    while True:
        float(xp.sum(X))


if __name__ == "__main__":
    job, address, rank = globals()[sys.argv[1]], sys.argv[2], int(sys.argv[3])
    jax.config.update("jax_num_cpu_devices", 2)
    jax.distributed.initialize(
        address, 2, rank, heartbeat_timeout_seconds=10, shutdown_timeout_seconds=20
    )
    mesh = xp.DeviceMesh(jax.devices("cpu"))
    parts = (np.split(whole, [FIRST_ROWS])[rank] for whole in (X_ALL, KEYS_ALL))
    job(*(xp.from_parts(part, device=mesh) for part in parts), rank)
