"""Real use with other libraries."""

import io
from pathlib import Path

import einops.array_api as einops
import joblib
import numpy as np
import opt_einsum
import pandas as pd
import pytest
import xarray
from matplotlib.figure import Figure

import arrayns as xp
from helpers import A, close, run_python, same

DATA = np.arange(24.0).reshape(2, 3, 4)


def test_scikit_learn_and_scipy_write_through_views():
    script = """
        import sklearn, arrayns as xp
        from scipy.integrate import tanhsinh
        from sklearn.preprocessing import MinMaxScaler
        sklearn.set_config(array_api_dispatch=True)
        scaled = MinMaxScaler().fit_transform(xp.asarray([[1.], [3.], [5.]]))
        assert scaled.tolist() == [[0], [.5], [1]]
        assert abs(tanhsinh(xp.exp, xp.asarray(0.), xp.asarray(1.)).integral - (xp.e - 1)) < 1e-12
    """
    run_python(script, SCIPY_ARRAY_API="1")


def test_every_estimator_gives_numpys_result_in_a_new_process(tmp_path):
    for job in ("fit", "check"):
        arguments = [str(Path(__file__).with_name("estimators.py")), job, str(tmp_path / "models")]
        script = f"import runpy, sys; sys.argv = {arguments}; runpy.run_path(sys.argv[0])"
        checked = run_python(script, SCIPY_ARRAY_API="1").split()
    assert {"GaussianMixture", "PoissonRegressor", "PCA", "Ridge"} <= set(checked)


def test_xarray_keeps_our_arrays():
    def analyse(data):
        cube = xarray.DataArray(data, dims=("t", "y", "x"))
        return (
            (cube - cube.mean("t")).where(cube > 3, 0).isel(x=slice(1, 3)).transpose().sum("y").data
        )

    same(analyse(A(DATA)), analyse(DATA))


def test_einops_and_opt_einsum():
    same(
        einops.reduce(einops.rearrange(A(DATA), "a b c -> b (a c)"), "b d -> d", "max"),
        DATA.max(1).ravel(),
    )
    result = opt_einsum.contract("abc,abd,ed->ce", A(DATA), A(DATA), A(DATA[0]))
    same(result, np.einsum("abc,abd,ed->ce", DATA, DATA, DATA[0]))


def test_matplotlib():
    figure, x = Figure(), xp.linspace(0, 1, 5)
    axes = figure.subplots()
    (line,) = axes.plot(x, x**2)
    axes.imshow(A(DATA[0])), axes.scatter(x, x, c=x)
    assert axes.hist(x, 2)[0].tolist() == [2, 3]
    figure.savefig(io.BytesIO())
    close(x**2, line.get_xydata()[:, 1])


def test_pandas():
    frame = pd.DataFrame({"key": A([1, 1, 2]), "value": A([1.0, 2, 4])})
    same(A(frame.groupby("key")["value"].sum()), [3.0, 4])
    assert frame["key"].dtype == np.int64


def test_joblib_stores_and_hashes(tmp_path):
    joblib.dump(A(DATA).T, tmp_path / "x")
    same(joblib.load(tmp_path / "x", mmap_mode="r"), DATA.T)
    assert joblib.hash(A(DATA) + 0) == joblib.hash(A(DATA)) != joblib.hash(A(DATA) + 1)


def test_pytorch_through_dlpack():
    torch = pytest.importorskip("torch")
    x = A(DATA) + 0
    theirs = torch.from_dlpack(x)
    assert theirs.data_ptr() == xp.const_data_ptr(x)
    snapshot = xp.from_dlpack(theirs.permute(2, 1, 0))
    theirs += 1
    same(snapshot, DATA.T)
    same(x, DATA + 1)
    assert torch.from_dlpack(x[:, ::-1]).tolist() == (DATA + 1)[:, ::-1].tolist()
    assert A(torch.ones(2, dtype=torch.bfloat16)).dtype == xp.bfloat16
    with pytest.raises(BufferError, match="resolve_neg"):
        A(torch.tensor([1j]).conj().imag)


def test_work_queued_by_pytorch_is_seen_and_ours_is_seen_by_it(device):
    torch = pytest.importorskip("torch")
    theirs = torch.zeros(5_000_000, device="cuda" if device.platform == "gpu" else "cpu")
    for turn in range(1, 6):
        for _ in range(20):
            theirs += 1
        ours = xp.from_dlpack(theirs)
        theirs += 1000
        doubled = torch.from_dlpack(xp.sort(ours * 2))
        theirs -= 1000
        assert ours.device == device and doubled.min() == doubled.max() == 40 * turn
