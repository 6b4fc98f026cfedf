"""Checks on a fitted model: are the physics residuals plain noise, and how much do its parameters matter?"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gaspath.core.types import Array
from gaspath.life.forecast import Forecaster
from gaspath.life.histories import Histories
from gaspath.life.onset import change_since_new

_MOST_RESIDUALS = 2000
_CHANGE = 0.1


def residuals(forecaster: Forecaster, histories: Histories) -> tuple[Array, Array]:
    """The physics residuals along their main direction, over some assets' last rows, and those assets."""
    rows = histories.rows_of(np.arange(histories.assets)[:: histories.assets // 20 + 1])
    rows = rows[
        (histories.last[histories.asset[rows]] - rows < _MOST_RESIDUALS // 20) & (histories.quality[rows] > 0)
    ]
    if forecaster.physics is None or len(rows) < 8:
        return np.zeros(0), np.zeros(0, int)
    errors = forecaster.physics.believe(histories, rows, forecaster.offset).residuals
    along = errors @ np.linalg.eigh(errors.T @ errors)[1][:, -1]
    return along / max(along.std(), 1e-300), histories.asset[rows]


def residual_checks(errors: Array, asset: Array) -> dict[str, float]:
    """Shapiro-Wilk's p (small if not normal) and Durbin-Watson (2 if successive residuals are unrelated)."""
    if len(errors) < 8 or np.ptp(errors) == 0:
        return {}
    from scipy.stats import shapiro

    steps = np.diff(errors)[np.diff(asset) == 0]
    return {
        "shapiro_wilk_p": float(shapiro(errors).pvalue),
        "durbin_watson": float(steps @ steps / max(len(steps), 1) / np.mean(errors**2)),
    }


def sensitivity(forecaster: Forecaster, histories: Histories, rows: Array) -> dict[str, float]:
    """The mean change in the forecast, as a share of it, when one quantity is 10% too high or too low.

    An error in friction factor or viscosity scales a pressure drop, and so acts as the sensors' gain does.
    """
    # Each sensor's level when new, about which a wrong gain stretches it.
    new = histories.values[histories.starts[:-1]].mean(axis=0)
    signal_new = np.nan_to_num(histories.signal[histories.starts[:-1]]).mean()
    worn = change_since_new(histories, forecaster.features.life)[0][histories.last].mean(axis=0)
    signal_worn = np.nan_to_num(histories.signal[histories.last]).mean() - signal_new

    def gain(change: float) -> tuple[Forecaster, Histories]:
        values, signal = histories.values, histories.signal
        return forecaster, replace(
            histories, values=values + change * (values - new), signal=signal + change * (signal - signal_new)
        )

    def offset(change: float) -> tuple[Forecaster, Histories]:
        return forecaster, replace(
            histories, values=histories.values + change * worn, signal=histories.signal + change * signal_worn
        )

    def wear_rate(change: float) -> tuple[Forecaster, Histories]:
        trend, growth = forecaster.trend, forecaster.growth
        if trend:
            trend = replace(
                trend,
                modes=tuple(replace(mode, log_life=mode.log_life - np.log1p(change)) for mode in trend.modes),
            )
        return replace(
            forecaster, trend=trend, growth=growth and replace(growth, life=growth.life / (1 + change))
        ), histories

    def noise(change: float) -> tuple[Forecaster, Histories]:
        trend, growth = forecaster.trend, forecaster.growth
        if trend:
            modes = tuple(replace(mode, curves=mode.curves / (1 + change)) for mode in trend.modes)
            trend = replace(
                trend,
                projection=trend.projection / (1 + change),
                loadings=trend.loadings * (1 + change),
                modes=modes,
            )
        if growth:
            growth = replace(
                growth, scatter=replace(growth.scatter, noise=growth.scatter.noise * (1 + change))
            )
        return replace(forecaster, trend=trend, growth=growth), histories

    base = forecaster.forecast(histories, rows).expected()

    def effect(alter: Callable[[float], tuple[Forecaster, Histories]]) -> float:
        altered = (model.forecast(data, rows).expected() for model, data in map(alter, (-_CHANGE, _CHANGE)))
        return float(
            np.mean([np.abs(forecast - base).mean() for forecast in altered]) / max(base.mean(), 1e-300)
        )

    return {f"sensitivity_{alter.__name__}": effect(alter) for alter in (gain, offset, wear_rate, noise)}
