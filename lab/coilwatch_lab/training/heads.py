"""The GAF paper's five classifiers, each tuned by a grid search over grouped folds."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import Tensor, nn

from coilwatch.features.model_features import Floats
from coilwatch.models.decision import softmax
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.training.export import OPSET, to_graph
from coilwatch_lab.training.table import Mask, at_most

_SEARCH_WINDOWS = 400
"""Fitted on in each fold of the search, whose cost would otherwise grow with their square."""
_KEPT_WINDOWS = 4_000
"""For the heads that hold on to their training windows, or grow with them."""
_COMPACT_WINDOWS = 40_000
"""For the other heads, which gain nothing from more."""
_SVM_SHARPNESS = 3.0


def build(head: str, seed: int) -> tuple[Pipeline, dict[str, list[Any]]]:
    """Return an unfitted head and its grid."""
    choices: dict[str, tuple[BaseEstimator, dict[str, list[Any]]]] = {
        "logistic": (LogisticRegression(max_iter=200), {"C": [1, 0.1, 10]}),
        "svm": (OneVsRestClassifier(SVC(gamma="auto")), {"estimator__C": [10, 1]}),
        "mlp": (
            MLPClassifier(learning_rate_init=0.005, max_iter=60, tol=3e-3, random_state=seed),
            {"alpha": [0.1, 0.001]},
        ),
        "knn": (KNeighborsClassifier(), {"n_neighbors": [5, 1, 11]}),
        "forest": (RandomForestClassifier(40, random_state=seed), {"max_depth": [12, 6]}),
    }
    estimator, grid = choices[head]
    pipeline = Pipeline([("scale", StandardScaler()), ("head", estimator)])
    return pipeline, {f"head__{name}": values for name, values in grid.items()}


def search(
    head: str, features: Floats, truth: Integers, splits: Sequence[tuple[Mask, Mask]], seed: int
) -> tuple[Pipeline, dict[str, str], float]:
    """Return the head at its best point of the grid, unfitted, that point, and its accuracy."""
    pipeline, grid = build(head, seed)
    folds = [
        (_thin(fit, truth, _SEARCH_WINDOWS), _thin(test, truth, _SEARCH_WINDOWS))
        for fit, test in splits
    ]
    if head == "knn":
        fewest = min(len(fit) for fit, _ in folds)
        grid = {name: [k for k in values if k <= fewest] for name, values in grid.items()}
    with warnings.catch_warnings():
        _expect_warnings()
        found = GridSearchCV(pipeline, grid, cv=folds, refit=False, error_score="raise")
        found.fit(features, truth)
    point = {name.split("__")[-1]: str(value) for name, value in found.best_params_.items()}
    return pipeline.set_params(**found.best_params_), point, float(found.best_score_)


def fit(pipeline: Pipeline, features: Floats, truth: Integers, rows: Mask) -> Pipeline:
    compact = isinstance(pipeline["head"], LogisticRegression | MLPClassifier)
    kept = at_most(rows, _COMPACT_WINDOWS) if compact else _thin(rows, truth, _KEPT_WINDOWS)
    with warnings.catch_warnings():
        _expect_warnings()
        return pipeline.fit(features[kept], truth[kept])


def probabilities(pipeline: Pipeline, features: Floats) -> Floats:
    if not isinstance(pipeline["head"], OneVsRestClassifier):
        return np.asarray(pipeline.predict_proba(features), np.float32)
    margins = pipeline.decision_function(features)
    margins = np.stack([-margins, margins], axis=1) if margins.ndim == 1 else margins
    return softmax(_SVM_SHARPNESS * margins).astype(np.float32)


def export(pipeline: Pipeline) -> bytes:
    """Return a graph from `features` to the same figures as `probabilities`."""
    head = pipeline["head"]
    if isinstance(head, OneVsRestClassifier):
        feed = {"features": torch.zeros(1, pipeline.n_features_in_)}
        return to_graph(_Kernels(pipeline), feed, ["probabilities"])
    options = {"zipmap": False} | ({"optim": "cdist"} if hasattr(head, "n_neighbors") else {})
    model = to_onnx(
        pipeline,
        initial_types=[("features", FloatTensorType([None, pipeline.n_features_in_]))],
        name="head",
        options={id(head): options},
        target_opset=OPSET,
    )
    del model.graph.output[0]
    graph: bytes = model.SerializeToString()
    return graph


class _Kernels(nn.Module):
    """The one-against-rest machines as two matrix products over their shared support vectors."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        scale, machines = pipeline["scale"], pipeline["head"].estimators_
        rows = np.concatenate([machine.support_ for machine in machines])
        shared, first = np.unique(rows, return_index=True)
        vectors = np.concatenate([machine.support_vectors_ for machine in machines])[first]
        duals = np.zeros((len(shared), len(machines)))
        for column, machine in enumerate(machines):
            duals[np.searchsorted(shared, machine.support_), column] = machine.dual_coef_[0]
        offsets = np.array([machine.intercept_[0] for machine in machines])
        if len(machines) == 1:
            duals, offsets = np.hstack([-duals, duals]), np.hstack([-offsets, offsets])
        self.gamma = 1 / pipeline.n_features_in_
        self.mean, self.scale, self.vectors, self.duals, self.offsets = (
            torch.tensor(values, dtype=torch.float32)
            for values in (scale.mean_, scale.scale_, vectors, duals, offsets)
        )

    def forward(self, features: Tensor) -> Tensor:
        x, vectors = (features - self.mean) / self.scale, self.vectors
        squares = (x * x).sum(1, keepdim=True) - 2 * x @ vectors.T + (vectors * vectors).sum(1)
        margins = torch.exp(-self.gamma * squares) @ self.duals + self.offsets
        return (_SVM_SHARPNESS * margins).softmax(dim=1)


def _thin(rows: Mask, truth: Integers, most: int) -> Integers:
    """Return about `most` of the rows, the same number of each class that has enough."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(rows))
    labels = np.unique(truth[shuffled])
    each = max(most // len(labels), 20)
    return np.concatenate([shuffled[truth[shuffled] == label][:each] for label in labels])


def _expect_warnings() -> None:
    """The iterations are capped on purpose, and scarce data does have about a class a window."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "The number of unique classes")
