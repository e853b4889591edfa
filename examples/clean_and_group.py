"""Clean sales records and average them by shop, in one function that NumPy can run too."""

import numpy as np

import arrayns as xp


def mean_by_shop(xp, shops, amounts):
    amounts[amounts < 0] = 0  # refunds count as nothing; the caller sees this write
    known = ~xp.isnan(amounts)
    names, groups = xp.unique_inverse(shops[known])
    return names, xp.bincount(groups, amounts[known]) / xp.bincount(groups)


compiled = xp.jit(mean_by_shop, fullgraph=True)
rng = np.random.default_rng(0)
for day in range(3):
    shops = rng.choice([101, 205, 307, 412], 100_000)
    amounts = np.where(rng.random(100_000) < 0.02, np.nan, rng.normal(shops / 10, 15))
    names, means = compiled(xp, xp.asarray(shops), xp.asarray(amounts))
    np.testing.assert_allclose(means, mean_by_shop(np, shops, amounts)[1])
    print(
        f"day {day}:", {name: round(mean, 2) for name, mean in zip(names.tolist(), means.tolist())}
    )
