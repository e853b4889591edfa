"""A mesh of two real processes on this machine."""

import pickle
import socket
import subprocess
import sys

import numpy as np

from helpers import A, same
from mesh import worker


def run_both(job, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    logs = [folder / f"{rank}.log" for rank in range(2)]
    workers = []
    try:
        for rank, log in enumerate(logs):
            with log.open("w") as file:
                command = [sys.executable, worker.__file__, job, address, str(rank)]
                workers.append(subprocess.Popen(command, cwd=folder, stderr=file))
        return [process.wait(240) for process in workers], [log.read_text() for log in logs]
    finally:
        for process in workers:
            process.kill()
            process.wait()


def test_both_launch_the_same_programs_and_get_one_processes_results(tmp_path):
    statuses, logs = run_both("compare", tmp_path)
    assert statuses == [0, 0], logs
    first, second = (pickle.loads((tmp_path / f"{rank}.pickle").read_bytes()) for rank in "01")
    assert first[1] and first[1] == second[1] and first[2] == second[2]
    expected = worker.analyse(A(worker.X_ALL), A(worker.KEYS_ALL))
    for found, *_, loaded in (first, second):
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-10, strict=True)
        same(loaded, worker.X_ALL)


def test_when_one_dies_the_other_fails(tmp_path):
    statuses, logs = run_both("die", tmp_path)
    assert statuses[0] != 0 and statuses[1] == 9 and "Error" in logs[0], logs
