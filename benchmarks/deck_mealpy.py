"""NGO-LSSVM from mealpy and scikit-learn. ``deck_peers.py`` runs it in mealpy's own environment."""

import json
import sys
import time

import numpy as np
from mealpy import NGO, FloatVar
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import KFold, cross_val_predict


def machine(position):
    """Kernel ridge regression of a centred output is the LS-SVM, but for how the bias is found."""
    penalty, width = position
    return KernelRidge(alpha=1 / penalty, kernel="rbf", gamma=0.5 / width)


def main():
    x, y, at = map(np.array, json.load(sys.stdin))
    start = time.perf_counter()
    scaled, centred = (x - x.mean(axis=0)) / x.std(axis=0), y - y.mean()
    folds = KFold(5, shuffle=True, random_state=0)

    def cost(position):
        return np.sqrt(
            np.mean((cross_val_predict(machine(position), scaled, centred, cv=folds) - centred) ** 2)
        )

    problem = {"obj_func": cost, "bounds": FloatVar((0.1, 0.1), (200, 800)), "minmax": "min", "log_to": None}
    best = NGO.OriginalNGO(epoch=30, pop_size=10).solve(problem, seed=0)
    predicted = machine(best.solution).fit(scaled, centred).predict((at - x.mean(axis=0)) / x.std(axis=0))
    json.dump([time.perf_counter() - start, (predicted + y.mean()).tolist()], sys.stdout)


if __name__ == "__main__":
    main()
