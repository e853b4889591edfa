"""`estimators.py fit FILE` pickles each estimator with Array API support; `check` loads them."""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import sklearn
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import all_estimators, get_tags

import arrayns as xp

warnings.simplefilter("ignore")
sklearn.set_config(array_api_dispatch=True)
rng = np.random.default_rng(0)
X = rng.random((60, 4))
y = (X[:, 0] + 0.3 * rng.random(60) > 0.65) * 1
SETTINGS = {
    "CalibratedClassifierCV": {"estimator": LogisticRegression(), "method": "temperature", "cv": 2},
    "GaussianMixture": {"init_params": "random", "reg_covar": 0.5, "n_components": 2},
    "GridSearchCV": {"estimator": Ridge(solver="svd"), "param_grid": {"alpha": [1, 2]}, "cv": 2},
    "RandomizedSearchCV": {
        "estimator": Ridge(solver="svd"),
        "param_distributions": {"alpha": [1, 2]},
        "cv": 2,
    },
    "LogisticRegressionCV": {"Cs": 2, "cv": 2},
    "Nystroem": {"n_components": 5},
    "PCA": {"svd_solver": "full"},
    "Ridge": {"solver": "svd"},
    "RidgeClassifier": {"solver": "svd"},
}


def supported():
    for name, cls in all_estimators():
        try:
            estimator = cls(**SETTINGS.get(name, {}))
            tags = get_tags(estimator)
        except (TypeError, AttributeError):  # it only wraps other estimators
            continue
        if tags.array_api_support:
            seeded = {"random_state": 0} if "random_state" in estimator.get_params() else {}
            yield estimator.set_params(**seeded)


def inputs(estimator, namespace):
    name = type(estimator).__name__
    data = y if name.startswith("Label") else X @ X.T if name == "KernelCenterer" else X
    target = y if is_classifier(estimator) else X[:, 1]
    return [namespace.asarray(x) for x in (data, target)[: 1 if data is y else 2]]


def results(estimator, namespace):
    data = inputs(estimator, namespace)[0]
    methods = ("transform", "predict", "predict_proba", "score_samples")
    return [np.asarray(getattr(estimator, m)(data)) for m in methods if hasattr(estimator, m)]


path = Path(sys.argv[2])
if sys.argv[1] == "fit":
    pairs = [[sklearn.clone(e).fit(*inputs(e, n)) for n in (xp, np)] for e in supported()]
    path.write_bytes(pickle.dumps(pairs))
else:
    for ours, theirs in pickle.loads(path.read_bytes()):
        for found, expected in zip(results(ours, xp), results(theirs, np), strict=True):
            np.testing.assert_allclose(found, expected, 1e-6, 1e-9, err_msg=repr(ours))
        print(type(ours).__name__)
