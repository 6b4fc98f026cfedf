"""Remaining life from a fleet's logs: :func:`fit` gives a :class:`LifeModel`, which predicts."""

from typing import TYPE_CHECKING

from gaspath.core.lazy import lazy_names

if TYPE_CHECKING:
    from gaspath.life.comparison import compare
    from gaspath.life.estimator import RemainingLife
    from gaspath.life.fitting import fit
    from gaspath.life.flights import flight_row
    from gaspath.life.laws import Curve, Law
    from gaspath.life.model import LifeModel
    from gaspath.life.options import Options

__all__ = ["Curve", "Law", "LifeModel", "Options", "RemainingLife", "compare", "fit", "flight_row"]
__getattr__ = lazy_names(
    __name__,
    {
        "Curve": "laws",
        "Law": "laws",
        "LifeModel": "model",
        "Options": "options",
        "RemainingLife": "estimator",
        "compare": "comparison",
        "fit": "fitting",
        "flight_row": "flights",
    },
)
