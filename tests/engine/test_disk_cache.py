import os

import pytest

from arrayns._engine import disk_cache
from helpers import run_python

SCRIPT = "import arrayns as xp; print(float(xp.sum(xp.arange(5.0) * 2)), xp.stats().disk_hits)"


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_second_process_loads_the_program_and_damage_costs_only_a_compile(tmp_path):
    cache = tmp_path / "cache"

    def again(**environment):
        return run_python(SCRIPT, ARRAYNS_CACHE_DIR=str(cache), **environment)

    assert (again(), again()) == ("20.0 0", "20.0 1")
    assert not any(path.stat().st_mode & 0o077 for path in [cache, *cache.rglob("*")])
    (entry,) = entries(cache)
    whole = entry.read_bytes()
    for damaged in (whole[:100], whole[:200] + bytes(50) + whole[250:]):
        entry.write_bytes(damaged)
        assert again() == "20.0 0"
    assert again(XLA_FLAGS="--xla_cpu_max_isa=AVX2") == "20.0 0"
    cache.chmod(0o777)  # anyone could now plant code there
    assert again() == "20.0 0"


def test_a_stored_factorisation_runs_in_a_process_that_compiled_nothing(tmp_path):
    script = """
        import arrayns as xp
        print(complex(xp.linalg.eigvals(xp.eye(3)).sum()), float(xp.linalg.inv(xp.eye(9)).sum()))
        print(xp.stats().disk_hits == xp.stats().compiles)
    """
    for stored in ("False", "True"):
        assert run_python(script, ARRAYNS_CACHE_DIR=str(tmp_path)) == f"(3+0j) 9.0\n{stored}"


@pytest.mark.parametrize("setting", ["", os.devnull + "/impossible"])
def test_an_unusable_folder_is_ignored(setting):
    assert run_python(SCRIPT, ARRAYNS_CACHE_DIR=setting) == "20.0 0"


def test_each_folder_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache.serialize_executable, "serialize", lambda payload: [payload])
    for i in range(30):
        disk_cache.store(tmp_path / "00" / str(i), os.urandom(200_000))
    assert sum(path.stat().st_size for path in entries(tmp_path)) <= disk_cache.FOLDER_BYTES
    assert (tmp_path / "00" / "29").exists()


def test_a_users_kernel_is_neither_stored_nor_replaced_by_a_stored_program(tmp_path):
    script = """
        import arrayns as xp
        def result():
            return float(xp.tanh(xp.asarray(0.0, device="cpu")))
        with xp.dispatch.register("tanh", xp.dispatch.DispatchKey.DenseCPU, lambda x: x + 7):
            print(result())
        print(result())
    """
    for _ in range(2):
        assert run_python(script, ARRAYNS_CACHE_DIR=str(tmp_path)).split() == ["7.0", "0.0"]
