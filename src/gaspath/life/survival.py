"""Lognormal lives, where an asset that has not failed only shows that its life is longer than its age."""

import numpy as np

from gaspath.core.types import Array

LEAST_SPREAD = 0.005


def complete(log_age: Array, failed: Array, mean: Array | float, spread: float) -> tuple[Array, Array]:
    """The expected log life of each asset given its log age, and the variance that remains."""
    from scipy.special import erfcx

    score = (log_age - mean) / spread
    hazard = np.sqrt(2 / np.pi) / erfcx(np.maximum(score, -30) / np.sqrt(2))
    variance = spread**2 * np.maximum(1 + score * hazard - hazard**2, 0)
    return np.where(failed, log_age, mean + spread * hazard), np.where(failed, 0, variance)


def fit_lognormal(log_age: Array, failed: Array, weight: Array) -> tuple[float, float]:
    """The maximum-likelihood mean and spread of log life, by expectation-maximisation."""
    mean, spread = float(np.average(log_age, weights=weight * failed + 1e-12)), 0.3
    for _ in range(100):
        expected, variance = complete(log_age, failed, mean, spread)
        mean = float(np.average(expected, weights=weight))
        previous = spread
        spread = max(
            float(np.average((expected - mean) ** 2 + variance, weights=weight)) ** 0.5, LEAST_SPREAD
        )
        if abs(spread - previous) < 1e-5:
            break
    return mean, spread
