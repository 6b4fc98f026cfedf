"""Out-of-sample predictions of one output, and the paper's four metrics on them."""

from dataclasses import dataclass

import numpy as np

from gaspath.core.types import Array
from gaspath.learning.metrics import mae, rmse


@dataclass(frozen=True)
class Validation:
    """Measured points, each with a prediction made without it."""

    x: Array
    measured: Array
    predicted: Array

    @property
    def errors(self) -> Array:
        """Measured less predicted, as in the paper."""
        return self.measured - self.predicted

    def scores(self) -> dict[str, float]:
        """``mape`` is in per cent, over the readings other than zero. Constant readings have no ``r2``."""
        error, variance = rmse(self.measured, self.predicted), float(self.measured.var())
        nonzero = self.measured != 0
        shares = np.abs(self.errors[nonzero] / self.measured[nonzero])
        return {
            "r2": 1 - error**2 / variance if np.ptp(self.measured) > 0 else np.nan,
            "rmse": error,
            "mae": mae(self.measured, self.predicted),
            "mse": error**2,
            "mape": 100 * float(shares.mean()) if nonzero.any() else np.nan,
        }
