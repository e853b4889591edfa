import numpy as np
import pytest

import arrayns as xp
from helpers import A, close, same

rng = np.random.default_rng(0)


def test_products_with_few_columns():
    a, b = rng.integers(-9, 9, (2, 3000, 4)).astype("f8")
    same(A(a).T @ A(b[:, :3]), a.T @ b[:, :3])
    same(A(a).T @ A(b)[:, :1], a.T @ b[:, :1])
    same(A(a) @ A(b[:1]).T, a @ b[:1].T)
    same(A(a[:, :0]) @ A(b[:0, :1]), np.zeros((3000, 1)))


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200, 1 + 2j])
def test_a_tall_matrix_has_numpys_factors_with_their_signs(unit):
    data = (rng.normal(size=(20_011, 6)) + rng.normal(size=(20_011, 1)) * unit / abs(unit)) * unit
    x = A(data, device="cpu")
    found = [*xp.linalg.qr(x), *xp.linalg.svd(x, full_matrices=False), xp.linalg.svdvals(x)]
    u, s, vh = np.linalg.svd(data, full_matrices=False)
    for ours, theirs in zip(found, [*np.linalg.qr(data), u, s, vh, s], strict=True):
        close(ours, theirs, atol=1e-11 * abs(theirs).max())


def test_a_tall_matrix_may_lack_rank_but_must_be_finite():
    data = np.zeros((20_011, 3))
    data[-5:, :2] = 1
    u, s, vh = map(np.asarray, xp.linalg.svd(A(data), full_matrices=False))
    close(u.T @ u, np.eye(3), atol=1e-12)
    close(u * s @ vh, data, atol=1e-12)
    for place in np.ndindex(2, 3):
        for bad in (np.nan, np.inf):
            x = A(data)
            x[9000 * place[0], place[1]] = bad
            with pytest.raises(np.linalg.LinAlgError):
                xp.linalg.svdvals(x)
