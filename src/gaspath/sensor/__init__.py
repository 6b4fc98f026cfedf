"""Correct a drifting gas-temperature sensor without hiding a hot engine."""

from typing import TYPE_CHECKING

from gaspath.core.lazy import lazy_names

if TYPE_CHECKING:
    from gaspath.sensor.comparing import compare
    from gaspath.sensor.fitting.fit import fit
    from gaspath.sensor.model import Reading, SensorModel
    from gaspath.sensor.replaying import Replay, replay
    from gaspath.sensor.reports import replay_report
    from gaspath.sensor.retraining import Retrained, retrain
    from gaspath.sensor.simulate import SensorErrors
    from gaspath.sensor.state import State
    from gaspath.sensor.status import Finding

__all__ = [
    "Finding",
    "Reading",
    "Replay",
    "Retrained",
    "SensorErrors",
    "SensorModel",
    "State",
    "compare",
    "fit",
    "replay",
    "replay_report",
    "retrain",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Finding": "status",
        "Reading": "model",
        "Replay": "replaying",
        "Retrained": "retraining",
        "SensorErrors": "simulate",
        "SensorModel": "model",
        "State": "state",
        "compare": "comparing",
        "fit": "fitting.fit",
        "replay": "replaying",
        "replay_report": "reports",
        "retrain": "retraining",
    },
)
