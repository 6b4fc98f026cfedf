"""Rotor-speed control for a turboshaft: tune a governor, simulate it, and weigh the evidence."""

from typing import TYPE_CHECKING

from gaspath.core.lazy import lazy_names

if TYPE_CHECKING:
    from gaspath.control.evidence import compare, tune
    from gaspath.control.linear import linear_plant
    from gaspath.control.loading import load_plant
    from gaspath.control.model import Governor
    from gaspath.control.plant import Plant, Rig
    from gaspath.control.simulation import simulate

__all__ = ["Governor", "Plant", "Rig", "compare", "linear_plant", "load_plant", "simulate", "tune"]
__getattr__ = lazy_names(
    __name__,
    {
        "Governor": "model",
        "Plant": "plant",
        "Rig": "plant",
        "compare": "evidence",
        "linear_plant": "linear",
        "load_plant": "loading",
        "simulate": "simulation",
        "tune": "evidence",
    },
)
