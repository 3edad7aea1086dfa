"""Trains boosted trees on the files `rows` and `labels`: PACKAGE TREES LEAVES BINS."""

import sys
import time

import numpy as np
from common import report

package = sys.argv[1]
trees, leaves, bins = map(int, sys.argv[2:])
labels = np.fromfile("labels", np.uint8)
rows = np.fromfile("rows", np.float32).reshape(len(labels), -1)


def with_lightgbm() -> tuple[float, np.ndarray]:
    import lightgbm

    settings = {
        "objective": "binary",
        "num_leaves": leaves,
        "max_bin": bins,
        "lambda_l2": 1.0,
        "min_sum_hessian_in_leaf": 1.0,
        "min_data_in_leaf": 1,
        "boost_from_average": False,
        "verbose": -1,
    }
    data = lightgbm.Dataset(rows, labels, params=settings).construct()
    start = time.perf_counter()
    model = lightgbm.train(settings, data, trees)
    return time.perf_counter() - start, np.asarray(model.predict(rows, raw_score=True))


def with_sklearn() -> tuple[float, np.ndarray]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(
        max_leaf_nodes=leaves,
        max_bins=bins,
        l2_regularization=1.0,
        min_samples_leaf=1,
        early_stopping=False,
    )

    def fit(count: int) -> float:
        start = time.perf_counter()
        model.set_params(max_iter=count).fit(rows, labels)
        return time.perf_counter() - start

    # Each fit bins the data again, so the time of a fit of one tree is taken off.
    one = fit(1)
    return (fit(trees) - one) * trees / (trees - 1), model.decision_function(rows)


seconds, scores = {"lightgbm": with_lightgbm, "sklearn": with_sklearn}[package]()
report("seconds", seconds)
report("loss", float(np.mean(np.logaddexp(0, scores) - scores * labels)))
