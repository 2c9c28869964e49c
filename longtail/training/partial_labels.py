"""Logistic regression for labels that allow several classes, which scikit-learn does not have."""

import numpy as np
from scipy import optimize, sparse, special

_MAX_ITERATIONS = 200


def fit_softmax(
    matrix: sparse.csr_matrix,
    targets: np.ndarray,
    weights: np.ndarray,
    sources: np.ndarray,
    c: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Weight (features, classes) and bias, with scikit-learn's L2 penalty and its meaning of `c`.

    `targets` are as in `Examples`. Each source has a bias of its own, and their mean is returned.
    """
    features, classes, partial = matrix.shape[1], targets.shape[1], targets.sum(axis=1) > 1.5
    members = sparse.csr_matrix((np.ones(len(sources)), (sources, np.arange(len(sources)))))
    total = weights.sum()

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weight, biases = np.split(flat.reshape(-1, classes), [features])
        logits = matrix @ weight.astype(matrix.dtype) + biases[sources]
        logs = special.log_softmax(logits, axis=1)
        allowed = np.exp(logs[partial]) * targets[partial]
        summed = allowed.sum(axis=1, keepdims=True).clip(1e-300)
        losses, wanted = -(targets * logs).sum(axis=1), targets.astype(float)
        losses[partial], wanted[partial] = -np.log(summed[:, 0]), allowed / summed
        errors = (np.exp(logs) - wanted) * weights[:, None]
        # A source that never tells two classes apart would let their biases drift without end.
        spread = biases - biases.mean(axis=0)
        penalty = ((weight**2).sum() + (spread**2).sum()) / (2 * c)
        of_weight = matrix.T @ errors.astype(matrix.dtype) + weight / c
        gradient = np.vstack([of_weight, members @ errors + spread / c])
        return (weights @ losses + penalty) / total, gradient.ravel() / total

    start = np.zeros((features + members.shape[0]) * classes)
    options = {"maxiter": _MAX_ITERATIONS, "gtol": 1e-4}
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    weight, biases = np.split(best.reshape(-1, classes), [features])
    return weight, biases.mean(axis=0)
