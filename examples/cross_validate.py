"""Cross-validate an unchanged scikit-learn pipeline on arrayns arrays."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # before SciPy is imported

import numpy as np
import sklearn
from sklearn.datasets import make_regression
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import arrayns as xp

X, y = make_regression(5000, 20, effective_rank=8, noise=0.5, random_state=0)
model = make_pipeline(StandardScaler(), PCA(15, svd_solver="full"), Ridge(solver="svd"))

with sklearn.config_context(array_api_dispatch=True):
    scores = cross_val_score(model, xp.asarray(X), xp.asarray(y))

np.testing.assert_allclose(scores, cross_val_score(model, X, y))
print("R² for each fold:", np.round(scores, 3))
