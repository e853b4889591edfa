"""Unchanged calls of SciPy and scikit-learn. `X` has 20 columns, `y` is real and `c` a class."""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .harness import Case, size_label

# These were chosen before any tuning for them.
TUNED = """
stats.zscore(X)
stats.skew(X)
stats.kurtosis(X)
stats.gmean(abs(X) + 1)
stats.variation(X + 5)
stats.sem(X)
stats.moment(X, order=3)
stats.entropy(abs(X))
stats.circmean(X, axis=0)
stats.pearsonr(X[:, 0], y).statistic
stats.ttest_ind(X[:, :10], X[:, 10:]).statistic
stats.rankdata(y)
stats.trim_mean(X, 0.1)
special.softmax(X, axis=1)
special.logsumexp(X, axis=1)
integrate.trapezoid(X, axis=0)
integrate.cumulative_trapezoid(y)
fft.rfft(X, axis=0)
vq.whiten(X)
Rotation.from_quat(X[:, :4]).apply(X[:, 4:7])
preprocessing.StandardScaler().fit_transform(X)
preprocessing.MinMaxScaler().fit_transform(X)
preprocessing.normalize(X)
preprocessing.LabelEncoder().fit_transform(c)
decomposition.PCA(3, svd_solver="covariance_eigh").fit_transform(X)
linear_model.Ridge(solver="svd").fit(X, y).predict(X)
naive_bayes.GaussianNB().fit(X, c).predict_proba(X)
metrics.r2_score(y, X[:, 0])
metrics.mean_absolute_error(X[:, :10], X[:, 10:])
metrics.accuracy_score(c, c * c % 5)
metrics.pairwise.rbf_kernel(X, X[:30])
metrics.pairwise.cosine_similarity(X, X[:30])
""".strip().splitlines()

# These were chosen afterwards, and nothing was tuned for them.
UNTUNED = """
stats.gzscore(abs(X) + 1)
stats.ttest_1samp(X, 0.0).statistic
stats.pmean(abs(X) + 1, 3)
stats.iqr(X, axis=0)
integrate.cumulative_simpson(X, axis=0)
fft.ifft(y)
preprocessing.Binarizer().fit_transform(X)
metrics.mean_squared_log_error(abs(X[:, :10]), abs(X[:, 10:]))
metrics.pairwise.euclidean_distances(X, X[:30])
metrics.recall_score(c, c * c % 5, average="macro")
""".strip().splitlines()


@functools.cache
def scope() -> dict[str, Any]:
    """Import both libraries with their Array API support on, and return the names the calls use."""
    os.environ["SCIPY_ARRAY_API"] = "1"
    names: dict[str, Any] = {}
    exec(
        "from scipy import fft, integrate, special, stats\n"
        "from scipy.cluster import vq\n"
        "from scipy.spatial.transform import Rotation\n"
        "from sklearn import decomposition, linear_model, metrics\n"
        "from sklearn import naive_bayes, preprocessing, set_config\n"
        "set_config(array_api_dispatch=True)",
        names,
    )
    return names


def _data(rows: int, rng: np.random.Generator) -> list[np.ndarray]:
    X = rng.normal(size=(rows, 20))
    return [X, X[:, 0] + rng.normal(size=rows), rng.integers(0, 5, rows)]


def cases(calls: Sequence[str], sizes: Sequence[int]) -> Iterator[Case]:
    for rows in sizes:
        for call in calls:
            function = eval(f"lambda xp, X, y, c: {call}", scope())
            name = call.split("(")[0].split(".")[-1]
            yield Case(f"{name} {size_label(rows)}", function, functools.partial(_data, rows))
